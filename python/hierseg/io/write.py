"""Label images and pictures as files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_labels, as_real_array, check_choice
from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike
from hierseg._space.place import Place, as_place
from hierseg.io._microscopy import ome_description

PNG_MAX_LABEL = 65535


def write_labels(path: PathLike, labels: ArrayLike, *, place: Place | None = None) -> None:
    """Write a label image, in one step, so that `read_values` gives back the same numbers.

    Parameters
    ----------
    path : str or Path
        Ending in ``.png`` (16 bits), ``.tif`` (16 bits, or 32 if needed) or ``.npy`` (int32).
    labels : (H, W) array_like of int
        From 0. Labels that PNG cannot hold are refused.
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
    labels = as_labels(labels, "labels")
    fits_16_bits = labels.max() <= PNG_MAX_LABEL
    if suffix == ".png" and not fits_16_bits:
        raise ValueError(
            f"labels go up to {labels.max()}, but {path} could hold only {PNG_MAX_LABEL}; "
            "write a .tif or .npy file"
        )
    with atomic_path(path) as draft, draft.open("wb") as file:
        if suffix == ".png":
            file.write(encode_png(labels.astype(np.uint16)))
        elif suffix == ".npy":
            np.save(file, labels)
        else:
            import tifffile

            stored = labels.astype(np.uint16 if fits_16_bits else np.uint32)
            tags = _calibration(as_place(place), stored)
            tifffile.imwrite(file, stored, compression="zlib", compressionargs={"level": 1}, **tags)


def _calibration(place: Place, labels: NDArray[Any]) -> dict[str, Any]:
    """Return the keywords with which tifffile records a pixel size."""
    if place.spacing is None:
        return {}
    if labels.dtype != np.uint16:  # ImageJ's format has no wider integers
        return {"description": ome_description(place, labels.shape, "uint32"), "metadata": None}
    unit = (place.unit or "pixel").encode("unicode_escape").decode()
    resolution = [1 / step for step in place.spacing[:-3:-1]]
    return {"imagej": True, "resolution": resolution, "metadata": {"unit": unit}}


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
