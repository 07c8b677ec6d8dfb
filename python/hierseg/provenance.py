"""What made a hierarchy, and where on Earth it lies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hierseg._checks import as_number
from hierseg._types import Doubles

# GDAL would also take a path or a URL and open it, which a file from elsewhere must not cause.
_CRS = re.compile(r"\w+:[\w.:+]+|\s*\w+\s*\[.*|\s*\+(proj|init)=.*", re.DOTALL)


@dataclass(frozen=True)
class Provenance:
    """The record that a `Hierarchy` keeps of its making.

    Attributes
    ----------
    method : str
        Such as ``"learned"``, ``"gpb"`` or ``"edges"``.
    model : str or None
        The fingerprint of the fitted weights. Heights compare within one method and model.
    scale : float
        The size at which contours were sought, as a share of the image's own.
    default_threshold : float or None
        Where ``cut()`` cuts; None for half the greatest height.
    crs : str or None
        The coordinate reference system, as a code such as ``"EPSG:32633"``, WKT or a PROJ string.
    transform : tuple of 6 floats, or None
        ``(a, b, c, d, e, f)``: the pixel corner at (row, column) lies at
        ``x = a * column + b * row + c`` and ``y = d * column + e * row + f``.
    """

    method: str = "custom"
    model: str | None = None
    scale: float = 1.0
    default_threshold: float | None = None
    crs: str | None = None
    transform: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        optional = all(isinstance(text, str | None) for text in (self.model, self.crs))
        if not (optional and isinstance(self.method, str)):
            raise TypeError(f"method, model and crs must be text: {self}")
        object.__setattr__(self, "scale", as_number(self.scale, "scale", minimum=0))
        if self.default_threshold is not None:
            threshold = as_number(self.default_threshold, "default_threshold", minimum=0)
            object.__setattr__(self, "default_threshold", threshold)
        if self.transform is not None:
            object.__setattr__(self, "transform", as_transform(self.transform))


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


def to_map(points: Doubles, transform: tuple[float, ...]) -> Doubles:
    """Apply a transform to (N, 2) points given as (column, row)."""
    a, b, c, d, e, f = transform
    columns, rows = points.T
    # No matrix product: BLAS may round one point differently at two places in the array.
    return np.column_stack([a * columns + b * rows + c, d * columns + e * rows + f])
