"""What xarray and rioxarray write, from the store and as a ``DataArray``."""

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray
import zarr
from numpy.testing import assert_array_equal

from hierseg import read_image
from hierseg._space import Bands, Place
from hierseg.io import count_pages, input_files
from hierseg.io.source import open_source
from image_files import CRS, GREY, RGB, TRANSFORM, VALID, by_gdal


@pytest.fixture
def data(tmp_path):
    path = by_gdal(tmp_path / "a.tif", RGB * VALID[..., None], nodata=0)
    with rioxarray.open_rasterio(path) as opened:
        return opened.load().rename("v")


def stored(data, path, zarr_format=3):
    data.to_zarr(path := path / "a.zarr", mode="w", consolidated=False, zarr_format=zarr_format)
    return path


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("order", [("band", "y", "x"), ("x", "y", "band")])
def test_any_order_of_axes(data, tmp_path, order, zarr_format):
    data = data.transpose(*order)
    path = stored(data, tmp_path, zarr_format)
    for image in (path, path / "v", zarr.open_array(path / "v"), data, data.chunk(16)):
        source = open_source(image)
        assert source.place == Place(crs=CRS, transform=TRANSFORM)
        assert_array_equal(source.read().filled(7), np.where(VALID[..., None], RGB, 7))
    assert path / "x" in {file.parent for file in input_files(path / "v")}


def test_the_place_follows_a_selection(data):
    part = data.isel(x=slice(2, None, 2), y=slice(1, None))
    assert open_source(part).place.transform == (20, 0, 515, 0, -10, 890)
    with pytest.raises(ValueError, match="x coordinates are unevenly spaced"):
        open_source(data.isel(x=[0, 1, 2, 40]))


def test_a_rotated_grid_without_coordinates(tmp_path):
    turned = (10, 2, 500, 2, -10, 900)
    data = xarray.DataArray(GREY, dims=("y", "x"), name="v").rio.write_crs(CRS)
    path = stored(data.rio.write_transform(rasterio.Affine(*turned)), tmp_path)
    assert read_image(path).transform == turned


def test_names_and_dates(data, tmp_path):
    named = data.assign_coords(band=["nir", "red", "green"])
    assert open_source(named).bands == Bands(("nir", "red", "green"))
    path = stored(xarray.concat([named, named // 2], "time"), tmp_path)
    assert count_pages(path) == 2
    assert_array_equal(read_image(path, page=1, bands="red").data, RGB[..., 1] * VALID // 2)
    assert open_source(data.rename(band="time")).n_bands == 3
    with pytest.raises(ValueError, match="image has 3 pages"):
        open_source(data.rename(band="z"))


def test_a_crs_that_names_a_file_is_not_opened(data, tmp_path):
    (other := tmp_path / "other.wkt").write_text(data.rio.crs.to_wkt())
    data.spatial_ref.attrs["spatial_ref"] = str(other)
    with pytest.raises(ValueError, match="crs must be"):
        read_image(stored(data, tmp_path))


def test_a_group_of_several_rasters_names_them(data, tmp_path):
    path = stored(xarray.Dataset({"a": data, "b": data}), tmp_path)
    with pytest.raises(ValueError, match=r"2 rasters.*a, b"):
        read_image(path)
