"""``hierseg export``."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.io import loadmat

from hierseg.cli import main
from strategies import hierarchy_of

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
HIERARCHY = hierarchy_of(PIXELS / 255)


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HIERARCHY.save("a.npz")
    return lambda line: CliRunner().invoke(main, f"export -o out -j 1 {line}")


def test_each_format_holds_the_chosen_cut(export, tmp_path):
    pytest.importorskip("shapely")
    Image.fromarray(PIXELS).save("a.png")
    formats = "--to geojson --to coco --to csv --to ucm2"
    result = export(f"a.npz {formats} --regions 4 --simplify 2 --image a.png --image-suffix png")
    assert result.exit_code == 0, result.output

    geojson = json.loads((tmp_path / "out/geojson/a.geojson").read_text())
    assert geojson == HIERARCHY.to_geojson(image=PIXELS, n_regions=4, simplify=2)
    coco = json.loads((tmp_path / "out/coco/a.json").read_text())
    assert coco == HIERARCHY.to_coco(image_name="a.png", n_regions=4)
    table = pd.DataFrame(HIERARCHY.region_table(PIXELS, n_regions=4))
    pd.testing.assert_frame_equal(pd.read_csv("out/csv/a.csv"), table, check_dtype=False)
    np.testing.assert_array_equal(loadmat("out/ucm2/a.mat")["ucm2"], HIERARCHY.ucm2())


def test_a_damaged_file_is_named_and_the_rest_finish(export, tmp_path):
    (tmp_path / "broken.npz").write_bytes(b"PK")
    result = export("broken.npz a.npz --to csv")
    assert result.exit_code == 1
    assert "broken.npz is not a readable hierseg hierarchy" in result.output
    assert [path.name for path in (tmp_path / "out/csv").iterdir()] == ["a.csv"]


def test_coco_does_not_guess_the_images_name(export):
    result = export("a.npz --to coco")
    assert result.exit_code == 2
    assert "--image-suffix" in result.output
