"""Masks, labels and rough masks, in all the ways in which people save one drawing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from hierseg.io import read_labels, read_mask, read_soft_mask, read_values
from hierseg.io.layers import open_layer
from image_files import TRANSFORM, by_gdal, by_pillow, by_tifffile

ROWS, COLUMNS = np.indices((64, 80))
DISC = np.hypot(ROWS - 30, COLUMNS - 40) < 22
WHITE = DISC * np.uint8(255)
LABELS = np.uint8(DISC * (1 + (COLUMNS > 39)))
COLORS = np.uint8([[0, 0, 0], [0, 0, 200], [200, 0, 0]])


def sheet(color, alpha=WHITE):
    return np.dstack([np.broadcast_to(np.uint8(color), (64, 80, 3)), alpha])


def npy(path, array):
    np.save(path, array)
    return path


MASKS = {
    "grey.png": lambda p: by_pillow(p, WHITE),
    "ones.png": lambda p: by_pillow(p, np.uint8(DISC)),
    "bits.png": lambda p: by_pillow(p, DISC),
    "red.png": lambda p: by_pillow(p, COLORS[2 * DISC]),
    "voc.png": lambda p: by_pillow(p, np.uint8(DISC), palette=[[0, 0, 0], [128, 0, 0]]),
    "white first.png": lambda p: by_pillow(p, np.uint8(~DISC), palette=[[255] * 3, [0] * 3]),
    "clear index.gif": lambda p: by_pillow(p, np.uint8(~DISC), palette=COLORS[1:], transparency=1),
    "white on clear.png": lambda p: by_pillow(p, sheet(255)),
    "black on clear.png": lambda p: by_pillow(p, sheet(0)),
    "black on clear.tif": lambda p: by_tifffile(p, sheet(0)),
    "cut-out.png": lambda p: by_pillow(p, sheet(np.dstack([ROWS + 30] * 3))),
    "opaque.png": lambda p: by_pillow(p, sheet(WHITE[..., None], WHITE | 255)),
    "grey.jpg": lambda p: by_pillow(p, WHITE, quality=90),
    "jpeg by another name.png": lambda p: by_pillow(p, WHITE, format="JPEG", quality=90),
    "lossy.webp": lambda p: by_pillow(p, WHITE, quality=90),
    "jpeg.tif": lambda p: by_pillow(p, WHITE, compression="jpeg", quality=90),
    "fax.tif": lambda p: by_tifffile(p, ~DISC, photometric="miniswhite", metadata=None),
    "booleans.tif": lambda p: by_tifffile(p, DISC),
    "map.tif": lambda p: by_gdal(p, WHITE, nodata=0),
    "booleans.npy": lambda p: npy(p, DISC),
    "network.npy": lambda p: npy(p, np.float32(DISC)[None]),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_way_to_save_a_mask(tmp_path, name):
    path = MASKS[name](tmp_path / name)
    assert_array_equal(np.asarray(read_mask(path)), DISC, strict=True)
    assert_array_equal(np.asarray(read_labels(path)) > 0, DISC)
    soft = read_soft_mask(path)
    assert not np.ma.is_masked(soft)
    assert_array_equal(soft > soft.max() / 2, DISC)
    for window in (np.s_[:8, :8], np.s_[25:35, 35:45], np.s_[:30, 20:]):
        assert_array_equal(open_layer(path).read(window).data.any(axis=2), DISC[window])


LABEL_FILES = {
    "numbers.png": lambda p: by_pillow(p, LABELS),
    "rgb.png": lambda p: by_pillow(p, np.dstack([LABELS] * 3)),
    "palette.png": lambda p: by_pillow(p, LABELS, palette=COLORS),
    "no black.png": lambda p: by_pillow(p, LABELS, palette=~COLORS),
    "black last.png": lambda p: by_pillow(p, np.uint8([2, 1, 0])[LABELS], palette=COLORS[::-1]),
    "colors.png": lambda p: by_pillow(p, COLORS[LABELS]),
    "colors.webp": lambda p: by_pillow(p, COLORS[LABELS], lossless=True),
    "on clear.png": lambda p: by_pillow(p, sheet(COLORS[LABELS] + ~WHITE[..., None])),
    "one-hot.npy": lambda p: npy(p, np.eye(5, dtype=np.float32)[LABELS]),
    "one-hot first.npy": lambda p: npy(p, np.stack([LABELS == 1, LABELS == 2])),
    "one-hot.tif": lambda p: by_tifffile(p, np.eye(4, dtype=np.uint8)[LABELS]),
}


@pytest.mark.parametrize("name", LABEL_FILES)
def test_every_way_to_save_labels(tmp_path, name):
    labels = read_labels(LABEL_FILES[name](tmp_path / name))
    assert not np.ma.is_masked(labels)
    assert_array_equal(labels, LABELS)


@pytest.mark.parametrize("tones", [[0, 1, 2], [0, 128, 255], [0, 30, 255], [0, 200, 255], COLORS])
def test_labels_in_a_jpeg_are_refused(tmp_path, tones):
    with pytest.raises(ValueError, match=r"a\.jpg: lossy.*save them as PNG"):
        read_labels(by_pillow(tmp_path / "a.jpg", np.uint8(tones)[LABELS], quality=95))


def test_a_black_stroke_on_a_clear_sheet_is_a_scribble(tmp_path):
    strokes = np.zeros((64, 80, 4), np.uint8)
    strokes[10, :9], strokes[20, :9] = (255, 0, 0, 255), (0, 0, 0, 255)
    assert read_labels(by_pillow(tmp_path / "a.png", strokes))[[0, 10, 20], 0].tolist() == [0, 1, 2]


def test_nodata_and_a_clear_margin_are_unlabelled(tmp_path):
    margin = ROWS < 4
    on_map = by_gdal(tmp_path / "a.tif", np.where(margin, np.uint8(255), LABELS), nodata=255)
    drawn = by_pillow(tmp_path / "a.png", sheet(COLORS[LABELS], ~margin * np.uint8(255)))
    for path in (on_map, drawn):
        assert_array_equal(read_labels(path).mask, margin)
        assert_array_equal(read_labels(path).data, LABELS)
        assert_array_equal(read_mask(path), DISC)
    assert read_mask(on_map).transform == read_labels(on_map).transform == TRANSFORM


def test_a_rough_mask_keeps_its_greys(tmp_path):
    greys = np.uint8(DISC * COLUMNS * 4)
    optimised = Image.fromarray(greys).convert("RGB").convert("P", palette=Image.Palette.ADAPTIVE)
    optimised.save(tmp_path / "a.png")
    assert_array_equal(read_soft_mask(tmp_path / "a.png"), greys)
    assert_array_equal(read_soft_mask(by_pillow(tmp_path / "b.png", sheet(255, greys))), greys)


def test_what_is_not_one_map_is_refused(tmp_path):
    heat = by_pillow(tmp_path / "a.png", np.uint8(np.dstack([ROWS, COLUMNS, ROWS + 9])))
    with pytest.raises(ValueError, match="in colour"):
        read_soft_mask(heat)
    scores = npy(tmp_path / "a.npy", np.dstack([DISC * 0.9, 1 - DISC * 0.9]))
    for read in (read_labels, read_soft_mask):
        with pytest.raises(ValueError, match="2 bands"):
            read(scores)


@pytest.mark.parametrize("top", [19, 1000])
def test_a_pgm_keeps_its_numbers(tmp_path, top):
    numbers = np.arange(20, dtype="u1" if top < 256 else ">u2").reshape(4, 5)
    (path := tmp_path / "a.pgm").write_bytes(b"P5 5 4 %d\n" % top + numbers.tobytes())
    assert_array_equal(read_values(path), numbers)
    assert_array_equal(read_labels(path), numbers)
