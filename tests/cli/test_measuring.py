"""Physical sizes, saved hierarchies and the size distribution in ``hierseg objects``."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import tifffile
from click.testing import CliRunner

import hierseg
from hierseg.cli import main
from hierseg.tree import Tree
from image_files import ome_set

SIDES = [2, 3, 4, 5, 6]


@pytest.fixture(autouse=True)
def _squares(tmp_path, monkeypatch):
    """Save five squares, and a sixth on the frame, as a two-channel image and as its hierarchy."""
    monkeypatch.chdir(tmp_path)
    basins = np.full((70, 70), 7)
    for label, side in enumerate(SIDES, 1):
        basins[2 : 2 + side, 8 * label : 8 * label + side] = label
    basins[60:, :9] = 6
    scores = {"score": [1] * 6 + [0] * 7}
    tree = Tree(7, [[leaf, 6] for leaf in range(6)], [0.9] * 6, scores)
    for folder in ("in", "saved"):
        Path(folder).mkdir()
    hierseg.Hierarchy(basins, tree).with_pixel_size(0.5, "um").save("saved/a.npz")
    notes = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    notes["Channel"] = {"Name": ["DAPI", "GFP"]}
    tifffile.imwrite("in/a.tif", np.uint16([200 * (basins < 7), basins]), ome=True, metadata=notes)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_saved_hierarchies_are_measured_in_all_bands():
    run("objects saved -o out --image in --bands DAPI --also rois")
    table = pd.read_csv("out/objects.csv")
    assert table["physical_area"].tolist() == [side**2 / 4 for side in SIDES] + [22.5]
    assert table["mean_GFP"].tolist() == table["label"].tolist()
    assert {*table["image"], *table["unit"]} == {"a.tif", "um"}
    assert hierseg.read_image("out/labels/a.tif").spacing == (0.5, 0.5)
    assert Path("out/rois/a.zip").exists()


def test_the_distribution_is_of_whole_objects():
    run("objects saved/a.npz -o out --pixel-size 2mm --unit cm")
    sizes = pd.read_csv("out/sizes.csv").query("image.isna() and size == 'equivalent_diameter'")
    assert sizes[["by", "unit", "count"]].to_numpy().tolist() == [
        ["number", "cm", 5],
        ["area", "cm", 5],
    ]
    expected = 0.2 * np.array([[2, 4, 6], [4, 5, 6]]) * np.sqrt(4 / np.pi)
    np.testing.assert_allclose(sizes[["D16", "D50", "D84"]], expected)
    assert "D50 = 0.903" in ElementTree.parse("out/sizes.svg").getroot().itertext()
    run("objects saved/a.npz -o out --min-area 5um2 --max-area 30")
    assert pd.read_csv("out/objects.csv")["area"].tolist() == [25]
    run("objects saved/a.npz -o out --min-area 1mm2")
    assert pd.read_csv("out/sizes.csv").empty
    assert not Path("out/sizes.svg").exists()


def test_the_distribution_pools_images_in_different_units():
    hierseg.Hierarchy.load("saved/a.npz").with_pixel_size(500, "nm").save("saved/b.npz")
    run("objects saved -o out")
    sizes = pd.read_csv("out/sizes.csv").query("size == 'minor_axis' and by == 'area'")
    assert sizes[["unit", "count"]].to_numpy().tolist() == [["um", 10], ["um", 5], ["um", 5]]
    np.testing.assert_allclose(sizes["D50"], sizes["D50"].iloc[1])


def test_a_unit_from_a_file_stays_text():
    hierseg.Hierarchy.load("saved/a.npz").with_pixel_size(1, "=1<b>").save("saved/b.npz")
    run("objects saved -o out")
    assert set(pd.read_csv("out/objects.csv")["unit"]) == {"um", "./=1<b>"}
    texts = list(ElementTree.parse("out/sizes.svg").getroot().itertext())
    assert {"Equivalent diameter, um", "Equivalent diameter, ./=1<b>"} <= set(texts)


@pytest.mark.parametrize("tiles", ["", "--tile-size 64"])
def test_a_correction_reaches_the_table_of_its_folder(tiles, monkeypatch):
    monkeypatch.setattr("hierseg.hierarchy.on_disk.MAX_PIXELS", 1000)
    run(f"objects in -o out --diameter 6 --bands DAPI --unit nm {tiles}")
    before = pd.read_csv("out/objects.csv")
    assert before["physical_area"].to_numpy() == pytest.approx(before["area"] * 500**2)
    assert before["sum_GFP"].min() > 0
    path = "out/a.hierseg" if tiles else "out/a.npz"
    first = np.argwhere(hierseg.io.read_values("out/labels/a.tif") == 1)[0]
    hierseg.Hierarchy.load(path).discard(first, min_score=0.5).save(path)
    run("objects out -o out --image in")
    after = pd.read_csv("out/objects.csv")
    assert after["area"].tolist() == before["area"][1:].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in saved", "not both"),
        ("saved --diameter 9", "not segmented again"),
        ("in --pixel-size 0", "above 0"),
        ("in --pixel-size 0,5um", "written as 0.65um"),
        ("in --min-area 5um", "such as '20um2'"),
    ],
)
def test_options_that_cannot_apply_are_refused(arguments, message):
    assert message in run(f"objects {arguments} -o out", 2)


def test_an_ome_tiff_of_several_files_is_one_image():
    Path("set").mkdir()
    ome_set(Path("set"), ["c0.ome.tif", "c1.ome.tif"])
    Path("in/a.tif").rename("set/d.tif")
    run("objects set -o out")
    assert sorted(path.name for path in Path("out").glob("*.npz")) == ["c0.ome.npz", "d.npz"]
