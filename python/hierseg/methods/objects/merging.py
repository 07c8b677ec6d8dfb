"""The order in which basins merge, learned in stages as the regions grow."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import batches, in_batches, in_threads
from hierseg.methods.objects.features import Look, look
from hierseg.methods.scoring import predict
from hierseg.model import Network
from hierseg.tree import Tree

# Borders weaker than these go after each stage but the last.
STAGE_LEVELS = (0.15, 0.4)


@dataclass(frozen=True)
class Regions:
    """Regions and the borders between them.

    Attributes
    ----------
    pairs, contours, lengths : ndarray
        For each border its two regions, the mean chance of a boundary on it, and its length.
    sums : (19, regions) ndarray
    scale : float
        Working pixels to a pixel.
    parting : float
        The height up to which a union must stay apart from all else, to be an object.
    """

    pairs: Ints
    contours: Floats
    lengths: Floats
    sums: Doubles
    scale: float
    parting: float = 0

    # The solids of a volume answer these three for their sections.

    def look(self, sums: Doubles) -> tuple[Look, Doubles, Doubles]:
        """Describe any unions of the regions, and return their voted centres and radii."""
        return look(sums, self.scale)

    def border_spans(self) -> Floats:
        """Return the length of each border in working pixels."""
        return np.asarray(self.lengths * self.scale)

    def in_section(self, sums: Doubles, outlines: Doubles) -> tuple[Doubles, Doubles]:
        """Return the areas of some unions, and any sums along their outlines."""
        return sums[0], outlines

    def features(self) -> Floats:
        """Describe each border by a column of numbers: itself, its two sides, and their union."""
        return self._describer()(slice(None))

    def scores(self, scorer: Network) -> Floats:
        """Return what a scorer makes of the `features`."""
        describe = self._describer()
        return in_batches(lambda batch: predict(scorer, describe(batch)), len(self.pairs))

    def _describer(self) -> Callable[[slice], Floats]:
        """Look at each region once, and return a function for the features of some borders."""
        area, count = self.sums[0], self.sums.shape[1]
        looks = in_threads(lambda batch: self.look(self.sums[:, batch]), batches(count))
        each, centres, radii = (np.concatenate(part, axis=-1) for part in zip(*looks, strict=True))
        perimeters, outlines = (
            sum(np.bincount(side, weights, count) for side in self.pairs.T)
            for weights in (self.lengths, self.lengths * self.contours)
        )
        spans = self.border_spans()

        def describe(batch: slice) -> Floats:
            first, second = pairs = self.pairs[batch].T.astype(np.intp, order="C")
            sides = np.where(area[first] <= area[second], pairs, pairs[::-1])
            union = self.sums.take(first, axis=1) + self.sums.take(second, axis=1)
            apart = np.square(centres.take(first, 1) - centres.take(second, 1)).sum(axis=0)
            perimeter = np.take(perimeters, sides)
            return np.vstack(
                [
                    self.contours[batch],
                    np.log(self.contours[batch] + 0.01),
                    np.log(np.minimum(spans[batch], 500)),
                    np.log(np.minimum(apart / (radii[first] * radii[second]), 50) + 0.01),
                    self.lengths[batch] / perimeter,
                    np.take(outlines, sides) / perimeter,
                    each.take(sides, axis=1).reshape(-1, len(first)),
                    *self.look(union)[0],
                ],
                dtype=np.float32,
            )

        return describe

    def tree(self, strengths: Floats) -> Tree:
        """Merge all the regions, the weakest border first."""
        return Tree.from_borders(self.sums.shape[1], self.pairs, strengths, self.lengths)

    def merged(self, strengths: Floats, level: float) -> tuple[Self, Ints, Ints]:
        """Merge across the borders that are weaker than `level`.

        Also return the new number of each region, and of each border; -1 for those that are gone.
        """
        count = self.sums.shape[1]
        removed, _ = _core.tree.average_linkage(count, self.pairs, strengths, self.lengths, level)
        table = _core.tree.leaf_regions(count, self.pairs.take(removed, axis=0))[1:] - 1
        pairs, contours, lengths, pools = _core.tree.pool_borders(
            table, self.pairs, self.contours, self.lengths
        )
        groups = table.astype(np.intp)
        sums = np.array([np.bincount(groups, row) for row in self.sums], np.float64)
        regions = replace(self, pairs=pairs, contours=contours, lengths=lengths, sums=sums)
        return regions, table, pools


def border_strengths(basins: Regions, scorers: Iterable[Network]) -> Floats:
    """Return for each border the chance that it parts two objects, or one from the background.

    A border that goes at an early stage stays below those that outlast it.
    """
    strengths = np.zeros(len(basins.pairs), np.float32)
    regions, live = basins, np.arange(len(strengths))
    borders: Ints = live.astype(np.int32)
    for stage, scorer in enumerate(scorers):
        if not len(live):
            break
        scores = regions.scores(scorer)
        strengths[live] = (scores[borders] + strengths[live]) / 2 if stage else scores
        if stage < len(STAGE_LEVELS):
            regions, _, table = regions.merged(scores, STAGE_LEVELS[stage])
            borders = table.take(borders)
            kept = np.flatnonzero(borders >= 0)
            live, borders = live.take(kept), borders.take(kept)
    return strengths
