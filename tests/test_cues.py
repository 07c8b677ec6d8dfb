import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.interpolate import BSpline
from skimage.measure import block_reduce

from hierseg import _core
from hierseg.cues import half_disc_gradient, ring_gradient
from strategies import generators

shapes = st.tuples(st.integers(1, 40), st.integers(1, 70))


def correlate(planes, kernel):
    """Over the last two axes, mirrored as far as the kernel needs."""
    reach = len(kernel) // 2
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(reach, reach)] * 2, "symmetric")
    full = ndimage.correlate(padded, kernel, axes=(-2, -1))
    return full[..., reach:-reach, reach:-reach]


def disc_grid(radius):
    y, x = np.mgrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]
    return y, x, (y**2 + x**2 <= radius**2) & ((y != 0) | (x != 0))


def chi_squared(votes, one, other):
    g, h = (correlate(votes, part / part.sum()) for part in (one, other))
    return 0.5 * ((g - h) ** 2 / (g + h + 1e-12)).sum(axis=0)


def slow_gradient(votes, radius, count):
    y, x, inside = disc_grid(radius)
    angles = np.arange(count) * np.pi / count
    sides = [np.sign(np.round(x * np.cos(t) - y * np.sin(t), 9)) for t in angles]
    return np.array([chi_squared(votes, inside * (1 + s), inside * (1 - s)) for s in sides])


def one_hot(labels):
    return np.array([labels == label for label in np.unique(labels)], float)


def spline_votes(places):
    spline = BSpline.basis_element([-2, -1, 0, 1, 2], extrapolate=False)
    return np.nan_to_num([spline(places - centre) for centre in range(-2, 9)])


def slow_sharpen(plane, radius, angle):
    y, x, _ = disc_grid(radius)
    along, across = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    inside = (across / radius) ** 2 + (along / max(radius / 4, 1.5)) ** 2 <= 1 + 1e-9
    kernel = np.zeros(inside.shape)
    kernel[inside] = np.linalg.pinv(np.vander(across[inside], 3))[-1]
    return correlate(plane, kernel)


def slow_enlarge(planes, shape):
    for axis, length in zip((-2, -1), shape, strict=True):
        size = planes.shape[axis]
        d = abs((np.arange(length)[:, None] - 0.5) / 2 - np.arange(-2, size + 2))
        near, far = 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2
        padded = planes.take(np.pad(np.arange(size), 2, "symmetric"), axis)
        weights = np.select([d < 1, d < 2], [near, far])
        planes = np.moveaxis(np.tensordot(weights, padded, (1, axis)), 0, axis)
    return planes


@given(generators, shapes, st.sampled_from([1.5, 3, 5, 7.5]), st.sampled_from([1, 3, 8, 12]))
def test_half_disc_gradient_matches_masks(simd_level, rng, shape, radius, count):
    labels = rng.choice([0, 3, 200, 255], shape)
    found = half_disc_gradient(labels, radius=radius, n_orientations=count)
    expected = slow_gradient(one_hot(labels), radius, count)
    np.testing.assert_allclose(np.moveaxis(found, -1, 0), expected, atol=1e-5)


@given(generators, shapes, st.sampled_from([1.5, 4, 6]))
def test_ring_gradient_matches_masks(simd_level, rng, shape, radius):
    labels = rng.integers(4, size=shape)
    y, x, inside = disc_grid(radius)
    core = 2 * (y**2 + x**2) <= radius**2
    expected = chi_squared(one_hot(labels), inside & core, inside & ~core)
    np.testing.assert_allclose(ring_gradient(labels, radius=radius), expected, atol=1e-5)


@given(generators, shapes, st.integers(1, 3))
def test_weighted_cues_match_each_cue_taken_alone(simd_level, rng, shape, n_sums):
    # Measurements count in steps of 1/64 of a bin.
    values, labels = np.float32(rng.integers(-32, 224, shape) / 32), rng.integers(3, size=shape)
    channels = [(values, 0, 6, 1), np.uint8(labels)]
    cues = [(0, 3, 0), (1, 3, 0), (0, 5, 1), (0, 10, 1), (1, 10, 1), (1, 12, 2)]
    weights = rng.random((n_sums, len(cues)), np.float32)
    each = []
    for channel, radius, halvings in cues:
        pool = 2**halvings
        votes = one_hot(labels) if channel else spline_votes(values.clip(0, 6))
        margins = [(0, 0)] + [(5 * pool, 5 * pool + -side % pool) for side in shape]
        pooled = block_reduce(np.pad(votes, margins, "symmetric"), (1, pool, pool), np.mean)
        raw = slow_gradient(pooled, radius / pool, 4)[:, 5:-5, 5:-5]
        cue = np.array([slow_sharpen(raw[k], radius / pool, k * np.pi / 4) for k in range(4)])
        for level in reversed(range(halvings)):
            cue = slow_enlarge(cue, [-(-side // 2**level) for side in shape])
        each.append(cue)
    found = _core.contours.weighted_cues(channels, cues, weights, 4)
    np.testing.assert_allclose(found, np.tensordot(weights, each, 1), atol=2e-3)


@given(generators, shapes)
def test_a_quarter_turn_turns_the_gradient(rng, shape):
    labels = rng.integers(5, size=shape)
    turned = np.roll(np.rot90(half_disc_gradient(labels)), 4, axis=-1)
    np.testing.assert_allclose(half_disc_gradient(np.rot90(labels)), turned, atol=1e-6)


@pytest.mark.parametrize("k", range(8))
def test_orientation_k_runs_along_cos_sin(k):
    y, x = np.mgrid[-20:21, -20:21]
    side = x * np.cos(k * np.pi / 8) - y * np.sin(k * np.pi / 8) > 0.01
    assert half_disc_gradient(side, radius=10)[20, 20].argmax() == k


@pytest.mark.parametrize("radius", [5, 36, 128])
def test_the_largest_counts_do_not_overflow(simd_level, radius):
    step = np.repeat([[0] * 130 + [2] + [1] * 130], 2, axis=0)
    _, x, inside = disc_grid(radius)
    off_line = (inside & (x != 0)).sum() / inside.sum()
    found = half_disc_gradient(step, radius=radius, n_orientations=2)[0, 130]
    np.testing.assert_allclose(found, [off_line, 0], atol=1e-5)


def test_flat_input_has_no_floor():
    assert not half_disc_gradient(np.full((9, 9), 7), radius=3).any()


def test_too_many_bins_are_refused():
    with pytest.raises(ValueError, match="0 to 255, but go up to 256"):
        half_disc_gradient([[0, 256]])
