"""Microscopes' and scanners' files, and stacks of any kind."""

import pickle

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from hierseg import read_image
from hierseg._space import Bands, Place, bands_of, place_of
from hierseg.io import count_pages, input_files
from image_files import GREY, RGB, STACK, by_tifffile, ome_set, ome_zarr

SIZE = Place(spacing=(0.5, 0.25), unit="um")
NAMES = ["DAPI", "GFP"]
RAMP = np.uint16([[0], [256], [0]] * np.arange(256))


def ome_tiff(path):
    metadata = {"PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25, "Channel": {"Name": NAMES}}
    return by_tifffile(path, STACK, "ZCYX", ome=True, metadata=metadata)


def imagej(path):
    metadata = {"unit": r"\u00B5m", "Labels": NAMES}
    return by_tifffile(path, STACK[0], "CYX", imagej=True, resolution=(4, 2), metadata=metadata)


@pytest.mark.parametrize(
    "write", [ome_tiff, imagej, ome_zarr, lambda p: ome_zarr(p, zarr_format=3)]
)
def test_channel_names_and_pixel_size(tmp_path, write):
    image = read_image(path := write(tmp_path / "a.tif"), page=0)
    assert (place_of(image), bands_of(image)) == (SIZE, Bands(("DAPI", "GFP")))
    assert (image.spacing, image.unit, image.band_names) == ((0.5, 0.25), "um", ("DAPI", "GFP"))
    part = pickle.loads(pickle.dumps(image[::2, :, 1] / 2))
    assert (part.spacing, part.band_names) == ((1, 0.25), ("GFP",))
    assert_array_equal(read_image(path, page=0, bands="gfp"), STACK[0, 1])


def test_a_smaller_level_of_an_ome_zarr(tmp_path):
    level = ome_zarr(tmp_path / "a.zarr") / "1"
    assert count_pages(level) == 5
    image = read_image(level, page=4, bands="DAPI")
    assert_array_equal(image, STACK[4, 0, ::2, ::2])
    assert image.spacing == (1, 0.5)
    assert level.parent / ".zattrs" in input_files(level)
    with pytest.raises(ValueError, match="has 5 pages"):
        read_image(level.parent)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "metadata": {"unit": "inch"}}])
def test_dots_per_inch_are_no_calibration(tmp_path, options):
    path = by_tifffile(tmp_path / "a.tif", RGB, resolution=(300, 300), **options)
    assert type(read_image(path)) is np.ndarray


def test_a_lookup_table_is_only_for_display(tmp_path):
    channels = np.stack([GREY, ~GREY])
    path = by_tifffile(tmp_path / "a.tif", channels, "CYX", imagej=True, colormap=RAMP)
    assert_array_equal(read_image(path), np.moveaxis(channels, 0, -1))
    assert_array_equal(read_image(by_tifffile(path, GREY, imagej=True, colormap=RAMP)), GREY)
    notes = {"description": "ImageJ=1.53t\n", "metadata": None}
    tifffile.imwrite(path, GREY, photometric="miniswhite", **notes)
    assert_array_equal(read_image(path), GREY)


def test_imagejs_indexed_colors_are_colors(tmp_path):
    colors = RGB.reshape(-1, 3)[:256]
    path = by_tifffile(tmp_path / "a.tif", GREY, imagej=True, colormap=np.uint16(colors.T) << 8)
    assert_array_equal(read_image(path), colors[GREY])


def test_three_channels_are_not_colors(tmp_path):
    channels = np.uint16(RGB).transpose(2, 0, 1)
    for options in (
        {"axes": "CYX", "imagej": True},
        {"axes": "CYX", "ome": True},
        {"photometric": "rgb"},
        {"axes": "CYX", "photometric": "rgb"},
    ):
        image = read_image(by_tifffile(tmp_path / "a.tif", channels, **options))
        assert bands_of(image) == Bands(("", "", ""))


def test_a_slides_thumbnail_and_label_are_not_pages(tmp_path):
    notes = "Aperio Image Library v12\n56x40|MPP = 0.5"
    with tifffile.TiffWriter(path := tmp_path / "a.svs") as tiff:
        tiff.write(RGB, tile=(16, 16), description=notes, metadata=None)
        tiff.write(RGB[::4, ::4], description=notes, metadata=None)
        tiff.write(RGB[::2, ::2], tile=(16, 16), description=notes, metadata=None)
        tiff.write(RGB[:9, :9], description="Aperio Image Library v12\nlabel 9x9", metadata=None)
    assert_array_equal(image := read_image(path), RGB)
    assert image.spacing == (0.5, 0.5)


@pytest.mark.parametrize(
    "sizes", [[(60, 80), (80, 60), (60, 80), (60, 80)], [(80, 60), (40, 30), (20, 15)]]
)
def test_pages_come_in_the_files_order(tmp_path, sizes):
    first, *rest = (Image.new("L", size, shade) for shade, size in enumerate(sizes))
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=rest)
    pages = range(count_pages(path))
    assert [read_image(path, page=page)[0, 0] for page in pages] == list(range(len(sizes)))


def test_the_axes_of_a_bare_stack_follow_channel_axis(tmp_path):
    stack = STACK[:, 0]
    np.save(tmp_path / "a.npy", stack)
    for path in (by_tifffile(tmp_path / "a.tif", stack), tmp_path / "a.npy"):
        assert_array_equal(read_image(path, channel_axis=0), np.moveaxis(stack, 0, -1))
        assert_array_equal(read_image(path, channel_axis=2), stack)
        assert_array_equal(read_image(path, channel_axis=None, page=3), stack[3])
    assert count_pages(tmp_path / "a.tif") == 5


def test_a_stack_that_tifffile_gave_imagej_as_channels(tmp_path):
    path = by_tifffile(tmp_path / "a.tif", STACK[:, 0], imagej=True)
    assert read_image(path).shape == (40, 56, 5)
    assert_array_equal(read_image(path, channel_axis=None, page=3), STACK[3, 0])
    assert_array_equal(
        read_image(by_tifffile(path, np.stack([RGB, ~RGB]), imagej=True), page=1), ~RGB
    )


def test_nan_is_not_spread_along_an_axis_that_may_not_be_the_bands(tmp_path):
    planes = np.ones((3, 8, 9))
    planes[1, 2, 3] = np.nan
    np.save(path := tmp_path / "a.npy", planes)
    assert np.argwhere(read_image(path).mask).tolist() == [[1, 2, 3]]
    assert np.argwhere(read_image(path, channel_axis=0).mask[..., 0]).tolist() == [[2, 3]]


def test_an_ome_tiff_of_several_files(tmp_path):
    first, second = ome_set(tmp_path, ["c0.ome.tif", "c1.ome.tif"])
    assert_array_equal(read_image(second), np.moveaxis(STACK[0], 0, -1))
    assert input_files(first) == [first, second]
    second.unlink()
    assert input_files(first) == [first]
    with pytest.raises(ValueError, match=r"missing.*c1\.ome\.tif"):
        read_image(first)


def test_an_ome_tiff_does_not_reach_out_of_its_folder(tmp_path):
    (tmp_path / "in").mkdir()
    first, _ = ome_set(tmp_path / "in", ["c0.ome.tif", "../c1.ome.tif"])
    with pytest.raises(ValueError, match="outside its folder"):
        read_image(first)
