"""The result of colour clustering."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.checks import as_count
from hierseg._base.types import Doubles, Ints, frozen
from hierseg.methods.cluster_colors.moments import Moments

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class ColorClusters:
    """The colour classes of an image, numbered from 1 by falling size.

    Attributes
    ----------
    labels : (H, W) ndarray of int32
        Each pixel's class; 0 is masked out. A class need not be connected.
    histogram : ndarray of int32
        Pixel counts, with one axis for each channel. The bins divide the value range evenly.
    basins : ndarray of int32
        The class of each cell of `histogram`, empty cells included.
    """

    labels: Ints
    histogram: Ints
    basins: Ints
    _moments: Moments = field(repr=False)

    def __post_init__(self) -> None:
        for array in (self.labels, self.histogram, self.basins):
            frozen(array)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<ColorClusters: {self.n_classes} classes in {height} x {width} pixels>"

    @property
    def n_classes(self) -> int:
        """The number K of classes."""
        return len(self._moments.sizes)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The (K,) numbers of pixels; class ``k`` is at index ``k - 1``."""
        return self._moments.sizes.astype(np.int64)

    @property
    def means(self) -> Doubles:
        """The (K, C) mean colours, with 0 and 1 for the ends of the value range."""
        return self._moments.means

    @property
    def covariances(self) -> Doubles:
        """The (K, C, C) covariances, in the units of `means`."""
        return self._moments.covariances

    def merge(self, n_classes: int) -> Self:
        """Unite whole classes until at most `n_classes` are left.

        Each step takes the pair whose union adds least to the squared colour error (Ward's
        criterion), so the results for different numbers nest.

        Examples
        --------
        >>> import hierseg
        >>> clusters = hierseg.cluster_colors([[0, 0, 200, 200, 255]], labeling="color")
        >>> clusters.merge(2).labels
        array([[2, 2, 1, 1, 1]], dtype=int32)
        """
        return self._regrouped(self._moments.ward_groups(as_count(n_classes, "n_classes")))

    def plot(self) -> "Figure":
        """Draw the histogram's projection on each pair of channels, with its basins.

        Needs the ``plot`` extra. The figure belongs to no window: show it in a notebook, or
        call its ``savefig``.

        Examples
        --------
        >>> import hierseg
        >>> len(hierseg.cluster_colors(np.eye(3)[None]).plot().axes)
        3
        """
        from hierseg.methods.cluster_colors.plot import plot_basins

        return plot_basins(self.histogram, self.basins, self.means)

    def _regrouped(self, groups: Ints) -> Self:
        """Unite the classes that have the same entry in `groups`, and number the unions by size."""
        groups = np.unique(groups, return_inverse=True)[1].astype(np.int32)
        by_size = np.argsort(-self._moments.pooled(groups).sizes, kind="stable")
        ranks = np.argsort(by_size).astype(np.int32)[groups]
        table = np.insert(ranks + 1, 0, 0)
        labels = _core.partition.relabel(self.labels, table)
        return type(self)(labels, self.histogram, table[self.basins], self._moments.pooled(ranks))
