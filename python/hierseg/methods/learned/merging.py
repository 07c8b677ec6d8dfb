"""The learned merge order: regions know more as they grow.

Each stage scores the borders between the current regions with a small network, and merges the
weak ones for the next stage. A border's strength is the mean of the scores that it received.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.model.network import EMBEDDING_SIZE, Weights, border_network
from hierseg.watershed import RegionGraph

# Fixed levels, unlike a share of the regions, give a part of an image the same result as the whole.
STAGE_LEVELS = (0.06, 0.2)
N_STAGES = len(STAGE_LEVELS) + 1


@dataclass(frozen=True)
class Stage:
    """The regions at one stage, and the scores that the borders of their basins have so far.

    Attributes
    ----------
    graph : RegionGraph
        The basins, with the mean contour strength along their borders.
    sums : (basins, 2 + 19 G) ndarray
        Over each basin: 1, the contour strength, then the colour of each of G groups of bands,
        then the embedding of each.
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
        return cls(graph, np.asfortranarray(sums), np.arange(len(sums), dtype=np.int32))

    @property
    def strengths(self) -> Floats:
        return np.asarray(np.mean(self.scores, axis=0))

    def borders(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """Return the basin borders that remain, the region border of each, and its sides."""
        a, b = self.regions[self.graph.pairs.T].astype(np.intp)
        live = np.flatnonzero(a != b)
        keys = (np.minimum(a, b) * len(self.regions) + np.maximum(a, b))[live]
        keys, pooled = np.unique(keys, return_inverse=True)
        return live, pooled, np.array(np.divmod(keys, max(len(self.regions), 1)))

    def features(
        self, live: NDArray[np.intp], pooled: NDArray[np.intp], sides: NDArray[np.intp]
    ) -> Floats:
        """Describe each of the region borders by a column of numbers, given `borders`."""
        lengths, contours = self.graph.lengths[live], self.graph.strengths[live]
        length = np.bincount(pooled, lengths)
        contour = np.bincount(pooled, lengths * contours) / length
        log_contour = np.bincount(pooled, lengths * np.log(contours + 1e-3)) / length

        area, *sums = (np.bincount(self.regions, column) for column in self.sums.T)
        inside, *means = (np.divide(total, area, dtype=np.float32) for total in sums)
        sides = np.where(area[sides[0]] <= area[sides[1]], sides, sides[::-1])  # the smaller first
        perimeter = np.bincount(sides.ravel(), np.tile(length, 2))[sides]
        outline = np.bincount(sides.ravel(), np.tile(length * contour, 2))[sides] / perimeter

        n_groups = len(means) // (3 + EMBEDDING_SIZE)
        gaps = np.array([np.square(mean.take(sides[0]) - mean.take(sides[1])) for mean in means])
        colors, embeddings = np.split(gaps, [3 * n_groups])
        color = colors.reshape(n_groups, 3, -1).sum(axis=1).max(axis=0)
        embedding = embeddings.reshape(n_groups, EMBEDDING_SIZE, -1).sum(axis=1).max(axis=0)
        return np.vstack(
            [
                contour,
                log_contour,
                np.log([length, color + 1e-4, embedding + 1e-2]),
                # Beyond a photograph's size, larger regions are no more distinct.
                np.log(np.minimum(area[sides], 1e5)),
                length / perimeter,
                outline,
                inside[sides],
                np.log(np.minimum(perimeter[0] ** 2 / area[sides[0]], 1e3)),
            ],
            dtype=np.float32,
        )

    def advance(self, weights: Weights) -> Self:
        """Score the borders with this stage's network, and merge the weak ones."""
        live, pooled, sides = self.borders()
        scores = (self.scores[-1] if self.scores else self.graph.strengths).copy()
        if len(live):
            features = self.features(live, pooled, sides)
            scores[live] = border_network(weights, len(self.scores), features)[pooled]
        scored = replace(self, scores=(*self.scores, scores))
        if len(scored.scores) == N_STAGES:
            return scored
        n_basins, (_, pairs, _, lengths) = len(self.regions), self.graph
        level = STAGE_LEVELS[len(self.scores)]
        removed, _ = _core.tree.average_linkage(n_basins, pairs, scored.strengths, lengths, level)
        return replace(scored, regions=_core.tree.leaf_regions(n_basins, pairs[removed])[1:] - 1)


def rescored(stage: Stage, weights: Weights) -> RegionGraph:
    """Run all the stages, and return the basins' graph with the strengths that they give it."""
    for _ in range(N_STAGES):
        stage = stage.advance(weights)
    return stage.graph._replace(strengths=stage.strengths)
