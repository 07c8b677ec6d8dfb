"""Areas on the map."""

from hierseg._base.checks import as_number
from hierseg._space.place import Place


def area_in_pixels(
    min_area: float, min_map_area: float, place: Place, shape: tuple[int, ...]
) -> float:
    """Return the larger of two minimum areas, of which the second is in the map's units."""
    min_area = as_number(min_area, "min_area", minimum=0)
    if not as_number(min_map_area, "min_map_area", minimum=0):
        return min_area
    if place.transform is None:
        raise ValueError("an area in map units needs a georeferenced image; give it in pixels")
    a, b, _, d, e, _ = place.transform
    # Rounded, so that 0.27 square metres are 3 pixels of 0.3 metres and not a hair more.
    return max(min_area, round(min_map_area / abs(a * e - b * d), 6))
