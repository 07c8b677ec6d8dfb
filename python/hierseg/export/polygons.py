"""Regions as shapely polygons that share their borders exactly."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_labels, as_number
from hierseg._base.extras import needs_extra
from hierseg._space.place import Place, as_place
from hierseg.export._garbage import without_collections

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon


@without_collections()
def to_polygons(
    labels: ArrayLike,
    *,
    simplify: float = 0,
    place: Place | None = None,
    transform: Iterable[float] | None = None,
) -> dict[int, Polygon | MultiPolygon]:
    """Outline each region, with its holes. The polygons neither overlap nor leave gaps.

    Parameters
    ----------
    labels : (H, W) array_like of int
        Any numbers; 0 is left out.
    simplify : float
        Straighten the borders between regions, dropping bends of up to about this size in
        pixels. 2 removes the pixels' stairs. The frame and the rim of the mask stay as they are.
    place : Place, optional
        Such as ``hierarchy.place``. Off a map, x is the column and y the row, and the first
        pixel spans (0, 0) to (1, 1).
    transform : 6 floats or affine.Affine, optional
        From pixels to the map, in place of that of `place`.

    Returns
    -------
    polygons : dict of int to shapely.Polygon
        By rising label; a MultiPolygon if a label has several 4-connected parts. Shells run
        anticlockwise in (x, y), and holes clockwise.

    Examples
    --------
    >>> to_polygons([[1, 1, 2]])[2]
    <POLYGON ((2 0, 3 0, 3 1, 2 1, 2 0))>
    """
    with needs_extra("polygons"):
        import shapely

    tolerance = as_number(simplify, "simplify", minimum=0)
    place = as_place(place, transform=transform)
    vertices, rings, shells, owners = _core.partition.trace(as_labels(labels, "labels"))
    if not len(owners):
        return {}
    parts = shapely.from_ragged_array(shapely.GeometryType.POLYGON, vertices, (rings, shells))
    if tolerance:
        parts = shapely.coverage_simplify(parts, tolerance, simplify_boundary=False)
    if place.transform is not None:
        parts = shapely.transform(parts, place.to_map)
    if tolerance or place.transform is not None:
        parts = shapely.orient_polygons(parts)
    order = np.argsort(owners, kind="stable")
    parts = parts[order]
    numbers, starts, counts = np.unique(owners[order], return_index=True, return_counts=True)
    return {
        number: parts[start] if count == 1 else shapely.MultiPolygon(parts[start:][:count])
        for number, start, count in np.column_stack([numbers, starts, counts]).tolist()
    }
