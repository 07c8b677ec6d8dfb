import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse import csr_array

from hierseg import _core
from hierseg.spectral import affinity_matrix, eigenvectors
from hierseg.watershed import catchment_basins
from strategies import generators, shapes


def barrier(contours, start, y, x):
    """The strongest contour on the line from `start` to the offset (y, x), walked from its end."""
    at = lambda y, x: contours[start[0] + y, start[1] + x]  # noqa: E731
    if (y, x) == (0, 0):
        return at(0, 0)
    length = max(y, abs(x))
    v, u = (int(np.sign(end) * np.floor(abs(end) * (length - 1) / length + 0.5)) for end in (y, x))
    return max(at(y, x), min(at(v, x), at(y, u)), barrier(contours, start, v, u))


def slow_affinity(contours, curve):
    pixels = list(np.ndindex(contours.shape))
    matrix = np.eye(len(pixels))
    for j, end in enumerate(pixels):
        for i, start in enumerate(pixels[:j]):
            y, x = end[0] - start[0], end[1] - start[1]
            if y * y + x * x <= 25:
                matrix[i, j] = matrix[j, i] = curve(barrier(contours, start, y, x))
    return matrix


CURVES = {
    "exponential": lambda c: np.exp(-c / 0.1),
    "logistic": lambda c: np.exp(-(1 - 1 / (1 + np.exp(-(1.8682 - 1.3113 * c / 0.3130)))) / 0.1),
}


@given(generators, shapes(8), st.sampled_from(list(CURVES)))
def test_affinity_matches_pairs_of_pixels(rng, shape, name):
    contours = rng.random(shape) * (rng.random(shape) < 0.3)
    found = affinity_matrix(contours, affinity=name).toarray()
    np.testing.assert_allclose(found, slow_affinity(contours, CURVES[name]), rtol=1e-4)


@given(generators, shapes())
def test_affinity_on_basins_is_the_galerkin_projection(rng, shape):
    contours = rng.random(shape) / 4
    basins = catchment_basins(contours)
    members = np.eye(basins.max())[basins.ravel() - 1]
    expected = members.T @ affinity_matrix(contours) @ members
    np.testing.assert_allclose(affinity_matrix(contours, basins).toarray(), expected, rtol=1e-4)


def test_sampled_pairs_estimate_the_full_sums():
    y, x = np.indices((90, 90))
    basins, contours = y // 30 * 3 + x // 30 + 1, np.zeros((90, 90))
    full, sampled = (affinity_matrix(contours, basins, spacing=s).sum(axis=1) for s in (1, 3))
    np.testing.assert_allclose(sampled, full, rtol=0.08)


def test_a_diagonal_line_does_not_leak():
    matrix = affinity_matrix(np.eye(6), affinity="exponential").toarray()
    above, below = (np.flatnonzero(part) for part in (np.tri(6, k=-1).T, np.tri(6, k=-1)))
    assert matrix[np.ix_(above, below)].max() < 1e-4


@pytest.mark.parametrize(
    ("shape", "count"), [((5, 7), 16), ((17, 31), 16), ((17, 31), 3), ((17, 31), 20), ((1, 400), 8)]
)
def test_eigenvectors_match_a_dense_solve(shape, count):
    rng = np.random.default_rng(0)
    matrix = affinity_matrix(rng.random(shape) * (rng.random(shape) < 0.2) / shape[1] ** 0.5)
    degrees = np.diag(matrix.sum(axis=1))
    exact, basis = scipy.linalg.eigh(degrees - matrix.toarray(), degrees)
    values, vectors = eigenvectors(matrix, count=count)
    np.testing.assert_allclose(values, exact[1 : count + 1], rtol=1e-3, atol=1e-7)
    assert (abs(np.diag(basis[:, 1:].T @ degrees @ vectors)) > 0.999).all()


@pytest.mark.parametrize("n_parts", [1, 5, 50, 200])
def test_eigenvalues_may_repeat(n_parts):
    cliques = np.kron(np.eye(n_parts), np.ones((200 // n_parts,) * 2))
    values, vectors = eigenvectors(csr_array(cliques))
    np.testing.assert_allclose(values, np.arange(1, 17) >= n_parts, atol=1e-4)
    np.testing.assert_allclose(vectors.T @ vectors * cliques[0].sum(), np.eye(16), atol=1e-2)


@given(generators, shapes(9), st.integers(0, 5))
def test_the_low_pass_is_a_chebyshev_polynomial_of_the_fourth_kind(simd_level, rng, shape, degree):
    matrix = affinity_matrix(rng.random(shape) / 4)
    degrees = matrix.sum(axis=1)[:, None]
    values, modes = scipy.linalg.eigh(np.diagflat(degrees) - matrix, np.diagflat(degrees))
    angles = np.arccos((2.5 - 2 * values) / 1.5 + 0j)
    gains = (np.sin((degree + 0.5) * angles) / np.sin(angles / 2)).real
    signals = rng.standard_normal((len(values), 32), np.float32)
    parts = gains[:, None] * (modes.T @ (degrees * signals))
    rows = np.float32(matrix.data), matrix.indices, matrix.indptr
    filtered, products = _core.contours.low_pass(rows, signals, 0.5, degree)
    np.testing.assert_allclose(filtered, modes @ parts, atol=1e-4 * gains.max())
    expected = [parts.T * values**power @ parts for power in range(3)]
    np.testing.assert_allclose(products, expected, atol=1e-5 * expected[0].max())


def test_gpb_imports_no_scipy():
    code = """if True:
        import sys, numpy, hierseg
        hierseg.segment(numpy.random.default_rng(0).random((99, 99)), method="gpb")
        assert "scipy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


@given(generators, shapes(), st.integers(1, 16))
def test_spb_matches_filtering_each_eigenvector(simd_level, rng, shape, count):
    basins = catchment_basins(rng.random(shape))
    vectors = rng.random((basins.max(), count), np.float32)
    x = np.arange(-3, 4)
    bell = np.exp(-0.5 * x**2)
    down = np.outer(x * bell / abs(x * bell).sum(), bell / bell.sum())
    planes = np.pad(vectors.T[:, basins - 1], ((0, 0), (3, 3), (3, 3)), "symmetric")
    dy, dx = (ndimage.correlate(planes, k[None])[:, 3:-3, 3:-3] for k in (down, down.T))
    expected = [abs(dx * np.cos(t) - dy * np.sin(t)).sum(0) for t in np.arange(8) * np.pi / 8]
    found = np.ones((8, *shape), np.float32)
    _core.contours.add_spectral_gradient(found, basins, vectors)
    np.testing.assert_allclose((found - 1) ** 2, expected, atol=1e-4)
