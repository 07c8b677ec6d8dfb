"""From a path or an array to its decoder, and so to one of its pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_count, is_path
from hierseg.io._arrays import array_decoder
from hierseg.io.files import is_zarr, map_files
from hierseg.io.gdal import WINDOWED_DRIVERS, GdalDecoder, driver_for
from hierseg.io.plane import Decoder, Plane


def open_plane(source: Any, page: int | None, channel_axis: int | None, name: str) -> Plane:
    """Open a page. Only a format that cannot be read in windows is decoded by this."""
    index = 0 if page is None else as_count(page, "page", minimum=0)
    with opened(source, channel_axis, name) as decoder:
        last, subject = decoder.n_pages - 1, "it" if is_path(source) else name
        if page is None and last > 0:
            raise ValueError(
                f"{subject} has {last + 1} pages; choose a page from 0 to {last}, or read a "
                "z-stack with read_volume"
            )
        if index > last:
            raise ValueError(f"page must be from 0 to {last}, not {index}")
        plane = decoder.plane(index)
        check_samples(plane.samples)
    is_loaded = isinstance(plane.samples, np.ndarray) and not isinstance(plane.samples, np.memmap)
    if is_loaded or not is_path(source):
        return plane
    return replace(plane, samples=_OnDisk(plane.samples, Path(source), index, channel_axis))


def check_samples(samples: Any) -> None:
    if samples.dtype.kind not in "buif" or 0 in samples.shape:
        raise ValueError(f"it holds {samples.dtype} values in the shape {samples.shape}")


def open_header(path: Path, page: int | None, channel_axis: int | None) -> Plane | None:
    """Open a page of a TIFF or a JPEG 2000, the files that can be too large to decode whole."""
    with path.open("rb") as file:
        is_windowed = driver_for(file.read(8)) in WINDOWED_DRIVERS
    return open_plane(path, page, channel_axis, "it") if is_windowed else None


@contextmanager
def opened(source: Any, channel_axis: int | None, name: str = "it") -> Iterator[Decoder]:
    """Yield a decoder, and put a file's name to whatever goes wrong in the block."""
    if not is_path(source):
        yield _object_decoder(source, channel_axis, name)
    elif is_zarr(path := Path(source)):
        from hierseg.io._zarr import zarr_decoder

        with naming(path):
            yield zarr_decoder(path.absolute(), channel_axis, "it")
    elif path.is_dir():
        raise ValueError(f"{path} is a folder, but not a Zarr store")
    else:
        with path.open("rb") as file, naming(path):
            yield _file_decoder(file, path, channel_axis)


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Turn any failure to read a file into a ValueError that names it."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # a damaged file can make a decoder raise anything
        if not is_path(source) or str(error).startswith("cannot read "):
            raise
        raise ValueError(f"cannot read {source}: {str(error) or repr(error)}") from error


def _object_decoder(array: Any, channel_axis: int | None, name: str) -> Decoder:
    library = type(array).__module__.partition(".")[0]
    if library == "zarr":
        from hierseg.io._zarr import zarr_decoder

        return zarr_decoder(array, channel_axis, name)
    if library == "xarray":
        from hierseg.io._xarray import xarray_decoder

        return xarray_decoder(array, channel_axis, name)
    return array_decoder(
        array if hasattr(array, "shape") else np.asarray(array), channel_axis, name
    )


def _file_decoder(file: BinaryIO, path: Path, channel_axis: int | None) -> Decoder:
    signature = file.read(8)
    file.seek(0)
    if not signature:
        raise ValueError("the file is empty")
    if signature.startswith(np.lib.format.MAGIC_PREFIX):
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
        return array_decoder(mapped, channel_axis, "its array")
    driver = driver_for(signature)
    if driver == "JP2OpenJPEG":
        return GdalDecoder(path, driver)
    # A GIS also leaves side files by pictures that it has merely shown.
    if driver and map_files(path) and (decoder := GdalDecoder(path, driver)).is_map:
        return decoder
    if driver == "GTiff":
        from hierseg.io._tiff import TiffDecoder

        tiff = TiffDecoder(file, path, channel_axis)
        return GdalDecoder(path, driver) if tiff.needs_gdal else tiff
    from hierseg.io._photo import PhotoDecoder

    return PhotoDecoder(file)


class _OnDisk:
    """A file's samples, which name it when they fail, and reach another process as its path."""

    def __init__(self, samples: Any, path: Path, page: int, channel_axis: int | None) -> None:
        self._samples, self._path = samples, path
        self._address = path.absolute(), page, channel_axis
        self.shape, self.dtype = samples.shape, samples.dtype

    def __getitem__(self, index: Any) -> NDArray[Any]:
        with naming(self._path):
            if self._samples is None:
                self._samples = open_plane(*self._address, "it").samples
            values: NDArray[Any] = self._samples[index]
        return np.array(values) if isinstance(values, np.memmap) else values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_samples": None}
