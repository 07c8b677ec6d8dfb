"""The options that say how images are read, whole and in tiles."""

import csv
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import hierseg
from hierseg.cli import main
from hierseg.draw import as_rgb
from hierseg.io import read_values
from image_files import RGB, STACK, VALID, by_gdal, by_pillow, by_tifffile, ome_zarr
from tiled_scenes import assert_same_partition

both_ways = pytest.mark.parametrize("tiling", ["--no-tiled", "--tiled"])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0):
    result = CliRunner().invoke(main, f"{line} -o out -j 1".split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def labels_of(name):
    (path,) = Path("out/labels").glob(f"{name}.*")
    return read_values(path)


@both_ways
def test_a_plane_its_bands_and_a_range_for_each(tiling):
    ome_zarr(Path("a.zarr"))
    ranges = "--value-range 0 9000 --value-range 0 20000"
    run(f"segment a.zarr --page 3 --bands GFP,0 {ranges} --regions 9 {tiling}")
    plane = np.moveaxis(STACK[3, ::-1], 0, -1)
    expected = hierseg.segment(plane, value_range=[(0, 9000), (0, 20000)], scale=1)
    assert_same_partition(labels_of("a.page3"), expected.cut(n_regions=9))
    (saved,) = Path("out").glob("a.page3.*")
    assert hierseg.Hierarchy.load(saved).place.spacing == (0.5, 0.25)
    assert "one of 'DAPI', 'GFP'" in run(f"segment a.zarr --page 0 --bands Cy5 {tiling}", status=1)


@both_ways
def test_nodata_and_a_mask_in_a_jpeg(tiling):
    by_tifffile("a.tif", RGB * VALID[..., None])
    inside = np.hypot(*np.ogrid[-20:20, -28:28]) < 17
    by_pillow("mask.jpg", inside * np.uint8(255))
    run(f"segment a.tif --nodata 0 --mask mask.jpg {tiling}")
    assert_array_equal(labels_of("a") > 0, VALID & inside)


@both_ways
def test_a_file_with_nothing_left_fails(tiling):
    by_gdal("a.tif", 0 * RGB, nodata=0)
    by_gdal("b.tif")
    by_pillow("black.png", 0 * RGB)
    for line in ("a.tif", "b.tif --mask black.png"):
        assert f"nothing is left of {line[:5]}" in run(f"segment {line} {tiling}", status=1)
    assert not Path("out/labels").exists()


@both_ways
def test_nan_in_an_array_with_its_bands_first(tiling):
    np.save("a.npy", np.where(VALID, np.moveaxis(RGB, 2, 0), np.nan))
    run(f"segment a.npy --channel-axis 0 {tiling}")
    assert_array_equal(labels_of("a") > 0, VALID)


def test_a_stack_in_an_array_needs_a_choice_and_may_have_a_mask_for_each_page():
    np.save("a.npy", np.resize(RGB, (20, 40, 56)))
    assert "--channel-axis none" in run("segment a.npy", status=1)
    by_tifffile("masks.tif", np.stack([~VALID, VALID] * 10))
    run("segment a.npy --channel-axis none --page 7 --mask masks.tif")
    assert_array_equal(labels_of("a.page07") > 0, VALID)


def test_cut_reads_its_image_by_the_same_options():
    by_tifffile("a.tif", STACK[0], "CYX", imagej=True)
    hierseg.segment(STACK[0, 0]).save("a.npz")
    run("cut a.npz --image a.tif --bands 1 --regions 1 --also csv")
    with Path("out/csv/a.csv").open() as table:
        (row,) = csv.DictReader(table)
    means = [float(value) for name, value in row.items() if name.startswith("mean")]
    assert means == pytest.approx(STACK[0].mean(axis=(1, 2)))  # a table measures every band
    np.testing.assert_array_equal(hierseg.read_image("out/pictures/a.png"), as_rgb(STACK[0, 1]))


def test_snap_takes_a_mask_that_is_held_in_alpha():
    hierseg.segment(VALID).save("a.npz")
    by_pillow("rough.png", np.dstack([0 * RGB, VALID * np.uint8(255)]))
    run("snap a.npz --soft-mask rough.png")
    assert np.mean((read_values("out/masks/a.png") > 0) != VALID) < 0.02
