"""Reading and writing files that the tests make."""

import pickle
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from hierseg import read_image
from hierseg.io import GeoImage, count_pages, read_values, write_labels, write_picture
from strategies import generators

RGB = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
TRANSFORM = (10.0, 0.0, 500.0, 0.0, -10.0, 900.0)


def write_with_gdal(path, bands, *, tags=None, mask=None, **profile):
    rasterio = pytest.importorskip("rasterio")
    count, height, width = bands.shape
    profile = {"crs": "EPSG:32618", "transform": rasterio.Affine(*TRANSFORM), **profile}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **profile) as f:
        f.write(bands)
        f.update_tags(**tags or {})
        if mask is not None:
            f.write_mask(mask)
        f.build_overviews([2, 4])
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif", ".TIFF", ".npy"])
@pytest.mark.parametrize("top", [1, 255, 256, 65535, 65536, 2**31 - 1])
def test_labels_come_back_or_are_refused(tmp_path, suffix, top):
    labels, path = np.array([[0, 1], [top, top]]).T, tmp_path / f"labels{suffix}"
    if suffix == ".png" and top > 65535:
        with pytest.raises(ValueError, match=r"write a \.tif"):
            write_labels(path, labels)
        assert not list(tmp_path.iterdir())
    else:
        write_labels(path, labels)
        assert_array_equal(read_values(path), labels)
        assert_array_equal(np.load(path) if suffix == ".npy" else Image.open(path), labels)


def test_lossy_formats_and_float_pictures_are_refused(tmp_path):
    with pytest.raises(ValueError, match="suffix"):
        write_labels(tmp_path / "labels.jpg", [[1]])
    with pytest.raises(ValueError, match="as_rgb"):
        write_picture(tmp_path / "picture.png", RGB / 255)


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 70000, 3), (3, 4), (4, 1)])
def test_pictures_of_any_shape_come_back(tmp_path, shape):
    write_picture(tmp_path / "a.png", picture := np.resize(RGB, shape))
    assert_array_equal(read_image(tmp_path / "a.png"), picture, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".bmp"])
def test_palettes_give_colors_or_indices(tmp_path, suffix):
    indices, palette = RGB[..., 0] % 4, RGB[0, :4]
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes())
    image.save(path := tmp_path / f"a{suffix}")
    assert_array_equal(read_values(path), indices)
    assert_array_equal(read_image(path), palette[indices])


def test_values_of_grey_saved_as_rgba_have_one_band(tmp_path):
    Image.fromarray(RGB[..., 0]).convert("RGBA").save(tmp_path / "a.png")
    assert_array_equal(read_values(tmp_path / "a.png"), RGB[..., 0])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_turns_pixels_and_mask(tmp_path, suffix, orientation):
    image = Image.fromarray(np.dstack([RGB, np.where(RGB[..., :1] > 50, 255, 0).astype(np.uint8)]))
    (exif := image.getexif())[274] = orientation
    image.save(path := tmp_path / f"a{suffix}", exif=exif, lossless=True, exact=True)
    upright, read = np.array(ImageOps.exif_transpose(image)), read_image(path)
    assert_array_equal(read.data, upright[..., :3])
    assert_array_equal(read.mask[..., 0], upright[..., 3] == 0)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.tif", "1", {"compression": "group4"}),
        ("a.tif", "CMYK", {}),
        ("a.tif", "YCbCr", {"compression": "jpeg"}),
        ("a.pbm", "1", {}),
        ("a.avif", "RGB", {}),
    ],
)
def test_rarer_encodings_match_pillow(tmp_path, name, mode, options):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name, **options)
    expected = np.array(Image.open(tmp_path / name).convert("L" if mode == "1" else "RGB"), int)
    assert np.abs(read_image(tmp_path / name) - expected).max() <= 1


