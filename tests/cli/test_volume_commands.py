"""Z-stacks on the command line."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import hierseg
from commands import run, save, without_workers
from volume_scenes import SPACING, balls, cells, save_imagej


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    without_workers(monkeypatch)


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def hierarchies():
    return {path.stem: hierseg.Hierarchy.load(path).shape for path in Path("out").glob("*.npz")}


def test_a_z_stack_is_measured_as_one_volume():
    volume, truth = balls()
    save_imagej("a.tif", np.stack([volume, volume * 0 + 7], axis=1), "ZCYX")
    assert "5 objects in a volume of 24 planes" in run("objects a.tif -o out --bands 0")
    labels, found = hierseg.read_volume("out/labels/a.tif"), rows("out/objects.csv")
    assert labels.spacing == SPACING
    assert_allclose(
        [float(r["physical_volume"]) for r in found], np.bincount(labels.ravel())[1:] / 4
    )
    assert {row["mean_1"] for row in found} == {"7.0"}
    assert {row["by"] for row in rows("out/sizes.csv")} == {"number", "volume"}
    assert hierseg.read_image("out/pictures/a.png").shape == (350 + 6 + 300, 400 + 6 + 300, 3)
    hierseg.io.write_labels("truth.tif", truth)
    assert '"f1": 1.0' in run("evaluate --objects --json out/labels/a.tif truth.tif")
    run("objects out/a.npz --image a.tif -o again --labels zarr --pixel-size 1um --min-area 9um3")
    assert hierseg.read_volume("again/labels/a.zarr").spacing == (1, 1, 1)
    assert_array_equal(hierseg.read_volume("again/labels/a.zarr"), labels)
    assert "a volume cannot be written as geojson" in run("export out/a.npz --to geojson -o x", 1)


def test_time_points_stay_apart_and_planes_can():
    walls = cells()[0][8:14]
    save_imagej("time.tif", walls[:2], "TYX")
    save_imagej("both.tif", np.stack([walls, walls]), "TZYX")
    save_imagej("depth.tif", walls[:2])
    run("segment time.tif both.tif depth.tif --edges -o out")
    planes = dict.fromkeys(["time.page0", "time.page1"], (32, 40))
    volumes = dict.fromkeys(["both.page0", "both.page1"], walls.shape)
    assert hierarchies() == planes | volumes | {"depth": (2, 32, 40)}
    run("cut out/both.page1.npz --image both.tif --regions 2 -o cut")
    assert hierseg.read_volume("cut/labels/both.page1.tif").max() == 2
    run("segment depth.tif --edges --no-volume -o out")
    assert hierarchies()["depth.page1"] == (32, 40)
    run("segment both.tif --edges --page 3 -o one")
    assert hierseg.Hierarchy.load("one/both.page03.npz").shape == (32, 40)


def test_a_plain_stack_is_a_volume_on_request():
    walls, truth = cells()
    tifffile.imwrite("a.tif", walls)
    tifffile.imwrite("deep.tif", truth > 4)
    save("flat.png", np.uint8(truth[0] > 2))
    for mask, count in [("deep.tif", 4), ("flat.png", 4)]:
        line = f"segment a.tif --edges --volume --pixel-size 2x1x1um --mask {mask} -o out"
        assert f"{count} regions" in run(line)
    assert "depth, height and width" in run("segment a.tif --volume --pixel-size 1um -o x", 1)
    assert "not volumes" in run("segment a.tif --volume --method gpb -o x", 1)
    assert "--no-volume" in run("segment a.tif --volume --labels png -o x", 1)
