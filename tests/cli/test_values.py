"""The options that settle how values and areas are read."""

import numpy as np
import pytest
import rasterio
from click.testing import CliRunner
from PIL import Image

from hierseg.cli import main
from hierseg.io import read_values


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize(("square_metres", "n_regions"), [(3000, 4), (3400, 1)])
def test_a_minimum_area_on_a_map_in_degrees_is_in_square_metres(square_metres, n_regions):
    fields = np.kron(np.uint8([[20, 240], [160, 90]]), np.ones((64, 64), np.uint8))  # 3,270 each
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-5, 0, 30, 0, -1e-5, 50)}
    with rasterio.open("a.tif", "w", "GTiff", 128, 128, 1, dtype="uint8", **place) as file:
        file.write(fields[None])
    run(f"segment a.tif -o out --min-map-area {square_metres}")
    assert read_values("out/labels/a.tif").max() == n_regions


def test_dark_lines_are_read_as_the_refusal_says():
    cross = np.full((60, 60), 255, np.uint8)
    cross[30] = cross[:, 30] = 0
    Image.fromarray(cross).save("a.png")
    assert "--value-range 255 0" in run("segment a.png -o out --edges", status=1)
    run("segment a.png -o out --edges --value-range 255 0")
    assert read_values("out/labels/a.png").max() == 4


def test_a_square_mask_is_stretched_on_request():
    halves = np.repeat(np.uint8([[0, 255]]), 40, axis=0).repeat(40, axis=1)
    Image.fromarray(halves).save("a.png")
    Image.fromarray(halves[:, ::2]).save("square.png")
    assert "--stretch" in run("snap a.png --soft-mask square.png -o out", status=1)
    run("snap a.png --soft-mask square.png -o out --stretch")
    assert (read_values("out/masks/a.png") == halves).mean() > 0.98
