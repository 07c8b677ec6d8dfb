import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.segmentation import chan_vese

import hierseg
from contour_scenes import flower, iou, two_textures
from hierseg import _core, active_contour
from hierseg.draw import OUTLINE, outlines
from hierseg.methods.active_contour import Animation, box_mask, ellipse_mask
from hierseg.methods.active_contour.densities import Densities, Kernel
from strategies import generators, shapes

LevelSet = _core.methods.active_contour.LevelSet
FLOWER = flower(96)
START = box_mask(FLOWER.shape, (30, 40, 70, 90))
NOISY = np.random.default_rng(0).normal(FLOWER, 0.3)


@pytest.mark.parametrize(
    ("inner", "outer"), [("two-peaked", "normal"), ("normal", "two-peaked"), ("skewed", "normal")]
)
def test_textures_of_equal_mean_and_variance_are_parted(inner, outer):
    image, truth, start = two_textures(inner, outer)
    contour = active_contour(image, start)
    assert contour.converged
    assert iou(contour.mask, truth) >= 0.95


def test_chan_vese_cannot_part_them():
    image, truth, start = two_textures("two-peaked", "normal", side=96)
    found = chan_vese(image, mu=0.05, init_level_set=start - 0.5, tol=1e-4, max_num_iter=200)
    assert max(iou(found, truth), iou(~found, truth)) < 0.6


@pytest.mark.parametrize("box", [(42, 42, 54, 54), (4, 4, 92, 92), (0, 0, 60, 60)])
@pytest.mark.parametrize("n_channels", [1, 2, 3])
def test_the_object_is_found_from_within_around_and_beside(box, n_channels):
    image = np.random.default_rng(0).normal(0, 0.25, (96, 96, n_channels))
    image[..., -1] += FLOWER
    contour = active_contour(image, ellipse_mask(FLOWER.shape, box))
    assert contour.converged
    assert iou(contour.mask, FLOWER) >= 0.95


def test_a_large_image_is_begun_coarsely_and_finished_at_full_size():
    truth = flower(1501)
    y, x = np.indices(truth.shape)
    image = np.where((x + y) % 2, 2 * truth, 1)  # a regular grid of samples would see only 1
    contour = active_contour(image, ellipse_mask(truth.shape, (500, 700, 1200, 1400)))
    assert contour.converged
    assert contour.n_iter < 200
    assert iou(contour.mask, truth) > 0.995


def test_a_clean_shape_is_recovered_where_it_meets_the_frame():
    shape = box_mask((50, 70), (0, 30, 50, 70))
    contour = active_contour(shape, ellipse_mask(shape.shape, (10, 25, 40, 60)))
    np.testing.assert_array_equal(contour.mask, shape)
    assert contour.overlap < 0.02


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_strip_is_parted(turn):
    strip = np.arange(100)[None] >= 60
    contour = active_contour(turn(strip), turn(np.arange(100)[None] >= 80))
    np.testing.assert_array_equal(contour.mask, turn(strip))


