"""The size of a grid's pixels, and its position on Earth."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hierseg._base.checks import as_number
from hierseg._base.types import Doubles
from hierseg._space.units import as_unit, conversion

Transform = tuple[float, ...]

# GDAL would also take a path or a URL and open it, which a file from elsewhere must not cause.
_CRS = re.compile(r"\w+:[\w.:+]+|\s*\w+\s*\[.*|\s*\+(proj|init)=.*", re.DOTALL)
_MAX_STEP = 1e20  # beyond any pixel in any unit, and its powers are still finite


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a grid of pixels lies. It is false if nothing is known.

    Attributes
    ----------
    spacing : tuple of floats, or None
        The distance between neighbouring pixels along each axis, in (plane, row, column) order.
    unit : str or None
        That of `spacing`, such as ``"um"``. On a map without one, the unit for physical sizes.
    transform : tuple of 6 floats, or None
        ``(a, b, c, d, e, f)``: the pixel corner at (row, column) lies at
        ``x = a * column + b * row + c`` and ``y = d * column + e * row + f``.
    crs : str or None
        The coordinate reference system of x and y, as a code such as ``"EPSG:32633"``, WKT or a
        PROJ string.

    Examples
    --------
    >>> Place(transform=(10, 0, 500, 0, -10, 900)).moved(2, 1).transform
    (10.0, 0.0, 510.0, 0.0, -10.0, 880.0)
    """

    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    transform: Transform | None = None
    crs: str | None = None

    def __post_init__(self) -> None:
        for name in ("unit", "crs"):
            if not isinstance(text := getattr(self, name), str | None):
                raise TypeError(f"{name} must be text, not {text!r}")
        if self.spacing is not None:
            vars(self)["spacing"] = _as_spacing(self.spacing)
        if self.transform is not None:
            vars(self)["transform"] = as_transform(self.transform)

    def __bool__(self) -> bool:
        return self != NOWHERE

    @property
    def is_on_map(self) -> bool:
        return self.transform is not None or self.crs is not None

    @property
    def depth(self) -> tuple[float, str] | None:
        """The distance between a volume's planes and its unit, if both are known."""
        if self.spacing is None or len(self.spacing) < 3 or self.unit is None:
            return None
        return self.spacing[0], self.unit

    def face_areas(self, ndim: int) -> Doubles:
        """Return the weight of a face across each axis: its area, if a voxel's volume is 1.

        An image's borders are counted in pixel sides, whatever their size.
        """
        if ndim == 2 or self.spacing is None:
            return np.ones(ndim)
        return np.asarray(np.cbrt(np.prod(self.spacing)) / self.spacing)

    def to_map(self, points: Doubles) -> Doubles:
        """Apply the transform, if any, to (N, 2) points given as (column, row)."""
        if self.transform is None:
            return points
        a, b, c, d, e, f = self.transform
        columns, rows = points.T
        # No matrix product: BLAS may round one point differently at two places in the array.
        return np.column_stack([a * columns + b * rows + c, d * columns + e * rows + f])

    def shares_grid(self, other: "Place") -> bool:
        """Tell whether the transforms agree to half a pixel, or either is unknown."""
        if self.transform is None or other.transform is None:
            return True
        half_pixel = np.abs([*self.transform[:2], *self.transform[3:5]]).max() / 2
        tolerances = half_pixel * np.array([1e-4, 1e-4, 1] * 2)
        return bool((np.abs(np.subtract(self.transform, other.transform)) <= tolerances).all())

    def moved(self, row: float, column: float, down: int = 1, across: int = 1) -> Self:
        """Return the place of a grid that starts at a corner of this one, with larger steps."""
        spacing, transform = self.spacing, self.transform
        if spacing is not None:
            spacing = (*spacing[:-2], spacing[-2] * abs(down), spacing[-1] * abs(across))
        if transform is not None:
            a, b, c, d, e, f = moved(transform, row, column)
            transform = a * across, b * down, c, d * across, e * down, f
        return replace(self, spacing=spacing, transform=transform)


