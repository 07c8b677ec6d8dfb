"""The sizes of a hierarchy's nodes, against limits that may have a unit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Doubles
from hierseg._space.areas import pixel_sizes_in, voxel_volume_in
from hierseg._space.units import Area, as_area
from hierseg.hierarchy.basins import Basins
from hierseg.tree import BasinTree, Tree


def node_boxes(tree: Tree, basins: Basins) -> NDArray[np.int64]:
    """Return each node's first index along each axis, then one past its last."""
    sides = basins.boxes().T
    boxes = np.empty((len(tree.parents), len(sides)), np.int64)
    for index, side in enumerate(sides):  # one by one, as a tiled raster has many nodes
        boxes[:, index] = tree.accumulate(side, "min" if 2 * index < len(sides) else "max")
    return boxes


def excess(hierarchy: BasinTree, basins: Basins, area: Area, name: str) -> Doubles:
    """Return by how much each node exceeds an area or a volume, or 0 if only by rounding."""
    limit, unit = as_area(area, name, len(hierarchy.shape))
    areas: NDArray[Any] = hierarchy.areas
    if unit is not None and len(hierarchy.shape) == 3:
        areas = areas * voxel_volume_in(unit, hierarchy.place)
    elif unit is not None:
        pixels = pixel_sizes_in(unit, hierarchy.place, hierarchy.shape)
        areas = hierarchy.tree.accumulate(basins.map_areas(pixels))
    return np.where(np.isclose(areas, limit, rtol=1e-9, atol=0), 0, areas - limit)
