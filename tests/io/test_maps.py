"""Maps: GDAL's answer for pixels, mask, transform and CRS is ours."""

import subprocess
import sys

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

from hierseg import read_image
from hierseg._space import Bands, bands_of
from hierseg.io import count_pages, input_files
from image_files import (
    CRS,
    GREY,
    RGB,
    RGBA,
    TRANSFORM,
    VALID,
    WORLD,
    by_gdal,
    by_pillow,
    by_tifffile,
)

PLACE_TAGS = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 500, 900, 0))]


def hidden(image):
    return np.atleast_3d(np.ma.getmaskarray(image))[..., 0]


@pytest.mark.parametrize(
    ("name", "options", "sides"),
    [
        ("a.png", {"driver": "PNG"}, ["a.png.aux.xml"]),
        ("a.jpg", {"driver": "JPEG", "worldfile": "YES"}, ["a.jpg.aux.xml", "a.wld"]),
        ("a.tif", {"profile": "BASELINE"}, ["a.tif.aux.xml"]),
        ("a.jp2", {"driver": "JP2OpenJPEG"}, []),
        ("a!b#c?.tif", {}, []),
    ],
)
def test_the_place_is_found_wherever_gdal_keeps_it(tmp_path, name, options, sides):
    image = read_image(path := by_gdal(tmp_path / name, **options))
    assert (image.crs, image.transform) == (CRS, TRANSFORM)
    assert [file.name for file in input_files(path)] == [name, *sides]


@pytest.mark.parametrize(
    ("name", "world"),
    [("IMG.JPG", "IMG.jgw"), ("IMG.JPG", "img.Jgw"), ("a.tif", "a.TFW"), ("a.bmp", "a.wld")],
)
def test_world_files_in_any_case(tmp_path, name, world):
    path = by_pillow(tmp_path / name, RGB)
    (tmp_path / world).write_text(WORLD)
    (prj := path.with_suffix(".prj")).write_text(wkt := rasterio.CRS.from_string(CRS).to_wkt())
    image = read_image(path)
    assert (image.crs, image.transform) == (wkt, TRANSFORM)
    assert input_files(path) == [path, tmp_path / world, prj]
    (tmp_path / world).write_text("10 0 0")
    with pytest.raises(ValueError, match=f"{world} must hold six numbers"):
        read_image(path)


def test_side_files_are_found_in_a_folder_too_large_to_list(tmp_path, monkeypatch):
    monkeypatch.setattr("hierseg.io.files._MAX_LISTED", 1)
    paths = [tmp_path / name for name in ("A.JPG", "A.JGW", "A.JPG.aux.xml")]
    for path in paths:
        path.touch()
    assert input_files(paths[0]) == paths
    assert input_files(tmp_path / "gone/a.tif") == [tmp_path / "gone/a.tif"]


def test_a_crs_and_a_transform_come_apart_or_together(tmp_path):
    image = read_image(by_gdal(tmp_path / "a.tif", crs=None))
    assert (image.crs, image.transform) == (None, TRANSFORM)
    (tmp_path / "b.tfw").write_text(WORLD)
    image = read_image(by_gdal(tmp_path / "b.tif", transform=None))
    assert (image.crs, image.transform) == (CRS, TRANSFORM)


def test_a_code_with_another_unit_is_not_that_code(tmp_path):
    keys = [1, 1, 0, 3, 1024, 0, 1, 1, 3072, 0, 1, 26917, 3076, 0, 1, 9002]
    path = by_tifffile(tmp_path / "a.tif", GREY, extratags=[*PLACE_TAGS, (34735, "H", 16, keys)])
    assert rasterio.CRS.from_user_input(read_image(path).crs).linear_units == "foot"


def test_a_picture_that_a_gis_has_only_shown_stays_a_picture(tmp_path):
    path = by_tifffile(tmp_path / "a.tif", RGB, extratags=[(274, "H", 1, 3)])
    with pytest.warns(UserWarning, match="no geotransform"), rasterio.open(path) as file:
        file.stats()
    (tmp_path / "a.aux").write_text(r"\relax")
    assert len(input_files(path)) == 3
    assert_array_equal(read_image(path), RGB[::-1, ::-1], strict=True)


