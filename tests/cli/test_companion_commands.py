"""The commands cluster-colors, active-contour, segment-motion and pb-lite."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import hierseg
from color_scenes import color_scene
from contour_scenes import flower, iou
from hierseg.cli import main
from hierseg.io import read_values
from hierseg.methods.baselines import canny, sobel

SCENE = color_scene(4, 5, rng=0, side=64)[0]
FLOWER = flower(64)


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(SCENE).save("scene.png")
    Image.fromarray(FLOWER).save("flower.png")
    Image.fromarray(np.roll(FLOWER, 9, axis=1)).save("start.png")
    Image.new("L", (64, 64), 99).save("flat.png")


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_cluster_colors_writes_labels_colours_and_the_histogram():
    assert run("cluster-colors scene.png -o out --classes 3 --plot").output.endswith("3 classes\n")
    expected = hierseg.cluster_colors(SCENE).merge(3).labels
    np.testing.assert_array_equal(read_values("out/scene.png.classes.png"), expected)
    colors = hierseg.read_image("out/scene.png.colors.png").reshape(-1, 3)
    assert len(np.unique(colors, axis=0)) == 3
    assert Path("out/scene.png.histogram.png").is_file()


@pytest.mark.parametrize("start", ["--ellipse 5 5 50 50", "--box 20 20 40 60", "--init start.png"])
def test_active_contour_takes_each_kind_of_start(start):
    assert "converged" in run(f"active-contour flower.png -o out --animate {start}").output
    assert iou(hierseg.read_image("out/flower.png.mask.png") == 255, FLOWER) > 0.95
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        f"flower.png.{kind}" for kind in ("mask.png", "contour.png", "contour.gif")
    }


def test_segment_motion_takes_a_flow_file():
    np.save("flow.npy", FLOWER[..., None] * np.float32([3, -1]))
    run("segment-motion flat.png flat.png -o out --init start.png --flow flow.npy")
    assert iou(hierseg.read_image("out/flat.png.mask.png") == 255, FLOWER) > 0.95


@pytest.mark.parametrize(
    ("name", "detect"), [("pb-lite", hierseg.pb_lite), ("canny", canny), ("sobel", sobel)]
)
def test_pb_lite_writes_each_edge_map(name, detect):
    run(f"pb-lite flower.png scene.png -o out --detector {name}")
    np.testing.assert_allclose(read_values("out/scene.png") / 255, detect(SCENE), atol=0.002)
    assert Path("out/flower.png").is_file()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("active-contour flower.png -o out", "give one of"),
        ("active-contour flower.png -o out --box 70 70 80 80", "init is empty"),
        ("active-contour flat.png -o out --box 9 9 30 30", "are alike"),
        ("active-contour flower.png -o out --box 30 30 32 32 --smoothness 99", "vanished"),
        ("segment-motion flat.png scene.png -o out --box 9 9 30 30", "one size"),
        ("pb-lite scene.png -o .", "would overwrite the input"),
        ("pb-lite scene.png scene.jpg -o out", "would have one result"),
    ],
)
def test_a_failure_is_explained_and_writes_nothing(line, message):
    Image.fromarray(SCENE).save("scene.jpg")
    result = run(line)
    assert result.exit_code != 0
    assert message in result.output
    assert not list(Path().glob("out/*"))
