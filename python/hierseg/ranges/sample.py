"""A bounded sample of an image, which is the same whether it is taken whole or by tiles."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Doubles
from hierseg.ranges.scales import as_stored, band_extremes

_MIN_STEP = 3
_MAX_POINTS = 2**17
_MAX_VALUES = 2**21  # over all bands


@dataclass(frozen=True, eq=False)
class Sample:
    """The extremes of each band, and a pair of neighbouring pixels at each point of a lattice.

    Attributes
    ----------
    extremes : (C, 2) ndarray
        Infinite if no pixel is valid.
    values : (C, h, w) ndarray
        Columns 0 and 1 are the first pair, and so on.
    valid : (h, w) ndarray of bool
    step : int
        Between points, in pixels.
    """

    extremes: Doubles
    values: NDArray[Any]
    valid: Bools
    step: int

    @classmethod
    def of(
        cls,
        bands: NDArray[Any],
        valid: Bools | None,
        *,
        corner: tuple[int, int] = (0, 0),
        shape: tuple[int, ...] | None = None,
        name: str = "image",
    ) -> Self:
        """Sample (C, H, W) bands, which may be the tile at `corner` of an image of `shape`."""
        n_points = min(_MAX_POINTS, _MAX_VALUES // len(bands))
        step = max(_MIN_STEP, math.ceil(math.sqrt(math.prod(shape or bands.shape[1:]) / n_points)))
        (_, height, width), bands = bands.shape, as_stored(bands)
        rows = np.arange(-corner[0] % step, height, step)
        columns = (np.arange(corner[1], corner[1] + width) % step < 2).nonzero()[0]
        values = _core.image.pick(bands, rows, columns)
        seen = np.ones(values.shape[1:], np.bool_) if valid is None else valid[rows][:, columns]
        if valid is not None and not valid.any():
            return cls(np.tile([np.inf, -np.inf], (len(bands), 1)), values, seen, step)
        return cls(band_extremes(bands, valid, name=name), values, seen, step)

    @classmethod
    def joined(cls, tiles: list[list[Self]]) -> Self:
        """Put together the samples of rows of tiles."""
        ends = np.array([tile.extremes for row in tiles for tile in row])
        return cls(
            np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)]),
            np.block([[tile.values for tile in row] for row in tiles]),
            np.block([[tile.valid for tile in row] for row in tiles]),
            tiles[0][0].step,
        )
