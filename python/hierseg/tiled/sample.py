"""Small parts from all over a raster, to which a detector adapts before it sees any tile."""

import math

import numpy as np
from dask.delayed import delayed

from hierseg._space import Place
from hierseg._space.grid import Grid, corner_of, shape_of, window_at
from hierseg.methods.recipe import Recipe
from hierseg.methods.registry import METHODS
from hierseg.picture import Picture
from hierseg.tiled.engine import compute
from hierseg.tiled.raster import Raster
from hierseg.tiled.survey import Survey

_N_BLOCKS, _BLOCK_DEPTH, _BLOCK_SIDE = 24, 16, 384


def draw_sample(
    raster: Raster, found: Survey, recipe: Recipe, place: Place, rng: np.random.Generator
) -> list[Picture]:
    """Read the parts. If the method adapts to nothing, a blank pixel tells it the bands."""
    sampling, is_volume = METHODS[recipe.method].sampling, len(raster.shape) == 3
    assert sampling is not None
    count, side = (_N_BLOCKS, _block_shape(place)) if is_volume else sampling(recipe.model)
    if not (count and found.cells):
        return [Picture(np.zeros((found.tones.n_bands, *[1] * len(raster.shape)), np.float32))]
    sides = np.array(Grid(raster.shape, side).tile_shape)
    if math.prod(raster.shape) <= count * math.prod(Grid(raster.shape, side).sides):
        sides = np.array(raster.shape)  # no larger than a sample, it is seen as `segment` sees it
    if is_volume:
        # A specimen may fill little of its volume, and noise alone would mislead about its scale.
        keys = rng.exponential(size=len(found.cells)) / (found.variances + np.finfo("f4").tiny)
        cells = [found.cells[index] for index in np.argsort(keys)[:count]]
        corners = np.array([corner_of(cell) + (shape_of(cell) - sides) // 2 for cell in cells])
    else:
        chosen = rng.permutation(len(found.cells))[:count]
        corners = np.array([corner_of(found.cells[index]) for index in chosen]) // sides * sides
    corners = np.unique(np.clip(corners, 0, raster.shape - sides), axis=0)
    windows = [window_at(corner, sides.tolist()) for corner in corners.tolist()]
    return compute([delayed(found.tones.picture)(raster.part(window)) for window in windows])


def _block_shape(place: Place) -> tuple[int, ...]:
    """Lay the blocks flat across the coarsest axis, as the slabs that are taken from them lie."""
    coarsest = np.argmax(place.spacing or 0)
    return tuple(_BLOCK_DEPTH if axis == coarsest else _BLOCK_SIDE for axis in range(3))
