import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import find_boundaries

from hierseg import from_edges
from scenes import are_connected, content, disc, iou

TARGET = disc((100, 120), 30)
THIN = find_boundaries(TARGET, mode="inner")
THICK = ndimage.gaussian_filter(np.float32(THIN), 2) * 4
GAP = disc(TARGET.shape, 5, (50, 90))
MAPS = {
    "thin": THIN,
    "thick": THICK,
    "saturated": ndimage.binary_dilation(THIN, iterations=5),
    "thin with a gap": THIN & ~GAP,
    "thick with a gap": THICK * ~GAP,
    "dotted": THIN & (np.random.default_rng(0).random(THIN.shape) < 0.5),
    "noisy": THICK + np.random.default_rng(0).random(THIN.shape) / 10,
    "logits": 12 * THICK - 6,
}


@pytest.mark.parametrize("spectral", [False, True])
@pytest.mark.parametrize("name", MAPS)
def test_a_contour_encloses_its_region(name, spectral):
    labels = from_edges(MAPS[name], spectral=spectral).cut()
    assert iou(labels == labels[50, 60], TARGET) > 0.9


def test_heights_are_not_stretched():
    assert from_edges(0.3 * THIN).heights.max() == pytest.approx(0.3, abs=0.01)
    assert from_edges(np.uint8(51 * THIN)).heights.max() == pytest.approx(0.2, abs=0.01)
    assert from_edges(THIN, value_range=(0, 2)).heights.max() == pytest.approx(0.5, abs=0.01)


def test_storage_changes_nothing():
    stored = np.uint8(255 * THICK.clip(0, 1))
    same = (np.float32(stored), np.dstack([stored] * 3), stored[..., None])
    assert {content(from_edges(other)) for other in same} == {content(from_edges(stored))}


@pytest.mark.parametrize("full", [1, 7, 255, 4095, 65535])
@pytest.mark.parametrize("stray", [-1e9, 1e9])
def test_stray_pixels_do_not_flatten_the_map(full, stray):
    edges = full * THICK.clip(0, 1).astype(float)
    expected = from_edges(edges)
    edges[3:5, 3:5] = stray
    found = from_edges(edges)
    assert iou(found.cut() == found.cut()[50, 60], TARGET) > 0.9
    assert found.boundaries()[20:].max() == pytest.approx(expected.heights.max(), abs=0.02)


@pytest.mark.parametrize("name", [name for name in MAPS if name != "logits"])
def test_dark_lines_on_white_are_refused_until_the_range_is_turned(name):
    dark = np.uint8(255 - 255 * np.clip(MAPS[name], 0, 1))
    with pytest.raises(ValueError, match=r"dark lines.*value_range=\(255, 0\)"):
        from_edges(dark)
    assert content(from_edges(dark, value_range=(255, 0))) == content(from_edges(255 - dark))


def test_a_weak_line_gains_little_from_a_strong_ridge_that_it_meets():
    edges = np.tile(np.exp(-((np.arange(40.0) - 12) ** 2) / 32), (40, 1))
    edges[20, :12] = np.maximum(edges[20, :12], 0.1)
    halves = np.block([[np.full((20, 12), k), np.full((20, 28), 2)] for k in (0, 1)])
    assert edges[20, :12].mean() > 0.38
    assert from_edges(edges, superpixels=halves).tree.join_heights[0] < 0.15


def test_superpixels_are_the_basins_with_0_as_a_region_and_pieces_apart():
    squares = (np.indices(TARGET.shape) // 10).sum(axis=0) % 2
    hierarchy = from_edges(THICK, superpixels=squares)
    assert hierarchy.n_basins == 120
    assert are_connected(hierarchy.basins)
    assert hierarchy.basins.min() == 1


def test_a_blank_map_is_one_region():
    assert from_edges(np.zeros((9, 9)), spectral=True).n_basins == 1


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="softmax"):
        from_edges(np.dstack([~THIN, THIN]))
    with pytest.raises(ValueError, match="grey with alpha"):
        from_edges(np.dstack([THIN, THIN, THIN, THIN | True]))
    with pytest.raises(ValueError, match="edge_map holds NaN"):
        from_edges(np.full((3, 3), np.nan))
    with pytest.raises(ValueError, match="superpixels must have the image's shape"):
        from_edges(THIN, superpixels=np.eye(3))
