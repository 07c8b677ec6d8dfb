"""The `solid_sums` of a volume's regions."""

import numpy as np

from hierseg._base.types import Doubles

# The first columns of the figures that have one for each axis, and a length in them.
_PLACE, _SQUARE, _PRODUCT, _W_PLACE, _W_SQUARE, _OUTWARD = 1, 4, 7, 14, 17, 26
N_SUMS = 31


def in_working_pixels(sums: Doubles, steps: Doubles) -> Doubles:
    """Convert (N, 31) sums over voxels, in place, to those over cubes with a side of 1."""
    factors, volume = np.ones(N_SUMS), steps.prod()
    for first, factor in (
        *((first, steps) for first in (_PLACE, _W_PLACE, _OUTWARD)),
        *((first, steps**2) for first in (_SQUARE, _W_SQUARE)),
        (_PRODUCT, volume / steps),
    ):
        factors[first : first + 3] = factor
    sums *= volume * factors
    sums[:, _SQUARE : _SQUARE + 3] += sums[:, :1] * (np.maximum(steps, 1) ** 2 - 1) / 12
    return sums


def mean_places(sums: Doubles, axis: int) -> Doubles:
    return np.asarray(sums[_PLACE + axis] / sums[0])
