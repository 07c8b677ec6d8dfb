"""``hierseg evaluate`` on all that ``hierseg segment`` writes, and with ``--objects``."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from hierseg import evaluate_objects
from hierseg.benchmark import to_json
from hierseg.cli import main

TRUTH = np.kron(np.uint8([[1, 2], [3, 4]]), np.ones((40, 48), np.uint8))
COLOURS = np.uint8([[0] * 4, [220, 30, 30, 255], [30, 200, 30, 255], [30, 30, 220, 255], [255] * 4])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, line.split())


def report(arguments):
    outcome = run(f"evaluate --json {arguments}")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


@pytest.fixture
def photos(tmp_path):
    """Four colours with a transparent hole, in a folder and its subfolder, and their truth."""
    shown = TRUTH.copy()
    shown[30:50, 30:70] = 0
    for name in ("a", "day1/a"):
        save(tmp_path / f"photos/{name}.tif", COLOURS[shown])
        save(tmp_path / f"truth/{name}.png", TRUTH)


@pytest.mark.parametrize(
    "options",
    ["--labels png", "--labels tif", "--labels npy", "--labels zarr", "--tiled --tile-size 64"],
)
def test_all_that_segment_writes_is_scored_without_its_masked_pixels(tmp_path, photos, options):
    assert run(f"segment photos -o out -j 1 --regions 4 --also csv {options}").exit_code == 0
    (labels,), (hierarchy,) = (tmp_path.glob(f"out/{name}.*") for name in ("labels/a", "a"))
    singles = [f"{path.relative_to(tmp_path)} truth/a.png" for path in (labels, hierarchy)]
    for arguments in ("out truth", "out/labels truth", *singles):
        scores = report(f"{arguments} --tolerance 0.02")
        assert min(scores["ods"], scores["covering"]) > 0.97, arguments
        assert scores["n_images"] == (1 if arguments in singles else 2)


def test_an_output_folder_may_hold_the_images_or_labels_alone(tmp_path, photos):
    run("segment photos -o photos -j 1 --regions 4")
    run("cut photos -o coarse -j 1 --regions 4")
    assert report("coarse truth") == report("photos/labels truth")
    assert [image["name"] for image in report("photos truth")["per_image"]] == ["a", "day1/a"]
    shutil.rmtree(tmp_path / "truth/day1")
    assert report("photos truth")["n_images"] == 1


@pytest.fixture
def objects(tmp_path):
    """In `a`, a false object on label 0. In `b`, none missed."""
    for name, found, true in (("a", TRUTH, TRUTH % 4), ("b", TRUTH, TRUTH)):
        save(tmp_path / f"found/{name}.tif", found)
        save(tmp_path / f"truth/{name}.png", true)


def test_objects_are_reported_as_json(objects):
    scores = report("--objects found truth")
    assert scores == to_json(evaluate_objects("found", "truth"))
    assert (scores["f1"], scores["count_error"], scores["ap"]) == (14 / 15, 1 / 7, 7 / 8)
    assert report("--objects --partial found truth")["f1"] == 1


def test_objects_are_reported_as_a_table(objects):
    table = run("evaluate --objects --per-image found truth").stdout
    lines = [line.split() for line in table.splitlines()]
    assert lines[2] == ["a", "0.857", "0.750", "0.857", "0.333", "0.750", "1.000", "3", "4", "3"]
    assert [line[:2] for line in lines[-2:]] == [["method", "f1"], ["found", "0.933"]]


@pytest.mark.parametrize(
    "option",
    ["--thresholds 99", "--tolerance 0", "--nms", "--kind labels", "--output x", "--plot x.png"],
)
def test_options_for_boundaries_are_refused_with_objects(objects, option):
    outcome = run(f"evaluate --objects found truth {option}")
    assert outcome.exit_code == 2
    assert f"no use for {option.split()[0]}" in outcome.stderr


def test_partial_needs_objects(objects):
    assert "needs --objects" in run("evaluate --partial found truth").stderr
