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
from hierseg.model import Network
from hierseg.model.photo import EMBEDDING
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
    """The regions at one stage.

    Attributes
    ----------
    graph : RegionGraph
        The basins, with the mean contour strength along their borders.
    sums : (basins, 2 + 19 G) ndarray
        Each basin's area, its sum of contour, and for G groups of bands those of all their colours
        and then of their embeddings.
    regions : (basins,) ndarray
        The region that holds each basin, from 0.
    networks : tuple of Network
        Those of the earlier stages.
    """

    graph: RegionGraph
    sums: Doubles
    regions: Ints
    networks: tuple[Network, ...] = ()

    @classmethod
    def first(cls, graph: RegionGraph, sums: Doubles) -> Self:
        return cls(graph, sums, np.arange(len(sums), dtype=np.int32))

    def borders(self) -> RegionBorders:
        return RegionBorders(*_core.methods.learned.describe_borders(self.regions, *self._basins))

    def advance(self, network: Network) -> Self:
        """Score the borders with this stage's network, and merge the weak ones."""
        _, regions = self.run([network])
        return replace(self, regions=regions, networks=(*self.networks, network))

    def run(self, networks: Sequence[Network]) -> tuple[Floats, Ints]:
        """Return the borders' strengths and the basins' regions after some more stages."""
        scorers = [network.packed for network in (*self.networks, *networks)]
        stages = list(zip(scorers, (*STAGE_LEVELS, None), strict=False))
        return _core.methods.learned.rescore(stages, *self._basins)

    @property
    def _basins(self) -> tuple[Ints, Floats, Floats, Doubles, int]:
        return *self.graph[1:], self.sums, (self.sums.shape[1] - 2) // _N_GROUP_SUMS


def rescored(stage: Stage, networks: Sequence[Network]) -> RegionGraph:
    """Run all the stages, and return the basins' graph with the strengths that they give it."""
    strengths, _ = stage.run(networks)
    return stage.graph._replace(strengths=strengths)
