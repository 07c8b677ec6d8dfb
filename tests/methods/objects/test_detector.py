"""What the shipped objects model promises."""

import functools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

import hierseg
from hierseg.methods.objects import Objects, detector
from hierseg.picture import as_picture

segment = functools.partial(hierseg.segment, model="objects")


def discs(diameters, shape=(160, 200), seed=0):
    """Return a noisy image of bright discs that keep apart, and their labels."""
    rng, labels = np.random.default_rng(seed), np.zeros(shape, np.int32)
    rows, columns = np.indices(shape)
    for label, diameter in enumerate(diameters, 1):
        distance = np.zeros(shape)
        while labels[distance < diameter / 2 + 3].any() or not distance.any():
            row, column = rng.uniform(diameter / 2 + 2, np.array(shape) - diameter / 2 - 2)
            distance = np.hypot(rows - row, columns - column)
        labels[distance < diameter / 2] = label
    image = ndimage.gaussian_filter(0.2 + 0.5 * (labels > 0), 0.8)
    return image + rng.normal(0, 0.02, shape), labels


IMAGE, LABELS = discs([30, 26, 24, 22, 20, 20, 18, 16])


def f1(hierarchy, labels):
    return hierseg.evaluate_objects(np.asarray(hierarchy.objects()), labels).f1


@pytest.mark.parametrize("diameter", [8, 20, 60, 150, 300])
def test_the_size_is_found_unaided(diameter):
    side = max(int(2.6 * diameter), 128) if diameter < 300 else 400
    image, labels = discs([diameter] * (1 if diameter > 100 else 3), (side, side))
    assert f1(segment(image), labels) == 1


def test_sizes_may_be_mixed():
    image, labels = discs([300, 120, 60, 30, 30, 15, 15, 10, 8, 8], (448, 640), seed=1)
    assert f1(segment(image), labels) == 1


@pytest.mark.parametrize(
    "weights", [[1], [-1], [1e-3], [1, 0], [0, 0, 1], [1, -1, 0.5], [0, 0, 0, 1], [1, -1] * 6]
)
def test_any_channels_may_show_bright_or_dark_objects(weights):
    assert f1(segment(0.5 + (IMAGE[..., None] - 0.5) * weights), LABELS) == 1


@pytest.mark.parametrize(
    "shape", [(1, 1), (3, 40), (40, 3), (128, 128), (64, 64), (200, 300), (96, 96, 3)]
)
def test_an_image_without_objects_gives_none(shape):
    rng = np.random.default_rng(0)
    noise, ramp = rng.normal(0, 0.02, shape), np.indices(shape)[1] / shape[1]
    dark = rng.poisson(0.3, shape).astype(np.uint16)
    vignette = noise - np.square(ramp - 0.5) - np.square(np.indices(shape)[0] / shape[0] - 0.5)
    for image in (
        np.full(shape, 0.4),
        noise,
        rng.random(shape),
        ramp,
        ramp + noise,
        vignette,
        dark,
    ):
        assert not segment(image).objects().any()


def test_the_grain_of_the_ground_beside_large_objects_is_not_enlarged():
    image, labels = discs([70, 60, 60], (300, 300))
    noise = np.random.default_rng(0).normal(size=image.shape)
    grain = ndimage.gaussian_filter(noise, 1.2) - ndimage.gaussian_filter(noise, 2.4)
    hierarchy = segment(0.15 * grain / grain.std() - image)
    assert (hierarchy.provenance.scale, f1(hierarchy, labels)) == (1, 1)


def test_one_speck_of_an_object_in_a_clean_image_is_found():
    rows, columns = np.indices((400, 400))
    disc = np.hypot(rows - 100, columns - 250) < 6
    assert f1(segment(disc), np.int32(disc)) == 1


@given(st.integers(0, 400), st.integers(0, 400), st.integers(1, 100), st.integers(1, 100))
def test_the_default_cut_has_the_objects_and_the_connected_background(top, left, height, width):
    hierarchy = segment(data.gravel()[top : top + height, left : left + width])
    objects, cut = hierarchy.objects(), hierarchy.cut()
    wanted = np.where(objects > 0, objects, objects.max() + ndimage.label(objects == 0)[0])
    assert len(np.unique([cut.ravel(), wanted.ravel()], axis=1).T) == cut.max() == wanted.max()


def test_coins_are_counted_and_a_higher_score_keeps_some_of_them():
    hierarchy = segment(data.coins())
    assert hierarchy.objects(min_area=100).max() == 24  # two corners of the frame are dark
    scores = np.sort(hierarchy.object_table()["score"])
    assert hierarchy.objects(min_score=float(scores[-13])).max() == 12


def test_a_diameter_selects_the_model_and_sets_the_scale():
    hierarchy = hierseg.segment(IMAGE, diameter=30)
    assert (hierarchy.provenance.model_kind, hierarchy.provenance.scale) == ("objects", 0.8)
    assert f1(hierarchy, LABELS) == f1(segment(IMAGE, scale=1.5), LABELS) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"diameter": 0}, "diameter must be"),
        ({"diameter": float("nan")}, "diameter must be"),
        ({"diameter": 20, "scale": 1}, "only one of"),
        ({"diameter": 20, "model": "photo"}, "needs a model of objects"),
        ({"diameter": 20, "method": "swa"}, "belongs to method='learned'"),
    ],
)
def test_a_diameter_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hierseg.segment(IMAGE, **options)


def test_masked_values_have_no_effect():
    mask = ndimage.binary_erosion(
        np.isin(LABELS, [1, 2], invert=True), np.ones((5, 5)), border_value=1
    )
    first, second = (segment(np.where(mask, IMAGE, fill), mask=mask) for fill in (0, 9))
    np.testing.assert_array_equal(first.ucm2(), second.ucm2())
    assert f1(first, LABELS * mask) == 1
    assert not segment(IMAGE, mask=np.zeros_like(mask)).objects().any()


def test_a_detector_finds_the_same_after_it_has_travelled():
    picture = as_picture(IMAGE)
    here = Objects.survey(hierseg.Model.shipped("objects"), [picture])
    there = pickle.loads(pickle.dumps(here))
    np.testing.assert_array_equal(*(one.examine(picture).graph.basins for one in (here, there)))


def test_tiles_and_windows_find_the_objects_of_the_whole(monkeypatch):
    image, labels = discs([90] + [24] * 20, (301, 419))
    for options in ({"model": "objects"}, {"diameter": 30}):
        assert (
            f1(hierseg.segment_tiled(image, tile_size=256, progress=False, **options), labels) == 1
        )
    monkeypatch.setattr(detector, "_MAX_WHOLE", 1000)
    monkeypatch.setattr(detector, "_WINDOW_SIDE", 256)
    assert f1(segment(image), labels) == 1


@pytest.mark.parametrize(("diameter", "scale"), [(7, 2), (13, 1.5), (30, 1)])
def test_small_objects_are_enlarged_as_far_as_they_need(diameter, scale):
    image, labels = discs([diameter] * 8)
    hierarchy = segment(image)
    assert (hierarchy.provenance.scale, f1(hierarchy, labels)) == (scale, 1)


@pytest.mark.parametrize("shape", [(1, 300), (5, 300)])
def test_a_thin_strip_is_cut_at_its_steps(shape):
    image = np.random.default_rng(0).normal(0.3, 0.01, shape) + 0.4 * (np.arange(300) >= 120)
    labels = segment(image).cut(n_regions=2)
    assert np.abs((labels == labels[0, 0]).sum(axis=1) - 120).max() <= 1
