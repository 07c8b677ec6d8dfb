"""TIFF, decoded by tifffile, which leaves the meaning of the samples to us."""

import bisect
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from hierseg._base.types import Bools
from hierseg.io._decoder import Page, check_declared_size, inks_to_rgb
from hierseg.io._georeference import geotiff_crs, geotiff_transform

_AS_DECODED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_IMAGE_AXES = "YXCS"  # rows, columns, a microscope's channels, and samples


class TiffDecoder:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._path = path
        self._tiff: Any = TiffFile(file)
        if _has_lost_pages(self._tiff):
            raise ValueError("the file is cut off")
        self._stacks = [
            series
            for series in self._tiff.series
            if not (series.keyframe.is_reduced or series.keyframe.is_mask)
        ]
        if not self._stacks:
            raise ValueError("it shows no full-size image; develop a camera's raw file first")
        counts = (math.prod(_stack_shape(series)) for series in self._stacks)
        *self._first_pages, self.n_pages = itertools.accumulate(counts, initial=0)

    def decode(self, page: int, *, as_stored: bool) -> Page:
        stack = bisect.bisect(self._first_pages, page) - 1
        series = self._stacks[stack]
        header = series.keyframe
        samples = _read_samples(series, page - self._first_pages[stack])
        values, hidden = _split_alpha(samples, header)
        if not as_stored:
            hidden += self._without_data(values, header)
            values = _to_colors(values, header)
        keys = header.geotiff_tags or {}
        transform = geotiff_transform(keys)
        crs = None if transform is None else geotiff_crs(keys, self._path)
        return Page(values, hidden, header.tags.valueof("Orientation", 1), crs, transform)

    def _without_data(self, values: NDArray[Any], header: Any) -> Iterator[Bools]:
        """Yield the pixels that GDAL's nodata value and mask band leave out."""
        if (nodata := header.tags.valueof("GDAL_NODATA")) is not None:
            yield nodata_pixels(values, float(nodata.replace(",", ".")))
        for series in self._tiff.series:
            if series.keyframe.is_mask and series.shape == values.shape[:2]:
                yield series.asarray() == 0


def nodata_pixels(values: NDArray[Any], nodata: float) -> Bools:
    """Find the pixels of an (H, W, C) raster that its `nodata` value marks.

    Shadows and highlights reach 0 or 255 in some bands, so such a value must fill them all.
    One like -9999 is never a measurement, and spoils a pixel from any band.
    """
    with np.errstate(over="ignore"):
        matches = values == nodata
    could_be_measured = nodata == 0 or values.dtype.kind == "u"
    return np.asarray(matches.all(axis=2) if could_be_measured else matches.any(axis=2))


def is_transparency(alpha: NDArray[Any]) -> bool:
    """Tell alpha, which is mostly one opaque value where it is not 0, from a measured band.

    tifffile and GDAL both tag the fourth of four bands as alpha unless they are told otherwise.
    """
    return bool(2 * np.count_nonzero(alpha == alpha.max()) >= np.count_nonzero(alpha))


def _has_lost_pages(tiff: Any) -> bool:
    """Whether the last page points to another beyond the file's end; tifffile only logs that."""
    file = tiff.filehandle
    file.seek(tiff.pages.next_page_offset)
    pointer = file.read(tiff.tiff.offsetsize)
    return bool(int.from_bytes(pointer, "little" if tiff.byteorder == "<" else "big") >= file.size)


def _axes(series: Any) -> str:
    # Told nothing, tifffile.imwrite stores an (H, W, C) array as H pages of C columns.
    is_plain_array = series.kind == "shaped" and series.axes == "QYX"
    return "YXS" if is_plain_array and series.shape[2] < min(series.shape[:2]) / 4 else series.axes


def _stack_shape(series: Any) -> list[int]:
    """Return the lengths of the axes, such as depth and time, along which pages are stacked."""
    return [
        n for axis, n in zip(_axes(series), series.shape, strict=True) if axis not in _IMAGE_AXES
    ]


