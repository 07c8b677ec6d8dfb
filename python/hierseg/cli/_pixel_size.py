"""The options that say how large pixels are."""

from dataclasses import dataclass
from typing import Any

import click

from hierseg._space import NOWHERE, Place
from hierseg._space.place import with_pixel_size
from hierseg._space.units import split_length
from hierseg.cli._options import option_group
from hierseg.hierarchy import Hierarchy


@dataclass(frozen=True)
class PixelSize:
    """What the user said of the pixels' size, and of the unit for tables."""

    size: str | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        try:
            if self.size is not None:
                self.of(NOWHERE)
        except ValueError as error:
            raise click.UsageError(f"--pixel-size: {error}") from error

    def of(self, place: Place, ndim: int = 2) -> Place:
        """Return an input's place with this size."""
        if self.size is not None:
            spacing, unit = split_length(self.size, ndim, place.depth)
            place = with_pixel_size(place, spacing, unit or self.unit, ndim=ndim)
        return with_pixel_size(place, None, self.unit)

    def keywords(self, place: Place, ndim: int = 2) -> dict[str, Any]:
        sized = self.of(place, ndim)
        return {"spacing": sized.spacing, "unit": sized.unit}

    def applied(self, hierarchy: Hierarchy) -> Hierarchy:
        if self == PixelSize():
            return hierarchy
        return hierarchy.with_pixel_size(**self.keywords(hierarchy.place, len(hierarchy.shape)))


pixel_size_options = option_group(
    "pixel_size",
    PixelSize,
    click.option(
        "--pixel-size",
        "size",
        metavar="SIZE",
        help="Such as 0.65um; the height and width, as 0.5x0.6um; or a voxel's depth too, as "
        "2x0.5x0.5um.  [default: the file's]",
    ),
    click.option("--unit", help="Give physical sizes in this unit, such as um, mm or m."),
)
