import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from hierseg import _core
from hierseg.picture.filters import gaussian
from hierseg.ridges import ridge_orientation, suppress_non_maxima
from strategies import generators, shapes


@given(generators, shapes(70), st.sampled_from([1.0, 2.0]))
def test_gaussian_matches_scipy(simd_level, rng, shape, sigma):
    plane = rng.random(shape, np.float32)
    padded = np.pad(plane, 6, "symmetric")
    expected = ndimage.gaussian_filter(padded, sigma, truncate=3)[6:-6, 6:-6]
    np.testing.assert_allclose(gaussian(plane, sigma), expected, atol=1e-5)


@given(generators, shapes(80), st.integers(1, 9))
def test_strongest_is_max_and_argmax(simd_level, rng, shape, count):
    planes = rng.integers(5, size=(count, *shape)).astype(np.float32)
    strength, index = _core.contours.strongest(planes)
    assert (strength == planes.max(axis=0)).all()
    assert (index == planes.argmax(axis=0)).all()


def assert_thinned(thin, strength, normal):
    points = (np.indices(strength.shape) + sign * normal for sign in (1, -1))
    sides = [ndimage.map_coordinates(strength, p, order=1, mode="nearest") for p in points]
    lead = strength - np.maximum(*sides)
    np.testing.assert_allclose(thin[lead > 1e-5], strength[lead > 1e-5], rtol=1e-6)
    assert not thin[lead < -1e-5].any()


@given(generators, shapes(40))
def test_suppression_matches_interpolation(simd_level, rng, shape):
    strength = rng.random(shape, np.float32) + 1
    angle = rng.integers(256, size=shape) * np.pi / 256
    normal = np.stack([-np.sin(angle), np.cos(angle)])
    assert_thinned(suppress_non_maxima(strength, angle), strength, normal)


@given(generators, shapes(80), st.integers(1, 4))
def test_crests_are_those_of_the_steepest_band(simd_level, rng, shape, n_bands):
    slopes = rng.standard_normal((n_bands, 2, *shape), np.float32)
    lengths = np.hypot(slopes[:, 0], slopes[:, 1])
    (steepest,) = np.take_along_axis(slopes, lengths.argmax(axis=0)[None, None], axis=0)
    thin = _core.contours.steepest_crests([tuple(band) for band in slopes])
    assert_thinned(thin, lengths.max(axis=0), steepest / lengths.max(axis=0))


@pytest.mark.parametrize("degrees", [10, 45, 90, 130, 170])
def test_orientation_holds_on_crest_and_flanks(degrees):
    y, x = np.mgrid[-20:21, -20:21]
    across = x * np.cos(np.radians(degrees)) - y * np.sin(np.radians(degrees))
    found = ridge_orientation(np.exp(-(across**2) / 8))
    np.testing.assert_allclose(np.degrees(found[18:23, 18:23]), degrees, atol=2)


@given(generators, shapes())
def test_distance_is_the_shortest_path_of_king_moves(rng, shape):
    floor = rng.random(shape) < 0.95
    floor[0, 0] = False
    steps = abs(np.indices(shape)[..., None] - np.argwhere(~floor).T[:, None, None])
    expected = (steps.max(axis=0) + (np.sqrt(2) - 1) * steps.min(axis=0)).min(axis=-1)
    np.testing.assert_allclose(_core.contours.distance_to_edges(floor), expected, atol=1e-4)
