"""TIFFs that are not maps. tifffile tells their axes, and decodes their strips and tiles."""

import bisect
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPageSeries

from hierseg._space import Place
from hierseg.io._arrays import count_planes, page_axes, page_index, page_of
from hierseg.io._microscopy import depth_step, describe, ome_siblings
from hierseg.io._tiff_samples import InkSamples, TiffSamples
from hierseg.io.plane import (
    MEASURED,
    RGB,
    WHOLE,
    Decoder,
    PageAxes,
    Plane,
    Role,
    check_declared_size,
    upright,
)

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_GIS_TAGS = (33550, 33922, 34264, 34735, 42112, 42113)  # GeoTIFF's, and GDAL's own two
_ALPHAS: dict[int, Role] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "claimed alpha",
}
_SLIDES = ("bif", "ndpi", "philips", "qpi", "scn", "svs")
_PREVIEWS = ("label", "macro", "map", "overview", "probability", "thumbnail")
_MAX_LOOKUP_STEP = 16  # of 255, on average, between neighbouring colours of a display's table


class TiffDecoder(Decoder):
    def __init__(self, file: BinaryIO, path: Path, channel_axis: int | None) -> None:
        self._tiff: Any = TiffFile(file)
        self._siblings = ome_siblings(self._tiff.ome_metadata, path)
        self._channel_axis = channel_axis
        if _has_lost_pages(self._tiff):
            raise ValueError("the file is cut off")
        self._stacks = list(_stacks(self._tiff))
        if not self._stacks:
            raise ValueError("it shows no full-size image; develop a camera's raw file first")
        counts = (count_planes(self._axes(series), series.shape) for series in self._stacks)
        *self._first_pages, self.n_pages = itertools.accumulate(counts, initial=0)
        self._notes: dict[int, tuple[Place, list[str], float | None]] = {}

    @property
    def needs_gdal(self) -> bool:
        """Whether it is a map, or is coded in one of the ways that only GDAL writes and reads."""
        header = self._stacks[0].keyframe
        is_ycbcr = header.photometric == PHOTOMETRIC.YCBCR
        is_odd_jpeg = header.compression in _JPEG and header.samplesperpixel > 1 and not is_ycbcr
        return (
            any(tag in header.tags for tag in _GIS_TAGS)
            or any(series.keyframe.is_mask for series in self._tiff.series)
            or header.compression == COMPRESSION.LERC
            or (is_odd_jpeg and self._stacks[0].kind in ("generic", "uniform"))
        )

    def page_axes(self) -> list[PageAxes]:
        return [page_axes(self._axes(s), s.shape, s.axes.find("Z")) for s in self._stacks]

    def plane(self, page: int) -> Plane:
        stack = bisect.bisect(self._first_pages, page) - 1
        series = self._stacks[stack]
        header = series.keyframe
        samples = self._samples(series, page - self._first_pages[stack])
        if header.photometric == PHOTOMETRIC.SEPARATED and samples.shape[2] == 4:
            samples = InkSamples(samples, header.iccprofile)
        if stack not in self._notes:  # OME's take longer to parse than a plane to decode
            place, names = describe(self._tiff, series)
            self._notes[stack] = place, names, depth_step(self._tiff, series, place)
        place, names, step = self._notes[stack]
        roles = _roles(series, samples.shape[2])
        from_microscope = self._tiff.is_imagej or series.kind in ("ome", "lsm")
        plane = Plane(
            samples=samples,
            roles=roles,
            names=tuple(names) if len(names) == samples.shape[2] else (),
            palette=_palette(series, roles, from_microscope=from_microscope),
            place=place,
            depth_step=step,
            block=(1, 1) if header.is_final else _block(header),
            is_lossy=header.compression in _JPEG,
        )
        if (orientation := header.tags.valueof("Orientation", 1)) == 1:
            return plane
        if orientation > 4 and place.spacing:
            plane = replace(plane, place=replace(place, spacing=place.spacing[::-1]))
        turned = upright(plane.read(WHOLE, range(plane.n_bands)), orientation)
        return replace(plane, samples=turned, block=(1, 1))

    def _axes(self, series: Any) -> str:
        """Spell the axes of a series. tifffile calls those Q or I of which the file is silent."""
        axes: str = series.axes
        if axes in ("QYX", "IYX") and self._channel_axis in (0, 2):
            return "yxc" if self._channel_axis else "cyx"
        if axes == "QQYX" and self._channel_axis in (0, 1):
            return "pcyx" if self._channel_axis else "cpyx"
        # Told nothing, tifffile.imwrite stores an (H, W, C) array as H pages of C columns.
        is_narrow = axes.endswith("QYX") and series.shape[-1] < min(series.shape[-3:-1]) / 4
        if is_narrow and series.kind == "shaped" and self._channel_axis is not None:
            axes = axes[:-3] + "YXS"
        # tifffile also calls the first axis of any stack for ImageJ its channels.
        is_stack = self._channel_axis is None or (series.kind == "imagej" and "S" in axes)
        letters = {"Y": "y", "X": "x", "S": "c", "C": "p" if is_stack else "c"}
        return "".join(letters.get(axis, "p") for axis in axes)

    def _samples(self, series: Any, page: int) -> Any:
        axes, shape, header = self._axes(series), series.shape, series.keyframe
        if "y" not in axes or "x" not in axes:
            raise ValueError(f"it has no rows and columns: its shape is {shape}")
        y = axes.index("y")
        as_paged = (*shape[y : y + 2], math.prod(shape[y + 2 :]))
        if "yx" not in axes or header.shaped[2:] != as_paged:
            # The rows and columns of the file's pages are not those of the image.
            if series.dataoffset is not None:
                return page_of(series.asarray(out="memmap"), axes, page)
            height, width = shape[y], shape[axes.index("x")]
            check_declared_size(height, width, series.size // (height * width))
            return page_of(series.asarray(), axes, page)
        others, lengths = axes[:y] + axes[y + 2 :], shape[:y] + shape[y + 2 :]
        numbers = np.arange(math.prod(lengths)).reshape(lengths)
        try:
            return TiffSamples(series, np.ravel(numbers[*page_index(others, lengths, page)]))
        except LookupError:
            lost = ", ".join(path.name for path in self._siblings if not path.is_file())
            raise ValueError(f"page {page} is missing" + f", with {lost}" * bool(lost)) from None


def _has_lost_pages(tiff: Any) -> bool:
    """Whether the last page points to another beyond the file's end; tifffile only logs that."""
    file = tiff.filehandle
    file.seek(tiff.pages.next_page_offset)
    pointer = file.read(tiff.tiff.offsetsize)
    return bool(int.from_bytes(pointer, "little" if tiff.byteorder == "<" else "big") >= file.size)


def _stacks(tiff: Any) -> Iterator[Any]:
    """Yield the series that hold images, in the file's order."""
    found = tiff.series
    if found and found[0].kind == "generic":
        # Here tifffile groups pages by shape, and takes any smaller ones for overviews.
        levels = [s for top in found for s in top.levels if s is top or not s.keyframe.is_tiled]
        if len(levels) > 1:
            pages = sorted((page for s in levels for page in s), key=lambda page: page.treeindex)
            found = [TiffPageSeries([p], p.shape, p.dtype, p.axes, kind="generic") for p in pages]
    for series in found:
        name = series.name.lower()
        is_labelled = series.kind in _SLIDES or (series.kind == "ome" and name.endswith(" image"))
        is_preview = is_labelled and name.removesuffix(" image") in _PREVIEWS
        if not (is_preview or series.keyframe.is_reduced or series.keyframe.is_mask):
            yield series


def _block(header: Any) -> tuple[int, int]:
    if header.is_tiled:
        return header.tilelength, header.tilewidth
    return min(header.rowsperstrip, header.imagelength), header.imagewidth


def _roles(series: Any, n_bands: int) -> tuple[Role, ...]:
    header, meaning = series.keyframe, series.keyframe.photometric
    is_color = (
        meaning == PHOTOMETRIC.RGB
        or (meaning == PHOTOMETRIC.YCBCR and header.compression in _JPEG)
        or (meaning == PHOTOMETRIC.YCBCR and series.kind in _SLIDES)
    )
    if meaning == PHOTOMETRIC.SEPARATED and n_bands == 3:
        return RGB
    if not is_color and meaning not in range(PHOTOMETRIC.PALETTE + 1):
        name = getattr(meaning, "name", meaning)
        raise ValueError(f"its colours are stored as {name}; save it as RGB or grey")
    # The tags of a bare array are only tifffile's guess from its shape.
    is_bare = series.kind == "shaped" and "C" not in series.axes
    if n_bands != header.samplesperpixel or series.axes.endswith("CYX"):
        return ("" if is_bare else "measured",) * n_bands
    colors: tuple[Role, ...] = RGB if is_color else MEASURED
    if is_color and is_bare and series.dtype != np.uint8:
        colors = ("" if series.axes.endswith("S") else "measured",) * 3
    extras = tuple(_ALPHAS.get(kind, "measured") for kind in header.extrasamples)
    return (*colors, *extras, *MEASURED * n_bands)[:n_bands]


def _palette(series: Any, roles: tuple[Role, ...], *, from_microscope: bool) -> NDArray[Any] | None:
    """Return what the values stand for, unless that is themselves.

    A microscope's lookup table only tints or inverts the display of measured values.
    """
    header = series.keyframe
    bits, n_values = header.bitspersample, sum(role in ("", "measured", *RGB) for role in roles)
    if n_values > 1 or header.dtype.kind not in "bu" or bits > 16:
        return None
    if header.photometric == PHOTOMETRIC.PALETTE:
        colors = header.colormap.T
        bytes_ = (colors >> 8 if colors.max() > 255 else colors).astype(np.uint8)
        steps = np.abs(np.diff(bytes_.astype(int), axis=0)).max(axis=1)
        if from_microscope and steps.sum() <= _MAX_LOOKUP_STEP * len(np.trim_zeros(steps)):
            return None
        return np.asarray(bytes_ if bits <= 8 else colors)
    # tifffile gives 0, which means white as zero, for a tag that is not there.
    is_inverted = header.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE
    # It also writes any array of booleans so, unasked.
    is_inverted &= not (from_microscope or (series.kind == "shaped" and bits == 1))
    if bits >= 8 and not is_inverted:
        return None
    greys = np.linspace(0, max(2**bits - 1, 255), 2**bits).round()[:, None]
    return greys[:: -1 if is_inverted else 1].astype(np.uint8 if bits <= 8 else np.uint16)
