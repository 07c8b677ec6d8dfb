"""Label images as GeoTIFF."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike
from hierseg._space.blocks import as_label_raster, each_block
from hierseg._space.place import Place, as_place
from hierseg.io._microscopy import ome_description
from hierseg.io.gdal import gdal_dataset

_SOFTWARE = {"TIFFTAG_SOFTWARE": "hierseg"}


def write_geotiff(
    path: PathLike,
    labels: Any,
    *,
    place: Place | None = None,
    crs: str | None = None,
    transform: Iterable[float] | None = None,
) -> None:
    """Write labels to a tiled, deflated int32 GeoTIFF whose nodata value is 0.

    The file appears only once it is complete. It replaces no file but an earlier one of its kind,
    whose overviews and statistics go with it.

    Parameters
    ----------
    path : str or Path
    labels : (H, W) array_like or Dask array of int
        A Dask array is streamed.
    place : Place, optional
        Such as ``hierarchy.place``. With a pixel size and no map, the file is an OME-TIFF, which
        has no nodata value.
    crs, transform : optional
        As in `hierseg.Provenance`. They replace those of `place`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hierseg import read_image
    >>> place = {"crs": "EPSG:32633", "transform": (10, 0, 500, 0, -10, 900)}
    >>> with TemporaryDirectory() as folder:
    ...     write_geotiff(f"{folder}/labels.tif", [[1, 2]], **place)
    ...     read_image(f"{folder}/labels.tif").crs
    'EPSG:32633'
    """
    from rasterio import Affine

    labels, place = as_label_raster(labels), as_place(place, crs=crs, transform=transform)
    profile = {
        "height": labels.shape[0],
        "width": labels.shape[1],
        "count": 1,
        "dtype": "int32",
        "nodata": 0,
        "crs": place.crs,
        "transform": None if place.transform is None else Affine(*place.transform),
        "tiled": True,
        "compress": "deflate",
        "zlevel": 1,
        "bigtiff": "if_safer",
    }
    tags = dict(_SOFTWARE)
    if place.spacing is not None and not place.is_on_map:
        tags["TIFFTAG_IMAGEDESCRIPTION"] = ome_description(place, labels.shape, "int32")
        del profile["nodata"]  # which would mark the file as a map
    with atomic_path(path, is_ours=_is_ours) as draft:
        n_written = 0
        with gdal_dataset(draft, "w", **profile) as dataset:
            dataset.update_tags(**tags)
            for (top, left), block in each_block(labels):
                if count := np.count_nonzero(block):  # GDAL fills the rest with nodata
                    window = (top, top + block.shape[0]), (left, left + block.shape[1])
                    dataset.write(block, 1, window=window)
                    n_written += int(count)
        # GDAL writes the last blocks on closing, and rasterio does not report a failure there.
        if _count_labelled(draft) != n_written:
            raise OSError(f"cannot write all of {path}; is the disk full?")


def _count_labelled(path: Path) -> int | None:
    try:
        with gdal_dataset(path) as dataset:
            blocks = (dataset.read(1, window=window) for _, window in dataset.block_windows(1))
            return sum(int(np.count_nonzero(block)) for block in blocks)
    except OSError:
        return None


def _is_ours(path: Path) -> bool:
    try:
        with gdal_dataset(path) as dataset:
            return bool(dataset.tags().items() >= _SOFTWARE.items())
    except OSError:
        return False
