"""The division of an image or a volume into tiles."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Window = tuple[slice, ...]  # a span along each axis

MAX_TILES = 250_000


@dataclass(frozen=True)
class Grid:
    """Tiles that count along the last axis first. Those at the far ends may be smaller."""

    shape: tuple[int, ...]
    side: int | tuple[int, ...]

    @property
    def sides(self) -> tuple[int, ...]:
        return self.side if isinstance(self.side, tuple) else (self.side,) * len(self.shape)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of tiles along each axis."""
        return tuple(-(-n // side) for n, side in zip(self.shape, self.sides, strict=True))

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The tiles' lengths along each axis, as Dask takes them."""
        return tuple(shape_of(spans) for spans in self._spans())

    @property
    def tile_shape(self) -> tuple[int, ...]:
        """That of the first tile, which no other exceeds."""
        return tuple(map(min, self.sides, self.shape))

    def windows(self) -> list[Window]:
        return list(itertools.product(*self._spans()))

    def grown(
        self, window: Window, halo: ArrayLike, step: ArrayLike, overlap: ArrayLike = 0
    ) -> Window:
        """Widen a window by at least `halo`, as far as the raster goes.

        It then starts at a multiple of `step`, and ends `overlap` past one. Each is one number,
        or one for each axis.
        """
        rules = (np.broadcast_to(rule, len(self.shape)).tolist() for rule in (halo, step, overlap))
        return tuple(map(_grown, window, self.shape, *rules))

    def _spans(self) -> list[list[slice]]:
        return [
            [slice(start, min(start + side, length)) for start in range(0, length, side)]
            for length, side in zip(self.shape, self.sides, strict=True)
        ]


def _grown(span: slice, length: int, halo: float, step: float, overlap: float) -> slice:
    start = math.floor((span.start - halo) / step) * step
    stop = math.ceil((span.stop + halo - overlap) / step) * step + overlap
    return slice(max(round(start), 0), min(round(stop), length))


def relative(window: Window, outer: Window) -> Window:
    """Return where a window lies inside another."""
    return tuple(
        slice(span.start - around.start, span.stop - around.start)
        for span, around in zip(window, outer, strict=True)
    )


def window_at(corner: Sequence[int], shape: Sequence[int]) -> Window:
    return tuple(slice(start, start + n) for start, n in zip(corner, shape, strict=True))


def corner_of(window: Sequence[slice]) -> tuple[int, ...]:
    return tuple(span.start for span in window)


def shape_of(window: Sequence[slice]) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in window)
