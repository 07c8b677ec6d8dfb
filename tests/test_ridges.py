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


@given(generators, shapes(40))
def test_suppression_matches_interpolation(simd_level, rng, shape):
    strength = rng.random(shape, np.float32) + 1
    angle = rng.integers(256, size=shape) * np.pi / 256
    normal = np.array([-np.sin(angle), np.cos(angle)])
    points = (np.indices(shape) + sign * normal for sign in (1, -1))
    sides = [ndimage.map_coordinates(strength, p, order=1, mode="nearest") for p in points]
    lead = strength - np.maximum(*sides)
    thin = suppress_non_maxima(strength, angle)
    assert (thin == strength)[lead > 1e-5].all()
    assert not thin[lead < -1e-5].any()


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
