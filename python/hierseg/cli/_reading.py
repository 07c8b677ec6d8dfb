"""The options that say how images are read."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools
from hierseg._space import place_of
from hierseg.cli._options import EXISTING_FILE, option_group
from hierseg.io import GeoImage, read_image
from hierseg.picture import ImageOptions

# The decoders log harmless quirks of files without naming the file, and raise for real damage.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Reading:
    """How the user wants images read."""

    page: int | None = None
    mask: Path | None = None
    value_range: tuple[float, float] | None = None
    channel_axis: int = -1

    def read(self, path: Path) -> tuple[NDArray[Any], ImageOptions]:
        """Return an image, and the keywords to pass to a method with it."""
        return read_image(path, page=self.page), ImageOptions(
            channel_axis=self.channel_axis,
            mask=None if self.mask is None else read_mask(self.mask),
            value_range=self.value_range,
        )


value_range_option = click.option(
    "--value-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="The values that stand for black and white.  [default: from the data]",
)

reading_options = option_group(
    "reading",
    Reading,
    click.option(
        "--page", type=click.IntRange(min=0), help="The page of a multi-page file to read, from 0."
    ),
    click.option(
        "--mask", type=EXISTING_FILE, help="An image that is black on the pixels to leave out."
    ),
    value_range_option,
    click.option(
        "--channel-axis",
        type=click.IntRange(-3, 2),
        default=-1,
        metavar="AXIS",
        help="The axis of the bands in a .npy file.  [default: the last]",
    ),
)


def read_mask(path: Path) -> Bools:
    """Read a file as true wherever it is neither black nor transparent."""
    image = read_image(path)
    values = np.atleast_3d(np.ma.filled(image, 0))
    # JPEG leaves faint noise in the black.
    floor = values.max() / 2 if path.suffix.lower() in (".jpg", ".jpeg") else 0
    is_set = np.asarray((np.abs(values) > floor).any(axis=2))
    return (
        GeoImage(is_set).placed(place.crs, place.transform)
        if (place := place_of(image))
        else is_set
    )
