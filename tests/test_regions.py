"""The region table, against scikit-image."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from skimage.measure import regionprops

from hierseg.regions import BOX_COLUMNS, region_table
from strategies import generators, label_images


@given(label_images(), generators)
def test_the_table_agrees_with_regionprops(labels, rng):
    image = rng.integers(0, 65536, (*labels.shape, 2), np.uint16)
    table = pd.DataFrame(region_table(np.asfortranarray(labels), image))
    for (_, row), region in zip(table.iterrows(), regionprops(labels, image), strict=True):
        assert (row.label, row.area) == (region.label, region.area)
        assert tuple(row[list(BOX_COLUMNS)]) == region.bbox
        assert (row.row, row.column) == pytest.approx(region.centroid)
        assert [row.mean_0, row.mean_1] == pytest.approx(region.intensity_mean)
        axes = region.axis_major_length, region.axis_minor_length
        assert (row.major_axis, row.minor_axis) == pytest.approx(axes, abs=1e-5)
        inside = np.pad(labels == region.label, 1)
        assert row.perimeter == sum(np.diff(inside, axis=axis).sum() for axis in (0, 1))


@pytest.mark.parametrize("degrees", [0, 30, -60, 90])
def test_orientation_turns_from_the_rows_axis_towards_the_columns(degrees):
    down, across = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rows, columns = np.mgrid[-40:41, -40:41]
    along, aside = rows * down + columns * across, columns * down - rows * across
    table = region_table(np.hypot(along / 35, aside / 9) < 0.99)
    assert np.degrees(table["orientation"]) == pytest.approx([degrees], abs=1)


def test_labels_may_be_any_numbers():
    table = region_table([[2**31 - 1, 0, 7, 7]])
    assert (table["label"].tolist(), table["area"].tolist()) == ([7, 2**31 - 1], [2, 1])


def test_masked_values_stay_out_of_the_means():
    table = region_table([[1, 1, 2]], np.ma.masked_invalid([[4, np.nan, np.nan]]))
    np.testing.assert_array_equal(table["mean_0"], [4, np.nan])


def test_a_transform_adds_the_place_and_area_on_the_map():
    table = region_table([[0, 1, 1]], transform=(10, 0, 500, 0, -20, 900))
    assert (table["x"], table["y"], table["map_area"]) == (520, 890, 400)


def test_an_image_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="image's shape"):
        region_table([[1, 2]], np.zeros((2, 1)))
