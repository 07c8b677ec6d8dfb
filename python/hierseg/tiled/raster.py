"""An open image as Dask's tasks, one for each window."""

import functools
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed

from hierseg._space import Bands, GeoImage, Place
from hierseg._space.grid import Grid, Window
from hierseg.io.layers import open_layer
from hierseg.io.plane import Plane
from hierseg.io.source import Part, Source, masked, open_source
from hierseg.picture import check_band_axis, check_same_place
from hierseg.tiled.engine import compute

# Past either, each window would decode far more than it needs.
_MAX_BLOCK_WIDTH = 8192
_MAX_BLOCK_PIXELS = 4096**2
_CHUNK = 256, 2048


@dataclass(frozen=True, eq=False)
class Raster:
    """An image, and a mask that is 0 on the pixels to leave out."""

    source: Source
    mask: Source | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape

    @property
    def n_bands(self) -> int:
        return self.source.n_bands

    @property
    def place(self) -> Place:
        return self.source.place

    @property
    def bands(self) -> Bands | None:
        return self.source.bands

    def part(self, window: Window) -> Delayed:
        """Return the task that reads a window as a `Part`."""
        mask = None if self.mask is None else _reading(self.mask, window)
        task: Delayed = delayed(_as_part)(_reading(self.source, window), mask)
        return task

    def sample(self, step: int) -> Part:
        """Read every `step`-th row and column."""
        grid = Grid(self.shape, max(2048 // step, 1) * step)
        thin = delayed(lambda part: part[::step, ::step].copy())
        parts = compute([thin(self.part(window)) for window in grid.windows()])
        across = grid.counts[1]
        rows = [np.ma.hstack(parts[at : at + across]) for at in range(0, len(parts), across)]
        return GeoImage(np.ma.vstack(rows)).described(bands=self.bands)


def open_raster(image: Any, mask: Any = None, channel_axis: int | None = -1) -> Raster:
    """Check an image and its mask, each of which is a path, an array or already open."""
    source = image if isinstance(image, Source) else open_source(image, channel_axis=channel_axis)
    lengths = (*source.shape, source.n_bands)
    axis = channel_axis if source.plane.is_guessed else 2
    check_band_axis("image", lengths, (source.n_bands, *source.shape), axis)
    if mask is None:
        return Raster(source)
    layer = mask if isinstance(mask, Source) else open_layer(mask)
    if layer.shape != source.shape:
        raise ValueError(f"mask must have the shape {source.shape}, not {layer.shape}")
    check_same_place(layer.place, "mask", source.place)
    return Raster(source, layer)


@contextmanager
def readable_in_windows(raster: Raster, scratch: Path) -> Iterator[Raster]:
    """Yield the raster or, for a file of long compressed strips, a copy of it in `scratch`."""
    shutil.rmtree(scratch, ignore_errors=True)  # a run that was killed leaves its own
    try:
        mask = None if raster.mask is None else _in_chunks(raster.mask, scratch / "mask")
        yield Raster(_in_chunks(raster.source, scratch / "image"), mask)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _in_chunks(source: Source, folder: Path) -> Source:
    block, (height, width) = source.plane.block, source.shape
    if block[1] <= _MAX_BLOCK_WIDTH and math.prod(block) <= _MAX_BLOCK_PIXELS:
        return source
    import zarr

    copy: _Copy | None = None
    step = -(-block[0] // _CHUNK[0]) * _CHUNK[0]
    for top in range(0, height, step):
        part = source.read((rows := slice(top, top + step), slice(None)))
        if copy is None:
            shape, chunks = (height, width, source.n_bands), (*_CHUNK, source.n_bands)
            copy = _Copy(
                zarr.create_array(folder / "values", shape=shape, chunks=chunks, dtype=part.dtype),
                zarr.create_array(folder / "hidden", shape=shape[:2], chunks=_CHUNK, dtype=bool),
            )
        copy.values[rows], copy.hidden[rows] = part.data, np.ma.getmaskarray(part)[..., 0]
    plane = Plane(samples=copy, place=source.place)
    return Source(plane, list(range(source.n_bands)), [], bands=source.bands, path=source.path)


class _Copy:
    """Two Zarr arrays that are sliced as one masked array."""

    def __init__(self, values: Any, hidden: Any) -> None:
        self.values, self.hidden, self.shape = values, hidden, values.shape

    def __getitem__(self, index: tuple[slice, slice, slice]) -> Part:
        return masked(self.values[index], self.hidden[index[:2]])


def _reading(source: Source, window: Window) -> Delayed:
    samples = source.plane.samples
    if isinstance(samples, np.ndarray) or is_dask_collection(samples):
        # The task is given its window of the array, and not all of it.
        task: Delayed = delayed(functools.partial(_read_over, source.over(None)))(samples[window])
    else:
        task = delayed(source.read)(window)
    return task


def _read_over(source: Source, samples: Any) -> Part:
    return source.over(samples).read()


def _as_part(part: Part, mask: Part | None) -> Part:
    hidden = np.ma.getmaskarray(part)[..., 0]
    return masked(part.data, hidden if mask is None else hidden | ~mask.data.any(axis=2))
