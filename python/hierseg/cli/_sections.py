"""The picture of a volume's regions: three sections through its middle, in true proportions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.types import Bytes, Ints
from hierseg._space import GeoImage, bands_of
from hierseg.draw import draw_labels, draw_regions
from hierseg.hierarchy import Hierarchy
from hierseg.io.stack import Stack

_MIN_SIDE, _MAX_SIDE = 400, 2048  # of the longest axis, in the picture's pixels
_GAP = 6


def draw_sections(
    hierarchy: Hierarchy, labels: Ints, volume: Any, value_range: ArrayLike | None
) -> Bytes:
    """Draw the middle plane, with the middle row below it and the middle column to its right."""
    spacing = np.array(hierarchy.place.spacing or (1, 1, 1))
    extents = np.multiply(hierarchy.shape, spacing)
    longest = np.clip(extents.max() / spacing.min(), _MIN_SIDE, _MAX_SIDE)
    sides = np.maximum(np.round(extents * longest / extents.max()), 1).astype(int).tolist()
    regions = _sheet(labels, sides)[..., 0].filled(0)
    if volume is None:
        return draw_labels(regions)
    bands = volume.bands if isinstance(volume, Stack) else bands_of(volume)
    image = GeoImage(_sheet(volume, sides)).described(bands=bands)
    shown = _sheet(hierarchy.basins, sides)[..., 0].filled(0)
    picture = draw_regions(image, regions, channel_axis=2, mask=shown, value_range=value_range)
    picture[sides[1] : sides[1] + _GAP] = picture[:, sides[2] : sides[2] + _GAP] = 255
    picture[sides[1] :, sides[2] :] = 255
    return picture


def _sheet(volume: Any, sides: list[int]) -> np.ma.MaskedArray[Any, Any]:
    """Lay out the three sections, with their bands last, and mask the room between them."""
    depth, height, width = sides
    plane, row, column = (_section(volume, axis, sides) for axis in range(3))
    shape = height + _GAP + depth, width + _GAP + depth, plane.shape[2]
    sheet = np.ma.MaskedArray(np.zeros(shape, plane.dtype), mask=True)
    sheet[:height, :width], sheet[-depth:, :width] = plane, row
    sheet[:height, -depth:] = column.swapaxes(0, 1)
    return sheet


def _section(volume: Any, axis: int, sides: list[int]) -> NDArray[Any]:
    shape, window = volume.shape[:3], [slice(None)] * 3
    window[axis] = slice(shape[axis] // 2, shape[axis] // 2 + 1)
    part = volume.read(window) if isinstance(volume, Stack) else np.asanyarray(volume[*window])
    lines = [
        (2 * np.arange(side) + 1) * n // (2 * side) for n, side in zip(shape, sides, strict=True)
    ]
    del lines[axis]
    return np.ma.atleast_3d(np.ma.MaskedArray(part).squeeze(axis)[np.ix_(*lines)])
