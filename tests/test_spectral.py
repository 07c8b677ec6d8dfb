import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from hierseg import _core, spectral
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


@pytest.mark.parametrize("limits", [(10**6, 10**6), (0, 10**6), (0, 0)])
def test_each_solver_matches_a_dense_one(monkeypatch, limits):
    monkeypatch.setattr(spectral, "_MAX_DENSE", limits[0])
    monkeypatch.setattr(spectral, "_MAX_FACTORISED", limits[1])
    rng = np.random.default_rng(0)
    matrix = affinity_matrix(rng.random((17, 31)) * (rng.random((17, 31)) < 0.2))
    degrees = np.diag(matrix.sum(axis=1))
    exact, basis = scipy.linalg.eigh(degrees - matrix.toarray(), degrees)
    values, vectors = eigenvectors(matrix)
    np.testing.assert_allclose(values, exact[1:17], rtol=0.02)
    assert (abs(np.diag(basis[:, 1:9].T @ degrees @ vectors[:, :8])) > 0.999).all()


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
