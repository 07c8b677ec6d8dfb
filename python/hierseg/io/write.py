"""Label images and pictures as files."""

import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_labels, as_real_array, check_choice
from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike
from hierseg._space.blocks import as_label_raster, each_plane
from hierseg._space.place import Place, as_place
from hierseg.io._microscopy import ome_description

PNG_MAX_LABEL = 65535

_MAX_TIFF_BYTES = 4 * 10**9


def write_labels(path: PathLike, labels: ArrayLike, *, place: Place | None = None) -> None:
    """Write a label image or volume, in one step, so that it reads back as the same numbers.

    Parameters
    ----------
    path : str or Path
        Ending in ``.png`` (16 bits), ``.tif`` (16 bits, or 32 if needed) or ``.npy`` (int32).
    labels : (H, W) or (D, H, W) array_like of int
        From 0. Labels that PNG cannot hold are refused. A volume may be a Dask array, which is
        streamed to a TIFF.
    place : Place, optional
        Such as ``hierarchy.place``. A TIFF keeps its pixel size: as ImageJ does, or with 32 bits
        as OME does. For a map, use `hierseg.export.write_geotiff`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hierseg.io import read_values
    >>> with TemporaryDirectory() as folder:
    ...     write_labels(f"{folder}/labels.tif", [[1, 70000]])
    ...     read_values(f"{folder}/labels.tif").tolist()
    [[1, 70000]]
    """
    suffix = Path(path).suffix.lower()
    check_choice(suffix, f"the suffix of {path}", (".png", ".tif", ".tiff", ".npy"))
    raster = as_label_raster(labels, ndim=(2, 3))
    if suffix == ".png" and raster.ndim == 3:
        raise ValueError(f"{path} could hold only one plane; write a volume to a .tif or .npy file")
    if raster.ndim == 2 or suffix == ".npy":
        raster = as_labels(raster, "labels", ndim=(2, 3))
    highest = int(raster.max())
    if suffix == ".png" and highest > PNG_MAX_LABEL:
        raise ValueError(
            f"labels go up to {highest}, but {path} could hold only {PNG_MAX_LABEL}; "
            "write a .tif or .npy file"
        )
    with atomic_path(path) as draft, draft.open("wb") as file:
        if suffix == ".png":
            file.write(encode_png(raster.astype(np.uint16)))
        elif suffix == ".npy":
            np.save(file, raster)
        else:
            dtype = "uint16" if highest <= PNG_MAX_LABEL else "uint32"
            _write_tiff(file, raster, dtype, as_place(place))


def _write_tiff(file: BinaryIO, labels: Any, dtype: str, place: Place) -> None:
    import tifffile

    is_volume = labels.ndim == 3
    tifffile.imwrite(
        file,
        (plane.astype(dtype) for plane in each_plane(labels))
        if is_volume
        else labels.astype(dtype),
        shape=labels.shape,
        dtype=dtype,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        **_calibration(place, labels.shape, dtype),
    )


def _calibration(place: Place, shape: tuple[int, ...], dtype: str) -> dict[str, Any]:
    """Return the keywords with which tifffile records a pixel size, and that planes are depth."""
    if place.spacing is None and len(shape) == 2:
        return {}
    is_big = math.prod(shape) * np.dtype(dtype).itemsize > _MAX_TIFF_BYTES
    if dtype != "uint16" or is_big:  # ImageJ's format has no wider integers or offsets
        description = ome_description(place, shape, dtype)
        return {"description": description, "metadata": None, "bigtiff": is_big}
    notes: dict[str, Any] = {"axes": "ZYX"[-len(shape) :]}
    if place.spacing is None:
        return {"imagej": True, "metadata": notes}
    notes["unit"] = (place.unit or "pixel").encode("unicode_escape").decode()
    if len(place.spacing) == len(shape) == 3:
        notes["spacing"] = place.spacing[0]
    resolution = [1 / step for step in place.spacing[:-3:-1]]
    return {"imagej": True, "resolution": resolution, "metadata": notes}


def write_picture(path: PathLike, picture: ArrayLike) -> None:
    """Write 8- or 16-bit grey, RGB or RGBA, such as `hierseg.draw` makes, to a ``.png`` file.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_picture(f"{folder}/black.png", np.zeros((4, 4, 3), np.uint8))
    """
    check_choice(Path(path).suffix.lower(), f"the suffix of {path}", (".png",))
    pixels = as_real_array(picture, "picture", ndim=(2, 3))
    if pixels.dtype not in (np.uint8, np.uint16) or np.atleast_3d(pixels).shape[2] > 4:
        raise ValueError(
            f"picture must be uint8 or uint16 with at most 4 bands, not {pixels.dtype} of shape "
            f"{pixels.shape}; convert it with hierseg.draw.as_rgb"
        )
    with atomic_path(path) as draft:
        draft.write_bytes(encode_png(pixels))


def encode_png(pixels: NDArray[Any]) -> bytes:
    """Compress for speed: at libpng's defaults, writing a result takes as long as finding it."""
    from imagecodecs import PNG, png_encode

    pixels = np.ascontiguousarray(pixels)
    return bytes(png_encode(pixels, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.UP))
