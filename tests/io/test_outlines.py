"""Labels that are kept as ImageJ's selections or as polygons."""

import json

import numpy as np
import pytest
import roifile
from numpy.testing import assert_array_equal
from roifile import ROI_TYPE, ImagejRoi

from hierseg import Place
from hierseg.export import to_geojson, write_geopackage, write_rois
from hierseg.io.outlines import Outlines

pytest.importorskip("shapely")

MAP = Place(transform=(10, 0, 500_000, 0, -10, 6_200_000), crs="EPSG:32632")
LABELS = np.zeros((40, 50), np.int32)
LABELS[2:30, 3:25], LABELS[8:12, 8:12], LABELS[15:20, 8:20] = 1, 0, 3  # a hole, and an island
LABELS[30:, 20:] = 2
WHOLE = slice(0, 40), slice(0, 50)


def painted(path, place=None):
    return Outlines.read(path, LABELS.shape, place or Place()).painted(WHOLE)


def assert_same_objects(found, labels):
    assert_array_equal(found > 0, labels > 0)
    pairs = np.unique([found.ravel(), labels.ravel()], axis=1)
    assert pairs.shape[1] == len(np.unique(labels)) == len(np.unique(found))


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def test_exported_selections_come_back_to_the_pixel(tmp_path):
    write_rois(tmp_path / "a.zip", LABELS)
    assert_same_objects(painted(tmp_path / "a.zip")[0], LABELS)
    window = slice(5, 35), slice(10, 45)
    part, _ = Outlines.read(tmp_path / "a.zip", LABELS.shape, Place()).painted(window)
    assert_same_objects(part, LABELS[window])


@pytest.mark.parametrize("place", [Place(), MAP])
def test_exported_geojson_comes_back_to_the_pixel(tmp_path, place):
    (tmp_path / "a.geojson").write_text(json.dumps(to_geojson(LABELS, place=place)), "utf-8-sig")
    assert_same_objects(painted(tmp_path / "a.geojson", place)[0], LABELS)


def test_a_geopackage_is_carried_into_the_images_reference_system(tmp_path):
    pytest.importorskip("pyogrio")
    (path := tmp_path / "wow!" / "a.gpkg").parent.mkdir()
    write_geopackage(path, LABELS, place=MAP)
    shifted = Place(transform=(10, 0, 500_000, 0, -10, 16_200_000), crs="EPSG:32732")
    assert_same_objects(painted(path, shifted)[0], LABELS)
    with pytest.raises(ValueError, match="the image has no place"):
        painted(path)
    with pytest.raises(ValueError, match="none of its shapes lies on the image"):
        painted(path, MAP.moved(1000, 0))


def test_imagej_ovals_are_objects_and_what_is_named_so_is_background(tmp_path):
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=10, top=10, right=30, bottom=20, name="cell")
    line = ImagejRoi(roitype=ROI_TYPE.LINE, x1=2, y1=35, x2=40, y2=35, name="Background-1")
    roifile.roiwrite(tmp_path / "a.zip", [oval, line])
    labels, ground = painted(tmp_path / "a.zip")
    assert labels.sum() == pytest.approx(np.pi * 10 * 5, rel=0.03)
    assert np.argwhere(ground).tolist() == [[35, column] for column in range(2, 41)]
    line.name = "scale bar"
    roifile.roiwrite(tmp_path / "b.zip", [oval, line])
    with pytest.raises(ValueError, match=r"b\.zip: it holds a line or a point"):
        painted(tmp_path / "b.zip")


def test_qupath_classes_mark_background(tmp_path):
    square = np.array([[[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]])
    features = [
        feature("Polygon", square.tolist(), classification={"name": "Tumor"}),
        feature("Polygon", (square + 10).tolist(), classification={"name": "Background"}),
        feature("Point", [30.5, 20.5], name="background"),
    ]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    labels, ground = painted(tmp_path / "a.geojson")
    assert (labels.sum(), ground.sum(), ground[20, 30]) == (16, 17, True)


@pytest.mark.parametrize("name", ["a.zip", "a.roi", "a.geojson", "a.gpkg"])
def test_a_damaged_file_is_named(tmp_path, name):
    pytest.importorskip("pyogrio")
    (tmp_path / name).write_bytes(b"junk")
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        painted(tmp_path / name)
