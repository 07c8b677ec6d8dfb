"""The options that the commands share."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import click

from hierseg._base.checks import as_number
from hierseg._base.types import Ints
from hierseg._space import Place
from hierseg._space.areas import pixel_areas, pixel_sizes_in, voxel_volume_in
from hierseg._space.units import Area, as_area
from hierseg.hierarchy import Hierarchy
from hierseg.hierarchy.objects import MIN_SCORE
from hierseg.regions import Table

Command = Callable[..., Any]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def option_group(name: str, group: Any, *options: Command) -> Callable[[Command], Command]:
    """Make a decorator that adds `options`, and passes them on as one dataclass called `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> Any:
            names = [field.name for field in fields(group) if field.name in arguments]
            members = {name: arguments.pop(name) for name in names}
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

overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Also replace results that were edited or come from another input, and files that "
    "hierseg did not write. Inputs are never replaced.",
)


@dataclass(frozen=True, kw_only=True)
class _LeastAreas:
    min_area: Area = 0.0
    min_map_area: float = 0.0

    def __post_init__(self) -> None:
        as_number(self.min_map_area, "--min-map-area")

    def check_fits(self, place: Place, shape: tuple[int, ...]) -> None:
        """Refuse, before an image is segmented, an area in a unit that its pixels do not have."""
        for area in asdict(self).values():
            unit = isinstance(area, str) and as_area(area, "an area", len(shape))[1]
            if unit and len(shape) == 3:
                voxel_volume_in(unit, place)
            elif unit:
                pixel_sizes_in(unit, place, shape)
        if self.min_map_area:
            pixel_areas(place, shape)


@dataclass(frozen=True)
class LevelChoice(_LeastAreas):
    """Where the user wants hierarchies cut: the keywords of `Hierarchy.cut`."""

    n_regions: int | None = None
    threshold: float | None = None
    noun: ClassVar[str] = "region"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_regions is not None and self.threshold is not None:
            raise click.UsageError("give --regions or --threshold, not both")
        as_number(self.threshold or 0, "--threshold")

    def label_table(self, hierarchy: Hierarchy) -> Ints:
        return hierarchy.cut_table(**asdict(self))

    def measure(self, hierarchy: Hierarchy, image: Any, axis: int | None) -> Table:
        return hierarchy.region_table(image, channel_axis=axis, **asdict(self))


@dataclass(frozen=True)
class ObjectChoice(_LeastAreas):
    """Which objects the user wants: the keywords of `Hierarchy.objects`."""

    min_score: float = MIN_SCORE
    max_area: Area | None = None
    noun: ClassVar[str] = "object"

    def __post_init__(self) -> None:
        super().__post_init__()
        as_number(self.min_score, "--min-score")

    def label_table(self, hierarchy: Hierarchy) -> Ints:
        return hierarchy.object_nodes(**asdict(self)).table

    def measure(self, hierarchy: Hierarchy, image: Any, axis: int | None) -> Table:
        return hierarchy.object_table(image, channel_axis=axis, **asdict(self))


def _as_area(_context: Any, _option: Any, text: str | None) -> Area | None:
    if text is None:
        return None
    area: Area = text
    with suppress(ValueError):
        area = float(text)
    try:
        as_area(area, "it")
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    return area


_area_option = functools.partial(click.option, metavar="AREA", callback=_as_area)


def _area_options(effect: str) -> list[Command]:
    on_a_map = "The same in square metres, or a true-to-scale map's own units."
    return [
        _area_option(
            "--min-area", default="0", help=f"{effect} In pixels, or as 20um2, 0.5ha or 90um3."
        ),
        click.option(
            "--min-map-area", type=click.FloatRange(min=0), default=0, metavar="AREA", help=on_a_map
        ),
    ]


level_options = option_group(
    "level",
    LevelChoice,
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
    *_area_options("Merge smaller regions into a neighbour."),
)

object_options = option_group(
    "level",
    ObjectChoice,
    click.option(
        "--min-score",
        type=click.FloatRange(0, 1),
        default=MIN_SCORE,
        show_default=True,
        metavar="S",
        help="Lower it to find more objects, and more doubtful ones.",
    ),
    *_area_options("Leave out smaller objects."),
    _area_option("--max-area", help="Leave out larger objects."),
)
