"""Specks: plain objects that are too small to be seen at the working scale.

A speck is at least 8 pixels wide and about as long, has one colour, and differs from its ground by
a quarter of the range. It merges at half the default threshold times its contrast squared. Tiles do
not look for specks.
"""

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
    hearts: NDArray[np.intp]  # the place of each speck's first pixel, unless it has none
    contrasts: Floats  # of each speck, from 0 to 1
    colors: Doubles  # of each speck: its means of the first three bands

    @classmethod
    def lost_in(cls, working: Picture, picture: Picture) -> Self:
        """Find the specks of a `picture` that its `working` copy is too small to show."""
        max_cell = _MAX_CELL * picture.shape[1] // working.shape[1]
        pixels, areas, contrasts = _core.partition.find_specks(picture.bands, max_cell)
        owners = np.arange(len(areas), dtype=np.int32).repeat(areas)
        valid = slice(None) if picture.mask is None else picture.mask.flat[pixels]
        pixels, owners, count = pixels[valid], owners[valid], len(areas)
        sums = [np.bincount(owners, band.take(pixels), count) for band in picture.bands[:3]]
        colors = np.transpose(sums / np.maximum(np.bincount(owners, minlength=count), 1))
        return cls(pixels, owners, np.flatnonzero(np.diff(owners, prepend=-1)), contrasts, colors)

    def paint(self, labels: Ints, first: int) -> Ints:
        """Give each speck a label, from `first`, and return the one that it had at its heart."""
        hosts = np.zeros(len(self.contrasts), np.int32)
        hosts[self.owners[self.hearts]] = labels.take(self.pixels[self.hearts])
        labels.put(self.pixels, first + self.owners)
        return hosts
