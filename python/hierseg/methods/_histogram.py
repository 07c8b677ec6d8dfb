"""The joint histogram of an image's channels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hierseg import _core
from hierseg._base.checks import as_count
from hierseg._base.types import Ints
from hierseg.picture import Picture

MAX_CHANNELS = 3
_MAX_BINS = {1: 256, 2: 256, 3: 128}


@dataclass(frozen=True, eq=False)
class JointHistogram:
    """A histogram with one axis for each channel, which remembers where each pixel fell.

    Attributes
    ----------
    counts : ndarray of int32
    cells : (H, W) ndarray of int32
        1 plus each pixel's flat index in `counts`; 0 for a masked pixel.
    """

    counts: Ints
    cells: Ints

    @classmethod
    def of(cls, picture: Picture, n_bins: int) -> Self:
        """Count the valid pixels of a picture in `n_bins` equal bins a channel.

        Examples
        --------
        >>> JointHistogram.of(Picture(np.float32([[[0, 0.1, 1]]])), 4).counts
        array([2, 0, 0, 1], dtype=int32)
        """
        n_channels = len(picture.bands)
        n_bins = as_count(n_bins, "n_bins", minimum=2, maximum=_MAX_BINS[n_channels])
        cells = _core.methods.cluster_colors.histogram_cells(picture.bands, n_bins)
        if picture.mask is not None:
            cells *= picture.mask
        counts = _core.methods.cluster_colors.count_cells(cells, n_bins**n_channels)
        return cls(counts[1:].reshape((n_bins,) * n_channels), cells)

    def look_up(self, table: Ints) -> Ints:
        """Give each pixel its cell's entry in a table shaped like `counts`, or 0 if masked."""
        return _core.partition.relabel(self.cells, np.insert(table.ravel(), 0, 0))


def check_channels(n_channels: int, name: str) -> None:
    """Refuse more channels than a dense histogram can hold."""
    if n_channels > MAX_CHANNELS:
        raise ValueError(
            f"{name} has {n_channels} channels, but a joint histogram takes at most "
            f"{MAX_CHANNELS}; choose some, as in {name}[..., :3]"
        )
