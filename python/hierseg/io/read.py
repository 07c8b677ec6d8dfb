"""Image files as arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import PathLike
from hierseg._space import Bands, GeoImage, Place
from hierseg._space.bands import BandChoice
from hierseg.io.formats import naming, open_plane, opened
from hierseg.io.hidden import Alpha, are_unknown
from hierseg.io.plane import check_page_count
from hierseg.io.source import Source, open_source, with_alpha

# By which images are picked from a folder. A file's format is told from its content.
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpeg", ".jpg", ".npy", ".png", ".webp"}
    | {".pbm", ".pgm", ".pnm", ".ppm", ".btf", ".lsm", ".ndpi", ".qptiff", ".svs", ".tif", ".tiff"}
)


def read_image(
    path: PathLike,
    *,
    page: int | None = None,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    channel_axis: int | None = -1,
) -> NDArray[Any]:
    """Read a photograph as a viewer shows it, and a measurement as it is stored.

    Parameters
    ----------
    path : str or Path
        A JPEG, PNG, TIFF, JPEG 2000, BMP, GIF, PPM, WebP, AVIF or NPY file, whatever its suffix,
        or a Zarr store.
    page : int, optional
        Which image to read, from 0. A file that holds several needs it.
    bands : int, str or a sequence of those, optional
        The bands to read, by name or by their number, from 0, among those read by default.
    nodata : float, optional
        A value that marks pixels without data, besides any that the file declares.
    alpha : {"auto", "mask", "band", "ignore"}
        Whether an alpha band masks the pixels on which it is 0, is a measurement, or is dropped.
        ``"auto"`` raises a ValueError when in doubt.
    channel_axis : int or None
        The axis of the bands, if the file has three axes and does not name them. With None
        its first axis holds pages, and so does a TIFF's axis of channels.

    Returns
    -------
    image : (H, W) or (H, W, C) ndarray
        A masked array if any pixel is fully transparent, nodata or NaN. A `GeoImage` if the file
        gives a place, a pixel size, or bands other than grey or RGB.

    Examples
    --------
    >>> from importlib.resources import files
    >>> read_image(files("hierseg") / "samples/coffee.png").shape
    (400, 600, 3)
    >>> read_image(files("hierseg") / "samples/coffee.png", bands="green").shape
    (400, 600)
    """
    source = open_source(
        Path(path), page=page, channel_axis=channel_axis, bands=bands, nodata=nodata, alpha=alpha
    )
    image = read_whole(source)
    is_in_doubt = source.plane.is_guessed and channel_axis == -1
    if is_in_doubt and np.ma.is_masked(image) and nodata is source.plane.nodata[0] is None:
        # The caller may know of another axis for the bands, so a NaN masks only itself.
        np.ma.getmaskarray(image)[:] = are_unknown(np.ma.getdata(image))
    return image


def read_whole(source: Source) -> NDArray[Any]:
    """Read all of an open image, as `read_image` returns it."""
    with naming(source.path):
        return as_result(source.read(), source.place, source.bands)


def read_values(path: PathLike, *, page: int | None = None) -> NDArray[Any]:
    """Read the numbers in a file just as they are stored.

    Unlike `read_image`, this keeps palette indices, masks nothing, and reads grey that was saved
    as RGB as one band. `read_labels` and `read_mask` also make sense of the numbers.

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
    plane = open_plane(Path(path), page, -1, "it")
    with naming(path):
        values = with_alpha(plane, "auto", may_refuse=False).stored().values
    is_grey = values.shape[2] == 3 and (values == values[..., :1]).all()
    return as_result(values[..., :1] if is_grey else values, Place())


def count_pages(path: PathLike, *, channel_axis: int | None = -1) -> int:
    """Count the images in a file: slices or frames, but not channels, overviews or previews.

    Examples
    --------
    >>> from importlib.resources import files
    >>> count_pages(files("hierseg") / "samples/coffee.png")
    1
    """
    with opened(Path(path), channel_axis) as decoder:
        return check_page_count(decoder.n_pages)


def as_result(image: NDArray[Any], place: Place, bands: Bands | None = None) -> NDArray[Any]:
    """Return (H, W, C) values in the simplest array that will do, without a lone band's axis."""
    image = image[..., 0] if image.shape[2] == 1 else image
    result = np.ascontiguousarray(np.ma.getdata(image))
    if np.ma.is_masked(image):
        result = np.ma.MaskedArray(result, np.ma.getmaskarray(image).copy())
    return GeoImage(result).described(place, bands) if place or bands else result
