"""The objects model's kernels and features, each against a slow and obvious version."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hierseg import _core
from hierseg.methods.objects.features import look
from hierseg.methods.objects.maps import resized
from hierseg.model.objects import UNIT_RADIUS

sides = st.integers(1, 90)


@given(sides, sides, sides, sides)
def test_resizing_agrees_with_pillow(rows, columns, height, width):
    planes = np.random.default_rng(0).random((2, rows, columns + 1), np.float32)[..., 1:]
    wanted = [Image.fromarray(p).resize((width, height), Image.Resampling.BILINEAR) for p in planes]
    np.testing.assert_allclose(resized(planes, (height, width)), np.array(wanted), atol=1e-5)


@given(sides, sides, sides, sides, st.integers(0, 10**5))
def test_basin_sums_are_sums_over_pixels(height, width, rows, columns, top):
    rng = np.random.default_rng(top)
    basins = _core.partition.connected_components(rng.integers(3, size=(height, width), dtype="i4"))
    masks, votes = rng.random((2, height, width), "f4"), rng.random((4, rows, columns), "f4")
    y, x = np.indices((height, width))
    u, v, s, t = votes[:, (2 * y + 1) * rows // (2 * height), (2 * x + 1) * columns // (2 * width)]
    (b, f), y, x = masks.astype(float), y + top, x + 7
    weighted = (1, y, x, y * y + x * x, u, v, u * u + v * v, y * u + x * v, s, s * s)
    terms = [y**0, y, x, y * y, x * x, y * x, b, f, t, *(f * (1 - b) * one for one in weighted)]
    wanted = np.column_stack([np.bincount(basins.ravel(), term.ravel())[1:] for term in terms])
    found = _core.methods.objects.basin_sums(basins, masks, votes, (top, 7))
    np.testing.assert_allclose(found, wanted, rtol=1e-5)


def test_perfect_votes_fit_the_whole_object_and_not_its_half():
    y, x = np.indices((64, 64)) - 31.5
    disc = np.hypot(y, x) < 20
    votes = np.float32([-y / 20, -x / 20, np.full_like(y, np.log(20 / UNIT_RADIUS)), disc])
    masks, halves = np.float32([0 * disc, disc]), np.int32(disc * (1 + (x > 0)))
    left, right = _core.methods.objects.basin_sums(halves, masks, votes, (10**5, 10**5))
    described, centres, radii = look(np.column_stack([left + right, left]), 1)
    half = halves == 1
    wanted = np.array([axis[half].mean() - axis[half] for axis in (y, x)]) / np.sqrt(
        half.sum() / np.pi
    )
    misfit = np.square(votes[:2, half] - wanted).sum(axis=0).mean()
    np.testing.assert_allclose(np.exp(described.misfit) - 0.01, [0, misfit], atol=1e-3)
    np.testing.assert_allclose(np.exp(described.scatter) - 0.01, 0, atol=1e-3)
    np.testing.assert_allclose(described.size_gap, [0, np.log(2) / 2], atol=0.01)
    np.testing.assert_allclose(centres, 10**5 + 31.5, atol=0.01, rtol=0)
    np.testing.assert_allclose(radii, 20, rtol=1e-5)
