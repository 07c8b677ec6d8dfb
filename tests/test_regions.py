"""The region table, against scikit-image."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from skimage.measure import regionprops

from hierseg import Hierarchy, Place
from hierseg._space import Bands, GeoImage
from hierseg.regions import box_columns, region_table
from hierseg.tree import Tree
from strategies import generators, label_images

SIDES = np.array([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])


@settings(max_examples=40)
@given(label_images(), generators, st.sampled_from([(1, 1), (0.3, 0.7)]), st.sampled_from("BHifd"))
def test_the_table_agrees_with_regionprops(labels, rng, spacing, dtype):
    image = rng.integers(0, 256, (*labels.shape, 2)).astype(dtype)
    table = pd.DataFrame(region_table(np.asfortranarray(labels), image, spacing=spacing))
    peers = regionprops(labels, image), regionprops(labels, spacing=spacing)
    for row, region, scaled in zip(table.itertuples(), *peers, strict=True):
        assert (row.label, row.area) == (region.label, region.area)
        assert tuple(getattr(row, name) for name in box_columns(2)) == region.bbox
        assert (row.row, row.column) == pytest.approx(region.centroid)
        for figure in ("mean", "std", "min", "max"):
            assert getattr(row, f"{figure}_1") == pytest.approx(
                region[f"intensity_{figure}"][1], 1e-5
            )
        assert row.sum_0 == image[labels == row.label, 0].sum()
        assert (row.perimeter, row.solidity) == pytest.approx(
            (region.perimeter_crofton, region.solidity)
        )
        for prefix, peer in (("", region), ("physical_", scaled)):
            names = "area", "equivalent_diameter", "major_axis", "minor_axis"
            axes = peer.axis_major_length, peer.axis_minor_length
            expected = peer.area, peer.equivalent_diameter_area, *axes
            assert [getattr(row, prefix + name) for name in names] == pytest.approx(
                expected, abs=1e-5
            )
        # scikit-image first fills the hull with pixels, which may widen it a little.
        assert 0 <= scaled.feret_diameter_max - row.physical_max_feret + 1e-9 < max(spacing)
        sides = (region.coords[:, None] + SIDES).reshape(-1, 2) * spacing
        assert row.physical_max_feret == pytest.approx(pdist(sides).max())
        hull = shapely.get_coordinates(shapely.multipoints(sides).convex_hull)
        normals = np.diff(hull, axis=0)[:, ::-1] * [1, -1]
        widths = np.ptp(sides @ normals.T, axis=0) / np.hypot(*normals.T)
        assert row.physical_min_feret == pytest.approx(widths.min())
        assert row.touches_frame == (region.area > (labels[1:-1, 1:-1] == row.label).sum())


@settings(max_examples=15)
@given(label_images(), generators, st.integers(4, 9))
def test_blocks_give_the_table_of_the_whole(labels, rng, side):
    image = np.ma.masked_less(rng.normal(1e6, 1, (*labels.shape, 2)), 1e6 - 1)
    place = Place(crs="EPSG:4326", transform=(0.5, 0, 10, 0, -0.5, 70))
    whole = pd.DataFrame(region_table(1000 * labels, image, place=place))
    blocks = region_table(da.from_array(1000 * labels, chunks=side), image, place=place)
    table = pd.DataFrame(blocks).assign(orientation=whole["orientation"])  # a disc has any
    pd.testing.assert_frame_equal(table, whole, atol=1e-2)


@pytest.mark.parametrize(
    ("options", "steps", "unit"),
    [
        ({"spacing": 1}, [[1, 0], [0, 1]], ""),
        ({"spacing": (0.5, 1.5), "unit": "µm"}, [[0.5, 0], [0, 1.5]], "um"),
        (
            {"transform": (1, 0.5, 5e5, 0.2, -1, 4e6), "crs": "EPSG:32633"},
            [[0.5, -1], [1, 0.2]],
            "m",
        ),
        ({"transform": (1, 0, 1e6, 0, -1, 2e5), "crs": "EPSG:2263"}, [[1, 0], [0, 1]], "us-ft"),
        (
            {"transform": (1e-5, 0, 9, 0, -1e-5, 60), "crs": "EPSG:4326"},
            [[1.114, 0], [0, 0.558]],
            "m",
        ),
    ],
)
def test_a_disc_is_round_on_any_pixels(options, steps, unit):
    positions = np.dstack(np.mgrid[-110:110, -110:110]) @ np.array(steps)
    disc = np.linalg.norm(positions, axis=2) < 50
    (row,) = pd.DataFrame(region_table(disc, **options)).itertuples()
    assert (row.unit, row.circularity, row.solidity) == (
        unit,
        pytest.approx(1, 0.02),
        pytest.approx(1, 0.02),
    )
    widths = row.physical_major_axis, row.physical_minor_axis, row.physical_equivalent_diameter
    widths += row.physical_min_feret, row.physical_max_feret, row.physical_perimeter / np.pi
    assert_allclose(widths, 100, rtol=0.015)


def test_a_unit_alone_converts_the_size_that_is_known():
    image = GeoImage(np.ones((1, 2))).described(Place(spacing=(200, 500), unit="nm"))
    assert region_table([[1, 1]], image, unit="um")["physical_area"] == pytest.approx([0.2])
    on_map = region_table([[1]], transform=(10, 0, 5e5, 0, -10, 0), crs="EPSG:32633", unit="km")
    assert (on_map["physical_area"], on_map["map_area"]) == (pytest.approx([1e-4]), [100])
    with pytest.raises(ValueError, match="needs a pixel size"):
        region_table([[1]], unit="um")


def test_size_limits_take_a_unit():
    tree = Tree(3, [[0, 1], [1, 2]], [0.2, 0.9], {"score": [1, 1, 1, 0, 0]})
    plain = Hierarchy(np.array([[1, 2, 2, 2, 3, 3, 3, 3]]), tree)
    sized = plain.with_pixel_size(0.3, "um")
    assert sized.object_table(min_area="0.27 µm²", max_area="270000nm2")["area"].tolist() == [3]
    assert sized.cut(threshold=0, min_area="0.1um^2").max() == 2
    with pytest.raises(ValueError, match="needs a pixel size"):
        plain.objects(min_area="1 um2")
    with pytest.raises(ValueError, match="such as '20um2'"):
        sized.objects(min_area="1 um")


def test_bands_keep_their_names_unless_columns_would_clash():
    bands = Bands(("DAPI", "Alexa 488 (=x)", "row", "gfp", "GFP", "0"))
    table = region_table([[1]], GeoImage(np.arange(6).reshape(1, 1, 6)).described(bands=bands))
    sums = [name for name in table if name.startswith("sum_")]
    assert sums == ["sum_DAPI", "sum_Alexa_488_x", "sum_2", "sum_3", "sum_4", "sum_5"]
    assert (table["mean_1"], table["mean_Alexa_488_x"], table["min_row"]) == (1, 1, 0)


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
    np.testing.assert_array_equal([table["mean_0"], table["max_0"]], [[4, np.nan]] * 2)


def test_a_transform_adds_the_place_and_area_on_the_map():
    table = region_table([[0, 1, 1]], transform=(10, 0, 500, 0, -20, 900))
    assert (table["x"], table["y"], table["map_area"]) == (520, 890, 400)


def test_an_image_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="image's shape"):
        region_table([[1, 2]], np.zeros((2, 1)))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 0.5, 0.7)])
def test_a_ball_has_its_volume_and_surface(spacing):
    places = np.meshgrid(*(np.arange(-18, 18, step) for step in spacing), indexing="ij")
    table = region_table(np.linalg.norm(places, axis=0) < 15.3, spacing=spacing)
    assert_allclose(table["physical_volume"], 4 / 3 * np.pi * 15.3**3, rtol=0.02)
    assert_allclose(table["physical_surface"], 4 * np.pi * 15.3**2, rtol=0.02)
    assert_allclose(table["physical_middle_axis"], 30.6, rtol=0.02)


def test_a_volume_agrees_with_scikit_image_whole_and_by_blocks():
    import dask.array as da
    from skimage.measure import regionprops

    rng = np.random.default_rng(0)
    labels = np.kron(rng.integers(0, 9, (3, 4, 3)), np.ones((2, 2, 3), int)) * 3
    volume = rng.random((*labels.shape, 2))
    table = region_table(labels, volume, spacing=(2, 1, 0.5))
    for row, region in enumerate(regionprops(labels, volume, spacing=(2, 1, 0.5))):
        assert tuple(table[name][row] for name in box_columns(3)) == region.bbox
        ours = ("physical_volume", "physical_major_axis", "physical_minor_axis", "std_1", "row")
        axes = region.axis_major_length, region.axis_minor_length
        theirs = region.area, *axes, region.intensity_std[1], region.centroid[1]
        assert_allclose([table[name][row] for name in ours], theirs)
    by_blocks = region_table(da.from_array(labels, chunks=(3, 5, 4)), volume, spacing=(2, 1, 0.5))
    for name in table.keys() - {"unit"}:
        assert_allclose(by_blocks[name], table[name], err_msg=name)
