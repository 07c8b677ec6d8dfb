"""Regions as a GeoJSON feature collection (RFC 7946)."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.extras import needs_extra
from hierseg._space.place import Place, as_place, to_map
from hierseg.export.polygons import to_polygons
from hierseg.regions import region_table

# A line that is straight on the map bends in longitude and latitude, so long ones get vertices.
_LONGEST_SEGMENT = 64  # pixels
_VERTEX_GRID = 2**16  # per pixel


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
    labels, simplify, transform
        As for `to_polygons`.
    crs : str, optional
        The system into which `transform` leads, such as ``"EPSG:32633"``. With both, the
        features are in WGS 84 longitude and latitude, as GeoJSON requires.

    Examples
    --------
    >>> [feature["properties"] for feature in to_geojson([[1, 1, 2]])["features"]]
    [{'label': 1, 'area': 2}, {'label': 2, 'area': 1}]
    """
    with needs_extra("polygons"):
        import shapely

    place = as_place(place, crs=crs, transform=transform)
    affine, crs = place.transform, place.crs
    if affine is None or crs is None:
        polygons = _as_array(to_polygons(labels, simplify=simplify, transform=affine).values())
    else:
        polygons = _as_array(to_polygons(labels, simplify=simplify).values())
        polygons = _on_the_globe(polygons, affine, crs)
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


def _as_array(polygons: Iterable[Any]) -> NDArray[np.object_]:
    return np.fromiter(polygons, object)


def _on_the_globe(
    polygons: NDArray[np.object_], transform: tuple[float, ...], crs: str
) -> NDArray[np.object_]:
    """Take polygons from pixels to longitude and latitude, cut in two at the antimeridian."""
    with needs_extra("gis"):
        import rasterio.warp
        import shapely
        from rasterio._err import CPLE_BaseError

    # Rounding makes two neighbours agree on the new vertices, which each computes from its own end.
    placed = shapely.transform(
        shapely.segmentize(polygons, _LONGEST_SEGMENT),
        lambda points: to_map(np.round(points * _VERTEX_GRID) / _VERTEX_GRID, transform),
    )
    try:
        shapes = rasterio.warp.transform_geom(crs, "EPSG:4326", list(placed))
    except (CPLE_BaseError, ValueError) as error:
        raise ValueError(
            f"GeoJSON needs longitude and latitude, but the regions cannot be brought there from "
            f"the crs {crs[:60]!r}; to_polygons keeps the map's own coordinates"
        ) from error
    return shapely.orient_polygons(_as_array(map(shapely.geometry.shape, shapes)))
