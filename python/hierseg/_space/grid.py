"""The division of a raster into tiles."""

import itertools
import math
from dataclasses import dataclass

Window = tuple[slice, slice]

MAX_TILES = 250_000


@dataclass(frozen=True)
class Grid:
    """Square tiles, numbered row by row. Those at the bottom and on the right may be smaller."""

    shape: tuple[int, int]
    side: int

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of rows and columns of tiles."""
        return -(-self.shape[0] // self.side), -(-self.shape[1] // self.side)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The tiles' heights and widths, as Dask takes them."""
        return tuple(tuple(span.stop - span.start for span in spans) for spans in self._spans())

    def windows(self) -> list[Window]:
        return list(itertools.product(*self._spans()))

    def grown(self, window: Window, halo: float, step: float, overlap: float = 0) -> Window:
        """Widen a window by at least `halo`, as far as the raster goes.

        It then starts at a multiple of `step`, and ends `overlap` past one.
        """
        rows, columns = (
            slice(
                max(round(math.floor((span.start - halo) / step) * step), 0),
                min(round(math.ceil((span.stop + halo - overlap) / step) * step + overlap), length),
            )
            for span, length in zip(window, self.shape, strict=True)
        )
        return rows, columns

    def _spans(self) -> tuple[list[slice], list[slice]]:
        rows, columns = (
            [slice(start, min(start + self.side, length)) for start in range(0, length, self.side)]
            for length in self.shape
        )
        return rows, columns


def relative(window: Window, outer: Window) -> Window:
    """Return where a window lies inside another."""
    rows, columns = (
        slice(span.start - around.start, span.stop - around.start)
        for span, around in zip(window, outer, strict=True)
    )
    return rows, columns
