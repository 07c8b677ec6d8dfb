"""``hierseg segment`` and ``hierseg cut``."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image

import hierseg
from hierseg import Hierarchy, read_image
from hierseg.cli import main
from hierseg.draw import draw_regions
from hierseg.io import count_pages, read_values, write_picture
from hierseg.tree import Tree
from shared_data import PROJECT, dataset

PHOTO = read_image(PROJECT / "python/hierseg/samples/coffee.png")[::10, ::10]


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("a.png")
    hierseg.segment(PHOTO)  # forked workers then need not import it anew


def save(path, image=PHOTO):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def run(line, *arguments, status=0):
    result = CliRunner().invoke(main, [*line.split(), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def listing(folder, pattern="*"):
    paths = (path.relative_to(folder) for path in Path(folder).rglob(pattern) if path.is_file())
    return sorted(path.as_posix() for path in paths if path.parts[0] != ".hierseg")


def assert_holds(path, hierarchy):
    saved = Hierarchy.load(path)
    assert_array_equal(saved.ucm2(), hierarchy.ucm2(), str(path))
    assert saved.provenance == hierarchy.provenance


def test_one_photo_gives_three_files():
    assert "a.png: 5 regions" in run("segment a.png -o out --regions 5")
    assert listing("out") == ["a.npz", "labels/a.png", "pictures/a.png"]
    assert_holds("out/a.npz", hierarchy := hierseg.segment(PHOTO))
    assert_array_equal(read_values("out/labels/a.png"), labels := hierarchy.cut(n_regions=5))
    assert_array_equal(read_image("out/pictures/a.png"), draw_regions(PHOTO, labels))


def test_options_reach_the_method():
    np.save("b.npy", np.moveaxis(PHOTO, -1, 0))
    save("mask.png", mask := PHOTO[..., 0] > 60)
    options = "--method gpb --scale 0.5 --mask mask.png --channel-axis 0 --value-range 9 200"
    assert run(f"segment b.npy -o out -q {options}") == ""
    expected = hierseg.segment(PHOTO, method="gpb", scale=0.5, mask=mask, value_range=(9, 200))
    assert_holds("out/b.npz", expected)


def test_edge_maps_however_they_are_saved():
    edges = PHOTO[..., 1]
    save("maps/grey.png", edges)
    save("maps/rgb.png", np.dstack([edges] * 3))
    np.save("maps/oriented.npy", oriented := np.dstack([edges, edges[::-1]] * 4) / 255)
    Path("maps/rgb.pgw").write_text("2\n0\n0\n-2\n1\n-1\n")
    assert "a.png: it is in colour" in run("segment maps a.png --edges -o out", status=1)
    assert_holds("out/grey.npz", hierseg.from_edges(edges))
    run("segment maps/grey.png --edges --spectral -o spectral")
    assert_holds("spectral/grey.npz", hierseg.from_edges(edges, spectral=True))
    assert_holds("out/oriented.npz", hierseg.from_edges(oriented))
    assert_array_equal(read_values("out/labels/rgb.tif"), read_values("out/labels/grey.png"))
    assert Hierarchy.load("out/rgb.npz").provenance.transform == (2, 0, 0, 0, -2, 0)


def test_further_formats():
    pytest.importorskip("shapely")
    run("segment a.png -o out --regions 4 --labels npy --also html --also csv --also geojson")
    labels = np.load("out/labels/a.npy")
    rows = csv.DictReader(Path("out/csv/a.csv").read_text().splitlines())
    assert [int(row["area"]) for row in rows] == np.bincount(labels.ravel())[1:].tolist()
    assert len(json.loads(Path("out/geojson/a.geojson").read_text())["features"]) == 4
    page = hierseg.segment(PHOTO).to_html(PHOTO, title="a", n_regions=4)
    assert Path("out/html/a.html").read_text(encoding="utf-8") == page


def test_real_files_agree_with_the_library():
    folder = dataset("image_files") / "same_picture"
    output = run("segment -o out", folder, status=1)
    assert "37 done, 3 failed" in output
    for name in ("empty.png", "cut_off.jpg", "error_page.jpg"):
        assert f"cannot read {folder / name}" in output
    for saved in listing("out", "*.npz"):
        stem, _, page = saved.removesuffix(".npz").partition(".page")
        (path,) = [path for path in folder.iterdir() if stem in (path.name, path.stem)]
        image = read_image(path, page=int(page) if page else None)
        assert_holds(Path("out", saved), hierseg.segment(image))


def test_georeferenced_files_keep_their_place_and_resolution():
    path = dataset("image_files") / "public" / "geotiff" / "RGBA.uint16.tif"
    run("segment -o out", path)
    provenance = Hierarchy.load("out/RGBA.uint16.npz").provenance
    assert (provenance.crs, provenance.scale) == ("EPSG:32612", 1)
    assert provenance.transform == read_image(path).transform


def test_each_page_is_segmented_unless_one_is_chosen():
    tifffile.imwrite("stack.tif", np.stack([PHOTO, PHOTO[::-1]]))
    assert count_pages("stack.tif") == 2
    run("segment stack.tif -o out")
    run("segment stack.tif -o one --page 1")
    assert listing("out", "*.npz") == ["stack.page0.npz", "stack.page1.npz"]
    assert listing("one", "*.npz") == ["stack.page1.npz"]
    assert_holds("one/stack.page1.npz", hierseg.segment(PHOTO[::-1]))
    run("cut out -o again --image stack.tif")
    assert_array_equal(*(read_image(f"{out}/pictures/stack.page1.png") for out in ("out", "again")))


def test_bad_files_are_named_and_the_rest_finish():
    Path("bad.jpg").write_text("<html>")
    output = run("segment bad.jpg missing.png a.png -o out", status=1)
    assert sorted("bad.jpg" in line for line in output.splitlines() if "Error" in line) == [0, 1]
    assert "missing.png" in output
    assert listing("out", "*.npz") == ["a.npz"]
    assert len(run("segment bad.jpg -o out", status=1).splitlines()) == 1


@pytest.mark.parametrize(
    ("files", "runs", "names"),
    [
        ("a.jpg", ["a.png a.jpg"], "a.jpg a.png"),
        ("a.jpg", ["a.png", "a.jpg"], "a.jpg a.png"),
        ("x/a.jpg", ["a.png x"], "a.jpg a.png"),
        ("x/b.png y/b.png", ["x y"], "x/b y/b"),
        ("x/b.png x/y/b.png x/.b.png", ["x x/b.png"], "b y/b"),
        ("a.jpg a.png.bmp", ["."], "a.jpg a.png a.png.bmp"),
    ],
)
def test_results_never_share_a_name(files, runs, names):
    for file in files.split():
        save(file)
    for inputs in runs:
        run(f"segment {inputs} -o out")
    assert listing("out", "*.npz") == sorted(f"{name}.npz" for name in names.split())


@pytest.mark.parametrize("output", [".", "out"])
def test_results_are_not_the_next_runs_inputs(output):
    run(f"segment . -o {output}")
    assert "1 done" in run(f"segment . -o {output}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment labels/a.png -o .", "overwrite the input"),
        ("segment labels -o new/..", "overwrite the input"),
        ("segment a.png --mask labels/a.png -o .", "overwrite the input"),
        ("segment a.png -o .", "no record of writing"),
    ],
)
def test_the_users_files_are_never_overwritten(line, message):
    save("labels/a.png")
    assert message in run(line, status=1)
    assert listing(".") == ["a.png", "labels/a.png"]
    assert_array_equal(read_image("labels/a.png"), PHOTO)


def test_only_finished_work_is_skipped():
    save("b.png")
    line = "segment a.png b.png -o out --skip-finished"
    assert "2 done" in run(line)
    assert "2 skipped" in run(line)
    save("b.png", PHOTO[1:])
    assert "1 done, 1 skipped" in run(line)
    Path("out/labels/a.png").unlink()
    assert "1 done, 1 skipped" in run(line)
    assert "2 done" in run(f"{line} --regions 3")
    run("cut out -o out --regions 2")
    assert "2 done" in run(f"{line} --regions 3")


@pytest.mark.parametrize(
    "options", ["--regions 2 --threshold 0.1", "--regions 0", "--edges --method gpb", "--jobs 0"]
)
def test_bad_options_stop_before_any_work(options):
    run(f"segment a.png -o out {options}", status=2)
    assert not Path("out").exists()


def test_cut_needs_no_image_but_draws_over_one():
    save("photos/b.JPG")
    run("segment photos -o out")
    labels = Hierarchy.load("out/b.npz").cut(threshold=0.1, min_area=30)
    run("cut out/b.npz -o drawn --threshold 0.1 --min-area 30 --image photos")
    expected = draw_regions(read_image("photos/b.JPG"), labels)
    assert_array_equal(read_image("drawn/pictures/b.png"), expected)
    shutil.rmtree("photos")
    run("cut out -o plain --threshold 0.1 --min-area 30")
    assert_array_equal(read_values("plain/labels/b.png"), labels)
    assert "holds 0 images called b" in run("cut out -o plain --image .", status=1)
    assert "not a readable hierseg hierarchy" in run("cut a.png -o plain", status=1)
    write_picture("small.png", PHOTO[1:])
    assert "shape" in run("cut out -o plain --image small.png", status=1)


def test_labels_move_to_tiff_rather_than_overflow():
    n = 66_000
    joins = np.column_stack([np.arange(n - 1), np.arange(1, n)])
    basins = np.arange(1, n + 1)[None]
    Hierarchy(basins, Tree(n, joins, np.linspace(0.1, 1, n - 1))).save("many.npz")
    run("cut many.npz -o out --regions 65535")
    assert listing("out/labels") == ["many.png"]
    run("cut many.npz -o out --threshold 0")
    assert listing("out/labels") == ["many.tif"]
    assert_array_equal(read_values("out/labels/many.tif"), basins)
    assert "could hold only 65535" in run(
        "cut many.npz -o out --threshold 0 --labels png", status=1
    )


def test_results_can_be_scored_as_they_lie():
    run("segment a.png -o out --regions 5")
    assert json.loads(run("evaluate out out/labels --json"))["covering"] > 0.9


def test_a_later_run_keeps_the_results_of_another_file_with_the_same_name():
    save("day2/a.png", PHOTO[5:])
    run("segment a.png -o out")
    run("segment day2/a.png -o out", status=1)
    assert Hierarchy.load("out/a.npz").shape == PHOTO.shape[:2]
    Path("day1").mkdir()
    Path("a.png").rename("day1/a.png")
    run("segment day1/a.png -o out --regions 3")
    assert read_values("out/labels/a.png").max() == 3


def test_noise_in_a_jpeg_mask_is_black():
    inside = np.hypot(*(np.indices(PHOTO.shape[:2]) - 20)) < 15
    save("mask.jpg", np.uint8(255 * inside))
    run("segment a.png --mask mask.jpg -o out")
    assert_array_equal(read_values("out/labels/a.png") > 0, inside)