def _read_samples(series: Any, page: int) -> NDArray[Any]:
    """Read one page of a stack as (H, W, C), and none of the others."""
    axes, header = _axes(series), series.keyframe
    sizes = dict(zip(axes, series.shape, strict=True))
    height, width = sizes["Y"], sizes["X"]
    check_declared_size(height, width, sizes.get("C", 1) * sizes.get("S", 1))
    ends = map(sum, zip(header.dataoffsets, header.databytecounts, strict=True))
    if max(ends) > series.parent.filehandle.size:
        raise ValueError("the file is cut off")
    if len(header.dataoffsets) < math.prod(header.chunked):
        raise ValueError(f"it holds too few strips or tiles for {height} x {width} pixels")
    place = iter(np.unravel_index(page, _stack_shape(series) or [1]))
    index = tuple(slice(None) if axis in _IMAGE_AXES else next(place) for axis in axes)
    kept = [axis for axis in axes if axis in _IMAGE_AXES]
    if len(kept) == len(axes):
        samples = series.asarray()
    elif series.dataoffset is not None:  # ImageJ gives a large stack a single header
        samples = np.array(series.asarray(out="memmap")[index])
    else:
        n_outer = len(axes) - header.ndim
        planes = np.arange(len(series)).reshape(series.shape[:n_outer])[index[:n_outer]]
        samples = np.stack([series[int(plane)].asarray() for plane in np.ravel(planes)])
        samples = samples.reshape(*np.shape(planes), *header.shape)[(..., *index[n_outer:])]
    order = [kept.index(axis) for axis in _IMAGE_AXES if axis in kept]
    return np.asarray(samples).transpose(order).reshape(height, width, -1)


def _split_alpha(samples: NDArray[Any], header: Any) -> tuple[NDArray[Any], list[Bools]]:
    """Return the bands other than alpha, and the transparent pixels if there is alpha."""
    kinds = header.extrasamples
    for band, kind in enumerate(kinds, start=samples.shape[2] - len(kinds)):
        is_plain_alpha = kind == EXTRASAMPLE.UNASSALPHA and is_transparency(samples[..., band])
        if is_plain_alpha or kind == EXTRASAMPLE.ASSOCALPHA:
            values, alpha = np.delete(samples, band, axis=2), samples[..., [band]]
            if kind == EXTRASAMPLE.ASSOCALPHA:
                opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1
                gain = opaque / np.where(alpha > 0, alpha, opaque)
                values = np.minimum(values * gain, np.maximum(values, opaque)).astype(values.dtype)
            return values, [alpha[..., 0] == 0]
    return samples, []


def _to_colors(values: NDArray[Any], header: Any) -> NDArray[Any]:
    """Return grey in which black is least, or red, green and blue before any other bands."""
    meaning, bits = header.photometric, header.bitspersample
    if meaning == PHOTOMETRIC.PALETTE:
        colors = header.colormap.T
        if bits <= 8:
            colors = (colors >> 8 if colors.max() > 255 else colors).astype(np.uint8)
        return np.take(colors, values[..., 0], axis=0)
    if meaning == PHOTOMETRIC.SEPARATED and values.shape[2] == 4:
        return inks_to_rgb(values, header.iccprofile)
    if isinstance(bits, int) and bits < 8:
        values, bits = values.astype(np.uint8) * np.uint8(255 // (2**bits - 1)), 8
    if meaning == PHOTOMETRIC.MINISWHITE:
        white = 2**bits - 1 if values.dtype.kind == "u" else np.nanmax(values)
        return np.asarray(white - values)
    if meaning in _AS_DECODED or (meaning == PHOTOMETRIC.YCBCR and header.compression in _JPEG):
        return _rgb_first(values, header.tags.valueof("GDAL_METADATA"))
    name = getattr(meaning, "name", meaning)
    raise ValueError(f"its colours are stored as {name}; save it as RGB or grey")


def _rgb_first(values: NDArray[Any], gdal_metadata: str | None) -> NDArray[Any]:
    """Follow the roles that GDAL records for bands, which satellites often store blue first."""
    items = ElementTree.fromstring(gdal_metadata or "<none/>").iterfind("Item[@role='colorinterp']")
    bands = {item.text: int(item.attrib["sample"]) for item in items}
    if not bands.keys() >= {"Red", "Green", "Blue"}:
        return values
    rgb = [bands["Red"], bands["Green"], bands["Blue"]]
    return values[..., rgb + [band for band in range(values.shape[2]) if band not in rgb]]
