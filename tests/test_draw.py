"""Pictures of regions."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

from hierseg.draw import MASKED, OUTLINE, as_rgb, draw_labels, draw_regions, outlines
from strategies import generators, label_images

RGB = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


@pytest.mark.parametrize(
    "image", [RGB, RGB / 255, RGB.astype(np.uint16) * 257, np.dstack([RGB, RGB[..., ::-1]])]
)
def test_any_storage_looks_the_same(image):
    assert_array_equal(as_rgb(image), RGB, strict=True)
    assert_array_equal(as_rgb(np.moveaxis(image, -1, 0), channel_axis=0), RGB)


def test_dim_grey_is_brightened_but_colours_and_blank_pages_are_not():
    assert np.ptp(as_rgb(RGB[..., 0] // 8)) > 100
    assert_array_equal(as_rgb(RGB // 8), RGB // 8)
    assert (as_rgb(np.full((3, 3), 255, np.uint8)) == 255).all()


def test_two_bands_are_magenta_and_green():
    assert as_rgb([[[1, 0], [0, 1]]]).tolist() == [[[255, 0, 255], [0, 255, 0]]]


def test_masked_pixels_are_grey():
    assert as_rgb(np.ma.masked_invalid([[np.nan, 0, 1]])).tolist()[0][0] == list(MASKED)


@given(label_images(), generators)
def test_regions_match_a_slow_drawing(labels, rng):
    image = rng.integers(0, 256, (*labels.shape, 3), np.uint8)
    image.flags.writeable = False
    expected = np.empty_like(image)
    for (row, column), label in np.ndenumerate(labels):
        neighbors = {*labels[row : row + 2, column], *labels[row, column : column + 2]}
        is_inside = neighbors == {label}
        expected[row, column] = image[labels == label].mean(0).round() if is_inside else OUTLINE
    assert_array_equal(draw_regions(image, labels * 400_000_000, fill="mean"), expected)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_outlines_have_their_width(width):
    halves = np.repeat([[1, 2]], 8, axis=1)
    assert outlines(halves, width=width).sum() == outlines(halves.T, width=width).sum() == width


def test_labels_get_distinct_colors():
    assert len(np.unique(draw_labels([np.arange(1000)])[0], axis=0)) == 1000