@pytest.mark.parametrize("place", [{}, {"crs": None, "transform": None}])
@pytest.mark.parametrize(
    "coding", [{}, {"photometric": "minisblack"}, {"interleave": "band"}, {"photometric": "ycbcr"}]
)
def test_jpeg_in_tiff(tmp_path, coding, place):
    ramps = np.uint8(np.indices((40, 56)).sum(axis=0)[..., None] + [0, 60, 120])
    path = by_gdal(tmp_path / "a.tif", ramps, compress="jpeg", **coding, **place)
    assert np.abs(read_image(path) - ramps.astype(int)).mean() < 2


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("tag", ["3.4028234663852886e+38", "3.40282e+38", "3.403e38", "3.4e38"])
def test_a_rounded_tag_for_the_lowest_float_masks(tmp_path, tag, sign):
    heights = np.where(VALID, GREY, sign * np.finfo(np.float32).max).astype(np.float32)
    nodata = (42113, "s", 0, "-" * (sign < 0) + tag)
    path = by_tifffile(tmp_path / "a.tif", heights, extratags=[nodata])
    assert_array_equal(hidden(read_image(path)), ~VALID)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nodata_masks_what_gdal_masks(tmp_path, dtype):
    values = np.array([[-9999.9, -9999.9001, -9999.8, 0]], dtype)
    with rasterio.open(path := by_gdal(tmp_path / "a.tif", values, nodata=-9999.9)) as file:
        assert_array_equal(hidden(read_image(path)), file.read_masks(1) == 0)


def test_the_users_nodata_counts_as_well(tmp_path):
    path = by_gdal(tmp_path / "a.tif", np.int16([[-1, -2, 3]]), nodata=-1)
    assert hidden(read_image(path, nodata=-2)).tolist() == [[True, True, False]]
    path = by_pillow(tmp_path / "a.png", np.uint8([[[0, 0, 0], [0, 9, 0]]]))
    assert hidden(read_image(path, nodata=0)).tolist() == [[True, False]]


