"""Small rasters for the tests of `segment_tiled`."""

import numpy as np
import rasterio

import hierseg
from shared_data import PROJECT

PHOTO = hierseg.read_image(PROJECT / "python/hierseg/samples/coffee.png")
SMALL = PHOTO[::4, ::4].clip(1)  # 100 x 150
CRS, TRANSFORM = "EPSG:32633", (0.5, 0.0, 500_000.0, 0.0, -0.5, 4_000_000.0)


def tiled(image=SMALL, store=None, **options):
    return hierseg.segment_tiled(image, store, **{"tile_size": 64, "progress": False} | options)


def save_geotiff(path, image=SMALL, **profile):
    bands = np.moveaxis(np.atleast_3d(image), 2, 0)
    count, height, width = bands.shape
    profile = {"crs": CRS, "transform": rasterio.Affine(*TRANSFORM), "dtype": bands.dtype} | profile
    with rasterio.open(path, "w", "GTiff", width, height, count, **profile) as file:
        file.write(bands)
    return path


def assert_same(first, second):
    np.testing.assert_array_equal(first.basins, second.basins)
    np.testing.assert_array_equal(first.tree.joins, second.tree.joins)
    np.testing.assert_array_equal(first.heights, second.heights)


def assert_same_partition(first, second):
    first, second = np.asarray(first), np.asarray(second)
    np.testing.assert_array_equal(first == 0, second == 0)
    n_pairs = len(np.unique(first.astype(np.int64) << 32 | second))
    assert n_pairs == len(np.unique(first)) == len(np.unique(second))
