"""The learned merge order: regions know more as they grow.

Each stage scores the borders between the current regions with a small network, and merges the
weak ones for the next stage. A border's strength is the mean of the scores that it received.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.model import Network
from hierseg.model.network import sigmoid
from hierseg.model.photo import EMBEDDING, N_STAGES
from hierseg.watershed import RegionGraph

# Fixed levels, unlike a share of the regions, give a part of an image the same result as the whole.
STAGE_LEVELS = (0.06, 0.2)  # after each stage but the last
_MAX_AREA = 1e5  # beyond a photograph's size, larger regions are no more distinct


class BasinSums(NamedTuple):
    """Sums over the pixels of each basin, for G groups of bands."""

    area: Doubles
    contour: Doubles
    colors: Doubles  # (3 G, basins)
    embeddings: Doubles  # (16 G, basins)


class RegionBorders(NamedTuple):
    """The borders between regions, each of which pools some of the borders between basins."""

    live: NDArray[np.intp]  # the basins' borders that part two regions
    pooled: NDArray[np.intp]  # for each of those, the regions' border that it belongs to
    sides: NDArray[np.intp]  # (2, borders): the two regions


class BorderFeatures(NamedTuple):
    """What a stage's network sees of each border, in the order of its inputs.

    "Small" and "large" are the regions on its two sides, by area.
    """

    contour: Doubles  # the mean contour strength along it
    mean_log_contour: Doubles  # low if it has a gap
    log_length: Doubles
    log_color_gap: Doubles
    log_embedding_gap: Doubles
    log_small_area: Doubles
    log_large_area: Doubles
    share_of_small_outline: Doubles
    share_of_large_outline: Doubles
    contour_around_small: Doubles
    contour_around_large: Doubles
    contour_inside_small: Floats
    contour_inside_large: Floats
    log_small_raggedness: Doubles  # of perimeter squared over area


@dataclass(frozen=True)
class Stage:
    """The regions at one stage, and the scores that the borders of their basins have so far.

    Attributes
    ----------
    graph : RegionGraph
        The basins, with the mean contour strength along their borders.
    sums : BasinSums
    regions : (basins,) ndarray
        The region that holds each basin, from 0.
    scores : tuple of (borders,) ndarray
        One array for each earlier stage.
    """

    graph: RegionGraph
    sums: BasinSums
    regions: Ints
    scores: tuple[Floats, ...] = ()

    @classmethod
    def first(cls, graph: RegionGraph, sums: BasinSums) -> Self:
        return cls(graph, sums, np.arange(len(sums.area), dtype=np.int32))

    @property
    def strengths(self) -> Floats:
        return np.asarray(np.mean(self.scores, axis=0))

    def borders(self) -> RegionBorders:
        a, b = self.regions[self.graph.pairs.T].astype(np.intp)
        live = np.flatnonzero(a != b)
        keys = (np.minimum(a, b) * len(self.regions) + np.maximum(a, b))[live]
        keys, pooled = np.unique(keys, return_inverse=True)
        return RegionBorders(live, pooled, np.array(np.divmod(keys, max(len(self.regions), 1))))

    def features(self, borders: RegionBorders) -> BorderFeatures:
        live, pooled, sides = borders
        lengths, contours = self.graph.lengths[live], self.graph.strengths[live]
        length = np.bincount(pooled, lengths)
        contour = np.bincount(pooled, lengths * contours) / length

        area = np.bincount(self.regions, self.sums.area)
        small, large = sides = np.where(area[sides[0]] <= area[sides[1]], sides, sides[::-1])
        perimeter = np.bincount(sides.ravel(), np.tile(length, 2))
        outline = np.bincount(sides.ravel(), np.tile(length * contour, 2))

        def mean(sums: Doubles) -> Floats:
            return np.divide(np.bincount(self.regions, sums), area, dtype=np.float32)

        def gap(planes: Doubles, group_size: int) -> Floats:
            """The squared distance between the sides' means, in the group where it is greatest."""
            gaps = np.array([np.square(m.take(small) - m.take(large)) for m in map(mean, planes)])
            return np.asarray(gaps.reshape(-1, group_size, len(small)).sum(axis=1).max(axis=0))

        color_gap = gap(self.sums.colors, 3)
        embedding_gap = gap(self.sums.embeddings, EMBEDDING.channels)
        inside = mean(self.sums.contour)
        return BorderFeatures(
            contour=contour,
            mean_log_contour=np.bincount(pooled, lengths * np.log(contours + 1e-3)) / length,
            log_length=np.log(length),
            log_color_gap=np.log(color_gap + 1e-4, dtype=np.float64),
            log_embedding_gap=np.log(embedding_gap + 1e-2, dtype=np.float64),
            log_small_area=np.log(np.minimum(area[small], _MAX_AREA)),
            log_large_area=np.log(np.minimum(area[large], _MAX_AREA)),
            share_of_small_outline=length / perimeter[small],
            share_of_large_outline=length / perimeter[large],
            contour_around_small=outline[small] / perimeter[small],
            contour_around_large=outline[large] / perimeter[large],
            contour_inside_small=inside[small],
            contour_inside_large=inside[large],
            log_small_raggedness=np.log(np.minimum(perimeter[small] ** 2 / area[small], 1e3)),
        )

    def advance(self, network: Network) -> Self:
        """Score the borders with this stage's network, and merge the weak ones."""
        borders = self.borders()
        scores = (self.scores[-1] if self.scores else self.graph.strengths).copy()
        if len(borders.live):
            # To the network, the borders are the pixels of an image with one row.
            features = np.array(self.features(borders), np.float32)[:, None]
            scores[borders.live] = sigmoid(network(features)["score"].ravel())[borders.pooled]
        scored = replace(self, scores=(*self.scores, scores))
        if len(scored.scores) == N_STAGES:
            return scored
        n_basins, (_, pairs, _, lengths) = len(self.regions), self.graph
        level = STAGE_LEVELS[len(self.scores)]
        removed, _ = _core.tree.average_linkage(n_basins, pairs, scored.strengths, lengths, level)
        return replace(scored, regions=_core.tree.leaf_regions(n_basins, pairs[removed])[1:] - 1)


def rescored(stage: Stage, networks: Sequence[Network]) -> RegionGraph:
    """Run all the stages, and return the basins' graph with the strengths that they give it."""
    for network in networks:
        stage = stage.advance(network)
    return stage.graph._replace(strengths=stage.strengths)
