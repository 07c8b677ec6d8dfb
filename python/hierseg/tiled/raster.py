"""An open image or volume as Dask's tasks, one for each window."""

import functools
import math
import shutil
from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed

from hierseg._base.checks import is_path
from hierseg._space import Bands, GeoImage, Place
from hierseg._space.grid import Grid, Window
from hierseg.io.formats import opened
from hierseg.io.layers import open_layer
from hierseg.io.source import Part, Source, masked, open_source
from hierseg.io.stack import Stack, has_depth, open_label_stack
from hierseg.picture import check_band_axis, check_same_place
from hierseg.picture.volume import is_volume
from hierseg.tiled.engine import compute

Opened = Source | Stack

# By the number of axes. Past either limit, each window would decode far more than it needs.
_MAX_BLOCK_WIDTH = {2: 8192, 3: 4096}
_MAX_BLOCK_PIXELS = {2: 4096**2, 3: 1024**2}
_CHUNKS = {2: (256, 2048), 3: (4, 256, 256)}


@dataclass(frozen=True, eq=False)
class Raster:
    """An image or a volume, and a mask that is 0 on the pixels to leave out."""

    source: Opened
    mask: Opened | None = None  # one plane may serve all of a volume's
    copies: Mapping[Opened, "_Copy"] = field(default_factory=dict)  # to read in their place

    @property
    def shape(self) -> tuple[int, ...]:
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
        mask = None if self.mask is None else self._reading(self.mask, window)
        task: Delayed = delayed(_as_part)(self._reading(self.source, window), mask)
        return task

    def sample(self, step: int) -> Part:
        """Read every `step`-th row and column of an image."""
        grid = Grid(self.shape, max(2048 // step, 1) * step)
        thin = delayed(lambda part: part[::step, ::step].copy())
        parts = compute([thin(self.part(window)) for window in grid.windows()])
        across = grid.counts[1]
        rows = [np.ma.hstack(parts[at : at + across]) for at in range(0, len(parts), across)]
        return GeoImage(np.ma.vstack(rows)).described(bands=self.bands)

    def _reading(self, source: Opened, window: Window) -> Any:
        window, plane = window[-len(source.shape) :], _one_plane(source)
        samples = source.samples if isinstance(source, Stack) else source.plane.samples
        if isinstance(samples, np.ndarray) or is_dask_collection(samples):
            # The task is given its window of the array, and not all of it.
            return delayed(functools.partial(_read_over, plane.over(None)))(samples[window])
        return delayed(self.copies.get(source, source).read)(window)


def holds_volume(image: Any, channel_axis: int | None, spacing: object) -> bool:
    """Tell whether a path or an array is a volume, as `hierseg.segment` or its own axes say."""
    with opened(image, channel_axis, "image") as decoder:
        has_pages = decoder.n_pages > 1
    if has_pages and (channel_axis is None or has_depth(image, channel_axis=channel_axis)):
        return True
    if is_path(image):
        return isinstance(spacing, Sized) and len(spacing) == 3
    # One page is an image, unless all three axes of the array count.
    may_be = has_pages or (np.ndim(image) == 3 and channel_axis is not None)
    return may_be and is_volume(image, channel_axis, spacing)


def open_raster(image: Any, mask: Any = None, channel_axis: int | None = -1) -> Raster:
    """Check an image and its mask, each of which is a path, an array or already open."""
    source = image if isinstance(image, Opened) else open_source(image, channel_axis=channel_axis)
    if isinstance(source, Source):
        axis = channel_axis if source.plane.is_guessed else 2
        check_band_axis(
            "image", (*source.shape, source.n_bands), (source.n_bands, *source.shape), axis
        )
    if mask is None:
        return Raster(source)
    layer = mask if isinstance(mask, Opened) else _open_mask(mask, isinstance(source, Stack))
    if layer.shape not in (source.shape, source.shape[-2:]):
        raise ValueError(f"mask must have the shape {source.shape}, not {layer.shape}")
    check_same_place(layer.place, "mask", source.place)
    return Raster(source, layer)


def _open_mask(mask: Any, of_volume: bool) -> Opened:
    has_planes = of_volume and holds_volume(mask, None, None)
    return open_label_stack(mask) if has_planes else open_layer(mask)


@contextmanager
def readable_in_windows(raster: Raster, scratch: Path) -> Iterator[Raster]:
    """Yield the raster, with a copy in `scratch` of any file of long compressed strips."""
    shutil.rmtree(scratch, ignore_errors=True)  # a run that was killed leaves its own
    try:
        sources = {"image": raster.source, "mask": raster.mask}
        copies = {
            source: _Copy.of(source, scratch / name)
            for name, source in sources.items()
            if source is not None and _has_long_blocks(source)
        }
        yield replace(raster, copies=copies)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _has_long_blocks(source: Opened) -> bool:
    block, ndim = _one_plane(source).plane.block, len(source.shape)
    return block[1] > _MAX_BLOCK_WIDTH[ndim] or math.prod(block) > _MAX_BLOCK_PIXELS[ndim]


class _Copy(NamedTuple):
    """Two Zarr arrays that are read as one masked array."""

    values: Any
    hidden: Any

    @classmethod
    def of(cls, source: Opened, folder: Path) -> Self:
        import zarr

        shape, count, chunks = source.shape, source.n_bands, _CHUNKS[len(source.shape)]
        n_rows = -(-_one_plane(source).plane.block[0] // chunks[-2]) * chunks[-2]
        hidden = zarr.create_array(folder / "hidden", shape=shape, chunks=chunks, dtype=bool)
        values = None
        for window in Grid(shape, (*chunks[:-2], n_rows, shape[-1])).windows():
            part = source.read(window)
            if values is None:
                values = zarr.create_array(
                    folder / "values",
                    shape=(*shape, count),
                    chunks=(*chunks, count),
                    dtype=part.dtype,
                )
            values[window], hidden[window] = part.data, np.ma.getmaskarray(part)[..., 0]
        return cls(values, hidden)

    def read(self, window: Window) -> Part:
        return masked(self.values[window], self.hidden[window])


def _one_plane(source: Opened) -> Source:
    return source.middle if isinstance(source, Stack) else source


def _read_over(source: Source, samples: Any) -> Part:
    """Read samples as a source reads its own. A volume's planes lie one below the other."""
    part: Part = source.over(samples.reshape(-1, *samples.shape[-2:])).read()
    return part.reshape(*samples.shape[:-1], -1)


def _as_part(part: Part, mask: Part | None) -> Part:
    hidden = np.ma.getmaskarray(part)[..., 0]
    return masked(part.data, hidden if mask is None else hidden | ~mask.data.any(axis=-1))
