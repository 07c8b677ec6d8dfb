"""The two-pass min-sum, and `Hierarchy.snap`."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import hierseg
from hierseg import _core
from strategies import generators, hierarchies

SHAPE = np.zeros((64, 96), bool)
SHAPE[13:50, 21:70] = True
COARSE = SHAPE.reshape(8, 8, 12, 8).mean(axis=(1, 3))


@pytest.fixture(scope="module")
def box():
    return hierseg.segment(SHAPE * 0.5, method="swa")


@st.composite
def forests(draw):
    """Parents, evidence and ties. Small whole numbers make many labellings cost the same."""
    rng, count = draw(generators), draw(st.integers(1, 12))
    parents = rng.integers(np.arange(count), count).astype(np.int32)
    return parents, rng.integers(-4, 5, count) * 1.0, rng.integers(0, 4, count) * 1.0


def cost(is_figure, parents, evidence, ties):
    return ~is_figure @ evidence + (is_figure != is_figure[..., parents]) @ ties


def soft_noise(rng, hierarchy):
    return rng.integers(0, 257, hierarchy.shape) / 256


@given(forests())
def test_min_sum_equals_brute_force(forest):
    is_figure, margins = _core.tree.min_sum(*forest)
    labellings = np.array(list(itertools.product([False, True], repeat=len(is_figure))))
    costs = cost(labellings, *forest)
    assert cost(is_figure, *forest) == costs.min()
    assert margins.tolist() == [costs[~node].min() - costs[node].min() for node in labellings.T]


@given(forests(), generators)
def test_the_order_of_children_does_not_matter(forest, rng):
    parents, evidence, ties = forest
    depths = np.zeros(len(parents))
    for node in reversed(range(len(parents))):
        depths[node] = depths[parents[node]] + 1
    order = np.lexsort((rng.random(len(parents)), -depths))
    renamed = np.argsort(order)[parents[order]].astype(np.int32)
    shuffled = _core.tree.min_sum(renamed, evidence[order], ties[order])
    for new, old in zip(shuffled, _core.tree.min_sum(*forest), strict=True):
        assert np.array_equal(new, old[order])


def test_a_very_deep_tree_needs_no_recursion():
    parents = np.minimum(np.arange(1, 10**6 + 1), 10**6 - 1).astype(np.int32)
    assert _core.tree.min_sum(parents, np.eye(1, 10**6)[0], np.ones(10**6))[0].all()


@given(hierarchies(), generators)
def test_without_stiffness_each_basin_takes_its_majority(hierarchy, rng):
    soft = soft_noise(rng, hierarchy)
    means = np.bincount(hierarchy.basins.ravel(), soft.ravel() - 0.5)[hierarchy.basins]
    decided = (means != 0) & (hierarchy.basins > 0)
    assert np.array_equal(hierarchy.snap(soft, stiffness=0).mask[decided], means[decided] > 0)


@given(hierarchies(masked=False), generators)
def test_with_huge_stiffness_all_take_the_majority(hierarchy, rng):
    soft = soft_noise(rng, hierarchy)
    assert (hierarchy.snap(soft, stiffness=1e12).mask == (soft.mean() > 0.5)).all()


@given(hierarchies(), generators)
def test_negating_the_mask_negates_the_labels_and_keeps_the_confidence(hierarchy, rng):
    soft = soft_noise(rng, hierarchy)
    result, negated = hierarchy.snap(soft), hierarchy.snap(1 - soft)
    assert np.array_equal(result.confidence, negated.confidence)
    assert (result.mask != negated.mask)[result.confidence > 1e-6].all()
    assert 0 <= result.confidence.min() <= result.confidence.max() <= 1
    assert not (result.mask | (result.confidence > 0))[hierarchy.basins == 0].any()


@given(hierarchies(), generators)
def test_raising_the_mask_never_turns_figure_into_ground(hierarchy, rng):
    soft = soft_noise(rng, hierarchy)
    raised = np.maximum(soft, rng.random(soft.shape) < 0.1)
    assert (hierarchy.snap(raised).mask >= hierarchy.snap(soft).mask).all()


@given(hierarchies(), generators)
def test_a_sure_mask_made_of_basins_is_kept(hierarchy, rng):
    mask = np.append(False, rng.random(hierarchy.n_basins) < 0.5)[hierarchy.basins]
    assert np.array_equal(hierarchy.snap(mask).mask, mask)


@pytest.mark.parametrize(
    "soft_mask",
    [
        COARSE,
        COARSE > 0.5,
        COARSE.astype(np.float16)[None, None],
        COARSE[..., None].tolist(),
        2 * COARSE - 1,
        1.1 * COARSE - 0.05,
        6 * COARSE - 3,
        255 * COARSE,
        np.uint8(255 * COARSE),
        np.uint16(65535 * COARSE),
        4095 * COARSE,
        65535 * COARSE,
        ndimage.zoom(COARSE, (3.6, 3.7), order=1, grid_mode=True, mode="nearest"),
        np.kron(COARSE, np.ones((16, 16))),
        np.ma.masked_invalid(np.where(COARSE % 1, np.nan, COARSE)),
    ],
)
def test_masks_as_people_have_them_snap_to_the_true_outline(box, soft_mask):
    assert np.array_equal(box.snap(soft_mask).mask, SHAPE)


def test_another_aspect_ratio_is_stretched_only_on_request(box):
    square = COARSE.repeat(3, axis=0).repeat(2, axis=1)
    with pytest.raises(ValueError, match=r"aspect ratios differ.*stretch=True"):
        box.snap(square)
    assert np.array_equal(box.snap(square, stretch=True).mask, SHAPE)


def test_a_faint_mask_is_not_stretched_into_an_object(box):
    assert not box.snap(0.3 * COARSE).mask.any()
    assert not box.snap(np.uint8(ndimage.gaussian_filter(60 * COARSE, 1))).mask.any()
    assert not box.snap(COARSE - 9).mask.any()


def test_confidence_is_low_where_the_mask_is_undecided(box):
    confidence = box.snap(0.55 * SHAPE).confidence
    assert confidence[SHAPE].max() < 0.5 < 0.6 < confidence[~SHAPE].min()


def test_value_range_says_which_values_are_figure(box):
    assert np.array_equal(box.snap(7 - 5 * COARSE, value_range=(7, 2)).mask, SHAPE)


@pytest.mark.parametrize(
    ("soft_mask", "options", "reason"),
    [
        (SHAPE.T, {}, "transpose"),
        (np.stack([COARSE] * 2), {}, "channel"),
        (np.full((4, 4), np.nan), {}, "NaN"),
        (np.uint8(3 * SHAPE), {}, "labels == 2"),
        (COARSE, {"stiffness": -1}, "stiffness"),
        (COARSE, {"value_range": (1, 1)}, "value_range"),
    ],
)
def test_bad_input_is_named(box, soft_mask, options, reason):
    with pytest.raises(ValueError, match=reason):
        box.snap(soft_mask, **options)


@pytest.mark.parametrize(
    ("parents", "evidence", "ties"),
    [([0, 0], [1, 1], [1, 1]), ([-1], [1], [1]), ([0], [np.nan], [1]), ([0], [1], [np.nan])],
)
def test_the_core_refuses_bad_forests(parents, evidence, ties):
    with pytest.raises(ValueError, match="node"):
        _core.tree.min_sum(np.int32(parents), np.array(evidence, float), np.array(ties, float))
