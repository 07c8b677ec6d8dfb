"""One pass over a raster, for what all its tiles must agree on."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from dask.delayed import delayed
from numpy.typing import ArrayLike

from hierseg._base.types import Bools, Doubles
from hierseg._space.grid import Grid, Window
from hierseg.picture import Picture, as_picture
from hierseg.ranges import band_extremes, default_value_range, without_hot_pixels
from hierseg.tiled.engine import compute
from hierseg.tiled.raster import Part, Raster

_CELL = 256


@dataclass(frozen=True, eq=False)
class Tones:
    """How stored values become a `Picture`, in the same way in every tile."""

    value_range: Doubles
    n_bands: int  # 1 for a raster whose three bands are equal everywhere

    def picture(self, part: Part) -> Picture:
        picture = as_picture(
            np.moveaxis(part.data, 2, 0),
            channel_axis=0,
            mask=_valid(part),
            value_range=self.value_range,
        )
        if len(picture.bands) == self.n_bands:
            return picture
        return Picture(picture.bands.repeat(self.n_bands, axis=0), picture.mask)


class Survey(NamedTuple):
    tones: Tones
    has_data: list[bool]  # for each tile
    cells: list[Window]  # small squares that hold data, from which to draw samples
    digest: str  # of the pixels, so that a resumed run cannot mix two rasters


class _Findings(NamedTuple):
    extremes: Doubles
    is_grey: bool
    cells: list[Window]
    digest: bytes


def survey(raster: Raster, grid: Grid, value_range: ArrayLike | None, *, progress: bool) -> Survey:
    """Read each tile once."""
    # A raster of one pixel checks the argument before the real one is read.
    as_picture(np.zeros((raster.n_bands, 1, 1)), channel_axis=0, value_range=value_range)
    tasks = [delayed(_examine)(raster.part(window), window) for window in grid.windows()]
    findings: list[_Findings | None] = compute(tasks, "Surveying", progress=progress)
    found = [tile for tile in findings if tile is not None]
    if value_range is None:
        extremes = np.array([tile.extremes for tile in found] or np.zeros((1, raster.n_bands, 2)))
        pooled = np.column_stack([extremes[..., 0].min(axis=0), extremes[..., 1].max(axis=0)])
        value_range = default_value_range(pooled)
    ranges = np.broadcast_to(np.asarray(value_range, np.float64), (raster.n_bands, 2))
    is_grey = all(tile.is_grey for tile in found) and (ranges == ranges[0]).all()
    digest = hashlib.sha256(ranges.tobytes())
    digest.update(b"".join(b"-" if tile is None else tile.digest for tile in findings))
    return Survey(
        Tones(ranges, 1 if is_grey else raster.n_bands),
        [tile is not None for tile in findings],
        sorted(cell for tile in found for cell in tile.cells),
        digest.hexdigest(),
    )


def _examine(part: Part, window: Window) -> _Findings | None:
    valid = _valid(part)
    if not valid.any():
        return None
    bands = np.ascontiguousarray(np.moveaxis(part.data, 2, 0))
    if not valid.all():
        # Masked values may be anything; one valid pixel's stand in for them.
        bands = np.where(valid, bands, bands.reshape(len(bands), -1)[:, valid.argmax(), None, None])
    digest = hashlib.sha256(bands.dtype.str.encode() + np.packbits(valid).tobytes())
    digest.update(np.ascontiguousarray(bands).data)
    is_grey = len(bands) == 3 and bool((bands[1:] == bands[0]).all())
    extremes = without_hot_pixels(bands, valid, band_extremes(bands, None))
    return _Findings(extremes, is_grey, _cells(valid, window), digest.digest())


def _valid(part: Part) -> Bools:
    return ~np.ma.getmaskarray(part)[..., 0]


def _cells(valid: Bools, window: Window) -> list[Window]:
    top, left = window[0].start, window[1].start
    return [
        (slice(top + rows.start, top + rows.stop), slice(left + columns.start, left + columns.stop))
        for rows, columns in Grid((len(valid), valid.shape[1]), _CELL).windows()
        if valid[rows, columns].any()
    ]
