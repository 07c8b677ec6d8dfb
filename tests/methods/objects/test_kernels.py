"""The objects model's kernels over pixels, each against a slow and obvious version."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hierseg import _core
from hierseg.model.objects import UNIT_RADIUS
from hierseg.picture.filters import resized
from seams import each_way
from strategies import generators, shapes

sides = st.integers(1, 90)


@given(sides, sides, sides, sides)
def test_resizing_agrees_with_pillow(rows, columns, height, width):
    planes = np.random.default_rng(0).random((2, rows, columns + 1), np.float32)[..., 1:]
    wanted = [Image.fromarray(p).resize((width, height), Image.Resampling.BILINEAR) for p in planes]
    np.testing.assert_allclose(resized(planes, (height, width)), np.array(wanted), atol=1e-5)


@given(generators, shapes(40), shapes(40))
def test_resizing_a_box_agrees_with_pillow(rng, shape, new_shape):
    planes = rng.random((1, *shape), np.float32)
    corners = np.float32(rng.uniform([[0], [0.55]], [[0.45], [1]], (2, 2)) * shape)
    box = tuple(corners[:, ::-1].ravel().tolist())
    wanted = Image.fromarray(planes[0]).resize(new_shape[::-1], Image.Resampling.BILINEAR, box)
    for found in each_way(lambda: _core.image.resize_box(planes, corners.tolist(), new_shape)):
        np.testing.assert_allclose(found[0], wanted, atol=1e-4)


@given(generators, shapes(30), st.sampled_from([(1, 2), (1, 4), (2, 1), (4, 1), (3, 2), (2, 3)]))
def test_the_usual_ratios_of_resizing_agree_with_pillow(rng, shape, ratio):
    before, after = (tuple(factor * side for side in shape) for factor in ratio)
    planes = rng.random((1, *before), np.float32)
    wanted = Image.fromarray(planes[0]).resize(after[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resized(planes, after)[0], wanted, atol=1e-5)


@given(generators, shapes(40), shapes(20), shapes(10))
def test_a_blend_mixes_the_resized_planes(rng, shape, half, few):
    fine, coarse, share = (rng.random(s, "f4") for s in ((2, *shape), (2, *half), (1, *few)))
    weights = resized(share, shape)

    def blended():
        _core.methods.objects.blend(blend := fine.copy(), coarse, share)
        return blend

    for blend in each_way(blended):
        wanted = weights * fine + (1 - weights) * resized(coarse, shape)
        np.testing.assert_allclose(blend, wanted, atol=1e-6)


@given(generators, shapes(40), shapes(20))
def test_the_gate_sees_both_levels_on_the_coarse_votes(rng, shape, half):
    fine = rng.random((2, *shape), "f4"), rng.random((4, *half), "f4")
    coarse, wanted = (rng.random((2, *half), "f4"), rng.random((4, 5, 7), "f4")), []
    for masks, votes in (fine, coarse):
        size, trust = resized(votes[2:], (5, 7))
        wanted += [*resized(masks, (5, 7)), size + np.log(0.5), trust]
    for planes in each_way(lambda: _core.methods.objects.gate_planes(fine, coarse, 0.5, [3])):
        np.testing.assert_allclose(planes, [*wanted, np.full((5, 7), 3)], atol=1e-6)


@given(generators, shapes(40), st.sampled_from([1, 3]), st.booleans())
def test_the_network_takes_three_padded_planes(rng, shape, n_bands, is_blank):
    contrast = np.float32(rng.normal(size=(n_bands, *shape)) * (not is_blank))[..., ::-1]
    wanted = np.broadcast_to(_core.methods.objects.compress(contrast), (3, *shape))
    wanted = np.pad(wanted, [(0, 0), *((0, -side % 8) for side in shape)])
    for found in each_way(lambda: _core.methods.objects.network_input(contrast, 8)):
        np.testing.assert_equal(found, (wanted, is_blank))


@given(generators, shapes(40))
def test_what_votes_say_of_a_whole_picture(simd_level, rng, shape):
    kernels, raw = _core.methods.objects, np.float32(rng.normal(size=(4, *shape)))
    size, trust = raw[2] - np.log(0.5), 1 / (1 + np.exp(-raw[3]))
    votes, boundary = kernels.picture_votes(raw, 0.5), rng.random(shape, "f4")[::2, ::2]
    np.testing.assert_allclose(votes, [*raw[:2], size, trust], atol=1e-6)
    squares = trust**2 * np.exp(-0.5 * np.square(raw[2] / 0.8))
    shares = (16 * trust**2 / (np.pi * np.square(UNIT_RADIUS * np.exp(size))))[::2, ::2]
    wanted = [np.sum(terms) for terms in (squares * trust, squares, shares, shares * boundary)]
    for found in each_way(
        lambda: kernels.trust_sums(votes, 0.5) + kernels.outline_shares(votes, boundary)
    ):
        np.testing.assert_allclose(found, wanted, rtol=1e-4)


@given(generators, shapes(40))
def test_low_values_are_raised_to_a_floor(rng, shape):
    plane = rng.random(shape, "f4")
    _core.methods.objects.raise_to(raised := plane.copy(), 0.5)
    np.testing.assert_array_equal(raised, np.maximum(plane, 0.5))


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
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)
