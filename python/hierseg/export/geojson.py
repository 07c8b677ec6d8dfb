"""Regions as a GeoJSON feature collection (RFC 7946)."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._space.place import Place, as_place
from hierseg.export._garbage import without_collections
from hierseg.export.attributes import Attributes
from hierseg.export.polygons import to_polygons


def to_geojson(
    labels: ArrayLike,
    *,
    table: Mapping[str, ArrayLike] | None = None,
    simplify: float = 0,
    place: Place | None = None,
    transform: Iterable[float] | None = None,
    crs: str | None = None,
) -> dict[str, Any]:
    """Describe each region as a feature whose properties are its measurements.

    Parameters
    ----------
    labels, simplify, place, transform
        As for `to_polygons`.
    table : dict of columns, or pandas.DataFrame, optional
        The properties, with a row for each ``label``; by default, `hierseg.regions.region_table`.
    crs : str, optional
        The system into which `transform` leads, such as ``"EPSG:32633"``. With both, the
        features are in WGS 84 longitude and latitude, cut at 180 degrees.

    Examples
    --------
    >>> [feature["properties"]["area"] for feature in to_geojson([[1, 1, 2]])["features"]]
    [2, 1]
    """
    place = as_place(place, crs=crs, transform=transform)
    is_on_earth = place.transform is not None and place.crs is not None
    outlines = to_polygons(labels, simplify=simplify, place=None if is_on_earth else place)
    polygons = np.fromiter(outlines.values(), object)
    if is_on_earth:
        from hierseg.export.globe import on_the_globe

        polygons = on_the_globe(polygons, place, np.shape(labels))
    rows = Attributes(table, labels, place).of(np.fromiter(outlines, np.int32))
    columns = {name: _as_json(column) for name, column in rows.items()}
    with without_collections():
        features = [
            {
                "type": "Feature",
                "properties": dict(zip(columns, row, strict=True)),
                "geometry": shape,
            }
            for shape, *row in zip(_as_geometries(polygons), *columns.values(), strict=True)
        ]
    return {"type": "FeatureCollection", "features": features}


def _as_geometries(polygons: NDArray[np.object_]) -> list[dict[str, Any]]:
    import shapely

    parts, owners = shapely.get_parts(polygons, return_index=True)
    rings, ring_parts = shapely.get_rings(parts, return_index=True)
    points, point_rings = shapely.get_coordinates(rings, return_index=True)
    nested: list[Any] = points.tolist()
    for holders, count in (
        (point_rings, len(rings)),
        (ring_parts, len(parts)),
        (owners, len(polygons)),
    ):
        bounds = np.searchsorted(holders, np.arange(count + 1)).tolist()
        nested = [nested[start:stop] for start, stop in itertools.pairwise(bounds)]
    return [
        {"type": "Polygon", "coordinates": own[0]}
        if len(own) == 1
        else {"type": "MultiPolygon", "coordinates": own}
        for own in nested
    ]


def _as_json(column: NDArray[Any]) -> list[Any]:
    """JSON has null, but neither NaN nor infinity."""
    if column.dtype.kind == "f":
        column = np.where(np.isfinite(column), column.astype(object), np.array(None))
    return list(column.tolist())