NOWHERE = Place()


def as_place(
    place: Place | None, *, crs: str | None = None, transform: Iterable[float] | None = None
) -> Place:
    """Join a function's keywords: `crs` and `transform` replace those of `place`."""
    if not isinstance(place, Place | None):
        raise TypeError(f"place must be a Place, such as hierarchy.provenance.place, not {place!r}")
    place = place or NOWHERE
    crs = place.crs if crs is None else crs
    return replace(
        place,
        crs=None if crs is None else as_crs(crs),
        transform=place.transform if transform is None else as_transform(transform),
    )


def with_pixel_size(
    place: Place, spacing: float | Iterable[float] | None, unit: str | None, *, ndim: int = 2
) -> Place:
    """Apply a function's keywords: `spacing` replaces the pixel size, and `unit` alone converts it.

    Examples
    --------
    >>> with_pixel_size(Place(spacing=(2, 4), unit="km"), None, "m").spacing
    (2000.0, 4000.0)
    """
    unit = None if unit is None else as_unit(unit)
    if spacing is not None:
        steps = tuple(spacing) if isinstance(spacing, Iterable) else (spacing,) * ndim
        if len(steps) != ndim:
            raise ValueError(f"spacing must be one number, or one for each of {ndim} axes: {steps}")
        return replace(place, spacing=steps, unit=unit)
    if place.spacing is not None and len(place.spacing) < ndim:
        raise ValueError(f"a volume needs a spacing of three numbers, not {place.spacing}")
    if unit is None:
        return place
    if place.spacing is not None:
        factor = conversion(place.unit or unit, unit)
        return replace(place, spacing=tuple(factor * step for step in place.spacing), unit=unit)
    if place.transform is None:
        raise ValueError(f"the unit {unit!r} needs a pixel size: give spacing (--pixel-size)")
    conversion("m", unit)  # refuses one that a map's sizes could not be given in
    return replace(place, unit=unit)


def _as_spacing(spacing: tuple[float, ...]) -> tuple[float, ...]:
    if np.shape(spacing) not in ((2,), (3,)):
        raise ValueError(f"spacing must have a number for each of 2 or 3 axes, not {spacing!r}")
    steps = tuple(as_number(step, "spacing") for step in spacing)
    if min(steps) <= 0:
        raise ValueError(f"spacing must be above 0, not {steps}")
    if min(steps) < 1 / _MAX_STEP or max(steps) > _MAX_STEP:
        raise ValueError(f"spacing must be from {1 / _MAX_STEP:g} to {_MAX_STEP:g}, not {steps}")
    return steps


def moved(transform: Transform, row: float, column: float) -> Transform:
    """Return the transform of the grid whose corner is at (`row`, `column`)."""
    a, b, c, d, e, f = transform
    return a, b, c + a * column + b * row, d, e, f + d * column + e * row


def as_crs(crs: object) -> str:
    """Check a coordinate reference system's description before GDAL is given it."""
    if not isinstance(crs, str):
        raise TypeError(f"crs must be text, such as 'EPSG:32633' or crs.to_wkt(), not {crs!r}")
    if not _CRS.fullmatch(crs):
        raise ValueError(f"crs must be a code such as 'EPSG:32633', WKT or PROJ, not {crs!r}")
    return crs


def as_transform(transform: Iterable[float]) -> tuple[float, ...]:
    """Check six coefficients in rasterio's order, or the nine of an ``affine.Affine``."""
    values = tuple(as_number(value, "transform") for value in transform)
    if len(values) < 6 or values[6:] not in ((), (0, 0, 1)):
        raise ValueError(f"transform must have the 6 numbers (a, b, c, d, e, f), not {values}")
    a, b, _, d, e, _ = values[:6]
    if a * e == b * d:
        raise ValueError(f"transform {values[:6]} gives pixels no area: a * e equals b * d")
    return values[:6]
