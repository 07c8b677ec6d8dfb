"""Image files as arrays."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_count
from hierseg._base.types import PathLike
from hierseg._space.image import GeoImage
from hierseg.io._decoder import Decoder, Page
from hierseg.io._georeference import world_file

# By which images are picked from a folder. A file's format is told from its content.
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".npy", ".png", ".webp"}
    | {".pbm", ".pgm", ".pnm", ".ppm", ".tif", ".tiff"}
)

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: PathLike, *, page: int | None = None) -> NDArray[Any]:
    """Read an image as a viewer shows it: upright, in grey or RGB, at its own depth.

    Parameters
    ----------
    path : str or Path
        A JPEG, PNG, TIFF, BMP, GIF, PPM, WebP, AVIF or NPY file, whatever its suffix.
    page : int, optional
        Which image to read, from 0. A file that holds several needs it.

    Returns
    -------
    image : (H, W) or (H, W, C) ndarray
        Without alpha. A masked array if any pixel is fully transparent, nodata or NaN, and a
        `GeoImage` if the file is georeferenced.

    Examples
    --------
    >>> from importlib.resources import files
    >>> read_image(files("hierseg") / "samples/coffee.png").shape
    (400, 600, 3)
    """
    decoded = _decode(path, page, as_stored=False)
    values = decoded.values
    hidden = functools.reduce(np.logical_or, decoded.hidden, np.zeros((1, 1), np.bool_))
    if values.dtype.kind == "f" and not (is_known := np.isfinite(values)).all():
        hidden = hidden | ~is_known.all(axis=2)
    image = _upright(values, decoded.orientation)
    if hidden.any():
        mask = np.broadcast_to(hidden[..., None], values.shape)
        image = np.ma.MaskedArray(image, _upright(mask, decoded.orientation).copy())
    if decoded.transform is None:
        return image
    return GeoImage(image).placed(decoded.crs, decoded.transform)


def read_values(path: PathLike, *, page: int | None = None) -> NDArray[Any]:
    """Read the numbers in a file of labels, scribbles or edge strengths.

    Unlike `read_image`, this keeps palette indices as they are, masks nothing, and reads grey
    that was saved as RGB as one band.

    Returns
    -------
    values : (H, W) or (H, W, C) ndarray
        Upright, and without alpha.

    Examples
    --------
    >>> from importlib.resources import files
    >>> read_values(files("hierseg") / "samples/coffee.png").dtype
    dtype('uint8')
    """
    decoded = _decode(path, page, as_stored=True)
    values = decoded.values
    if values.shape[2] == 3 and (values == values[..., :1]).all():
        values = values[..., :1]
    return _upright(values, decoded.orientation)


def count_pages(path: PathLike) -> int:
    """Count the images in a file: slices or frames, but not channels, overviews or previews.

    Examples
    --------
    >>> from importlib.resources import files
    >>> count_pages(files("hierseg") / "samples/coffee.png")
    1
    """
    with _opened(Path(path)) as decoder:
        return decoder.n_pages


def _decode(path: PathLike, page: int | None, *, as_stored: bool) -> Page:
    index = 0 if page is None else as_count(page, "page", minimum=0)
    with _opened(Path(path)) as decoder:
        last = decoder.n_pages - 1
        if page is None and last > 0:
            raise ValueError(f"it has {last + 1} pages; choose a page from 0 to {last}")
        if index > last:
            raise ValueError(f"page must be from 0 to {last}, not {index}")
        decoded = decoder.decode(index, as_stored=as_stored)
        if decoded.values.dtype.kind not in "buif" or decoded.values.size == 0:
            raise ValueError(f"it holds {decoded.values.size} {decoded.values.dtype} values")
        if decoded.transform is None:
            crs, transform = world_file(Path(path))
            decoded = replace(decoded, crs=crs, transform=transform)
    # A transform refers to the rows and columns as they are stored.
    return decoded if decoded.transform is None else replace(decoded, orientation=1)


@contextmanager
def _opened(path: Path) -> Iterator[Decoder]:
    """Yield a file's decoder, and put the file's name to whatever goes wrong in the block."""
    with path.open("rb") as file:
        try:
            yield _decoder(file, path)
        except ImportError:
            raise
        except Exception as error:  # a damaged file can make a decoder raise anything
            raise ValueError(f"cannot read {path}: {str(error) or repr(error)}") from error


def _decoder(file: BinaryIO, path: Path) -> Decoder:
    signature = file.read(8)
    file.seek(0)
    if not signature:
        raise ValueError("the file is empty")
    if signature.startswith(_TIFF_SIGNATURES):
        from hierseg.io._tiff import TiffDecoder

        return TiffDecoder(file, path)
    if signature.startswith(np.lib.format.MAGIC_PREFIX):
        from hierseg.io._npy import NpyDecoder

        return NpyDecoder(path)
    from hierseg.io._photo import PhotoDecoder

    return PhotoDecoder(file)


def _upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo an EXIF orientation; return a plain array, without the axis of a lone band."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    values = values[..., 0] if values.shape[2] == 1 else values
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))
