"""The order in which basins merge, learned in stages as the regions grow."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.model import Network
from hierseg.tree import Tree

# Borders weaker than these go after each stage but the last.
STAGE_LEVELS = (0.15, 0.4)


class Regions(NamedTuple):
    """Regions and the borders between them.

    Attributes
    ----------
    pairs, contours, lengths : ndarray
        For each border its two regions, the mean chance of a boundary on it, and its length.
    sums : (regions, 19) ndarray
        Their `basin_sums`; in a volume, their 31 `solid_sums`.
    scale : float
        Working pixels to a pixel.
    axes : tuple of int
        Those along which the network has looked at a volume, whose regions are judged by their
        sections. Its lengths are areas.
    """

    pairs: Ints
    contours: Floats
    lengths: Floats
    sums: Doubles
    scale: float
    axes: tuple[int, ...] = ()

    def features(self) -> Floats:
        """Describe each border by a column of numbers: itself, its two sides, and their union."""
        return _core.methods.objects.border_features(self)

    def tree(self, strengths: Floats) -> Tree:
        """Merge all the regions, the weakest border first."""
        return Tree.from_borders(len(self.sums), self.pairs, strengths, self.lengths)

    def merged(self, strengths: Floats, level: float) -> tuple[Self, Ints]:
        """Merge across the borders weaker than `level`. Also return each region's new number."""
        table, pairs, contours, lengths, sums = _core.methods.objects.merged(self, strengths, level)
        sums = sums.reshape(-1, self.sums.shape[1])
        return self._replace(pairs=pairs, contours=contours, lengths=lengths, sums=sums), table


def border_strengths(basins: Regions, scorers: Iterable[Network]) -> Floats:
    """Return for each border the chance that it parts two objects, or one from the background.

    A border that goes at an early stage stays below those that outlast it.
    """
    packed = [scorer.packed for scorer in scorers]
    return _core.methods.objects.border_strengths(basins, packed, STAGE_LEVELS)
