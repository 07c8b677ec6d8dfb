"""The options that say how images are read."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from numpy.typing import NDArray

from hierseg.cli._options import EXISTING_FILE, option_group
from hierseg.io import count_pages, count_volumes, read_mask
from hierseg.io.hidden import Alpha
from hierseg.io.layers import Layer, open_layer
from hierseg.io.read import read_whole
from hierseg.io.source import Source, open_source
from hierseg.io.stack import Stack, open_label_stack, open_stack
from hierseg.picture import ImageOptions, stored_bands
from hierseg.picture.volume import stored_voxels

if TYPE_CHECKING:
    from hierseg.tiled.raster import Raster

Range = tuple[float, float]

# The decoders log harmless quirks of files without naming the file, and raise for real damage.
for _library in ("imagecodecs", "rasterio", "tifffile"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Reading:
    """How the user wants images read."""

    page: int | None = None
    mask: Path | None = None
    value_range: Range | tuple[Range, ...] | None = None
    channel_axis: int | None = -1
    bands: tuple[int | str, ...] | None = None
    nodata: float | None = None
    alpha: Alpha = "auto"
    volume: bool | None = None  # None leaves it to the file, as `split_pages` finds out

    def open_volume(self, path: Path, shape: tuple[int, ...] | None = None) -> Stack:
        stack = open_stack(
            path,
            time=self.page,
            channel_axis=self.channel_axis,
            bands=self.bands,
            nodata=self.nodata,
            alpha=self.alpha,
        )
        if shape not in (None, stack.shape):
            raise ValueError(f"{path} must have the shape {shape}, not {stack.shape}")
        return stack

    def volume_mask(self) -> Stack | Layer | None:
        """Open the mask of a volume. One plane or time point serves all of them."""
        if self.mask is None:
            return None
        if count_pages(self.mask, channel_axis=None) == 1:
            return open_layer(self.mask)
        return open_label_stack(self.mask, time=self.page if count_volumes(self.mask) > 1 else None)

    def open(self, path: Path, shape: tuple[int, ...] | None = None) -> Source:
        return open_source(
            path,
            page=self.page,
            channel_axis=self.channel_axis,
            bands=self.bands,
            nodata=self.nodata,
            alpha=self.alpha,
            name=str(path),
            shape=shape,
        )

    def read(
        self, path: Path, shape: tuple[int, ...] | None = None
    ) -> tuple[NDArray[Any], ImageOptions]:
        """Return an image with its bands last, and the keywords to pass to a method with it."""
        if self.volume:
            return self._read_volume(path, shape)
        source = self.open(path, shape)
        image = read_whole(source)
        is_in_doubt = source.plane.is_guessed and self.channel_axis == -1 and shape is None
        axis = -1 if is_in_doubt else 2
        mask = None if self.mask is None else read_mask(self.mask, page=self._mask_page)
        _, valid = stored_bands(image, channel_axis=axis, mask=mask, name=str(path))
        source.check_not_empty(valid is None or bool(valid.any()))
        return image, ImageOptions(channel_axis=axis, mask=mask, value_range=self.value_range)

    def _read_volume(
        self, path: Path, shape: tuple[int, ...] | None
    ) -> tuple[NDArray[Any], ImageOptions]:
        stack, layer = self.open_volume(path, shape), self.volume_mask()
        volume, mask = stack.whole(), None if layer is None else layer.read().filled(0).any(axis=-1)
        _, valid = stored_voxels(volume, channel_axis=3, mask=mask, name=str(path))
        stack.check_not_empty(valid is None or bool(valid.any()))
        return volume, ImageOptions(channel_axis=3, mask=mask, value_range=self.value_range)

    def raster(self, path: Path, shape: tuple[int, ...] | None = None) -> "Raster":
        """Open an image and its mask, to be read tile by tile."""
        from hierseg.tiled.raster import open_raster

        if self.volume:
            return open_raster(self.open_volume(path, shape), self.volume_mask())
        mask = None if self.mask is None else open_layer(self.mask, page=self._mask_page)
        return open_raster(self.open(path, shape), mask, 2 if shape else self.channel_axis)

    @property
    def _mask_page(self) -> int | None:
        """A mask of one page serves all the pages of a stack."""
        return self.page if self.mask and count_pages(self.mask) > 1 else None


def _as_ranges(_context: Any, _option: Any, ranges: tuple[Range, ...]) -> Any:
    return ranges[0] if len(ranges) == 1 else ranges or None


def _as_bands(_context: Any, _option: Any, text: str | None) -> tuple[int | str, ...] | None:
    if text is None:
        return None
    return tuple(int(b) if b.isdecimal() else b for b in map(str.strip, text.split(",")))


def _as_axis(_context: Any, _option: Any, text: str) -> int | None:
    return None if text == "none" else int(text)


_IMAGE_OPTIONS = (
    click.option(
        "--bands",
        callback=_as_bands,
        metavar="LIST",
        help="The bands to use, by number from 0 or by name, such as 3,2,1 or DAPI,GFP.",
    ),
    click.option("--nodata", type=float, help="A value that marks pixels to leave out."),
    click.option(
        "--alpha",
        type=click.Choice(get_args(Alpha)),
        default="auto",
        show_default=True,
        help="Whether an alpha band masks pixels, is a measurement, or is dropped.",
    ),
    click.option(
        "--value-range",
        type=(float, float),
        multiple=True,
        callback=_as_ranges,
        metavar="LOW HIGH",
        help="The values that stand for black and white; repeat it to give each band its own.  "
        "[default: from the data]",
    ),
    click.option(
        "--channel-axis",
        type=click.Choice([*map(str, range(-4, 4)), "none"]),
        default="-1",
        callback=_as_axis,
        metavar="AXIS",
        help="The axis of the bands in an array that does not name its axes; 'none' for a "
        "stack of pages.  [default: the last]",
    ),
)

# For a command that has its own way of choosing pages and masks.
image_options = option_group("reading", Reading, *_IMAGE_OPTIONS)

_PAGE_OPTIONS = (
    click.option(
        "--page",
        type=click.IntRange(min=0),
        help="The page of a multi-page file, or the plane of a stack, to read, from 0.",
    ),
    click.option(
        "--mask", type=EXISTING_FILE, help="An image that is black on the pixels to leave out."
    ),
)

reading_options = option_group("reading", Reading, *_PAGE_OPTIONS, *_IMAGE_OPTIONS)

# For a command that takes volumes too.
volume_options = option_group(
    "reading",
    Reading,
    click.option(
        "--volume/--no-volume",
        default=None,
        help="Take a file's pages as the planes of one volume, or one by one. With --volume, "
        "--page is a time point.  [default: a volume if the file's axes say depth]",
    ),
    *_PAGE_OPTIONS,
    *_IMAGE_OPTIONS,
)
