"""Filters that work a tile at a time give what they do in one piece."""

import numpy as np
import pytest

import hierseg
from hierseg.methods.pb_lite import label_contrast
from hierseg.ridges import ridge_orientation

CALLS = [hierseg.sobel, hierseg.canny, lambda image: ridge_orientation(image[..., 0], sigma=1)]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("shape", [(310, 470), (2, 45_000), (2500, 40)])
def test_tiles_change_no_value(monkeypatch, shape, call):
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    whole = call(image)
    monkeypatch.setattr("hierseg.picture.filters._TILE_SIDE", 64)
    np.testing.assert_array_equal(call(image), whole)


def test_tiles_change_no_contrast_of_labels(monkeypatch):
    maps = list(np.random.default_rng(0).integers(3, size=(1, 1157, 1170), dtype=np.uint8))
    tiled = label_contrast(maps, rings=False)
    monkeypatch.setattr("hierseg.picture.filters._TILE_SIDE", 2000)
    np.testing.assert_allclose(tiled, label_contrast(maps, rings=False), atol=1e-6)
