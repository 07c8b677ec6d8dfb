"""The spectral step: contours that cut the whole image well gain strength."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_count, as_floats, as_labels, check_choice
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import serial_blas
from hierseg.picture.filters import gaussian
from hierseg.watershed import catchment_basins

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Affinity = Literal["logistic", "exponential"]
Eigenproblem = Literal["basins", "pixels"]

N_EIGENVECTORS = 16

_RADIUS = 5
_PAIR_SPACING = 2
_BASIN_SIGMA = 0.5  # more smoothing means fewer basins and a faster solve, but a lower score
_TYPICAL_SPB = 20
_MAX_DENSE = 120  # nodes for which a dense solve is the fastest
_MAX_FACTORISED = 20_000  # nodes beyond which the factors fill too much memory
_SHIFT = 1e-5  # makes the Laplacian invertible, and is below the eigenvalues of any photograph
_TOLERANCE = 1e-3


def affinity_matrix(
    contours: ArrayLike,
    basins: ArrayLike | None = None,
    *,
    affinity: Affinity = "logistic",
    spacing: int = 1,
) -> "csr_array[np.float64]":
    """Link pixels up to 5 apart, the more weakly the stronger a contour lies between them.

    Parameters
    ----------
    contours : (H, W) array_like
        Thin boundary strength c, in [0, 1].
    basins : (H, W) array_like of int, optional
        Sum the links over these regions, numbered from 1. By default each pixel is one.
    affinity : {"logistic", "exponential"}
        The curve behind Berkeley's published results, or the paper's ``exp(-c / 0.1)``.
    spacing : int
        Estimate the sums from the pairs that start on a grid of this spacing.

    Returns
    -------
    matrix : (N, N) scipy.sparse.csr_array
        Symmetric. Each pixel adds 1 to the diagonal.

    Examples
    --------
    >>> affinity_matrix([[0, 0.1]], affinity="exponential").toarray().round(2)
    array([[1.  , 0.37],
           [0.37, 1.  ]])
    """
    from scipy.sparse import csr_array, diags_array

    strength = as_floats(contours, "contours")
    check_choice(affinity, "affinity", ("logistic", "exponential"))
    labels = (
        _own_basins(strength) if basins is None else as_labels(basins, "basins", strength.shape)
    )
    if affinity == "logistic":
        strength = 1 / (1 + np.exp(1.8682 - (1.3113 / 0.3130) * strength))
    spacing = as_count(spacing, "spacing", maximum=_RADIUS)
    values, columns, counts = _core.contours.affinity(
        np.exp(-10 * strength), labels, _RADIUS, spacing
    )
    starts = np.concatenate([np.zeros(1, np.int32), np.cumsum(counts, dtype=np.int32)])
    half = csr_array((values.astype(np.float64), columns, starts), shape=(len(counts),) * 2)
    return csr_array(
        half + half.T + diags_array(np.bincount(labels.ravel())[1:].astype(np.float64))
    )


def eigenvectors(
    matrix: "csr_array[np.float64]", *, count: int = N_EIGENVECTORS
) -> tuple[Doubles, Doubles]:
    """Solve ``(D - W) v = lambda D v`` for the smallest eigenvalues after the trivial 0.

    Parameters
    ----------
    matrix : (N, N) scipy.sparse.csr_array
        W, from `affinity_matrix`. D holds its row sums.
    count : int
        There are at most N - 1.

    Returns
    -------
    values : (count,) ndarray
        Rising.
    vectors : (N, count) ndarray

    Examples
    --------
    >>> values, vectors = eigenvectors(affinity_matrix([[0, 0, 0, 1, 0, 0, 0]]), count=1)
    >>> bool(vectors[0, 0] * vectors[-1, 0] < 0)
    True
    """
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    size = matrix.shape[0]
    count = min(as_count(count, "count") + 1, size)
    scale = np.asarray(matrix.sum(axis=1)) ** -0.5
    rows = np.repeat(np.arange(size), np.diff(matrix.indptr))
    entries = (rows == matrix.indices) - matrix.data * scale[rows] * scale[matrix.indices]
    laplacian = csc_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
    start = np.random.default_rng(0).standard_normal(size)
    with serial_blas:
        if size <= max(_MAX_DENSE, 2 * count):
            values, vectors = np.linalg.eigh(laplacian.toarray())
        elif size <= _MAX_FACTORISED:
            laplacian.data[rows == matrix.indices] += _SHIFT
            factors = splu(laplacian, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
            inverse = LinearOperator(matrix.shape, matvec=factors.solve, dtype=np.float64)
            values, vectors = eigsh(inverse, count, which="LA", v0=start, tol=_TOLERANCE, rng=0)
            values = 1 / values - _SHIFT
        else:
            values, vectors = eigsh(
                laplacian.T, count, which="SA", v0=start, ncv=4 * count, tol=_TOLERANCE, rng=0
            )
    order = np.argsort(values)[1:count]
    return values[order], vectors[:, order] * scale[:, None]


@dataclass(frozen=True)
class SpectralStep:
    """The settings of the spectral step; see `hierseg.gpb`."""

    eigenproblem: Eigenproblem = "basins"
    affinity: Affinity = "logistic"

    def __post_init__(self) -> None:
        check_choice(self.eigenproblem, "eigenproblem", ("basins", "pixels"))
        check_choice(self.affinity, "affinity", ("logistic", "exponential"))

    def add_to(self, oriented: Floats, weight: float, strength: Floats, contours: Floats) -> None:
        """Add ``weight * sqrt(20 * sPb)`` to (8, H, W) strengths, given a map and its crests.

        The paper adds sPb itself. The root leaves a typical contour as it is, but keeps the few
        that cut the image best from drowning the rest.
        """
        if self.eigenproblem == "pixels":
            basins, spacing = _own_basins(strength), 1
        else:
            basins, spacing = catchment_basins(gaussian(strength, _BASIN_SIGMA)), _PAIR_SPACING
        matrix = affinity_matrix(contours, basins, affinity=self.affinity, spacing=spacing)
        values, vectors = eigenvectors(matrix)
        # The floor bounds the gain of a part that the contours cut off entirely.
        gains = (
            _TYPICAL_SPB
            * weight**2
            / (np.ptp(vectors, axis=0) * np.sqrt(np.maximum(values, _SHIFT)))
        )
        _core.contours.add_spectral_gradient(oriented, basins, (vectors * gains).astype(np.float32))


def _own_basins(plane: Floats) -> Ints:
    return np.arange(1, plane.size + 1, dtype=np.int32).reshape(plane.shape)
