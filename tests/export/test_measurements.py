"""Measurements and the pixel size reach every file."""

import json

import dask.array as da
import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import roifile
import shapely
from hypothesis import given, settings
from numpy.testing import assert_array_equal

from hierseg import Hierarchy, Place, read_image
from hierseg.export import to_geojson, write_geopackage, write_geotiff, write_rois, write_zarr
from hierseg.io import read_values, write_labels
from hierseg.tree import Tree
from strategies import label_images


def fields(path):
    meta, _, _, columns = pyogrio.raw.read(path)
    return pd.DataFrame(dict(zip(meta["fields"], columns, strict=True)))


def test_polygons_of_objects_carry_their_table(tmp_path):
    tree = Tree(3, [[0, 1], [1, 2]], [0.2, 0.9], {"score": [0.75, 0, 1, 0, 0]})
    hierarchy = Hierarchy(np.array([[1, 1, 2, 3]]), tree).with_pixel_size(2, "mm")
    image = np.ma.masked_equal([[3, 5, 7, 9]], 9)
    expected = pd.DataFrame(hierarchy.object_table(image))
    hierarchy.to_geopackage(tmp_path / "a.gpkg", objects=True, image=image)
    hierarchy.to_geojson(tmp_path / "a.json", objects=True, image=image)
    features = json.loads((tmp_path / "a.json").read_text())["features"]
    for table in (fields(tmp_path / "a.gpkg"), pd.DataFrame(f["properties"] for f in features)):
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert [polygon.area for polygon in hierarchy.to_polygons(objects=True).values()] == [2, 1]


def test_a_table_is_matched_by_label():
    table = pd.DataFrame({"label": [7, 2], "crop": ["rye", "oats"]})
    features = to_geojson([[2, 7]], table=table)["features"]
    assert [feature["properties"]["crop"] for feature in features] == ["oats", "rye"]
    with pytest.raises(ValueError, match="no row for the label 3"):
        to_geojson([[3]], table=table)


def test_the_parts_of_a_label_share_its_area(tmp_path):
    write_geopackage(tmp_path / "a.gpkg", [[1, 0, 1, 1]], transform=(2, 0, 0, 0, -2, 0))
    areas = fields(tmp_path / "a.gpkg")[["area", "map_area", "physical_area"]]
    assert sorted(areas.to_numpy().tolist()) == [[1, 4, 4], [2, 8, 8]]


@pytest.mark.parametrize(
    ("name", "write", "labels"),
    [
        ("a.tif", write_labels, [[0, 1, 2]]),
        ("a.tif", write_labels, [[0, 1, 70000]]),
        ("a.tif", write_geotiff, da.from_array(np.array([[0, 1, 2]]), chunks=2)),
        ("a.zarr", write_zarr, [[0, 1, 2]]),
    ],
)
def test_labels_keep_the_pixel_size(name, write, labels, tmp_path):
    write(tmp_path / name, labels, place=Place(spacing=(0.65, 0.3), unit="um"))
    found = read_image(tmp_path / name)
    assert (found.spacing, found.unit) == (pytest.approx((0.65, 0.3)), "um")
    assert_array_equal(found.filled(0), labels)


@settings(max_examples=20)
@given(label_images())
def test_rois_cover_exactly_their_pixels(tmp_path_factory, labels):
    write_rois(path := tmp_path_factory.mktemp("rois") / "a.zip", labels)
    rows, columns = np.indices(labels.shape) + 0.5
    painted = np.zeros_like(labels)
    for roi in roifile.roiread(path):
        rings = map(shapely.Polygon, roi.coordinates(multi=True))
        crossings = sum(shapely.contains_xy(ring, columns, rows) for ring in rings)
        painted += int(roi.name) * (crossings % 2)
    assert_array_equal(painted, labels)


def test_label_exports_take_the_objects(tmp_path):
    tree = Tree(3, [[0, 1], [1, 2]], [0.2, 0.9], {"score": [0.6, 0.6, 0.1, 0.9, 0.3]})
    hierarchy = Hierarchy(np.array([[1, 2, 3]]), tree)
    for write, name in ((hierarchy.to_geotiff, "a.tif"), (hierarchy.to_zarr, "a.zarr")):
        write(tmp_path / name, objects=True)
        assert np.asarray(read_values(tmp_path / name)).tolist() == [[1, 1, 0]]
    (annotation,) = hierarchy.to_coco(image_name="a.png", objects=True)["annotations"]
    assert annotation["area"] == 2
