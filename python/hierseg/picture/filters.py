"""Filters of float32 planes. The Gaussian ones mirror the border."""

import functools
import math

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats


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
    reach = math.ceil(3 * sigma)
    x = np.arange(-reach, reach + 1.0)
    bell = np.exp(-0.5 * (x / sigma) ** 2)
    bell /= bell.sum()
    variance = bell @ x**2
    curve = (x**2 - variance) * bell
    return np.array([bell, x * bell / variance, 2 * curve / (curve @ x**2)], np.float32)


def resized(planes: Floats, shape: tuple[int, ...], *, cubic: bool = False) -> Floats:
    """Interpolate (C, H, W) planes, or average them where they shrink."""
    return planes if planes.shape[1:] == shape else _core.image.resize(planes, shape, cubic)
