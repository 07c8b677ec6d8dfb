"""The lowest modes of a graph, by Chebyshev-filtered subspace iteration (Zhou and Saad, 2006).

The core smooths a block of random signals until little but the lowest modes is left in them. The
Rayleigh-Ritz step then parts those, and tells where the next pass's filter should cut off.
"""

import math
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import serial_blas

SparseRows = tuple[Floats, Ints, Ints]  # values, columns, and where each row starts

_LANES = 16
_GROWTH = 10  # a pass gains e to this power on the lowest mode; much more would drown the others
_MAX_PASSES = 12


class Precision(NamedTuple):
    """Residuals end under `tolerance` times the last eigenvalue, or under the `resolution`."""

    tolerance: float
    resolution: float  # bounds the time where eigenvalues are near 0


def lowest_modes(
    matrix: SparseRows, count: int, precision: Precision, *, spacing: float
) -> tuple[Doubles, Doubles]:
    """Solve ``(D - W) v = lambda D v`` for up to `count` eigenpairs after the trivial one.

    A good guess at the `spacing` of the eigenvalues saves passes.
    """
    size, width = len(matrix[2]) - 1, math.ceil(2 * count / _LANES) * _LANES
    wanted, (tolerance, resolution) = slice(1, count + 1), precision
    with serial_blas:
        if size <= 2 * width:
            values, vectors = _all_modes(matrix)
            return values[wanted], vectors[:, wanted]
        block = np.random.default_rng(0).random((size, width), np.float32) - np.float32(0.5)
        highest = width * spacing
        for _ in range(_MAX_PASSES):
            cutoff = min(max(highest, 4 * resolution), 1)
            degree = math.ceil(_GROWTH / math.acosh((2 + cutoff) / (2 - cutoff)))
            signals, (mass, stiffness, squares) = _core.contours.low_pass(
                matrix, block, cutoff, degree
            )
            values, mixing = _ritz_pairs(mass, stiffness)
            block = signals @ mixing.astype(np.float32)
            errors = (mixing * (squares @ mixing)).sum(axis=0) - values**2  # squared residuals
            if errors[wanted].max() <= max(tolerance * values[count], resolution) ** 2:
                break
            highest = values[-1]
    return values[wanted], block[:, wanted].astype(np.float64)


def _all_modes(matrix: SparseRows) -> tuple[Doubles, Doubles]:
    weights, columns, starts = matrix
    size = len(starts) - 1
    dense = np.zeros((size, size))
    np.add.at(dense, (np.repeat(np.arange(size), np.diff(starts)), columns), weights)
    scales = dense.sum(axis=1, keepdims=True) ** -0.5
    values, vectors = np.linalg.eigh(np.eye(size) - scales * dense * scales.T)
    return values, vectors * scales


def _ritz_pairs(mass: Doubles, stiffness: Doubles) -> tuple[Doubles, Doubles]:
    """Solve ``stiffness @ mix = value * mass @ mix``."""
    # Should the signals depend on each other, what is missing gets the highest eigenvalue.
    ridge = 1e-14 * mass.trace() * np.eye(len(mass))
    whitening = np.linalg.inv(np.linalg.cholesky(mass + ridge))
    stiffness = whitening @ ((stiffness + stiffness.T) / 2 + 2 * ridge) @ whitening.T
    values, rotation = np.linalg.eigh(stiffness)
    return values, whitening.T @ rotation
