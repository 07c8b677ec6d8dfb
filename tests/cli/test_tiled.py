"""``hierseg segment`` and ``hierseg cut`` on maps and on large rasters."""

from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import tifffile
import zarr
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from hierseg import Hierarchy, read_image
from hierseg.cli import main
from hierseg.cli._reading import Reading
from hierseg.cli._tiling import Tiling
from hierseg.io import read_values
from tiled_scenes import CRS, SMALL, TRANSFORM, assert_same, save_geotiff, tiled


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = SMALL.copy()
    image[:20, :30] = 0
    save_geotiff("map.tif", image, nodata=0)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def read_labels(path):
    with rasterio.open(path) as file:
        assert (file.crs, file.transform[:6], file.nodata) == (CRS, TRANSFORM, 0)
        assert not file.read_masks(1)[:20, :30].any()
        return file.read(1)


@pytest.mark.parametrize(("tiling", "saved"), [("", "map.npz"), ("--tile-size 64", "map.hierseg")])
def test_maps_keep_their_place_and_are_cut_again(tiling, saved):
    run(f"segment map.tif -o out --threshold 0 --min-map-area 50 --also gpkg --also csv {tiling}")
    hierarchy = Hierarchy.load(f"out/{saved}")
    labels = read_labels("out/labels/map.tif")
    assert_array_equal(labels, hierarchy.cut(threshold=0, min_area=200))
    info = pyogrio.read_info("out/gpkg/map.gpkg")
    assert (info["crs"], info["features"]) == (CRS, labels.max())
    run(f"cut out/{saved} -o again --regions 3 --image map.tif --also html")
    Path("map.tif").unlink()
    run("cut out -o again --regions 4")
    assert_array_equal(read_labels("again/labels/map.tif"), hierarchy.cut(n_regions=4))
    assert read_image("again/pictures/map.png").shape == SMALL.shape


def test_large_maps_are_tiled_and_photos_are_not(monkeypatch):
    tifffile.imwrite("photo.tif", SMALL)
    paths = Path("map.tif"), Path("photo.tif")
    assert [Tiling().suits(path, None, Reading()) for path in paths] == [False, False]
    monkeypatch.setattr("hierseg.cli._tiling._MAX_WORKING_PIXELS", 10_000)
    assert [Tiling().suits(path, None, Reading()) for path in paths] == [True, False]
    assert [Tiling().suits(path, 1, Reading()) for path in paths] == [True, True]
    monkeypatch.setattr("hierseg.cli._tiling._MAX_OBJECT_PIXELS", 10_000)
    assert Tiling().suits(paths[1], None, Reading(), seeks_objects=True)
    assert not Tiling(tiled=False).suits(paths[0], None, Reading())


def test_zarr_in_and_out():
    zarr.create_array("in/scan.zarr", data=np.moveaxis(SMALL, 2, 0), chunks=(1, 50, 50))
    line = "segment in -o in --channel-axis 0 --tile-size 64 --labels zarr --skip-finished"
    run(line)
    assert "1 skipped" in run(line)
    assert_same(Hierarchy.load("in/scan.hierseg"), tiled())
    zarr.open_array("in/scan.zarr")[:, 60:90, 60:90] = 5
    assert "1 done" in run(line)
    hierarchy = Hierarchy.load("in/scan.hierseg")
    assert_array_equal(zarr.open_array("in/labels/scan.zarr")[:], hierarchy.cut())
    run("cut in -o again --regions 5 --image in --labels png")
    assert_array_equal(read_values("again/labels/scan.png"), hierarchy.cut(n_regions=5))


def test_an_unfinished_folder_is_not_cut():
    tiled(SMALL[:9, :9], "a.hierseg")
    Path("a.hierseg/tiled-hierarchy.npz").unlink()
    assert "unfinished" in run("cut a.hierseg -o out", status=1)


def test_a_small_file_that_declares_a_huge_map_is_refused():
    layout = {"tiled": True, "blockxsize": 4096, "blockysize": 4096, "sparse_ok": True}
    place = {"crs": CRS, "transform": rasterio.Affine(*TRANSFORM)}
    rasterio.open(
        "huge.tif", "w", "GTiff", 10**5, 10**5, 1, dtype="uint8", **layout, **place
    ).close()
    assert "--tiled" in run("segment huge.tif -o out", status=1)


def test_options_that_do_not_fit_are_named():
    tifffile.imwrite("photo.tif", SMALL)
    assert "georeferenced" in run("segment photo.tif -o out --min-map-area 5", status=1)
    assert "cannot be tiled" in run("segment map.tif -o out --tiled --edges", status=2)
    assert "--no-tiled" in run("segment map.tif -o out --no-tiled --tile-size 64", status=2)


@pytest.mark.parametrize(
    "option", ["--also geojson", "--also rois", "--labels png", "--labels npy"]
)
def test_formats_that_need_all_pixels_are_refused_before_the_work(option, monkeypatch):
    monkeypatch.setattr("hierseg.cli._results.MAX_PIXELS", 100)
    monkeypatch.setattr("hierseg.segment_tiled", None)
    assert "too large for" in run(f"objects map.tif -o out --tiled {option}", status=1)
