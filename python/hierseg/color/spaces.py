"""Colour conversion of (3, H, W) planes in [0, 1]."""

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg._threads import serial_blas

LUMA = np.array([0.29894, 0.58704, 0.11402], np.float32)


def to_grey(bands: Floats) -> Floats:
    """Return the (H, W) luma of three planes, or the only plane of a grey image."""
    if len(bands) == 1:
        return bands.reshape(bands.shape[1:])
    with serial_blas:
        return (LUMA @ bands.reshape(3, -1)).reshape(bands.shape[1:])


def to_lab(rgb: Floats) -> Floats:
    """Convert to CIE Lab after a plain gamma of 2.5, as gPb does. L runs from 0 to 100.

    Examples
    --------
    >>> to_lab(np.float32([1, 0, 0]).reshape(3, 1, 1)).ravel().round()
    array([53., 80., 67.], dtype=float32)
    """
    return _core.image.lab(np.require(rgb, np.float32, "A").reshape(3, -1)).reshape(rgb.shape)
