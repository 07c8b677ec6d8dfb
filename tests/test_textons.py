import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab

from hierseg import _core
from hierseg.color import to_lab
from hierseg.kmeans import fit_centres, nearest_centres
from hierseg.textons import FilterBank, gpb_bank, gpb_filters, texton_map
from strategies import generators, shapes


@given(generators, st.integers(1, 36), st.integers(1, 140), st.integers(1, 9))
def test_each_pixel_gets_its_nearest_centre(simd_level, rng, height, width, count):
    grey, bank = rng.random((height, width), np.float32), gpb_bank()
    responses = bank.sample(grey, np.arange(grey.size))
    centres = responses[rng.integers(grey.size, size=count)]
    distances = cdist(responses, centres, "sqeuclidean")
    chosen = distances[np.arange(grey.size), bank.nearest(grey, centres).ravel()]
    np.testing.assert_allclose(chosen, distances.min(axis=1), atol=1e-6)


@given(generators, shapes(30), st.integers(1, 150))
def test_samples_match_filtering_the_whole_image(simd_level, rng, shape, count):
    grey, pixels = rng.random(shape, np.float32), rng.integers(np.prod(shape), size=count)
    patches = sliding_window_view(np.pad(grey, 9, "symmetric"), (19, 19)).reshape(-1, 19, 19)
    expected = np.einsum("nyx,fyx->nf", patches[pixels], gpb_bank().filters)
    np.testing.assert_allclose(gpb_bank().sample(grey, pixels), expected, atol=1e-5)


@given(generators, st.sampled_from([1, 129, 20_000]), st.integers(1, 9))
def test_a_step_of_k_means_sums_the_nearest_points(simd_level, rng, size, count):
    points, centres = (np.float32(rng.integers(9, size=(n, 3))) for n in (size, count))
    nearest, sums = _core.contours.assign_to_centres(points, centres)
    assert (nearest == cdist(points, centres, "sqeuclidean").argmin(axis=1)).all()
    assert (sums == np.eye(count)[nearest].T @ points).all()


@given(generators)
def test_a_bank_with_all_the_energy_is_exact(rng):
    filters = rng.normal(size=(3, 5, 5))
    np.testing.assert_allclose(
        FilterBank.approximating(filters, energy=1).filters, filters, atol=1e-5
    )


def test_the_separable_bank_is_close_to_the_published_one():
    exact, fast = gpb_filters(), gpb_bank().filters
    assert exact.shape == (34, 19, 19)
    np.testing.assert_allclose(abs(exact).sum(axis=(1, 2)), 1)
    np.testing.assert_allclose(fast.sum(axis=(1, 2)), 0, atol=1e-6)
    assert np.square(exact - fast).sum() < 0.055 * np.square(exact).sum()


def test_two_textures_get_different_textons():
    y, x = np.mgrid[:60, :120]
    textons = texton_map(np.sin(np.where(x < 60, x, y)), n_textons=8)
    assert not set(textons[10:-10, 10:45].flat) & set(textons[10:-10, 75:-10].flat)


@given(generators, st.integers(1, 50), st.integers(1, 12))
def test_k_means_never_raises_its_error(rng, size, count):
    points = rng.integers(4, size=(size, 2)).astype(np.float32)
    errors = []
    for n_iter in range(4):
        centres = fit_centres(points, count, n_iter=n_iter)
        distances = cdist(points, centres, "sqeuclidean")
        errors.append(distances[np.arange(size), nearest_centres(points, centres)].sum())
        assert np.isclose(errors[-1], distances.min(axis=1).sum(), atol=1e-4)
    assert (np.diff(errors) < 1e-4).all()


@given(generators)
def test_lab_matches_scikit_image_once_the_gammas_agree(simd_level, rng):
    rgb = rng.random((3, 4, 5), np.float32)
    linear = rgb.astype(float) ** 2.5
    srgb = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    np.testing.assert_allclose(to_lab(rgb), rgb2lab(srgb, channel_axis=0), atol=0.02)
