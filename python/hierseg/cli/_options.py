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
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from hierseg._base.checks import as_number
from hierseg._space import Place
from hierseg._space.areas import area_in_pixels

Command = Callable[..., Any]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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

    def in_pixels(self, place: Place, shape: tuple[int, ...]) -> "Level":
        """Return the level for a hierarchy with this place on the map."""
        return self


@dataclass(frozen=True)
class MapLevel(Level):
    """A level whose minimum area may be in the map's units."""

    min_map_area: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        as_number(self.min_map_area, "--min-map-area")

    def in_pixels(self, place: Place, shape: tuple[int, ...]) -> Level:
        min_area = area_in_pixels(self.min_area, self.min_map_area, place, shape)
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
        help="The same in square metres, or a true-to-scale map's own units.",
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
