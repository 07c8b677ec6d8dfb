"""Where single pixels lie in a hierarchy's tree."""

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.types import Floats
from hierseg.hierarchy.basins import Basins
from hierseg.hierarchy.levels import regions_at
from hierseg.tree import BasinTree, Tree
from hierseg.tree.nodes import as_pixels


def node_holding(
    hierarchy: BasinTree, basins: Basins, pixel: tuple[float, ...], threshold: float | None
) -> int:
    """Return the node that is a pixel's region in the cut at a threshold."""
    basin = basins.at(as_pixels(pixel, "the pixel", hierarchy.shape))
    if basin == 0:
        raise ValueError(f"the pixel {pixel} is masked out, so no node holds it")
    table = regions_at(hierarchy, None, threshold, np.zeros(len(hierarchy.parents), np.bool_))
    inside = hierarchy.tree.accumulate(table[1:] == table[basin], "min")
    return int(np.flatnonzero(inside)[-1])


def distances(tree: Tree, basins: Basins, first: ArrayLike, second: ArrayLike) -> Floats:
    """Return the heights at which pixels meet; NaN where either is masked out."""
    a, b = np.broadcast_arrays(
        basins.at(as_pixels(first, "first", basins.labels.shape)),
        basins.at(as_pixels(second, "second", basins.labels.shape)),
    )
    valid = (a > 0) & (b > 0)
    heights = np.full(a.shape, np.nan, np.float32)
    heights[valid] = tree.meeting_heights(a[valid] - 1, b[valid] - 1)
    return heights[()]
