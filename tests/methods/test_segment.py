"""What holds for `segment` with each contour detector, and for the arrays that it takes."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import label
from skimage.metrics import adapted_rand_error

import hierseg
from hierseg.io import GeoImage
from hierseg.picture import as_picture
from hierseg.picture.filters import gaussian
from scenes import are_connected, best_iou, content, disc, iou, photo
from strategies import generators, shapes


@pytest.fixture(params=["learned", "gpb"])
def segment(request):
    return lambda image, **options: hierseg.segment(image, method=request.param, **options)


def noisy(image, sigma=0.02):
    return image + np.random.default_rng(0).normal(0, sigma, np.shape(image))


@settings(max_examples=15)
@given(generators, shapes(48), st.integers(1, 5), st.booleans())
def test_any_image_gives_nested_connected_regions(segment, rng, shape, n_bands, is_masked):
    mask = rng.random(shape) < (0.8 if is_masked else 1)
    hierarchy = segment(rng.random((*shape, n_bands)), mask=mask)
    assert ((hierarchy.basins > 0) == mask).all()
    assert are_connected(hierarchy.basins)
    assert are_connected(hierarchy.cut())
    assert hierarchy.cut(n_regions=1).max() == label(mask, connectivity=1).max()


def test_a_disc_is_found_by_default(segment):
    target = disc((120, 150), 35)
    labels = segment(noisy(np.where(target[..., None], [0.8, 0.3, 0.2], [0.2, 0.4, 0.6]))).cut()
    assert labels.max() == 2
    assert iou(labels == 2, target) > 0.96


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (50, 60), (50, 60, 3)])
@pytest.mark.parametrize("value", [0, 0.5, 200, -7])
def test_a_flat_image_is_one_region(segment, shape, value):
    assert segment(np.full(shape, value)).n_basins == 1


def test_a_flat_colour_is_one_region(segment):
    assert segment(np.full((40, 50, 3), (200, 30, 90), np.uint8)).n_basins == 1


def test_a_strip_is_cut_at_its_step(segment):
    labels = segment(np.repeat([[0, 255]], 40, axis=1)).cut(n_regions=2)
    assert abs((labels == 1).sum() - 40) <= 1


def test_a_narrow_image_gives_the_regions_of_its_transpose(segment):
    image, segment = photo()[:, :20], partial(segment, model="photo", value_range=(0, 255))
    np.testing.assert_array_equal(segment(image).cut(), segment(image.swapaxes(0, 1)).cut().T)


@pytest.mark.parametrize("n_bands", [1, 2, 3, 4])
def test_a_basins_colour_is_the_mean_of_its_first_bands(segment, n_bands):
    image = np.random.default_rng(0).random((40, 50, n_bands))
    hierarchy = segment(image, value_range=(0, 1))
    means = [image[hierarchy.basins == 1 + leaf, :3].mean(0) for leaf in range(hierarchy.n_basins)]
    np.testing.assert_allclose(hierarchy.attributes["color"][: len(means)], means, atol=1e-6)


def test_memory_layout_changes_nothing(segment):
    image = photo()
    spaced = np.zeros((200, 450, 3), np.uint8)
    spaced[::2, ::-3] = image
    same = [np.asfortranarray(image), spaced[::2, ::-3], image.astype(">u2")]
    assert {content(segment(other)) for other in same} == {content(segment(image))}
    assert content(segment(np.moveaxis(image, -1, 0), channel_axis=0)) == content(segment(image))


@pytest.mark.parametrize("dimming", [1, 3, 10])
def test_storage_changes_nothing_but_rounding(segment, dimming):
    image = photo() // dimming
    expected = segment(image).cut(n_regions=8)
    wide = image.astype(np.uint16)
    for stored in (wide * 257, image / 255, np.float32(image), image.astype(np.int64)):
        assert adapted_rand_error(expected, segment(stored).cut(n_regions=8))[0] < 0.02
    # Twelve bits round the values, which may reorder close merges but leaves the contours.
    twelve_bits = np.round(image * (4095 / 255)).astype(np.uint16)
    np.testing.assert_allclose(as_picture(twelve_bits).bands, as_picture(image).bands, atol=2e-3)
    maps = [gaussian(segment(stored).boundaries(), 2).ravel() for stored in (image, twelve_bits)]
    assert np.corrcoef(maps)[0, 1] > 0.9


def test_grey_stored_as_rgb_is_grey(segment):
    grey = photo()[..., 1]
    assert content(segment(np.dstack([grey] * 3))) == content(segment(grey))


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 1.02), (200, 230), (-40, -10), (-1, 1), (5000, 5030), (0, 1e-6), (0, 1e30)],
)
def test_other_ranges_give_a_useful_result(segment, low, high):
    target = disc((90, 90), 25)
    labels = segment(low + (high - low) * np.clip(noisy(target), 0, 1)).cut()
    assert iou(labels == labels[45, 45], target) > 0.9


def test_value_range_overrides_the_default(segment):
    image = 0.4 + 0.2 * disc((60, 60), 20)
    # The objects model goes by the image's own contrast, whatever the range.
    faint, strong = (segment(image, model="photo", value_range=r) for r in ((-20, 20), (0.4, 0.6)))
    assert faint.heights.max() < strong.heights.max()


@pytest.mark.parametrize("n_bands", [2, 4, 5, 6, 8])
def test_a_boundary_in_the_last_band_alone_is_found(segment, n_bands):
    target = disc((90, 90), 25)
    image = np.full((90, 90, n_bands), 0.5)
    image[..., -1] = 0.2 + 0.6 * target
    image = np.round(255 * noisy(image, 0.01)).astype(np.uint8)
    hierarchy = segment(image)
    assert best_iou(hierarchy, target) > 0.9
    assert iou(hierarchy.cut(n_regions=2) == 2, target) > 0.9


def test_values_under_the_mask_change_nothing(segment):
    image, mask = photo() / 255, ~disc((100, 150), 30, (40, 50))
    spoilt = np.where(mask[..., None], image, [np.nan, -1e300, np.inf])
    expected = content(segment(image, mask=mask))
    assert content(segment(spoilt, mask=mask)) == expected
    assert content(segment(np.ma.masked_invalid(spoilt))) == expected


def test_all_masked_gives_no_region(segment):
    assert not segment(photo(), mask=np.zeros((100, 150))).cut().any()


def test_the_input_is_not_modified(segment):
    image, mask = np.float32(photo() / 255), disc((100, 150), 40)
    image.flags.writeable = mask.flags.writeable = False
    assert segment(image, mask=mask).shape == (100, 150)


@pytest.mark.parametrize(
    ("image", "options", "error", "message"),
    [
        (np.zeros((0, 5)), {}, ValueError, "image is empty"),
        (np.zeros(5), {}, ValueError, r"2 or 3 axes.*\(5,\)"),
        (np.zeros((2, 3, 4, 5, 6)), {}, ValueError, "2 or 3 axes"),
        (np.zeros((3, 100, 100)), {}, ValueError, "channel_axis"),
        (np.full((4, 4), np.nan), {}, ValueError, "NaN.*mask="),
        (np.zeros((4, 4), complex), {}, TypeError, "real numbers"),
        ("photo.jpg", {}, TypeError, "read_image"),
        (np.broadcast_to(0, (30_000, 30_000)), {}, ValueError, "segment_tiled"),
        (np.eye(4), {"mask": np.ones((3, 4))}, ValueError, "mask must have the image's shape"),
        (np.eye(4), {"value_range": (1, 1)}, ValueError, "two different numbers"),
        (np.eye(4), {"method": "slic"}, ValueError, "'learned', 'gpb', 'swa', not 'slic'"),
        (np.eye(4), {"scale": 0}, ValueError, "scale"),
        (np.eye(4), {"affinity": "exponential"}, ValueError, "belong to method='gpb'"),
        (np.eye(4), {"model": 3}, TypeError, "hierseg.Model or its path"),
    ],
)
def test_bad_input_is_named(image, options, error, message):
    with pytest.raises(error, match=message):
        hierseg.segment(image, **options)


@pytest.mark.parametrize("eigenproblem", ["basins", "pixels"])
@pytest.mark.parametrize("affinity", ["logistic", "exponential"])
def test_the_papers_options_find_a_disc(eigenproblem, affinity):
    target = disc((40, 48), 12)
    options = {"method": "gpb", "eigenproblem": eigenproblem, "affinity": affinity}
    assert iou(hierseg.segment(noisy(target), **options).cut(n_regions=2) == 2, target) > 0.85


def test_gpb_is_an_oriented_map_that_from_edges_takes():
    target = disc((80, 90), 25)
    strength = hierseg.gpb(noisy(target), mask=disc((80, 90), 44))
    assert (strength.shape, strength.dtype) == ((80, 90, 8), np.float32)
    assert strength.min() == strength[0, 0].max() == 0
    assert 0.5 < strength.max() <= 1
    assert best_iou(hierseg.from_edges(strength), target) > 0.93


@pytest.mark.parametrize("width", [24, 60])
@pytest.mark.parametrize("k", [0, 2, 4, 6])
def test_gpb_keeps_its_orientations_on_a_narrow_strip(width, k):
    y, x = np.mgrid[-40:40, -width // 2 : width // 2]
    strength = hierseg.gpb(x * np.cos(k * np.pi / 8) - y * np.sin(k * np.pi / 8) > 0.01)
    assert strength[38:42, width // 2 - 2 : width // 2 + 2].sum(axis=(0, 1)).argmax() == k


def test_nan_and_nodata_in_a_mask_are_false():
    inside = disc((100, 150), 40)
    for mask in (np.where(inside, 1, np.nan), np.ma.masked_equal(np.where(inside, 1, 255), 255)):
        assert (as_picture(photo(), mask=mask).mask == inside).all()


def test_a_mask_from_another_place_is_refused():
    image, mask = (
        GeoImage(np.eye(8)).placed("EPSG:32618", (10, 0, x, 0, -10, 900)) for x in (500, 1700)
    )
    assert hierseg.segment(image, mask=image).basins.any()
    for segment in (hierseg.segment, hierseg.segment_tiled):
        with pytest.raises(ValueError, match="mask has the transform"):
            segment(image, mask=mask)


def test_hot_pixels_and_offset_bands_do_not_flatten_the_rest():
    target = disc((90, 90), 25)
    counts = noisy(300 + 500 * target, 10).astype(np.uint16)
    hot = counts.copy()
    hot[[3, 70], [5, 80]] = 65535, 40000
    for image in (hot, np.dstack([counts, np.full_like(counts, 30000), 0 * counts])):
        labels = hierseg.segment(image).cut()
        assert iou(labels == labels[45, 45], target) > 0.9


@pytest.mark.parametrize("shape", [(8, 321, 481), (6, 64, 64), (31, 100, 100)])
def test_bands_that_come_first_are_not_taken_for_rows(shape):
    with pytest.raises(ValueError, match="set channel_axis"):
        hierseg.from_edges(np.zeros(shape))


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("breadth", [1, 4, 7, 16])
def test_the_dashes_of_a_thin_image_stand_in_its_default_cut_and_can_be_selected(breadth, turn):
    dashes = np.repeat([1, 2, 3, 4, 5], [100, 100, 100, 20, 280])
    image = turn(noisy(np.tile(np.where(dashes % 2, 0.15, 0.9), (breadth, 1)), 0.005))
    hierarchy = hierseg.segment(image)
    assert (turn(hierarchy.cut()) == dashes).mean() > 0.99
    mask = hierarchy.select([(0, 150) if turn is np.asarray else (150, 0)])
    assert (turn(mask) == (dashes == 2)).mean() > 0.99
