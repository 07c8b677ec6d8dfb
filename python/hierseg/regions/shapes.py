"""Lengths from a region's sums, on pixels of any shape.

A *metric* is the dot product of a step down with itself, with a step across, and of that with
itself. There is one for each region, since a map's pixels change from place to place.
"""

import numpy as np

from hierseg._base.types import Doubles
from hierseg.regions.sums import Counts

PIXELS = np.array([[1.0, 0.0, 1.0]])

_DOWN, _ACROSS = np.array([[0, 1, 1, 1], [1, 1, 0, -1]])  # the steps along the chords


def perimeters(chords: Counts, metrics: Doubles) -> Doubles:
    """Apply Crofton's formula. Each direction stands for those nearer to it than to the others."""
    down, mixed, across = metrics.T[..., None]
    area = np.sqrt(down * across - mixed**2)
    steps = np.sqrt(down * _DOWN**2 + 2 * mixed * _DOWN * _ACROSS + across * _ACROSS**2)
    gaps = np.diff(np.arctan2(area * _DOWN, mixed * _DOWN + across * _ACROSS), append=np.pi)
    weights = (gaps + np.roll(gaps, 1, axis=1)) / 2
    return np.asarray((chords * (weights * area / steps)).sum(axis=1))


def ellipses(covariances: Doubles, metrics: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Return the major axes, the minor axes, and the angles from the step down."""
    rows, both, columns = covariances.T
    height = np.sqrt(metrics[:, 0])
    slant = metrics[:, 1] / height
    width = np.sqrt(metrics[:, 2] - slant**2)
    down = height**2 * rows + 2 * height * slant * both + slant**2 * columns
    mixed, across = width * (height * both + slant * columns), width**2 * columns
    mean, spread = (down + across) / 2, np.hypot((down - across) / 2, mixed)
    major, minor = 4 * np.sqrt(np.maximum([mean + spread, mean - spread], 0))
    return major, minor, np.arctan2(2 * mixed, down - across) / 2
