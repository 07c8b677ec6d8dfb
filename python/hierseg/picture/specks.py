"""Specks: plain objects that are too small to be seen at the working scale."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.picture import Picture

_MAX_CELL = 2  # working pixels; the methods see for themselves what spans several such cells


class Specks(NamedTuple):
    """Disjoint sets of valid pixels, each of one colour that its surroundings clearly lack."""

    pixels: NDArray[np.int64]  # flat indices, speck after speck
    owners: Ints  # the speck of each, from 0
    contrasts: Floats  # of each speck, from 0 to 1

    @classmethod
    def lost_in(cls, working: Picture, picture: Picture) -> Self:
        """Find the specks of a `picture` that its `working` copy is too small to show."""
        max_cell = _MAX_CELL * picture.shape[1] // working.shape[1]
        pixels, areas, contrasts = _core.partition.find_specks(picture.bands, max_cell)
        owners = np.arange(len(areas), dtype=np.int32).repeat(areas)
        valid = slice(None) if picture.mask is None else picture.mask.flat[pixels]
        return cls(pixels[valid], owners[valid], contrasts)

    def paint(self, labels: Ints, first: int) -> Ints:
        """Give each speck a label, from `first`, and return the one that it had at its heart."""
        hosts = np.zeros(len(self.contrasts), np.int32)
        specks, hearts = np.unique(self.owners, return_index=True)
        hosts[specks] = labels.take(self.pixels[hearts])
        labels.put(self.pixels, first + self.owners)
        return hosts

    def colors(self, bands: Floats) -> Doubles:
        """Return each speck's mean of the (C, H, W) `bands`."""
        count = len(self.contrasts)
        sums = [np.bincount(self.owners, band.take(self.pixels), count) for band in bands]
        return np.transpose(sums / np.maximum(np.bincount(self.owners, minlength=count), 1))
