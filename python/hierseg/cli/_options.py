"""The options and precautions that the commands share.

A command that reads an image and writes files looks like this::

    @click.command()
    @click.argument("path", type=EXISTING_FILE)
    @output_option
    @reading_options
    def command(path: Path, output: Path, reading: Reading) -> None:
        result = output / f"{path.name}.labels.png"
        prepare_outputs([result], inputs=[path, reading.mask])
        image, options = reading.read(path)
        write_labels(result, method(image, **options))
"""

import functools
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_number
from hierseg._base.types import Bools
from hierseg._space import place_of
from hierseg._space.areas import area_in_pixels
from hierseg.io import GeoImage, read_image
from hierseg.picture import ImageOptions

Command = Callable[..., Any]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

# The decoders log harmless quirks of files without naming the file, and raise for real damage.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


def option_group(name: str, group: Any, *options: Command) -> Callable[[Command], Command]:
    """Make a decorator that adds `options`, and passes them on as one dataclass called `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> Any:
            members = {field.name: arguments.pop(field.name) for field in fields(group)}
            return command(**arguments, **{name: group(**members)})

        return functools.reduce(lambda inner, option: option(inner), options[::-1], gathered)

    return decorate


output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results; made if missing.",
)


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


@dataclass(frozen=True)
class Level:
    """Where the user wants hierarchies cut: the keywords of `Hierarchy.cut`."""

    n_regions: int | None = None
    threshold: float | None = None
    min_area: float = 0

    def __post_init__(self) -> None:
        if self.n_regions is not None and self.threshold is not None:
            raise click.UsageError("give --regions or --threshold, not both")
        as_number(self.threshold or 0, "--threshold")
        as_number(self.min_area, "--min-area")

    def in_pixels(self, transform: Iterable[float] | None) -> "Level":
        """Return the level for a hierarchy with this place on the map."""
        return self


@dataclass(frozen=True)
class MapLevel(Level):
    """A level whose minimum area may be in the map's units."""

    min_map_area: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        as_number(self.min_map_area, "--min-map-area")

    def in_pixels(self, transform: Iterable[float] | None) -> Level:
        min_area = area_in_pixels(self.min_area, self.min_map_area, transform)
        return Level(self.n_regions, self.threshold, min_area)


level_options = option_group(
    "level",
    MapLevel,
    click.option(
        "--regions",
        "n_regions",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cut into N regions.",
    ),
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1),
        metavar="T",
        help="Keep the boundaries stronger than T.  [default: the method's own]",
    ),
    click.option(
        "--min-area",
        type=click.FloatRange(min=0),
        default=0,
        metavar="PIXELS",
        help="Merge smaller regions into a neighbour.",
    ),
    click.option(
        "--min-map-area",
        type=click.FloatRange(min=0),
        default=0,
        metavar="AREA",
        help="The same in the map's units, such as square metres.",
    ),
)


def prepare_outputs(outputs: Iterable[Path], *, inputs: Iterable[Path | None]) -> None:
    """Refuse to go on if any output is an input under whatever name; then make their folders."""
    protected = {file_identity(path): path for path in inputs if path and path.exists()}
    folders = set()
    for output in outputs:
        # Resolved, because "new/../a.png" does not exist until the folder "new" is made.
        target = output.resolve()
        if target.exists() and (victim := protected.get(file_identity(target))):
            raise ValueError(f"a result would overwrite the input {victim}; choose another output")
        folders.add(output.parent)
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)


def file_identity(path: Path) -> tuple[int, int]:
    """Return what all the names of one file have in common."""
    status = path.stat()
    return status.st_dev, status.st_ino
