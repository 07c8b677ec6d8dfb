"""On every kind of file, whole reading is right and any window agrees with it."""

import pickle

import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_array_equal

from hierseg import read_image
from hierseg._space import bands_of, place_of
from hierseg._space.grid import Grid
from hierseg.io.source import open_source
from hierseg.tiled.engine import compute
from hierseg.tiled.raster import open_raster, readable_in_windows
from image_files import GREY, RGB, RGBA, STACK, VALID, by_gdal, by_pillow, by_tifffile, ome_zarr

PLANE = np.moveaxis(STACK[3], 0, -1)
HEIGHTS = np.where(VALID, GREY / 8, np.nan).astype(np.float32)
COLORS = RGB.reshape(-1, 3)[:256]
BLOCKS = {"tiled": True, "blockxsize": 16, "blockysize": 32}


def holed(image):
    return np.ma.MaskedArray(image, np.broadcast_to(~VALID.T, image.T.shape).T)


def with_mask(file):
    file.write_mask(VALID)


def with_colors(file):
    file.write_colormap(1, dict(enumerate(map(tuple, COLORS))))


def npy(path):
    np.save(path := path.with_suffix(".npy"), RGB)
    return path


def plain_zarr(path):
    planes = np.moveaxis(RGB * VALID[..., None], 2, 0)
    zarr.create_array(path, data=planes, dimension_names="cyx", attributes={"nodata": 0})
    return path


def cf_zarr(path):
    xarray.DataArray(HEIGHTS.T, dims=("x", "y"), name="height").to_zarr(path, consolidated=False)
    return path


KINDS = {
    "map": (by_gdal, RGB),
    "map in bands": (lambda p: by_gdal(p, interleave="band", compress="lzw", **BLOCKS), RGB),
    "nodata": (lambda p: by_gdal(p, RGB * VALID[..., None], nodata=0), holed(RGB)),
    "alpha": (lambda p: by_gdal(p, RGBA), holed(RGB)),
    "mask band": (lambda p: by_gdal(p, edit=with_mask), holed(RGB)),
    ".msk": (
        lambda p: by_gdal(p, edit=with_mask, env={"GDAL_TIFF_INTERNAL_MASK": False}),
        holed(RGB),
    ),
    "sparse": (
        lambda p: by_gdal(p, GREY * VALID, nodata=0, sparse_ok=True, **BLOCKS),
        holed(GREY),
    ),
    "LERC": (lambda p: by_gdal(p, HEIGHTS, compress="lerc", nodata=np.nan), holed(HEIGHTS)),
    "LERC, unplaced": (
        lambda p: by_gdal(p, RGBA, compress="lerc", crs=None, transform=None),
        holed(RGB),
    ),
    "map with a palette": (lambda p: by_gdal(p, GREY, edit=with_colors), COLORS[GREY]),
    "map of one bit": (lambda p: by_gdal(p, np.uint8(VALID), nbits=1), VALID * 255),
    "PNG map": (lambda p: by_gdal(p, RGBA, driver="PNG"), holed(RGB)),
    "JPEG 2000": (
        lambda p: by_gdal(p, driver="JP2OpenJPEG", reversible=True, quality=100, codec="JP2"),
        RGB,
    ),
    "JPEG 2000 photo": (lambda p: by_pillow(p, RGBA, format="JPEG2000"), holed(RGB)),
    "PNG": (lambda p: by_pillow(p, RGBA, format="PNG"), holed(RGB)),
    "TIFF": (lambda p: by_tifffile(p, RGBA), holed(RGB)),
    "TIFF strips": (lambda p: by_tifffile(p, RGB, compression="lzw", rowsperstrip=7), RGB),
    "TIFF tiles": (lambda p: by_tifffile(p, RGB, compression="zlib", tile=(32, 16)), RGB),
    "TIFF planes": (
        lambda p: by_tifffile(p, RGB.transpose(2, 0, 1), photometric="rgb", tile=(16, 16)),
        RGB,
    ),
    "TIFF, big-endian": (lambda p: by_tifffile(p, STACK[0, 0], byteorder=">"), STACK[0, 0]),
    "TIFF, predicted": (
        lambda p: by_tifffile(p, HEIGHTS, compression="zlib", predictor=True, rowsperstrip=9),
        holed(HEIGHTS),
    ),
    "TIFF of one bit": (lambda p: by_tifffile(p, VALID, metadata=None), ~VALID * 255),
    "TIFF, turned": (lambda p: by_tifffile(p, RGB, extratags=[(274, "H", 1, 3)]), RGB[::-1, ::-1]),
    "TIFF, CMYK": (
        lambda p: by_tifffile(p, np.dstack([~RGB, 0 * GREY]), photometric="separated"),
        RGB,
    ),
    "NPY": (npy, RGB),
    "Zarr": (plain_zarr, holed(RGB)),
    "CF Zarr": (cf_zarr, holed(HEIGHTS)),
    "stack: OME": (lambda p: by_tifffile(p, STACK, "ZCYX", ome=True, tile=(16, 16)), PLANE),
    "stack: OME, channels first": (
        lambda p: by_tifffile(p, STACK.swapaxes(0, 1), "CZYX", ome=True),
        PLANE,
    ),
    "stack: ImageJ": (lambda p: by_tifffile(p, STACK, "ZCYX", imagej=True), PLANE),
    "stack: ImageJ, one header": (
        lambda p: by_tifffile(p, STACK, "ZCYX", imagej=True, truncate=True),
        PLANE,
    ),
    "stack: 3-D tiles": (
        lambda p: by_tifffile(p, STACK[:, 0], volumetric=True, tile=(2, 16, 16)),
        STACK[3, 0],
    ),
    "stack: bands last": (lambda p: by_tifffile(p, np.moveaxis(STACK, 1, -1)), PLANE),
    "stack: bands last, deflated": (
        lambda p: by_tifffile(p, np.moveaxis(STACK, 1, -1), compression="zlib"),
        PLANE,
    ),
    "stack: OME-Zarr": (ome_zarr, PLANE),
}


