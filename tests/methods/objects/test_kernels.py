"""The objects model's kernels over pixels, each against a slow and obvious version."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hierseg import _core
from hierseg.methods.objects.maps import resized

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
