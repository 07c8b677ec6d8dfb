"""Surfaces and axes from the sums of a volume's regions, on voxels of any shape."""

import itertools

import numpy as np

from hierseg._base.types import Doubles
from hierseg.regions.sums import Counts

# The steps along the chords: those within a plane, then those from the plane before.
_STEPS = np.array(
    [(0, 0, 1), (0, 1, 1), (0, 1, 0), (0, 1, -1), *itertools.product([1], [1, 0, -1], [1, 0, -1])]
)


def surfaces(chords: Counts, spacing: Doubles) -> Doubles:
    """Apply Crofton's formula. Each direction stands for those nearer to it than to the others."""
    from scipy.spatial import SphericalVoronoi

    lengths = np.linalg.norm(_STEPS * spacing, axis=1)
    # Beyond this the shares no longer change, and the directions could not be told apart.
    directions = _STEPS * np.maximum(spacing / spacing.max(), 1e-4)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    cells = SphericalVoronoi(np.vstack([directions, -directions]), threshold=1e-12)
    shares = cells.calculate_areas()[: len(_STEPS)] / (2 * np.pi)
    # The entries along a line count a shadow, and a surface is four times its mean shadow.
    return np.asarray((chords * (4 * shares * spacing.prod() / lengths)).sum(axis=1))


def ellipsoids(covariances: Doubles, spacing: Doubles) -> Doubles:
    """Return the (3, N) axes of the ellipsoids with the same second moments, the longest first."""
    first, second = np.triu_indices(3)
    matrices = np.zeros((len(covariances), 3, 3))
    matrices[:, second, first] = covariances * spacing[first] * spacing[second]
    return np.asarray(np.sqrt(20 * np.maximum(np.linalg.eigvalsh(matrices), 0)).T[::-1])
