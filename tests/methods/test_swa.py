"""Segmentation by weighted aggregation: its pyramid, and the hierarchy read from it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

import hierseg
from hierseg import _core
from hierseg.color.opponent import opponent_channels
from hierseg.methods.swa import DEFAULTS
from strategies import generators, shapes

ALL_KEPT = replace(DEFAULTS, leaf_level=0)
UNADJUSTED = replace(ALL_KEPT, mean_contrast=0, texture_contrast=0, negligible=0)


@st.composite
def scenes(draw):
    """One to four channels of noise, and the pixels to use."""
    rng, shape = draw(generators), draw(shapes())
    channels = rng.random((draw(st.integers(1, 4)), *shape), np.float32)
    valid = rng.random(shape) >= draw(st.sampled_from([0, 0.2]))
    valid[0, 0] = True
    return channels * np.float32(draw(st.sampled_from([0, 0.1, 1]))), valid


def dense(triplets, shape):
    rows, columns, values = triplets
    return sparse.coo_array((values.astype(float), (rows, columns)), shape).toarray()


def steps(pyramid):
    """Yield each level's number, its couplings, the interpolation and the next couplings."""
    for level in range(len(pyramid) - 1):
        fine, coarse = len(pyramid.areas(level)), len(pyramid.areas(level + 1))
        yield (
            level,
            dense(pyramid.couplings(level), (fine, fine)),
            dense(pyramid.interpolation(level), (fine, coarse)),
            dense(pyramid.couplings(level + 1), (coarse, coarse)),
        )


def swa(image, **options):
    return hierseg.segment(image, method="swa", **options)


@given(scenes())
def test_coarsening_shares_out_each_node_and_keeps_area_and_colour(scene):
    pyramid = _core.methods.swa.Pyramid(*scene, ALL_KEPT)
    for level, _, shares, coarse in steps(pyramid):
        assert shares.min() >= 0
        assert shares.shape[1] < shares.shape[0]
        np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
        np.testing.assert_allclose(coarse, coarse.T, rtol=1e-4)
        areas = pyramid.areas(level + 1)
        assert areas.sum() == pytest.approx(scene[1].sum(), rel=1e-4)
        totals = (shares.T * pyramid.areas(level)) @ pyramid.means(level)
        np.testing.assert_allclose(pyramid.means(level + 1), totals / areas[:, None], atol=1e-5)


@given(scenes())
def test_couplings_are_the_triple_product_and_keep_their_sum(scene):
    pyramid = _core.methods.swa.Pyramid(*scene, UNADJUSTED)
    for level, fine, shares, coarse in steps(pyramid):
        product = shares.T @ fine @ shares
        np.fill_diagonal(product, 0)
        np.testing.assert_allclose(coarse, product, rtol=1e-4, atol=1e-18)
        total = fine.sum() + pyramid.internal_weights(level).sum()
        assert coarse.sum() + pyramid.internal_weights(level + 1).sum() == pytest.approx(
            total, 1e-4
        )


@given(scenes())
def test_means_and_variances_weaken_the_couplings(scene):
    pyramid = _core.methods.swa.Pyramid(*scene, replace(ALL_KEPT, negligible=0))
    for level, fine, shares, coarse in steps(pyramid):
        color, texture = (
            np.linalg.norm(values[:, None] - values, axis=2)
            for values in (pyramid.means(level + 1), pyramid.textures(level + 1))
        )
        factors = np.exp(-DEFAULTS.mean_contrast * color - DEFAULTS.texture_contrast * texture)
        np.fill_diagonal(factors, 0)
        np.testing.assert_allclose(coarse, shares.T @ fine @ shares * factors, 1e-3, 1e-18)


@given(scenes())
def test_every_node_is_a_seed_or_strongly_coupled_to_seeds(scene):
    pyramid = _core.methods.swa.Pyramid(*scene, replace(ALL_KEPT, max_parents=8, parent_share=0.01))
    for _, fine, shares, _ in steps(pyramid):
        # A node with one parent looks like that seed, so all such nodes are taken for seeds.
        whole = shares.max(axis=1) == 1
        assert (shares[whole].sum(axis=0) >= 1).all()
        assert (fine[~whole] @ whole >= 0.999 * DEFAULTS.seed_share * fine[~whole].sum(1)).all()


@given(scenes())
def test_sharpening_one_level_takes_the_largest_share(scene):
    pyramid = _core.methods.swa.Pyramid(*scene, ALL_KEPT)
    for level, _, shares, _ in steps(pyramid):
        taken = shares[np.arange(len(shares)), pyramid.sharpen(level + 1, level)]
        np.testing.assert_allclose(taken, shares.max(axis=1), rtol=1e-5)


@given(scenes(), st.integers(1, 5))
def test_dropping_the_levels_below_the_leaves_changes_no_other(scene, leaf_level):
    whole = _core.methods.swa.Pyramid(*scene, ALL_KEPT)
    lean = _core.methods.swa.Pyramid(*scene, replace(DEFAULTS, leaf_level=leaf_level))
    for level in range(min(leaf_level, len(whole) - 1), len(whole)):
        np.testing.assert_array_equal(lean.means(level), whole.means(level))
        np.testing.assert_array_equal(lean.sharpen(level, 0), whole.sharpen(level, 0))


