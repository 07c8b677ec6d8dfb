"""GeoTIFF, Zarr and GeoPackage, read back by the libraries that users open them with."""

import dask.array as da
import numpy as np
import pyogrio.raw
import pytest
import rasterio.features
import shapely
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hierseg
from hierseg import _core
from hierseg.export.geopackage import write_geopackage
from hierseg.export.geotiff import write_geotiff
from hierseg.export.zarr_store import write_zarr
from shared_data import dataset
from tiled_scenes import CRS, TRANSFORM, save_geotiff, tiled

WRITERS = {".tif": write_geotiff, ".zarr": write_zarr, ".gpkg": write_geopackage}


def read_regions(path):
    meta, _, geometries, columns = pyogrio.raw.read(path)
    return meta, shapely.from_wkb(geometries), dict(zip(meta["fields"], columns, strict=True))


@pytest.mark.parametrize("name", ["RGB.byte", "RGBA.uint16", "float_raster_with_nodata"])
def test_real_geotiffs_keep_their_place_and_nodata(name, tmp_path):
    path = dataset("image_files") / "public" / "geotiff" / f"{name}.tif"
    hierarchy = tiled(path, tile_size=400)
    labels = hierarchy.cut(n_regions=40).compute()
    hierarchy.to_geotiff(tmp_path / "a.tif", n_regions=40)
    hierarchy.to_zarr(tmp_path / "a.zarr", n_regions=40)
    hierarchy.to_geopackage(tmp_path / "a.gpkg", n_regions=40)
    with rasterio.open(path) as source, rasterio.open(tmp_path / "a.tif") as result:
        crs, transform = source.crs, source.transform
        assert (result.crs, result.transform, result.nodata) == (crs, transform, 0)
        assert (result.profile["tiled"], result.profile["compress"]) == (True, "deflate")
        assert_array_equal(result.read(1), labels)
    assert_array_equal(labels == 0, np.atleast_3d(hierseg.read_image(path).mask)[..., 0])

    stored = zarr.open_array(tmp_path / "a.zarr")
    assert_array_equal(stored[:], labels)
    assert rasterio.CRS.from_user_input(stored.attrs["crs"]) == crs
    assert rasterio.Affine(*stored.attrs["transform"]) == transform

    meta, polygons, columns = read_regions(tmp_path / "a.gpkg")
    assert rasterio.CRS.from_user_input(meta["crs"]) == crs
    assert len(polygons) == labels.max()
    assert_allclose(shapely.area(polygons), columns["map_area"], rtol=1e-6)
    shapes = zip(polygons, columns["label"], strict=True)
    assert_array_equal(
        rasterio.features.rasterize(shapes, labels.shape, transform=transform), labels
    )


@given(
    st.integers(1, 14), st.integers(1, 14), st.integers(2, 6), st.integers(0, 999), st.booleans()
)
def test_polygons_of_blocks_form_the_whole_coverage(
    tmp_path_factory, height, width, side, seed, simplified
):
    labels = np.random.default_rng(seed).choice(4, (height, width), p=[0.1, 0.6, 0.2, 0.1])
    path = tmp_path_factory.mktemp("polygons") / "a.gpkg"
    write_geopackage(path, da.from_array(labels, chunks=side), simplify=2 * simplified)
    _, polygons, columns = read_regions(path)
    patches = _core.partition.connected_components(labels.astype(np.int32))
    assert sorted(columns["area"]) == sorted(_core.partition.areas(patches))
    assert shapely.is_valid(polygons).all()
    assert shapely.coverage_is_valid(polygons)
    assert shapely.area(polygons).sum() == np.count_nonzero(labels)
    if not simplified:
        assert_array_equal(shapely.area(polygons), columns["area"])


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(suffix, tmp_path):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    path, write = tmp_path / f"a{suffix}", WRITERS[suffix]
    write(path, np.zeros((3, 3), int))
    write(path, [[1, 2]], crs=CRS, transform=TRANSFORM)
    before = contents()
    with pytest.raises(ValueError, match="labels must hold"):
        write(path, da.from_array(np.arange(18, -2, -1).reshape(10, 2), chunks=1))
    assert contents() == before


def test_a_geotiff_that_lacks_its_last_bytes_is_not_published(tmp_path):
    resource = pytest.importorskip("resource")
    labels, path = np.random.default_rng(0).integers(1, 99, (300, 300)), tmp_path / "a.tif"
    write_geotiff(path, labels)
    size, limits = path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.unlink()
    resource.setrlimit(resource.RLIMIT_FSIZE, (size - 100, limits[1]))
    try:
        with pytest.raises(OSError, match="disk full"):
            write_geotiff(path, labels)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_other_peoples_files_are_not_replaced(tmp_path):
    save_geotiff(tmp_path / "a.tif")
    zarr.create_array(tmp_path / "a.zarr", data=np.ones((2, 2)))
    write_geopackage(tmp_path / "a.gpkg", [[1]])
    point = shapely.to_wkb([shapely.Point(0, 0)])
    pyogrio.raw.write(
        tmp_path / "a.gpkg", point, [], [], layer="wells", geometry_type="Point", crs=CRS
    )
    for suffix, write in WRITERS.items():
        with pytest.raises(FileExistsError, match="move it first"):
            write(tmp_path / f"a{suffix}", [[1]])
