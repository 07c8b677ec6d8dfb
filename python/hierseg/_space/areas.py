"""The areas of a map's pixels."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.types import Doubles, Ints
from hierseg._space.place import Place, as_crs
from hierseg._space.projection import reproject

_TRUE_TO_SCALE = 0.01  # the most by which a map may misstate areas; UTM keeps within 0.2%
_MAX_NODES = 65  # a side, between which the area of a pixel is interpolated
_PROBE = 1 / 16  # of a pixel: the side of the square that is measured at a node
_EARTH_RADIUS = 6_371_000
_PIXELS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class PixelAreas:
    """The area of each pixel of a raster, from a table whose nodes span it evenly."""

    table: Doubles  # (1, 1) if all pixels have one area
    shape: tuple[int, ...]

    def at(self, rows: ArrayLike, columns: ArrayLike) -> Doubles:
        """Return the areas of the pixels at positions that broadcast against each other."""
        (above, below, down), (left, right, across) = self._nodes(rows, 0), self._nodes(columns, 1)
        upper, lower = (
            self.table[row, left] * (1 - across) + self.table[row, right] * across
            for row in (above, below)
        )
        return np.asarray(upper * (1 - down) + lower * down)

    def of_regions(
        self, labels: Ints, counts: ArrayLike, corner: tuple[int, int] = (0, 0)
    ) -> Doubles:
        """Add up the areas of labels 1 to N, which have `counts` pixels in a window at `corner`."""
        if self.table.size == 1:
            return np.multiply(counts, self.table.item())
        rows, columns = (
            start + np.arange(n) for start, n in zip(corner, labels.shape, strict=True)
        )
        left, right, across = self._nodes(columns, 1)
        profiles = self.table[:, left] * (1 - across) + self.table[:, right] * across
        totals, step = np.zeros(np.size(counts) + 1), max(_PIXELS_AT_ONCE // len(columns), 1)
        for top in range(0, len(rows), step):
            above, below, down = self._nodes(rows[top : top + step, None], 0)
            areas = profiles[above[:, 0]] * (1 - down) + profiles[below[:, 0]] * down
            totals += np.bincount(labels[top : top + step].ravel(), areas.ravel(), len(totals))
        return totals[1:]

    def _nodes(self, positions: ArrayLike, axis: int) -> tuple[Any, Any, Doubles]:
        """Return the nodes before and after each position, and the weight of the latter."""
        last = self.table.shape[axis] - 1
        exact = np.clip(np.multiply(positions, last / max(self.shape[axis] - 1, 1)), 0, last)
        before = exact.astype(np.intp)
        return before, np.minimum(before + 1, last), exact - before


@functools.lru_cache(maxsize=16)
def pixel_areas(place: Place, shape: tuple[int, ...]) -> PixelAreas:
    """Measure a raster's pixels in square metres on the ground.

    They stay in the map's own units, squared, if it is projected and true to scale all over the
    raster, or has no known place on a globe.

    Examples
    --------
    >>> degrees = Place(crs="EPSG:4326", transform=(1e-4, 0, 10, 0, -1e-4, 60))
    >>> pixel_areas(degrees, (9, 9)).at(0, 0).round(1)
    np.float64(62.2)
    """
    if place.transform is None:
        raise ValueError("an area on the map needs a georeferenced image; give it in pixels")
    a, b, _, d, e, _ = place.transform
    nominal = PixelAreas(np.full((1, 1), abs(a * e - b * d)), shape)
    if (crs := _crs_on_a_globe(place)) is None:
        return nominal
    ground = _ground_areas(place, crs, shape)
    known = ground[np.isfinite(ground)]
    errors = known / (nominal.table.item() * crs.units_factor[1] ** 2) - 1
    if not known.size or (crs.is_projected and np.abs(errors).max() <= _TRUE_TO_SCALE):
        return nominal
    if known.size < ground.size:  # nodes off the globe take after the nearest on it
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(
            np.isnan(ground), return_distances=False, return_indices=True
        )
        ground = ground[*nearest]
    return PixelAreas(ground, shape)


def _crs_on_a_globe(place: Place) -> Any:
    if place.crs is None:
        return None
    from rasterio.crs import CRS

    crs = CRS.from_user_input(as_crs(place.crs))
    return crs if crs.is_projected or crs.is_geographic else None


def _ground_areas(place: Place, crs: Any, shape: tuple[int, ...]) -> Doubles:
    """Measure a small square at each node in space, where no pole or meridian is special."""
    from rasterio.crs import CRS

    body = {key: value for key, value in crs.to_dict().items() if key in ("R", "a", "b", "rf")}
    radius = body.get("R", body.get("a", _EARTH_RADIUS))
    is_earth = abs(radius / _EARTH_RADIUS - 1) < 0.01
    geocentric = CRS.from_epsg(4978) if is_earth else CRS.from_dict(proj="geocent", **body)
    rows, columns = (np.linspace(0.5, length - 0.5, min(length, _MAX_NODES)) for length in shape)
    nodes = np.stack(np.meshgrid(columns, rows), axis=-1)
    sides = nodes + _PROBE / 2 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])[:, None, None]
    on_ellipsoid = np.pad(place.to_map(sides.reshape(-1, 2)), [(0, 0), (0, 1)])
    right, left, below, above = reproject(on_ellipsoid, crs, geocentric).reshape(
        *sides.shape[:3], 3
    )
    return np.asarray(np.linalg.norm(np.cross(right - left, below - above), axis=-1) / _PROBE**2)