@given(generators, shapes(40), st.sampled_from([1, 2, 3, 4, 9]), st.sampled_from([0, 0.3]))
def test_cuts_are_connected_and_nest(rng, shape, n_bands, masked_share):
    mask = rng.random(shape) >= masked_share
    hierarchy = swa(rng.random((*shape, n_bands)), mask=mask, channel_axis=2)
    fine, coarse = hierarchy.basins, hierarchy.cut(n_regions=3)
    assert np.array_equal(fine > 0, mask)
    for labels in (fine, coarse):
        assert _core.partition.connected_components(labels).max() == labels.max()
    assert len(np.unique(fine * 10_000 + coarse)) == len(np.unique(fine))


@given(generators, st.sampled_from([(0.0, 1.0), (0.7, 0.2), ((1, 0, 0), (0, 0.6, 0.4))]))
def test_a_two_tone_shape_is_recovered_exactly(rng, tones):
    field = ndimage.gaussian_filter(rng.normal(size=(60, 70)), 6)
    shape = ndimage.binary_opening(field > np.median(field), np.ones((5, 5)))
    pieces = _core.partition.connected_components(shape.astype(np.int32) + 1)
    if np.bincount(pieces.ravel())[1:].min() >= 150:
        found = swa(np.array(tones)[shape.astype(int)]).cut(n_regions=int(pieces.max()))
        assert np.array_equal(found, pieces)


@given(generators)
def test_offset_and_negation_change_nothing(rng):
    image = rng.integers(0, 128, (30, 40)) / 256
    expected = swa(image, value_range=(0, 1))
    for other in (image + 0.25, 1 - image):
        same = swa(other, value_range=(0, 1)).ucm2()
        assert (np.abs(same - expected.ucm2()) < 1e-3).mean() > 0.97


def test_texture_tells_apart_regions_of_one_mean():
    image = np.full((64, 96), 0.5)
    image[:, 48:] += np.random.default_rng(0).uniform(-0.1, 0.1, (64, 48))
    pyramid = _core.methods.swa.Pyramid(np.float32([image]), np.ones(image.shape, bool), DEFAULTS)
    roughness = pyramid.textures(4)[pyramid.sharpen(4, 0), 0].reshape(image.shape)
    assert roughness[:, :36].mean() < 0.1 * roughness[:, 60:].mean()


def test_saliency_is_the_share_of_couplings_inside_a_node():
    image = ndimage.gaussian_filter(np.random.default_rng(1).random((30, 36)), 1)
    hierarchy = swa(image, value_range=(0, 1))
    first, second, weights = _core.methods.swa.Pyramid(
        np.float32([image]), np.ones(image.shape, bool), DEFAULTS
    ).couplings(0)
    holds = hierarchy.tree.accumulate(np.eye(hierarchy.n_basins))[:, hierarchy.basins.ravel() - 1]
    expected = (holds[:, first] * holds[:, second]) @ weights / (holds[:, first] @ weights)
    np.testing.assert_allclose(hierarchy.attributes["saliency"], expected, rtol=1e-4)


def test_flat_and_wholly_masked_images():
    assert swa(np.ones((50, 50))).cut().max() == 1
    assert swa(np.ones((1, 1))).cut().tolist() == [[1]]
    assert not swa(np.eye(5), mask=np.zeros((5, 5))).cut().any()


def test_threads_and_masked_values_have_no_effect():
    rng = np.random.default_rng(2)
    image, mask = rng.random((120, 130, 3)), rng.random((120, 130)) > 0.1
    with hierseg.limit_threads(1):
        expected = swa(image, mask=mask).ucm2()
    with hierseg.limit_threads(3):
        assert np.array_equal(swa(np.where(mask[..., None], image, 9), mask=mask).ucm2(), expected)


@given(generators, st.integers(1, 4))
def test_opponent_channels_keep_distances(rng, n_bands):
    bands = rng.random((n_bands, 1, 2), np.float32)
    distance = np.linalg.norm(np.diff(opponent_channels(bands, color_gain=1)))
    assert distance == pytest.approx(np.sqrt(np.mean(np.diff(bands) ** 2)), abs=1e-6)


def test_a_shape_in_the_last_of_many_bands_is_found():
    image = np.full((40, 40, 12), 0.5)
    image[10:30, 10:30, -2:] = 0, 1
    assert np.array_equal(swa(image).cut(n_regions=2), 1 + (image[..., -1] == 1))


def test_the_core_refuses_bad_arguments():
    channels, valid = np.zeros((1, 4, 4), np.float32), np.ones((4, 4), bool)
    pyramid = _core.methods.swa.Pyramid(channels, valid, DEFAULTS)
    for call, reason in [
        (lambda: _core.methods.swa.Pyramid(channels + np.nan, valid, DEFAULTS), "within a million"),
        (lambda: _core.methods.swa.Pyramid(channels, valid[1:], DEFAULTS), "shape"),
        (
            lambda: _core.methods.swa.Pyramid(channels, valid, replace(DEFAULTS, max_parents=0)),
            "parents",
        ),
        (lambda: pyramid.sharpen(99, 0), "no levels"),
        (lambda: pyramid.means(99), "no level"),
        (lambda: pyramid.pool_pixels(np.full(16, 2**31, np.uint32)), "more regions"),
    ]:
        with pytest.raises(ValueError, match=reason):
            call()
