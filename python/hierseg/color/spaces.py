"""Colour conversion of (3, H, W) planes in [0, 1]."""

import numpy as np

from hierseg._base.types import Floats
from hierseg._threads import serial_blas

LUMA = np.array([0.29894, 0.58704, 0.11402], np.float32)
_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_RELATIVE_XYZ = (_XYZ / _XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)
_KNEE = 6 / 29  # below its cube, Lab's cube root gives way to its tangent
_CHUNK = 16384  # pixels whose intermediate values stay in cache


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
    pixels = rgb.reshape(3, -1)
    lab = np.empty(pixels.shape, np.float32)
    with serial_blas:
        for start in range(0, pixels.shape[1], _CHUNK):
            encoded = pixels[:, start : start + _CHUNK]
            xyz = _RELATIVE_XYZ @ (np.sqrt(encoded) * encoded * encoded)
            bright = np.maximum(xyz, _KNEE**3)
            # Unlike cbrt, log and exp are vectorised on every processor.
            root = np.exp(np.log(bright) * (1 / 3)) + (xyz - bright) * (1 / (3 * _KNEE**2))
            lab[:, start : start + _CHUNK] = _LAB @ root
    lab[0] -= 16
    return lab.reshape(rgb.shape)
