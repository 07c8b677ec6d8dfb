"""The learned merge order: regions know more as they grow.

Each stage scores the borders between the current regions with a small network, and merges the
weak ones for the next stage. A border's strength is the mean of the scores that it received.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import in_batches
from hierseg.methods.scoring import predict
from hierseg.model import Network
from hierseg.model.photo import EMBEDDING, N_STAGES
from hierseg.watershed import RegionGraph

# Fixed levels, unlike a share of the regions, give a part of an image the same result as the whole.
STAGE_LEVELS = (0.06, 0.2)  # after each stage but the last
_N_GROUP_SUMS = 3 + EMBEDDING.channels


class RegionBorders(NamedTuple):
    """The borders between regions, each of which pools some of the borders between basins."""

    pairs: Ints  # (N, 2): the two regions
    pools: Ints  # for each border of basins, the one that it belongs to; -1 inside a region
    features: Floats  # (14, N): what a stage's network sees, as listed in the core's `learned`


@dataclass(frozen=True)
class Stage:
    """The regions at one stage, and the scores that the borders of their basins have so far.

    Attributes
    ----------
    graph : RegionGraph
        The basins, with the mean contour strength along their borders.
    sums : (basins, 2 + 19 G) ndarray
        Each basin's area, its sum of contour, and for G groups of bands those of all their colours
        and then of their embeddings.
    regions : (basins,) ndarray
        The region that holds each basin, from 0.
    scores : tuple of (borders,) ndarray
        One array for each earlier stage.
    """

    graph: RegionGraph
    sums: Doubles
    regions: Ints
    scores: tuple[Floats, ...] = ()

    @classmethod
    def first(cls, graph: RegionGraph, sums: Doubles) -> Self:
        return cls(graph, sums, np.arange(len(sums), dtype=np.int32))

    @property
    def strengths(self) -> Floats:
        return np.asarray(sum(self.scores) / np.float32(len(self.scores)))

    def borders(self) -> RegionBorders:
        n_groups = (self.sums.shape[1] - 2) // _N_GROUP_SUMS
        describe = _core.methods.learned.describe_borders
        return RegionBorders(*describe(self.regions, *self.graph[1:], self.sums, n_groups))

    def advance(self, network: Network) -> Self:
        """Score the borders with this stage's network, and merge the weak ones."""
        pairs, pools, features = self.borders()
        pooled = in_batches(lambda batch: predict(network, features[:, batch]), len(pairs))
        scores = np.append(pooled, np.float32(0)).take(pools)
        if self.scores:  # a border inside a region keeps its last score
            scores += self.scores[-1] * (pools < 0)
        scored = replace(self, scores=(*self.scores, scores))
        if len(scored.scores) == N_STAGES:
            return scored
        n_basins, (_, pairs, _, lengths) = len(self.regions), self.graph
        level = STAGE_LEVELS[len(self.scores)]
        removed, _ = _core.tree.average_linkage(n_basins, pairs, scored.strengths, lengths, level)
        table = _core.tree.leaf_regions(n_basins, pairs.take(removed, axis=0))
        return replace(scored, regions=table[1:] - 1)


def rescored(stage: Stage, networks: Sequence[Network]) -> RegionGraph:
    """Run all the stages, and return the basins' graph with the strengths that they give it."""
    for network in networks:
        stage = stage.advance(network)
    return stage.graph._replace(strengths=stage.strengths)
