"""k-means on float32 matrix products."""

import numpy as np

from hierseg._base.checks import as_count
from hierseg._base.types import Bytes, Floats, Seed
from hierseg._threads import serial_blas

_CHUNK = 4096  # points whose scores stay in cache


def nearest_centres(points: Floats, centres: Floats) -> Bytes:
    """Return the index of the nearest of at most 256 (K, D) centres to each of (N, D) points."""
    half_norms = 0.5 * np.einsum("kd,kd->k", centres, centres)
    nearest = np.empty(len(points), np.uint8)
    with serial_blas:
        for start in range(0, len(points), _CHUNK):
            scores = points[start : start + _CHUNK] @ centres.T
            scores -= half_norms
            nearest[start : start + _CHUNK] = scores.argmax(axis=1)
    return nearest


def fit_centres(points: Floats, n_centres: int, *, n_iter: int = 10, rng: Seed = 0) -> Floats:
    """Run Lloyd's algorithm from centres drawn at random among the points.

    Parameters
    ----------
    points : (N, D) ndarray of float32
    n_centres : int
        At most 256. With too few distinct points, some centres are equal and never nearest.
    n_iter : int
    rng : int or numpy.random.Generator

    Returns
    -------
    centres : (n_centres, D) ndarray of float32

    Examples
    --------
    >>> np.sort(fit_centres(np.float32([[0], [1], [10], [11]]), 2).ravel())
    array([ 0.5, 10.5], dtype=float32)
    """
    n_centres = as_count(n_centres, "n_centres", maximum=256)
    generator = np.random.default_rng(rng)
    centres = points[generator.choice(len(points), n_centres, replace=len(points) < n_centres)]
    one_hot = np.eye(n_centres, dtype=np.float32)
    with serial_blas:
        for _ in range(n_iter):
            nearest = nearest_centres(points, centres)
            counts = np.bincount(nearest, minlength=n_centres)[:, None]
            sums = one_hot.take(nearest, axis=0).T @ points
            np.divide(sums, counts, out=centres, where=counts > 0)
    return centres
