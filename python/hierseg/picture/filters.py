"""Filters of float32 planes. The Gaussian ones mirror the border."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from hierseg import _core
from hierseg._base.types import Bytes, Floats
from hierseg._space.grid import relative
from hierseg._threads import in_threads

Planes = TypeVar("Planes", Floats, Bytes)

_TILE_SIDE = 448


def gaussian_reach(sigma: float) -> int:
    """Return the pixels on each side that `gaussian` reads."""
    return math.ceil(3 * sigma)


def gaussian(plane: Floats, sigma: float, *, order: tuple[int, int] = (0, 0)) -> Floats:
    """Smooth a plane, and take its derivative of `order` 0, 1 or 2 down and across.

    Examples
    --------
    >>> ramp = np.float32([np.arange(9)])
    >>> gaussian(ramp, 1, order=(0, 1))[0, 4].round(2)
    np.float32(1.0)
    """
    kernels = _kernels(sigma)
    return _core.image.separable(plane, kernels[order[0]], kernels[order[1]])


@functools.lru_cache
def _kernels(sigma: float) -> Floats:
    """Return the weights of each order."""
    reach = gaussian_reach(sigma)
    x = np.arange(-reach, reach + 1.0)
    bell = np.exp(-0.5 * (x / sigma) ** 2)
    bell /= bell.sum()
    variance = bell @ x**2
    curve = (x**2 - variance) * bell
    return np.array([bell, x * bell / variance, 2 * curve / (curve @ x**2)], np.float32)


def resized(planes: Floats, shape: tuple[int, ...], *, cubic: bool = False) -> Floats:
    """Interpolate (C, H, W) planes, or average them where they shrink."""
    return planes if planes.shape[1:] == shape else _core.image.resize(planes, shape, cubic)


def in_tiles(
    function: Callable[[Planes], Sequence[Floats]], planes: Planes, *, reach: int, count: int = 1
) -> Sequence[Floats]:
    """Apply a function from (..., H, W) planes to `count` planes, a tile at a time.

    Its intermediate planes then stay in cache. If no value that it gives depends on pixels more
    than `reach` away, the result is the same as in one piece. What it is given starts on the grid
    of any pooling up to 8 pixels.
    """
    height, width = planes.shape[-2:]
    side = max(_TILE_SIDE, 16 * reach)
    if height * width <= 2 * side**2:
        return function(planes)
    results = _core.image.zeros(count, (height, width))

    def spans(length: int, breadth: int) -> list[slice]:
        n_tiles = max(round(length * min(breadth, side) / side**2), 1)
        return [slice(length * i // n_tiles, length * (i + 1) // n_tiles) for i in range(n_tiles)]

    def apply(tile: tuple[slice, slice]) -> None:
        rows, columns = (slice(max(s.start - reach, 0) // 8 * 8, s.stop + reach) for s in tile)
        for result, part in zip(results, function(planes[..., rows, columns].copy()), strict=True):
            result[tile] = part[relative(tile, (rows, columns))]

    list(in_threads(apply, list(itertools.product(spans(height, width), spans(width, height)))))
    return list(results)