def test_premultiplied_colors_are_restored(tmp_path):
    halved = np.dstack([RGB // 2, np.full(RGB.shape[:2], 128, np.uint8)])
    tifffile.imwrite(tmp_path / "a.tif", halved, extrasamples=["assocalpha"])
    assert np.abs(read_image(tmp_path / "a.tif") - RGB.astype(int)).max() <= 3


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
def test_frames_are_pages(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (8, 6), (shade, 0, 0)) for shade in (10, 90, 200))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=rest, lossless=True)
    assert [read_image(path, page=page)[0, 0, 0] for page in range(3)] == [10, 90, 200]
    with pytest.raises(ValueError, match="has 3 pages"):
        read_image(path)
    with pytest.raises(ValueError, match="from 0 to 2, not 3"):
        read_image(path, page=3)


def test_a_cameras_preview_is_not_a_page(tmp_path):
    photo = Image.fromarray(RGB)
    photo.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[photo.reduce(2)])
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape


@pytest.mark.parametrize("flavor", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_microscope_channels_are_bands_and_slices_are_pages(tmp_path, flavor, compression):
    stack = np.arange(5 * 2 * 6 * 7, dtype=np.uint16).reshape(5, 2, 6, 7)
    options = {"compression": compression, "metadata": {"axes": "ZCYX"}, **flavor}
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **options)
    assert count_pages(path) == 5
    assert_array_equal(read_image(path, page=3), np.moveaxis(stack[3], 0, -1))


def test_pages_may_differ_in_shape(tmp_path):
    for page in (RGB, RGB[:9, :, 0]):
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert_array_equal(read_image(tmp_path / "a.tif", page=1), RGB[:9, :, 0])


def test_bands_saved_by_tifffile_without_a_hint(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", bands := np.dstack([RGB, RGB[..., :2]]))
    assert_array_equal(read_image(tmp_path / "a.tif"), bands)


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_gdal_bands_overviews_and_mask(tmp_path, interleave):
    bands, valid = np.resize(RGB, (6, 24, 32)).astype(np.uint16), RGB[..., 0] > 30
    image = read_image(
        write_with_gdal(tmp_path / "a.tif", bands, mask=valid, interleave=interleave)
    )
    assert_array_equal(image.data, np.moveaxis(bands, 0, -1))
    assert_array_equal(image.mask[..., 5], ~valid)
    assert (image.crs, image.transform) == ("EPSG:32618", TRANSFORM)


@pytest.mark.parametrize(
    ("dtype", "nodata", "expected"),
    [("uint8", 0, [1, 0, 0]), ("int16", -9999, [1, 1, 0]), ("float32", np.nan, [1, 1, 0])],
)
def test_nodata_in_one_band_counts_unless_it_could_be_real(tmp_path, dtype, nodata, expected):
    bands = np.ones((2, 8, 8), dtype)
    bands[:, 0, 0] = bands[1, 0, 1] = nodata
    image = read_image(write_with_gdal(tmp_path / "a.tif", bands, nodata=nodata))
    assert image.mask[0, :3, 0].tolist() == expected


@pytest.mark.parametrize("anchor", ["Area", "Point"])
@pytest.mark.parametrize("transform", [TRANSFORM, (3.0, 1.0, 50.0, 1.0, -3.0, 60.0)])
def test_transforms_match_gdal(tmp_path, anchor, transform):
    affine = pytest.importorskip("rasterio").Affine(*transform)
    options = {"tags": {"AREA_OR_POINT": anchor}, "transform": affine, "crs": "EPSG:4326"}
    image = read_image(write_with_gdal(tmp_path / "a.tif", RGB.T, **options))
    assert (image.crs, image.transform) == ("EPSG:4326", transform)


def test_a_custom_crs_is_spelled_out(tmp_path):
    path = write_with_gdal(tmp_path / "a.tif", RGB.T, crs="+proj=laea +lat_0=50 +lon_0=9")
    assert "Lambert_Azimuthal" in read_image(path).crs


def test_world_file(tmp_path):
    write_picture(tmp_path / "a.png", RGB)
    (tmp_path / "a.pgw").write_text("10\n0\n0\n-10\n505\n895\n")
    assert read_image(tmp_path / "a.png").transform == TRANSFORM


def coordinates():
    """An image whose bands are the x and y of its pixels' centres."""
    rows, columns = np.indices((6, 6)) + 0.5
    return GeoImage(np.dstack([500 + 10 * columns, 900 - 10 * rows])).placed("EPSG:1", TRANSFORM)


def assert_in_place(image):
    a, b, c, d, e, f = image.transform
    rows, columns = np.indices(image.shape[:2]) + 0.5
    assert_array_equal(image, np.dstack([a * columns + b * rows + c, d * columns + e * rows + f]))
    assert image.crs == "EPSG:1"


@given(st.slices(6), st.slices(6))
def test_the_place_follows_slices(rows, columns):
    assert_in_place(coordinates()[rows, columns])
    assert_in_place(coordinates()[rows][..., columns, :])


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.astype(np.float32) * 2 / 2,
        lambda image: np.clip(np.abs(image.copy()), 0, 1000),
        lambda image: image[..., [0, 1]],
        lambda image: np.ma.masked_less(image, 0),
        lambda image: pickle.loads(pickle.dumps(image)),
        np.flipud,
    ],
)
def test_the_place_survives(change):
    assert_in_place(change(coordinates()))