def assert_same_image(found, expected):
    found, expected = np.ma.atleast_3d(found, expected)
    assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
    assert_array_equal(np.ma.filled(found, 0), np.ma.filled(expected, 0))


@pytest.mark.parametrize("kind", KINDS)
def test_windows_agree_with_the_whole(kind, tmp_path, monkeypatch):
    write, expected = KINDS[kind]
    path, page = write(tmp_path / "a.tif"), 3 if kind.startswith("stack") else None
    whole, source = read_image(path, page=page), open_source(path, page=page)
    assert_same_image(whole, expected)
    assert (source.place, source.bands) == (place_of(whole), bands_of(whole))
    last = read_image(path, page=page, bands=[source.n_bands - 1, 0])
    assert_same_image(last, np.ma.atleast_3d(whole)[..., [-1, 0]])

    windows = list(Grid(source.shape, 23).windows())
    sent = pickle.loads(pickle.dumps(source))
    monkeypatch.setattr("hierseg.tiled.raster._MAX_BLOCK_WIDTH", {2: 50})  # strips are copied
    with readable_in_windows(open_raster(source), tmp_path / "scratch") as raster:
        parts = compute([raster.part(window) for window in windows])
    for window, part in zip(windows, parts, strict=True):
        assert part.dtype == whole.dtype
        assert_same_image(part, whole[window])
        assert_same_image(sent.read(window), whole[window])


def test_a_window_of_a_huge_stack_reads_no_more(tmp_path):
    side = 23 * 1024
    tiles = (np.ones((1024, 1024), np.uint8) if i == 0 else None for i in range(2 * 23**2))
    layout = {"shape": (2, side, side), "dtype": "u1", "tile": (1024, 1024), "compression": "zlib"}
    path = by_tifffile(tmp_path / "a.ome.tif", tiles, "CYX", **layout)
    assert open_source(path).read(np.s_[1023:1025, :1]).tolist() == [[[1, 0]], [[0, 0]]]
    with pytest.raises(ValueError, match=r"a\.ome\.tif.*over the limit"):
        read_image(path)


@pytest.mark.parametrize("write", [by_gdal, by_tifffile])
@pytest.mark.parametrize("is_alpha", [True, False])
def test_alpha_is_judged_once_from_a_sample(write, is_alpha, tmp_path, monkeypatch):
    monkeypatch.setattr("hierseg.io.plane._PATCH_SIDE", 2)
    source = open_source(write(tmp_path / "a.tif", RGBA if is_alpha else np.dstack([RGB, GREY])))
    assert len(source.plane.patches()) == 64
    assert source.n_bands == 4 - is_alpha
