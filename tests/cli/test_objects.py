"""``hierseg objects``, and the choice of model that ``hierseg segment`` prints."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image

import hierseg
from hierseg.cli import main
from hierseg.io import read_values


def spots(count):
    """Rows of bright discs, 20 pixels across, on a noisy ground."""
    rows, columns = np.mgrid[:96, :160]
    centres = [(24 + 48 * (i // 4), 20 + 40 * (i % 4)) for i in range(count)]
    inside = sum(np.hypot(rows - y, columns - x) < 10 for y, x in centres)
    return (30 + 150 * inside + np.random.default_rng(0).normal(0, 4, rows.shape)).astype(np.uint8)


@pytest.fixture(autouse=True)
def _in_a_folder_with_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/day2").mkdir(parents=True)
    for name, count in {"=a.png": 8, "day2/b.tif": 5, "empty.png": 0}.items():
        Image.fromarray(spots(count)).save(f"in/{name}")
    hierseg.segment(spots(1), model="objects")  # forked workers then need not import it anew


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_folder_gives_labels_pictures_and_one_table():
    assert "b.tif: 5 objects" in run("objects in -o out")
    table = pd.read_csv("out/objects.csv")
    assert table.groupby("image").size().to_dict() == {"./=a.png": 8, "day2/b.tif": 5}
    labels = read_values("out/labels/day2/b.png")
    assert_array_equal(labels, hierseg.segment(spots(5), model="objects").objects())
    rows = table[table["image"] == "day2/b.tif"]
    assert rows["area"].tolist() == np.bincount(labels.ravel())[rows["label"]].tolist()
    assert rows["area"].to_numpy() == pytest.approx(np.pi * 10**2, rel=0.15)
    assert not read_values("out/labels/empty.png").any()


def test_the_picture_shows_the_background():
    run("objects in/day2 -o out")
    assert_array_equal(hierseg.read_image("out/pictures/b.png")[70:, 80:, 0], spots(5)[70:, 80:])


def test_the_table_follows_later_runs():
    run("objects in -o out")
    Image.fromarray(spots(2)).save("in/day2/b.tif")
    assert "2 skipped" in run("objects in -o out --skip-finished")
    assert len(pd.read_csv("out/objects.csv")) == 8 + 2
    run("objects in -o out --min-area 1000")
    assert pd.read_csv("out/objects.csv").empty


def test_tiles_and_polygons_give_the_same_objects():
    run("objects in/day2 -o out --tile-size 64 --diameter 20 --also geojson")
    assert read_values("out/labels/b.tif").max() == len(pd.read_csv("out/objects.csv")) == 5
    assert Path("out/geojson/b.geojson").read_text().count('"label"') == 5
