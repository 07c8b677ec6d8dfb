"""The reader on files as people save them, against pypng and rasterio."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hierseg import read_image
from shared_data import dataset


def to_8_bits(image, name):
    full = {"float32_0_1.tif": 1, "float32_0_255.tif": 255, "12bit_in_16.tif": 4095}
    levels = np.ma.getdata(image) / (full.get(name) or np.iinfo(image.dtype).max) * 255
    return np.broadcast_to(np.atleast_3d(levels.round()), (*image.shape[:2], 3))


def test_every_way_to_save_one_picture():
    folder = dataset("image_files") / "same_picture"
    with (folder / "expected.csv").open(encoding="utf-8") as table:
        rows = list(csv.reader(table))[1:]
    assert len(rows) == 39
    for name, reference, relation in rows:
        if relation == "error":
            with pytest.raises(ValueError, match=f"cannot read .*{name}: .*(empty|trunc|intact)"):
                read_image(folder / name)
            continue
        image = read_image(folder / name, page=0 if name == "two_pages.tif" else None)
        assert np.ma.isMaskedArray(image) == ("transparent" in relation), name
        error = np.abs(to_8_bits(image, name) - to_8_bits(read_image(folder / reference), ""))
        if relation == "close":
            assert error.mean() < 1.6, name
            assert error.max() <= 12, name
        else:
            shown = ~np.atleast_3d(np.ma.getmaskarray(image))[..., 0]
            assert not error[shown].any(), name


def test_two_pages_need_a_choice():
    path = dataset("image_files") / "same_picture" / "two_pages.tif"
    with pytest.raises(ValueError, match="has 2 pages"):
        read_image(path)
    assert_array_equal(read_image(path, page=1), read_image(path, page=0)[::-1])


def test_pngsuite_matches_pypng():
    png = pytest.importorskip("png")
    paths = sorted((dataset("image_files") / "public" / "pngsuite").glob("*.png"))
    assert len(paths) == 44
    for path in paths:
        width, height, rows, info = png.Reader(bytes=path.read_bytes()).asRGBA()
        expected = np.array(list(rows)).reshape(height, width, 4) / (2 ** info["bitdepth"] - 1)
        image = np.ma.atleast_3d(read_image(path))
        assert np.allclose(image.data / np.iinfo(image.dtype).max, expected[..., :3]), path.name
        assert_array_equal(np.ma.getmaskarray(image)[..., 0], expected[..., 3] == 0, path.name)


def test_every_exif_orientation_comes_upright():
    folder = dataset("image_files") / "public" / "exif_orientation"
    first, *others = (read_image(folder / f"Landscape_{n}.jpg")[::8, ::8] for n in range(1, 9))
    for image in others:
        assert np.abs(image.astype(int) - first).mean() < 4


@pytest.mark.parametrize(
    ("name", "bands"),
    [
        ("RGB.byte.tif", [1, 2, 3]),
        ("RGBA.uint16.tif", [3, 2, 1]),
        ("float_raster_with_nodata.tif", [1]),
    ],
)
def test_geotiffs_match_rasterio(name, bands):
    rasterio = pytest.importorskip("rasterio")
    path = dataset("image_files") / "public" / "geotiff" / name
    image = read_image(path)
    with rasterio.open(path) as raster:
        assert_array_equal(np.atleast_3d(image.data), np.moveaxis(raster.read(bands), 0, -1))
        hidden = np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)
        assert_array_equal(hidden, raster.dataset_mask() == 0)
        assert image.transform == pytest.approx(raster.transform[:6])
        assert rasterio.CRS.from_user_input(image.crs) == raster.crs
