"""The kernels of the fragment model, against slow and obvious versions."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from hierseg import _core
from hierseg.methods.fragments.frames import (
    CELL,
    Frame,
    Planes,
    Pose,
    edge_cells,
    mirror,
    mirrored_cells,
    to_image,
)
from strategies import generators

core = _core.methods.fragments


def standardised(windows):
    centred = windows - windows.mean(axis=(-3, -2, -1), keepdims=True)
    return centred / np.sqrt((centred**2).sum(axis=(-3, -2, -1), keepdims=True))


def correlations(cells, templates):
    windows = standardised(sliding_window_view(cells.astype(float), (8, 8, 8))[:, :, 0])
    return np.einsum("yxijk,tijk->tyx", windows, templates)


@st.composite
def searches(draw):
    """Cells, templates, homes and a reach."""
    rng, reach = draw(generators), draw(st.integers(0, 3))
    room = rng.integers(1, [draw(st.sampled_from([8, 70])), 10])
    cells = rng.random((*(room + 7 + 2 * reach), 8), np.float32)
    templates = standardised(rng.random((3, 8, 8, 8), np.float32))
    return cells, templates, rng.integers(0, np.minimum(room, 4), (3, 2), np.int32) + reach, reach


@given(generators, st.integers(1, 4))
def test_edge_cells_match_their_definition(simd_level, rng, n_channels):
    channels = rng.random((n_channels, *rng.integers(8, 30, 2)), np.float32)
    padded = np.pad(channels.astype(float), ((0, 0), (1, 1), (0, 0)), mode="edge")
    gradients = (
        channels[..., 2:] - channels[..., :-2] + 1j * (padded[:, 2:] - padded[:, :-2])[..., 1:-1]
    )
    doubled = np.pad((gradients**2).sum(axis=0), ((0, 0), (1, 1)))[..., None]
    tuning = np.cos(np.angle(doubled) - np.arange(8) * np.pi / 4) - np.sqrt(0.5)
    shares = np.sqrt(np.abs(doubled)) * tuning.clip(0)
    tent = np.array([1, 3, 5, 7, 7, 5, 3, 1]) / 32
    cells = sliding_window_view(shares, (8, 8), axis=(0, 1))[::4, ::4] @ tent @ tent
    around = ndimage.uniform_filter(cells.sum(axis=2), 3, mode="nearest")[..., None]
    found = core.edge_cells(channels, 0.04)
    np.testing.assert_allclose(found**2, cells / (around + 0.04), atol=1e-5)


@given(generators)
def test_edge_cells_ignore_offset_polarity_and_the_outside(rng):
    channels = np.float32(rng.integers(0, 256, (2, 24, 24)) / 256)
    np.testing.assert_array_equal(
        core.edge_cells(3 - channels, 0.04), core.edge_cells(channels, 0.04)
    )
    channels[:, :, 12:] = np.nan
    cells = core.edge_cells(channels, 0.04)
    assert np.isfinite(cells).all()
    assert not cells[:, 3:].any()


@given(searches())
def test_best_matches_are_the_best_correlations_within_reach(simd_level, search):
    cells, templates, homes, reach = search
    scores, places = core.best_matches(*search)
    for plane, (y, x), score, place in zip(
        correlations(cells, templates), homes, scores, places, strict=True
    ):
        near = plane[y - reach : y + reach + 1, x - reach : x + reach + 1]
        assert score == pytest.approx(near.max(), abs=1e-5)
        assert plane[tuple(np.rint(place).astype(int))] == pytest.approx(score, abs=1e-5)
    assert np.abs(scores).max() <= 1


@given(searches(), st.floats(0.2, 5), st.floats(-1, 1))
def test_a_patch_finds_its_source_whatever_the_gain_and_offset(search, gain, offset):
    cells, _, homes, reach = search
    templates = standardised(np.array([cells[y : y + 8, x : x + 8] for y, x in homes]))
    scores, places = core.best_matches(gain * cells + offset, templates, homes, reach)
    np.testing.assert_allclose(scores, 1, atol=1e-3)
    assert np.array_equal(np.rint(places), homes)


@given(searches())
def test_flat_windows_correlate_with_nothing(search):
    cells, templates, homes, reach = search
    scores, places = core.best_matches(np.full_like(cells, 0.3), templates, homes, reach)
    assert not scores.any()
    assert np.array_equal(places, homes)


@given(searches())
def test_votes_add_up_the_best_matches_at_each_shift(simd_level, search):
    cells, templates, homes, reach = search
    weights = np.float32([1, 2, 3])
    votes = core.vote(cells, templates, homes, weights, reach)
    side = 2 * reach + 1
    best = sliding_window_view(correlations(cells, templates), (side, side), (1, 2)).max((3, 4))
    height, width = np.subtract(best.shape[1:], homes.max(axis=0) - reach)
    shifted = [
        plane[y:, x:][:height, :width] for plane, (y, x) in zip(best, homes - reach, strict=True)
    ]
    np.testing.assert_allclose(votes, np.tensordot(weights, shifted, 1), atol=1e-4)


def cover_score(chosen, masks, corners, merits, neutral, coupling):
    canvases = np.full((len(masks), 80, 80), np.nan)
    for canvas, mask, (y, x) in zip(canvases, masks, corners, strict=True):
        canvas[y : y + 32, x : x + 32] = mask
    score = merits[chosen].sum()
    for a, b in itertools.combinations(np.flatnonzero(chosen), 2):
        overlap = np.isfinite(canvases[a] + canvases[b]).sum()
        if overlap >= 32 * 32 // 10:
            consistency = (canvases[a] == canvases[b]).sum() / overlap
            score += coupling * (consistency - neutral) * (merits[a] + merits[b])
    return score


@given(generators, st.sampled_from([0, 1, 10]))
def test_no_single_change_improves_the_cover(simd_level, rng, coupling):
    masks = rng.random((7, 32, 32)) < rng.choice([0.05, 0.95], (7, 1, 1))
    problem = (
        masks,
        rng.integers(0, 40, (7, 2), np.int32),
        rng.random(7, np.float32),
        0.65,
        coupling,
    )
    chosen = core.choose_cover(*problem)
    rivals = [np.ones(7, bool), *(chosen ^ np.eye(7, dtype=bool))]
    best_rival = max(cover_score(rival, *problem) for rival in rivals)
    assert cover_score(chosen, *problem) >= best_rival - 1e-4


def test_a_fragment_that_contradicts_the_others_is_left_out():
    masks = np.zeros((4, 32, 32), bool)
    masks[0] = True
    chosen = core.choose_cover(masks, np.zeros((4, 2), np.int32), np.ones(4, np.float32), 0.65, 1)
    assert chosen.tolist() == [False, True, True, True]


@given(generators)
def test_paint_adds_tapered_masks(simd_level, rng):
    masks = rng.integers(0, 256, (4, 32, 32), np.uint8)
    corners, merits = rng.integers(0, 9, (4, 2), np.int32), rng.random(4, np.float32)
    sums, expected = np.ones((2, 40, 41), np.float32), np.ones((2, 40, 41))
    core.paint(sums, masks, corners, merits)
    taper = np.sin(np.pi * (np.arange(32) + 0.5) / 32)
    for mask, (y, x), merit in zip(masks, corners, merits, strict=True):
        weights = merit * np.outer(taper, taper)
        expected[:, y : y + 32, x : x + 32] += weights * mask / 255, weights
    np.testing.assert_allclose(sums, expected, rtol=1e-5)


@given(st.floats(25, 35), st.floats(30, 50), st.floats(8, 30), st.booleans())
def test_a_view_goes_back_to_where_it_came_from(row, column, radius, mirrored):
    ramp = np.float32(np.add.outer(2 * np.arange(60), np.arange(80)))
    pose, frame = Pose(row, column, radius, mirrored), Frame((96, 120), 20)
    view = Planes(ramp[None], outside=np.nan).view(pose, frame)[0]
    back = to_image(view, pose, frame, ramp.shape, outside=np.nan)
    np.testing.assert_allclose(back[20:40, 30:50], ramp[20:40, 30:50], atol=0.3)


def test_the_kernels_refuse_bad_arguments():
    cells, templates = np.zeros((12, 12, 8), np.float32), np.zeros((1, 8, 8, 8), np.float32)
    home, one = np.int32([[2, 2]]), np.ones(1, np.float32)
    sums, masks = np.zeros((2, 40, 40), np.float32), np.zeros((1, 32, 32), np.uint8)
    for call, reason in [
        (lambda: core.edge_cells(np.zeros((1, 3, 50), np.float32), 0.1), "each way"),
        (lambda: core.best_matches(cells[:5], templates, home, 1), "each way"),
        (lambda: core.best_matches(cells[..., :4], templates, home, 1), "values"),
        (lambda: core.best_matches(cells, templates[:, 1:], home, 1), "shape"),
        (lambda: core.best_matches(cells, templates, -home, 1), "inside"),
        (lambda: core.best_matches(cells, templates, home, 2**62), "reach"),
        (lambda: core.vote(cells, templates, home, one, 3), "inside"),
        (lambda: core.vote(cells, templates[:0], home[:0], one[:0], 1), "weight"),
        (lambda: core.choose_cover(masks[:, 1:] > 0, home, one, 0.5, 1), "mask"),
        (lambda: core.paint(sums, masks, -home, one), "outside"),
        (lambda: core.paint(sums[:, ::2], masks, home, one), "row-major"),
    ]:
        with pytest.raises(ValueError, match=reason):
            call()


@given(generators, st.integers(8, 30), st.integers(2, 9))
def test_the_cells_of_a_mirror_image_follow_from_those_of_the_view(rng, height, n_cells):
    view = rng.random((3, height, n_cells * CELL), np.float32)
    expected = edge_cells(mirror(view))
    np.testing.assert_allclose(mirrored_cells(edge_cells(view)) ** 2, expected**2, atol=1e-5)
