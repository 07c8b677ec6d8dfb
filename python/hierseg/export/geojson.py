"""Regions as a GeoJSON feature collection (RFC 7946)."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.extras import needs_extra
from hierseg._space.place import Place, as_place
from hierseg.export.polygons import to_polygons
from hierseg.regions import region_table


def to_geojson(
    labels: ArrayLike,
    *,
    simplify: float = 0,
    place: Place | None = None,
    transform: Iterable[float] | None = None,
    crs: str | None = None,
) -> dict[str, Any]:
    """Describe each region as a feature with its ``label``, ``area`` and any ``map_area``.

    Parameters
    ----------
    labels, simplify, place, transform
        As for `to_polygons`.
    crs : str, optional
        The system into which `transform` leads, such as ``"EPSG:32633"``. With both, the
        features are in WGS 84 longitude and latitude, cut at 180 degrees.

    Examples
    --------
    >>> [feature["properties"] for feature in to_geojson([[1, 1, 2]])["features"]]
    [{'label': 1, 'area': 2}, {'label': 2, 'area': 1}]
    """
    with needs_extra("polygons"):
        import shapely

    place = as_place(place, crs=crs, transform=transform)
    is_on_earth = place.transform is not None and place.crs is not None
    outlines = to_polygons(labels, simplify=simplify, place=None if is_on_earth else place)
    polygons = np.fromiter(outlines.values(), object)
    if is_on_earth:
        from hierseg.export.globe import on_the_globe

        polygons = on_the_globe(polygons, place, np.shape(labels))
    table = region_table(labels, place=place)
    columns = {key: table[key].tolist() for key in ("label", "area", "map_area") if key in table}
    features = [
        {
            "type": "Feature",
            "properties": {key: values[row] for key, values in columns.items()},
            "geometry": json.loads(geometry),
        }
        for row, geometry in enumerate(shapely.to_geojson(polygons))
    ]
    return {"type": "FeatureCollection", "features": features}
