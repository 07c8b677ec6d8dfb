"""One pass over a raster, for what all its tiles must agree on."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed
from numpy.typing import ArrayLike, NDArray

from hierseg._base.types import Bools, Doubles
from hierseg._space.grid import Grid, Window, corner_of, shape_of, window_at
from hierseg.io.source import Part
from hierseg.picture import Picture, as_picture
from hierseg.picture.overview import thumbnail_lines
from hierseg.picture.volume import as_volume
from hierseg.ranges import RangeRule, Sample, as_ranges
from hierseg.tiled.engine import compute
from hierseg.tiled.raster import Raster

_CELL = 16, 256, 256  # of which an image's has the last two sides
_BIN = 4  # voxels on a side, whose mean has little noise
_BYTES_A_VALUE = 32  # a few copies, of up to 8 bytes


@dataclass(frozen=True, eq=False)
class Tones:
    """How stored values become a `Picture`, in the same way in every tile."""

    value_range: Doubles
    n_bands: int  # 1 for a raster whose three bands are equal everywhere

    def picture(self, part: Part) -> Picture:
        picture = (as_volume if part.ndim == 4 else as_picture)(
            np.moveaxis(part.data, -1, 0),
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
    cells: list[Window]  # small parts that hold data, from which to draw samples
    variances: Doubles  # of what shows through the noise, in each cell of a volume
    digest: str  # of the pixels, so that a resumed run cannot mix two rasters
    thumbnail_values: Part  # of the first plane

    def thumbnail(self) -> Picture:
        return self.tones.picture(self.thumbnail_values)


class _Findings(NamedTuple):
    samples: list[Sample]  # of each plane
    thumbnail: Part  # the tile's part of it
    is_grey: bool
    cells: list[tuple[Window, Doubles]]  # with their bands' variances; none without data
    digest: bytes


def survey(
    raster: Raster, grid: Grid, value_range: ArrayLike | None, rule: RangeRule, *, progress: bool
) -> Survey:
    """Read each tile once."""
    ranges = None if value_range is None else as_ranges(value_range, raster.n_bands)
    tasks = [delayed(_examine)(raster.part(w), w, grid.shape) for w in grid.windows()]
    size = _BYTES_A_VALUE * raster.n_bands * math.prod(grid.tile_shape)
    findings: list[_Findings] = compute(tasks, "Surveying", progress=progress, task_bytes=size)
    found = [tile for tile in findings if tile.cells]
    down, across = grid.counts[-2:]
    rows = [findings[at : at + across] for at in range(0, len(findings), across)]
    if ranges is None:
        sample = Sample.joined(
            [
                [tile.samples[plane] for tile in row]
                for first in range(0, len(rows), down)
                for plane in range(len(rows[first][0].samples))
                for row in rows[first : first + down]
            ]
        )
        are_colors = None if raster.bands is None else raster.bands.are_colors
        ranges = rule(sample, are_colors=are_colors)
    is_grey = all(tile.is_grey for tile in found) and (ranges == ranges[0]).all()
    digest = hashlib.sha256(ranges.tobytes())
    digest.update(b"".join(tile.digest for tile in findings))
    cells = sorted((cell for tile in found for cell in tile.cells), key=lambda cell: cell[0])
    spans = np.square(np.ptp(ranges, axis=1))
    return Survey(
        Tones(ranges, 1 if is_grey else raster.n_bands),
        [bool(tile.cells) for tile in findings],
        [window for window, _ in cells],
        np.array([variances @ (1 / np.where(spans, spans, np.inf)) for _, variances in cells]),
        digest.hexdigest(),
        np.ma.MaskedArray(
            np.ma.vstack([np.ma.hstack([t.thumbnail for t in row]) for row in rows[:down]])
        ),
    )


def _examine(part: Part, window: Window, shape: tuple[int, ...]) -> _Findings:
    valid, bands = _valid(part), np.ascontiguousarray(np.moveaxis(part.data, -1, 0))
    samples = list(_samples(bands, valid, window, shape))
    rows, columns = (
        lines[(lines >= span.start) & (lines < span.stop)] - span.start
        for lines, span in zip(map(thumbnail_lines, shape[-2:]), window[-2:], strict=True)
    )
    thumbnail = (part[0] if part.ndim == 4 else part)[np.ix_(rows, columns)]
    if not valid.any():
        return _Findings(samples, thumbnail, True, [], b"-")
    if not valid.all():
        # Masked values may be anything; one valid pixel's stand in for them.
        first = bands.reshape(len(bands), -1)[:, valid.argmax()]
        bands = np.where(valid, bands, first.reshape(-1, *[1] * valid.ndim))
    digest = hashlib.sha256(bands.dtype.str.encode() + np.packbits(valid).tobytes())
    digest.update(np.ascontiguousarray(bands).data)
    is_grey = len(bands) == 3 and bool((bands[1:] == bands[0]).all())
    return _Findings(samples, thumbnail, is_grey, _cells(bands, valid, window), digest.digest())


def _samples(
    bands: NDArray[Any], valid: Bools, window: Window, shape: tuple[int, ...]
) -> Iterator[Sample]:
    """Sample each plane where it lies in one tall image of them all."""
    front, top, left = (0, *corner_of(window))[-3:]
    valid = valid.reshape(-1, *valid.shape[-2:])
    planes = bands.reshape(-1, *valid.shape).swapaxes(0, 1)
    for index, (plane, seen) in enumerate(zip(planes, valid, strict=True), front):
        corner = index * shape[-2] + top, left
        yield Sample.of(plane, None if seen.all() else seen, corner=corner, shape=shape)


def _valid(part: Part) -> Bools:
    return ~np.ma.getmaskarray(part)[..., 0]


def _cells(bands: NDArray[Any], valid: Bools, window: Window) -> list[tuple[Window, Doubles]]:
    cells = Grid(valid.shape, _CELL[-valid.ndim :]).windows()
    return [
        (
            window_at(np.add(corner_of(window), corner_of(cell)).tolist(), shape_of(cell)),
            _variances(bands[:, *cell], valid[cell]) if valid.ndim == 3 else np.ones(len(bands)),
        )
        for cell in cells
        if valid[cell].any()
    ]


def _variances(bands: NDArray[Any], valid: Bools) -> Doubles:
    """Return each band's variance among the means of small cubes, in the middle of a cell."""
    middle = slice(max((len(valid) - _BIN) // 2, 0), (len(valid) + _BIN) // 2)
    layers = np.vstack([bands[:, middle], valid[None, middle]]).mean(axis=1, dtype=np.float64)
    for axis, length in enumerate(layers.shape[1:], 1):
        layers = np.add.reduceat(layers, np.arange(0, length, _BIN), axis)
    counts = layers[-1]
    is_whole = counts == counts.max()
    means = layers[:-1, is_whole] / max(counts.max(), 1)
    return np.asarray(means.var(axis=1) * is_whole.mean() * (counts.max() > 0))
