"""Whatever users call a large raster, read one window at a time."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from hierseg._base.checks import as_count, is_path
from hierseg._space import Bands, bands_of, place_of
from hierseg._space.grid import Grid, Window
from hierseg._space.place import Transform
from hierseg.io import read_image
from hierseg.io._tiff import nodata_pixels
from hierseg.io.large import TiffWindows, is_zarr, read_header, with_hidden
from hierseg.picture import check_band_axis
from hierseg.tiled.engine import compute
from hierseg.tiled.zarr_source import open_zarr, zarr_metadata

Part = np.ma.MaskedArray[Any, Any]  # (h, w, C); all bands of a pixel are masked, or none


@dataclass(frozen=True, eq=False)
class Raster:
    """An array that can be sliced, and what its axes and values mean.

    `axes` has a letter for each axis: y, x, c for the bands, or - for one of length 1.
    """

    array: Any
    axes: str
    nodata: float | None = None
    crs: str | None = None
    transform: Transform | None = None
    bands: Bands | None = None
    mask: "Raster | None" = None  # 0 on the pixels to leave out

    @property
    def shape(self) -> tuple[int, int]:
        height, width = (int(self.array.shape[self.axes.index(axis)]) for axis in "yx")
        return height, width

    @property
    def n_bands(self) -> int:
        return int(self.array.shape[self.axes.index("c")]) if "c" in self.axes else 1

    def part(self, window: Window) -> Delayed:
        """Return the task that reads a window as a `Part`."""
        spans = {"y": window[0], "x": window[1], "c": slice(None), "-": 0}
        index = tuple(spans[axis] for axis in self.axes)
        if isinstance(self.array, np.ndarray) or is_dask_collection(self.array):
            values = self.array[index]
        else:
            values = delayed(self.array.__getitem__)(index)
        mask = None if self.mask is None else self.mask.part(window)
        task: Delayed = delayed(_as_part)(values, self.axes.replace("-", ""), self.nodata, mask)
        return task

    def sample(self, step: int) -> Part:
        """Read every `step`-th row and column."""
        grid = Grid(self.shape, max(2048 // step, 1) * step)
        thin = delayed(lambda part: part[::step, ::step].copy())
        parts = compute([thin(self.part(window)) for window in grid.windows()])
        across = grid.counts[1]
        rows = [np.ma.hstack(parts[at : at + across]) for at in range(0, len(parts), across)]
        return np.ma.MaskedArray(np.ma.vstack(rows))


def open_raster(
    source: Any,
    channel_axis: int | None = -1,
    *,
    name: str = "image",
    shape: tuple[int, ...] | None = None,
) -> Raster:
    """Check an array or a path, without reading the pixels of a TIFF, Zarr or NPY file.

    A raster that must have a known (H, W) `shape` may have its bands first or last.
    """
    if isinstance(source, Raster):
        return source
    if is_path(source):
        array, known = _open_path(Path(source).absolute())
    else:
        array = source if hasattr(source, "shape") else np.asarray(source)
        known = zarr_metadata(array) | _known_place(array)
    if np.dtype(array.dtype).kind not in "buif":
        raise TypeError(f"{name} must be a path or an array of real numbers, not of {array.dtype}")
    lengths = tuple(array.shape)
    if not np.prod(lengths, dtype=float) > 0:
        raise ValueError(f"{name} is empty, or of unknown size: its shape is {lengths}")
    if lengths[1:] == shape != lengths[:2]:
        channel_axis = 0
    axes = _named_axes(known.pop("axes", getattr(array, "dims", ())), lengths, name)
    raster = Raster(array, axes or _numbered_axes(lengths, channel_axis, name), **known)
    if shape not in (None, raster.shape):
        raise ValueError(f"{name} must have the shape {shape}, not {raster.shape}")
    check_band_axis(name, lengths, (raster.n_bands, *raster.shape), channel_axis)
    return raster


@contextmanager
def readable_in_windows(raster: Raster, scratch: Path) -> Iterator[Raster]:
    """Yield the raster or, for a TIFF of long compressed strips, a copy of it in `scratch`."""
    if not (isinstance(raster.array, TiffWindows) and raster.array.needs_tiles):
        yield raster
        return
    scratch.mkdir(exist_ok=True)
    try:
        yield replace(raster, array=raster.array.tiled_copy(scratch / "copy.tif"))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _open_path(path: Path) -> tuple[Any, dict[str, Any]]:
    if is_zarr(path):
        return open_zarr(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder, but not a Zarr store")
    if (header := read_header(path)) is not None:
        place = {"crs": header.crs, "transform": header.transform}
        return TiffWindows(path), {"axes": "yxc", **place}
    if path.suffix.lower() == ".npy":
        return np.load(path, mmap_mode="r", allow_pickle=False), {}
    image = read_image(path)  # the other formats can only be decoded whole
    return image, {"axes": "yxc"[: image.ndim], **_known_place(image)}


def _known_place(image: object) -> dict[str, Any]:
    place, bands = place_of(image), bands_of(image)
    known = {"crs": place.crs, "transform": place.transform} if place else {}
    return known | {"bands": bands}


def _named_axes(names: Any, shape: tuple[int, ...], name: str) -> str | None:
    """Follow the names that xarray and OME-Zarr give to axes, if they tell rows from columns."""
    letters = {"y": "y", "lat": "y", "latitude": "y", "x": "x", "lon": "x", "longitude": "x"}
    axes = "".join(
        letters.get(str(axis).lower(), "c" if length > 1 else "-")
        for axis, length in zip(names, shape, strict=False)
    )
    if len(axes) != len(shape) or axes.count("y") != 1 or axes.count("x") != 1:
        return None
    stacked = {str(axis).lower() for axis, kind in zip(names, axes, strict=True) if kind == "c"}
    if len(stacked) > 1 or stacked & {"z", "t"}:
        raise ValueError(f"{name} is a stack with the axes {tuple(names)}; choose one plane of it")
    return axes


def _numbered_axes(shape: tuple[int, ...], channel_axis: int | None, name: str) -> str:
    if len(shape) == 2:
        return "yx"
    if len(shape) != 3 or channel_axis is None:
        allowed = "2" if channel_axis is None else "2 or 3"
        raise ValueError(f"{name} must have {allowed} axes, but its shape is {shape}")
    return ("cyx", "ycx", "yxc")[as_count(channel_axis, "channel_axis", minimum=-3, maximum=2)]


def _as_part(window: Any, axes: str, nodata: float | None, mask: Part | None) -> Part:
    def bands_last(array: NDArray[Any]) -> NDArray[Any]:
        return np.atleast_3d(array.transpose([axes.index(axis) for axis in "yxc" if axis in axes]))

    values = bands_last(np.asarray(window))
    hidden = np.zeros(values.shape[:2], np.bool_)
    if np.ma.getmask(window) is not np.ma.nomask:
        for band in np.moveaxis(bands_last(window.mask), 2, 0):
            hidden |= band
    if values.dtype.kind == "f":
        for band in np.moveaxis(values, 2, 0):
            hidden |= ~np.isfinite(band)
    if nodata is not None:
        hidden |= nodata_pixels(values, nodata)
    if mask is not None:
        hidden |= ~mask.filled(0).any(axis=2)
    return with_hidden(values, hidden)