@st.composite
def histogram_pairs(draw):
    rng, shape = draw(generators), (8,) * draw(st.integers(1, 3))
    return [rng.integers(500, 5000, shape, np.int32) ** 2 // 5000 // 8 for _ in range(2)]


@given(histogram_pairs())
def test_swapping_sides_keeps_the_overlap_and_negates_the_force(pair):
    forward, backward = (Densities(*sides, Kernel(8, 1)) for sides in (pair, pair[::-1]))
    assert 0 < forward.overlap == backward.overlap < 1
    np.testing.assert_allclose(forward.forces(), -backward.forces(), atol=1e-3)


def test_overlap_runs_from_disjoint_to_equal():
    low, high = np.eye(64, dtype=np.int32)[[5, 50]]
    assert Densities(low, high, Kernel(64, 1)).overlap < 0.02
    assert Densities(low, 7 * low, Kernel(64, 1)).overlap == pytest.approx(1, abs=1e-6)


@given(histogram_pairs(), generators)
def test_gains_match_finite_differences(pair, rng):
    def overlap(*sides):
        first, second = (ndimage.gaussian_filter(side / side.sum(), 1) for side in sides)
        return np.sqrt(first * second).sum()

    inside, outside = pair
    moved = np.zeros(inside.shape)
    moved.flat[rng.integers(moved.size)] = 0.01
    slope = (overlap(inside, outside) - overlap(inside + moved, outside - moved)) / 0.01
    gains = Densities(inside, outside, Kernel(8, 1)).gains()
    assert gains[moved > 0][0] == pytest.approx(slope, abs=0.02 * float(abs(gains).max()))


@given(generators, shapes(40))
def test_the_incremental_histogram_and_drift_equal_fresh_ones(simd_level, rng, shape):
    start, cells = rng.random(shape) < 0.5, rng.integers(6, size=shape, dtype=np.int32)
    level_set = LevelSet(start, cells, 5)
    for _ in range(4):
        level_set.advance(rng.normal(0, 2, 6).astype(np.float32), 0.3, 1, 5)
        inside = level_set.phi() < 0
        fresh = np.bincount(cells[inside], minlength=6)
        np.testing.assert_array_equal(level_set.inside_counts(), fresh)
    assert level_set.checkpoint() == ((inside != start) & (cells > 0)).sum()
    assert level_set.length() == (inside & ~ndimage.binary_erosion(inside, border_value=1)).sum()


def dense_step(phi, force, smoothness):
    """Take one semi-implicit step over the whole image, one direction at a time."""
    pull = weights = 0
    for turns in range(4):
        padded = np.pad(np.rot90(phi, turns), 1, "edge")
        along = padded[2:] - padded[:-2]
        own, right = padded[1:-1, 1:-1], padded[1:-1, 2:]
        slopes = (right - own) ** 2 + ((along[:, 1:-1] + along[:, 2:]) / 4) ** 2
        weight = smoothness / np.sqrt(0.01 + slopes)
        pull, weights = pull + np.rot90(weight * right, -turns), weights + np.rot90(weight, -turns)
    delta = 1 - (phi / 4) ** 2
    return ((phi + delta * (pull - force)) / (1 + delta * weights)).clip(-4, 4)


@given(generators, shapes(50))
def test_the_band_moves_as_the_whole_image_would_and_redistancing_keeps_signs(
    simd_level, rng, shape
):
    start = ndimage.gaussian_filter(rng.normal(size=shape), 4) > 0
    cells, forces = rng.integers(6, size=shape, dtype=np.int32), rng.normal(0, 1, 6).astype("f")
    level_set = LevelSet(start, cells, 5)
    phi = level_set.phi().astype(np.float64)
    np.testing.assert_array_equal(phi < 0, start)
    for _ in range(6):
        phi = dense_step(phi, forces[cells], 0.5)
    level_set.advance(forces, 0.5, 0, 6)
    is_clear = abs(phi) > 1e-3
    np.testing.assert_array_equal((level_set.phi() < 0)[is_clear], (phi < 0)[is_clear])


def test_redistancing_gives_the_distance_to_a_circle():
    distance = np.hypot(*(np.indices((80, 80)) - 40.3)) - 25
    level_set = LevelSet(distance < 0, np.ones((80, 80), np.int32), 1)
    for _ in range(3):
        level_set.advance(np.zeros(2, np.float32), 1, 0, 12)
    errors = (level_set.phi() - distance)[abs(distance) < 2]
    assert errors.std() < 0.1


def test_reversing_shifting_and_scaling_a_feature_changes_nothing():
    expected = active_contour(NOISY, START).mask
    for changed in (-NOISY, NOISY + 1000, NOISY * 1e-6):
        assert (active_contour(changed, START).mask != expected).sum() <= 2


def test_outliers_do_not_squeeze_the_bins():
    image = NOISY.copy()
    image[::40, ::40] = 1e9
    assert iou(active_contour(image, START).mask, FLOWER) >= 0.95


def test_masked_pixels_have_no_effect_and_stay_outside():
    valid = ~box_mask(FLOWER.shape, (40, 0, 46, 50))
    contour = active_contour(NOISY, START, mask=valid)
    holed = active_contour(np.ma.masked_invalid(np.where(valid, NOISY, np.nan)), START)
    np.testing.assert_array_equal(holed.mask, contour.mask)
    assert not contour.mask[~valid].any()
    assert iou(contour.mask, FLOWER & valid) >= 0.95


def test_threads_and_instruction_sets_change_nothing(simd_level):
    rng = np.random.default_rng(0)
    image, start = rng.random((300, 300)), rng.random((300, 300)) < 0.5
    with hierseg.limit_threads(3):
        found = active_contour(image, start, max_iter=2).level_set
    _core.runtime.set_simd_level(_core.runtime.simd_levels()[0])
    with hierseg.limit_threads(1):
        np.testing.assert_array_equal(active_contour(image, start, max_iter=2).level_set, found)


def test_each_ending_is_reported():
    speck = box_mask(FLOWER.shape, (3, 3, 5, 5))
    vanished = active_contour(NOISY, speck, smoothness=50)
    filled = active_contour(NOISY, ~speck, smoothness=50)
    flat = active_contour(np.ones(FLOWER.shape), START)
    cut_short = active_contour(NOISY, START, max_iter=3)
    assert (vanished.status, vanished.mask.any()) == ("vanished", False)
    assert (filled.status, filled.mask.all()) == ("filled", True)
    assert (flat.status, flat.n_iter, iou(flat.mask, START)) == ("indistinct", 0, 1)
    assert (cut_short.status, cut_short.n_iter) == ("max_iter", 3)
    assert not any(contour.converged for contour in (vanished, filled, flat, cut_short))


def test_a_callback_sees_every_state_and_can_stop():
    def stop_at_two(contour):
        if contour.n_iter == 2:
            raise StopIteration

    seen = []
    contour = active_contour(NOISY, START, callback=seen.append)
    assert [state.n_iter for state in seen] == list(range(contour.n_iter + 1))
    np.testing.assert_array_equal(seen[0].mask, START)
    assert seen[-1].overlap < seen[0].overlap
    stopped = active_contour(NOISY, START, callback=stop_at_two)
    assert stopped.status == "stopped"
    np.testing.assert_array_equal(stopped.mask, seen[2].mask)


def test_an_animation_runs_from_the_start_to_the_result(tmp_path):
    film = Animation(NOISY)
    with pytest.raises(ValueError, match="nothing is recorded"):
        film.save(tmp_path / "film.gif")
    contour = active_contour(NOISY, START, callback=film)
    film.save(tmp_path / "film.gif")
    with Image.open(tmp_path / "film.gif") as gif:
        for frame, mask in ((0, START), (gif.n_frames - 1, contour.mask)):
            gif.seek(frame)
            is_yellow = (np.asarray(gif.convert("RGB")) == OUTLINE).all(axis=2)
            np.testing.assert_array_equal(is_yellow, outlines(mask))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": np.zeros((96, 96))}, "init is empty"),
        ({"init": np.ones((96, 96))}, "init is full"),
        ({"mask": ~START}, "init is empty"),
        ({"init": START[1:]}, "init must have the image's shape"),
        ({"features": np.ones((96, 96, 4))}, "4 channels"),
        ({"features": NOISY * np.inf}, "NaN or infinity"),
        ({"bandwidth": 2}, "bandwidth"),
        ({"max_iter": 0}, "max_iter"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        active_contour(**{"features": NOISY, "init": START} | options)


def test_a_box_is_a_slice_and_holds_its_ellipse():
    expected = np.zeros((9, 12), bool)
    expected[2:7, 5:] = True
    np.testing.assert_array_equal(box_mask((9, 12, 3), (2, 5, 7, 20)), expected)
    assert ellipse_mask((200, 300), (0, 0, 200, 300)).mean() == pytest.approx(np.pi / 4, abs=1e-3)
    with pytest.raises(ValueError, match="top < bottom"):
        ellipse_mask((9, 12), (7, 5, 2, 9))


def test_the_core_refuses_inconsistent_arrays():
    cells = np.ones(START.shape, np.int32)
    for call in (
        lambda: LevelSet(START, cells[1:], 1),
        lambda: LevelSet(START, cells, 0),
        lambda: LevelSet(START, cells, 1).advance(np.zeros(1, np.float32), 1, 1, 1),
        lambda: LevelSet(START, cells, 1).advance(np.float32([0, np.nan]), 1, 1, 1),
    ):
        with pytest.raises(ValueError, match=r"must|not|needs"):
            call()
