"""Polygons taken from a raster's pixels to longitude and latitude.

GDAL moves the vertices, and GEOS cuts what then lies beyond 180 degrees or around a pole. GDAL's
own cutting, and the antimeridian package, fail on global grids and on outlines through a pole.
"""

import math
from typing import Any

import numpy as np
import shapely
import shapely.affinity
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS

from hierseg._base.types import Doubles
from hierseg._space import Place
from hierseg._space.projection import reproject

Geometries = NDArray[np.object_]

# A line that is straight on the map bends on the globe. Within these limits it strays by about
# an eighth of a pixel.
_LONGEST_SEGMENT = 32  # pixels
_WIDEST_SEGMENT = 2  # degrees
_SHORTEST_SEGMENT = 1 / 64  # pixels; halving would never end at a pole
_RIM = 1.5  # pixels by which the corners of those on the rim of a globe may lie off it
_SEAM = 1e-7  # degrees by which the rounded bounds of a global grid miss the antimeridian
_WORLD = shapely.box(-180, -90, 180, 90)


def on_the_globe(polygons: Geometries, place: Place, shape: tuple[int, ...]) -> Geometries:
    """Take the polygons of a raster to valid ones in WGS 84, within 180 degrees either way."""
    if not len(polygons):
        return polygons
    parts, owners = shapely.get_parts(polygons, return_index=True)
    rings, ring_parts = shapely.get_rings(parts, return_index=True)
    globe = _Globe(place, shape)
    degrees, vertex_rings = globe.trace(*shapely.get_coordinates(rings, return_index=True))
    placed = np.asarray(shapely.linearrings(degrees, indices=vertex_rings))
    parts = np.asarray(shapely.polygons(placed, indices=ring_parts))

    # Whether what a ring encloses lies on its left, on the globe.
    is_left = shapely.is_ccw(rings) == globe.keeps_sense(shapely.get_coordinates(rings))
    # Only a ring that spans much of a raster can hold both poles, and so turn inside out.
    is_wide = shapely.area(shapely.envelope(rings)) > math.prod(shape) / 16
    is_torn = is_wide & (shapely.is_ccw(placed) != is_left)
    jumps = (np.abs(np.diff(degrees[:, 0])) > 180) & (np.diff(vertex_rings) == 0)
    is_torn[vertex_rings[1:][jumps]] = True
    is_torn[vertex_rings[(np.abs(degrees) > (180, 90)).any(axis=1)]] = True
    for part in np.union1d(ring_parts[is_torn], np.flatnonzero(~shapely.is_valid(parts))):
        own = range(*np.searchsorted(ring_parts, [part, part + 1]))
        shell, *holes = (_enclosed(placed[i], is_left[i], is_wide[i]) for i in own)
        parts[part] = shell.difference(shapely.union_all(holes)) if holes else shell
    groups = np.split(parts, np.flatnonzero(np.diff(owners)) + 1)
    whole = (group[0] if len(group) == 1 else shapely.union_all(group) for group in groups)
    return np.asarray(shapely.orient_polygons(np.fromiter(whole, object)))


class _Globe:
    """The way from a raster's (column, row) to (longitude, latitude)."""

    def __init__(self, place: Place, shape: tuple[int, ...]) -> None:
        self._place, self._centre = place, np.array(shape[::-1]) / 2
        # No segment may go half way round the world, or its direction would be lost.
        self._longest = min(_LONGEST_SEGMENT, max(shape) / 4)

    def trace(self, points: Doubles, rings: NDArray[np.intp]) -> tuple[Doubles, NDArray[np.intp]]:
        """Move the vertices of rings, with more between them where a side bends.

        Sides are halved, so two neighbours agree on the new vertices whichever way each runs.
        """
        degrees = self._degrees(points)
        while True:
            lengths = np.hypot(*np.diff(points, axis=0).T)
            widths = np.abs(_wrapped(np.diff(degrees, axis=0))).max(axis=1)
            is_bent = (widths > _WIDEST_SEGMENT) & (lengths > _SHORTEST_SEGMENT)
            ends = 1 + np.flatnonzero((is_bent | (lengths > self._longest)) & (np.diff(rings) == 0))
            if not len(ends):
                return degrees, rings
            middles = (points[ends - 1] + points[ends]) / 2
            degrees = np.insert(degrees, ends, self._degrees(middles), axis=0)
            points = np.insert(points, ends, middles, axis=0)
            rings = np.insert(rings, ends, rings[ends])

    def keeps_sense(self, points: Doubles) -> bool:
        """Tell, from some points, whether anticlockwise in the raster is so on the globe."""
        points = points[:: len(points) // 64 + 1]
        here, *moved = (self._project(points + step) for step in ([0, 0], [0.01, 0], [0, 0.01]))
        (a, b), (c, d) = (_wrapped(there - here).T for there in moved)
        return bool(np.nansum(np.sign(a * d - b * c)) > 0)

    def _degrees(self, points: Doubles) -> Doubles:
        degrees = self._project(points)
        if (is_off := np.isnan(degrees[:, 0])).any():
            inwards = self._centre - points[is_off]
            inwards *= _RIM / np.maximum(np.hypot(*inwards.T), _RIM)[:, None]
            degrees[is_off] = self._project(points[is_off] + inwards)
        if np.isnan(degrees).any():
            raise self._refusal("some pixels lie off the globe, so mask them")
        is_on_seam = np.abs(np.abs(degrees[:, 0]) - 180) < _SEAM
        degrees[is_on_seam, 0] = degrees[is_on_seam, 0].round()
        return degrees

    def _project(self, points: Doubles) -> Doubles:
        try:
            return reproject(self._place.to_map(points), self._place.crs, CRS.from_epsg(4326))
        except (CPLE_BaseError, ValueError) as error:
            raise self._refusal("it has no place on Earth") from error

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"GeoJSON needs longitude and latitude, but in the crs {self._place.crs!r:.60} "
            f"{cause}; to_polygons keeps the map's own coordinates"
        )


def _enclosed(ring: Any, is_left: bool, may_hold_poles: bool) -> Any:
    """Return the part of the world inside a ring, which may cross 180 degrees or circle a pole."""
    points = shapely.get_coordinates(ring)
    steps = np.diff(points[:, 0], prepend=points[0, 0])
    points[:, 0] -= 360 * np.cumsum(np.round(steps / 360))
    first, last = points[[0, -1], 0]
    if circles_pole := abs(last - first) > 180:
        # Go round several times, so that one whole turn lies clear of the ends.
        pole = 90 if (last > first) == is_left else -90
        points = np.vstack(
            [points[:-1] + np.array([turn * (last - first), 0]) for turn in range(-2, 3)]
        )
        points = np.vstack([points, (points[-1, 0], pole), (points[0, 0], pole)])
    outline = shapely.Polygon(points)
    area = shapely.make_valid(outline, method="structure", keep_collapsed=False)
    west, east = (round(x / 360) for x in (points[:, 0].min(), points[:, 0].max()))
    turns = [round((first + last) / 720)] if circles_pole else range(west, east + 1)
    shifted = [shapely.affinity.translate(area, -360 * turn) for turn in turns]
    pieces = shapely.get_parts(shapely.intersection(shifted, _WORLD))
    pieces = pieces[shapely.area(pieces) > 0]
    inside = shapely.union_all(pieces) if len(pieces) else shapely.Polygon()
    is_inside_out = may_hold_poles and not circles_pole and outline.exterior.is_ccw != is_left
    return _WORLD.difference(inside) if is_inside_out else inside


def _wrapped(degrees: Doubles) -> Doubles:
    return (degrees + 180) % 360 - 180
