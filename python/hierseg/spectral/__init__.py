"""The spectral step: contours that cut the whole image well gain strength."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_count, as_floats, as_labels, check_choice
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.picture.filters import gaussian
from hierseg.spectral._solver import Precision, lowest_modes
from hierseg.watershed import catchment_basins

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Affinity = Literal["logistic", "exponential"]
Eigenproblem = Literal["basins", "pixels"]

N_EIGENVECTORS = 16

_RADIUS = 5
_PAIR_SPACING = 2  # 3 is twice as fast, but lowers the F-measure by 0.001
_BASIN_SIGMA = 0.5  # more smoothing means fewer basins and a faster solve, but a lower score
_TYPICAL_SPB = 20
_LEAST_EIGENVALUE = 1e-5  # below those of any photograph
_EIGENVALUES_BY_AREA = 50  # their usual spacing times the pixels, taking a strip as 100 wide
_EXACT = Precision(tolerance=1e-3, resolution=1e-6)
# This leaves a photograph's eigenvalues right to a few percent. Modes below the resolution cut
# almost for nothing, and any mix of them does as well.
_ROUGH = Precision(tolerance=0.3, resolution=5e-4)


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
    from scipy.sparse import csr_array

    strength = as_floats(contours, "contours")
    check_choice(affinity, "affinity", ("logistic", "exponential"))
    labels = (
        _own_basins(strength) if basins is None else as_labels(basins, "basins", strength.shape)
    )
    spacing = as_count(spacing, "spacing", maximum=_RADIUS)
    rows = _core.contours.affinity(strength, labels, affinity == "logistic", spacing)
    return csr_array(rows, shape=(labels.max(),) * 2, dtype=np.float64)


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
        Rising. The solve is in single precision, and parts none that are within about 1e-6.
    vectors : (N, count) ndarray

    Examples
    --------
    >>> values, vectors = eigenvectors(affinity_matrix([[0, 0, 0, 1, 0, 0, 0]]), count=1)
    >>> bool(vectors[0, 0] * vectors[-1, 0] < 0)
    True
    """
    columns, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    rows = matrix.data.astype(np.float32), columns, starts
    return lowest_modes(rows, as_count(count, "count"), _EXACT, spacing=3e-4)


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
            # Each pixel on a contour is nearly a mode, and a rough solve would mix those.
            basins, spacing, precision = _own_basins(strength), 1, _EXACT
        else:
            basins = catchment_basins(gaussian(strength, _BASIN_SIGMA))
            spacing, precision = _PAIR_SPACING, _ROUGH
        links = np.require(contours, np.float32, "A"), basins, self.affinity == "logistic", spacing
        values, vectors = lowest_modes(
            _core.contours.affinity(*links),
            N_EIGENVECTORS,
            precision,
            spacing=_EIGENVALUES_BY_AREA / max(basins.size, 100 * max(basins.shape)),
        )
        # The floor bounds the gain of a part that the contours cut off entirely.
        spans = np.ptp(vectors, axis=0) * np.sqrt(np.maximum(values, _LEAST_EIGENVALUE))
        gains = _TYPICAL_SPB * weight**2 / spans
        _core.contours.add_spectral_gradient(oriented, basins, (vectors * gains).astype(np.float32))


def _own_basins(plane: Floats) -> Ints:
    return np.arange(1, plane.size + 1, dtype=np.int32).reshape(plane.shape)
