"""Any bands as brightness and a few colour differences, by a linear map."""

import numpy as np

from hierseg._base.types import Doubles, Floats
from hierseg._threads import serial_blas

MAX_DIFFERENCES = 3
_SAMPLES = 64  # along each axis, to find the principal differences


def opponent_channels(bands: Floats, *, color_gain: float) -> Floats:
    """Turn (C, H, W) bands into their mean and up to three differences between them.

    With over four bands, the differences are those that vary most in this image. Distances
    between pixels are the root mean square over the bands if `color_gain` is 1; a larger gain
    makes a change of hue count for more than one of brightness.

    Examples
    --------
    >>> opponent_channels(np.float32([[[0.75]], [[0.25]]]), color_gain=2).ravel()
    array([0.5, 0.5], dtype=float32)
    """
    n_bands, height, width = bands.shape
    if n_bands == 1:
        return bands
    differences = _helmert(n_bands)
    with serial_blas:
        if len(differences) > MAX_DIFFERENCES:
            sample = bands[:, :: 1 + height // _SAMPLES, :: 1 + width // _SAMPLES]
            spread = np.cov(differences @ sample.reshape(n_bands, -1), bias=True)
            differences = np.linalg.eigh(spread).eigenvectors[:, -MAX_DIFFERENCES:].T @ differences
        rows = np.vstack([np.full(n_bands, 1 / n_bands), color_gain / n_bands**0.5 * differences])
        return np.tensordot(rows.astype(np.float32), bands, axes=1)


def _helmert(size: int) -> Doubles:
    """Return an orthonormal basis of the vectors that sum to 0; SciPy's is too slow to import."""
    rows: Doubles = np.tri(size, k=-1)[1:] - np.diag(np.arange(size))[1:]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows
