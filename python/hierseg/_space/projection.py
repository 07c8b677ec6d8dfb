"""Points taken from one coordinate reference system to another, by GDAL."""

from typing import Any

import numpy as np

from hierseg._base.types import Doubles


def reproject(points: Doubles, source: Any, target: Any) -> Doubles:
    """Take (N, 2) or (N, 3) points from one of rasterio's CRS to another; NaN off the globe."""
    from rasterio._err import CPLE_AppDefinedError
    from rasterio.warp import transform

    try:
        moved = np.column_stack(transform(source, target, *points.T))
    except CPLE_AppDefinedError:  # for the whole call, if a single point fails
        if len(points) == 1:
            return np.full(points.shape, np.nan)
        return np.vstack([reproject(half, source, target) for half in np.array_split(points, 2)])
    return np.where(np.isfinite(moved).all(axis=1, keepdims=True), moved, np.nan)
