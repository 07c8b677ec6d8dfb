"""The areas and shapes of pixels, on a map or under a microscope."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.types import Doubles, Ints
from hierseg._space.place import Place, as_crs
from hierseg._space.projection import reproject
from hierseg._space.units import as_unit, conversion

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
    metrics: Doubles  # (3, nodes, nodes); see `metrics_at`
    unit: str  # of length; empty if it is not known

    @classmethod
    def of_steps(cls, down: Doubles, across: Doubles, shape: tuple[int, ...], unit: str) -> Self:
        """Describe pixels by the (nodes, nodes, 3) vectors along their sides."""
        areas = np.linalg.norm(np.cross(across, down), axis=-1)
        metrics = np.vecdot([down, down, across], [down, across, across])
        return cls(areas, shape, metrics, unit)

    def converted(self, unit: str) -> Self:
        factor = conversion(self.unit, unit) ** 2
        return replace(self, table=factor * self.table, metrics=factor * self.metrics, unit=unit)

    def metrics_at(self, rows: Doubles, columns: Doubles) -> Doubles:
        """Return (N, 3) dot products of a pixel's sides: down twice, both, and across twice."""
        return np.column_stack([replace(self, table=t).at(rows, columns) for t in self.metrics])

    def at(self, rows: ArrayLike, columns: ArrayLike) -> Doubles:
        """Return the areas of the pixels at positions that broadcast against each other."""
        (above, below, down), (left, right, across) = self._nodes(rows, 0), self._nodes(columns, 1)
        upper, lower = (
            self.table[row, left] * (1 - across) + self.table[row, right] * across
            for row in (above, below)
        )
        return np.asarray(upper * (1 - down) + lower * down)

    def of_regions(
        self, labels: Ints, counts: ArrayLike, corner: tuple[int, ...] = (0, 0)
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
    crs = _parsed(place.crs)
    nominal = _uniform((b, e), (a, d), shape, _unit_of(crs))
    if crs is None or not (crs.is_projected or crs.is_geographic):
        return nominal
    steps = _ground_steps(place, crs, shape)
    ground = PixelAreas.of_steps(steps[0], steps[1], shape, "m").table
    known = ground[np.isfinite(ground)]
    errors = known / (nominal.table.item() * crs.units_factor[1] ** 2) - 1
    if not known.size or (crs.is_projected and np.abs(errors).max() <= _TRUE_TO_SCALE):
        return nominal
    if known.size < ground.size:  # nodes off the globe take after the nearest on it
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(
            np.isnan(ground), return_distances=False, return_indices=True
        )
        steps = steps[:, *nearest]
    return PixelAreas.of_steps(steps[0], steps[1], shape, "m")


def pixel_sizes(place: Place, shape: tuple[int, ...]) -> PixelAreas | None:
    """Measure pixels in the unit of a table's physical sizes, by the spacing or else the map."""
    if place.spacing is not None:
        height, width = place.spacing[-2:]
        return _uniform((height, 0), (0, width), shape, place.unit or "")
    if place.transform is None:
        return None
    pixels = pixel_areas(place, shape)
    if place.unit is None:
        return pixels
    return pixels.converted(place.unit) if pixels.unit else replace(pixels, unit=place.unit)


def voxel_volume_in(unit: str, place: Place) -> float:
    """Measure a voxel in the unit in which the user gave a volume."""
    if place.spacing is None or not place.unit:
        raise ValueError(
            f"a volume in cubic {unit} needs a voxel size with a unit; give spacing and unit "
            "(--pixel-size), or the number of voxels"
        )
    return math.prod(place.spacing) * conversion(place.unit, unit) ** 3


def pixel_sizes_in(unit: str, place: Place, shape: tuple[int, ...]) -> PixelAreas:
    """Measure pixels in the unit in which the user gave an area."""
    if (pixels := pixel_sizes(place, shape)) is None or not pixels.unit:
        raise ValueError(
            f"an area in square {unit} needs a pixel size with a unit; give spacing and unit "
            "(--pixel-size), or the area in pixels"
        )
    return pixels.converted(unit)


def _uniform(
    down: tuple[float, float], across: tuple[float, float], shape: tuple[int, ...], unit: str
) -> PixelAreas:
    return PixelAreas.of_steps(np.array([[[*down, 0]]]), np.array([[[*across, 0]]]), shape, unit)


def _parsed(crs: str | None) -> Any:
    if crs is None:
        return None
    from rasterio.crs import CRS

    return CRS.from_user_input(as_crs(crs))


def _unit_of(crs: Any) -> str:
    return "" if crs is None or crs.units_factor[0] == "unknown" else as_unit(crs.units_factor[0])


def _ground_steps(place: Place, crs: Any, shape: tuple[int, ...]) -> Doubles:
    """Measure a step down and one across at each node, in space, where no pole is special."""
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
    return np.asarray(np.stack([below - above, right - left]) / _PROBE)
