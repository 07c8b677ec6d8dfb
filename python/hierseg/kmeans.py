"""k-means, in single precision."""

import numpy as np

from hierseg import _core
from hierseg._base.checks import as_count
from hierseg._base.types import Bytes, Floats, Seed


def nearest_centres(points: Floats, centres: Floats) -> Bytes:
    """Return the index of the nearest of at most 256 (K, D) centres to each of (N, D) points."""
    points, centres = (np.require(array, np.float32, "A") for array in (points, centres))
    return _core.contours.assign_to_centres(points, centres)[0]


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
    points = np.require(points, np.float32, ["A", "F"])
    centres = points[generator.choice(len(points), n_centres, replace=len(points) < n_centres)]
    for _ in range(n_iter):
        nearest, sums = _core.contours.assign_to_centres(points, centres)
        counts = np.bincount(nearest, minlength=n_centres)[:, None]
        np.divide(sums, counts, out=centres, where=counts > 0)
    return centres