@pytest.mark.parametrize(
    "change",
    [
        np.rot90,
        np.ravel,
        lambda image: image[..., 0].T,
        lambda image: image.swapaxes(0, 1),
        lambda image: image[[5, 4, 3, 2, 1, 0]],
        lambda image: image.take([5, 4, 3, 2, 1, 0], axis=1),
        lambda image: image[None],
        lambda image: image[2],
        lambda image: image[image > 600],
    ],
)
def test_the_place_is_dropped_rather_than_stale(change):
    assert change(coordinates()).transform is None


def test_a_small_file_that_declares_a_huge_image_is_refused(tmp_path):
    write_picture(path := tmp_path / "a.png", RGB)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 100_000, 100_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    tifffile.imwrite(tmp_path / "a.tif", RGB, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(60_000)
    for name in ("a.png", "a.tif"):
        with pytest.raises(ValueError, match=r"over the limit.*segment_tiled"):
            read_image(tmp_path / name)


@pytest.mark.filterwarnings("error")
def test_our_size_limit_replaces_pillows(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".gif", ".bmp", ".webp", ".ppm"])
@given(rng=generators)
def test_a_file_cut_short_is_refused_by_name(tmp_path, suffix, rng):
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[: rng.integers(len(content) - 30)])
    with pytest.raises(ValueError, match=rf"cannot read .*a\{suffix}: "):
        read_image(path)


def test_a_stack_cut_short_does_not_pass_for_one_page(tmp_path):
    page = Image.fromarray(RGB)
    page.save(
        path := tmp_path / "a.tif", save_all=True, append_images=[page], compression="tiff_lzw"
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ValueError, match="cut off"):
        read_image(path)


def test_missing_strips_are_not_read_as_black(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, compression="lzw", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ImageLength"].overwrite(5000)
    with pytest.raises(ValueError, match="too few strips"):
        read_image(path)


def test_a_fourth_band_that_is_only_tagged_as_alpha_is_kept(tmp_path):
    bands = np.random.default_rng(0).integers(-2000, 1000, (40, 50, 4)).clip(0).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb", extrasamples=["unassalpha"])
    image = read_image(tmp_path / "a.tif")
    assert not np.ma.is_masked(image)
    assert_array_equal(image, bands)


def test_a_tiff_that_does_not_say_what_its_values_mean_is_not_inverted(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB[..., 0])
    entry = struct.pack("<HHI", 262, 3, 1)
    path.write_bytes(path.read_bytes().replace(entry, struct.pack("<HHI", 263, 3, 1)))
    assert_array_equal(read_image(path), RGB[..., 0])


def test_odd_metadata_do_not_stop_intact_pixels(tmp_path):
    photo, notes = Image.fromarray(RGB), PngImagePlugin.PngInfo()
    notes.add_text("Raw profile type xmp", "ab" * 800_000, zip=True)
    photo.save(tmp_path / "a.png", pnginfo=notes)
    photo.save(tmp_path / "a.jpg", exif=b"Exif\0\0" + bytes(20), dpi=(72, 72))
    screen = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo.convert("CMYK").save(tmp_path / "a.tif", icc_profile=screen)
    assert_array_equal(read_image(tmp_path / "a.png"), RGB)
    assert_array_equal(read_image(tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg"))
    assert_array_equal(read_image(tmp_path / "a.tif"), RGB)