def test_bands_have_names_and_colors_come_first(tmp_path):
    def name(file):
        file.descriptions = ("B02", "B03", "B04", "B08")
        file.colorinterp = [ColorInterp[role] for role in ("blue", "green", "red", "undefined")]

    bands = np.dstack([RGB, GREY // 2]).astype(np.uint16)
    image = read_image(path := by_gdal(tmp_path / "a.tif", bands, edit=name))
    assert_array_equal(image, bands[..., [2, 1, 0, 3]])
    assert bands_of(image) == Bands(("B04", "B03", "B02", "B08"), are_colors=True)
    chosen = read_image(path, bands=["b08", 0, "B03"])
    assert_array_equal(chosen, bands[..., [3, 2, 1]])
    assert bands_of(chosen) == bands_of(image[..., [3, 0, 1]]) == Bands(("B08", "B04", "B03"))
    for choice, message in [("B11", "one of 'B04', 'B03'"), (4, "from 0 to 3"), ([], "empty")]:
        with pytest.raises(ValueError, match=message):
            read_image(path, bands=choice)


def test_bands_that_are_not_colors_are_measurements(tmp_path):
    assert bands_of(read_image(by_gdal(tmp_path / "a.tif"))) is None
    assert bands_of(read_image(by_gdal(tmp_path / "b.tif", np.uint16(RGB)))) == Bands(("",) * 3)


def test_each_page_of_a_map_has_its_place(tmp_path):
    for page in (GREY, ~GREY):
        by_tifffile(path := tmp_path / "a.tif", page, append=True, extratags=PLACE_TAGS)
    assert count_pages(path) == 2
    assert_array_equal(read_image(path, page=1), ~GREY)
    assert read_image(path, page=1).transform == TRANSFORM


@pytest.mark.parametrize("bend", [0, 90])
def test_ground_control_points_are_kept_or_refused(tmp_path, bend):
    corners = [(0, 0, 0), (0, 56, 0), (40, 0, 0), (40, 56, bend)]
    points = [GroundControlPoint(r, c, 500 + 10 * c + dx, 900 - 10 * r) for r, c, dx in corners]
    path = by_gdal(tmp_path / "a.tif", gcps=points, transform=None)
    if bend:
        with pytest.raises(ValueError, match=r"4 ground control points.*gdalwarp"):
            read_image(path)
    else:
        assert read_image(path).crs == CRS
        assert read_image(path).transform == pytest.approx(TRANSFORM, abs=1e-9)


@pytest.mark.parametrize("driver", ["GTiff", "JPEG", "PNG", "JP2OpenJPEG"])
def test_a_map_cut_short_is_refused(tmp_path, driver):
    path = by_gdal(tmp_path / "a.tif", driver=driver)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(ValueError, match=r"cannot read .*a\.tif: "):
        read_image(path)


@pytest.mark.parametrize("write", [by_gdal, by_tifffile])
@pytest.mark.parametrize("top", [0, 1])
def test_a_blank_fourth_band_or_a_flag_is_a_band(tmp_path, write, top):
    bands = np.dstack([RGB, np.uint8(VALID * top)])
    image = read_image(write(tmp_path / "a.tif", bands))
    assert not np.ma.is_masked(image)
    assert_array_equal(image, bands)


@pytest.mark.parametrize(("write", "name"), [(by_gdal, "a.tif"), (by_pillow, "a.png")])
def test_an_alpha_that_would_hide_nearly_all_of_a_picture_needs_a_choice(tmp_path, write, name):
    speck = np.zeros_like(GREY)
    speck[:4, :4] = 255
    path = write(tmp_path / name, bands := np.dstack([RGB, speck]))
    with pytest.raises(ValueError, match=r"would hide 99.3% .*--alpha"):
        read_image(path)
    assert_array_equal(hidden(read_image(path, alpha="mask")), speck == 0)
    for alpha, expected in (("band", bands), ("ignore", RGB)):
        assert_array_equal(np.ma.filled(read_image(path, alpha=alpha), 0), expected)
    # At the edge of a mosaic, nothing lies under the transparency.
    for shown in (speck > 0, speck < 0):
        assert_array_equal(hidden(read_image(write(path, bands * shown[..., None]))), ~shown)


def test_a_photo_does_not_import_gdal(tmp_path):
    paths = [by_pillow(tmp_path / name, RGB) for name in ("a.jpg", "a.png", "a.tif")]
    code = "import sys, hierseg; [*map(hierseg.read_image, sys.argv[1:])]; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, check=True)
    assert not {b"rasterio", b"zarr", b"xarray"} & set(run.stdout.split())


@pytest.mark.parametrize("name", ["b.tif", "a.tif.msk", "a.tif.MsK", "a.tif.ovr"])
def test_a_vrt_is_not_followed_to_another_file(tmp_path, name):
    other, path = by_gdal(tmp_path / "other.tif", RGBA[..., 3]), by_gdal(tmp_path / "a.tif")
    (tmp_path / name).write_text(
        '<VRTDataset rasterXSize="56" rasterYSize="40"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    with pytest.raises(ValueError, match=f"{name}.* is not a"):
        read_image(path if name.startswith("a") else tmp_path / name)


def test_metadata_are_not_followed_to_another_file(tmp_path):
    other = by_gdal(tmp_path / "other.tif")
    path = by_gdal(
        tmp_path / "a.tif", edit=lambda f: f.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=other)
    )
    with pytest.raises(ValueError, match="OVERVIEW_FILE"):
        read_image(path)


def test_a_side_file_that_names_a_file_as_the_crs_is_not_followed(tmp_path):
    (other := tmp_path / "other.wkt").write_text(rasterio.CRS.from_string(CRS).to_wkt())
    (tmp_path / "a.png.aux.xml").write_text(f"<PAMDataset><SRS>{other}</SRS></PAMDataset>")
    assert type(read_image(by_pillow(tmp_path / "a.png", RGB))) is np.ndarray


def test_an_erdas_side_file_may_not_name_one_of_gdals_virtual_files(tmp_path):
    (tmp_path / "a.aux").write_bytes(b"EHFA_HEADER_TAG\0/vsimem/a.tif")
    with pytest.raises(ValueError, match=r"a\.aux names a remote file"):
        read_image(by_gdal(tmp_path / "a.tif"))
