"""Files that can be read in parts: TIFF through GDAL, and Zarr."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.extras import needs_extra
from hierseg._space.place import Transform
from hierseg.io._georeference import geotiff_crs, geotiff_transform, world_file

# GDAL would otherwise keep blocks until they fill a twentieth of the machine's memory.
_GDAL_CACHE_BYTES = 64 * 2**20
_MAX_STRIP_WIDTH = 8192
_warnings_lock = threading.Lock()


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr array or group, in format 2 or 3."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_tiled_hierarchy(path: Path) -> bool:
    """Whether `hierseg.segment_tiled` has written in a folder, to the end or not."""
    return any(path.glob("run-*/pieces.zarr"))


@dataclass(frozen=True)
class TiffHeader:
    """The size and place of a TIFF."""

    n_pixels: int
    n_bands: int
    crs: str | None
    transform: Transform | None


def read_header(path: Path) -> TiffHeader | None:
    """Describe a file if it is a TIFF of one upright image, which `TiffWindows` can read."""
    import tifffile

    with path.open("rb") as file:
        try:
            tiff: Any = tifffile.TiffFile(file)
            (series,) = (s for s in tiff.series if not (s.keyframe.subfiletype & 0b101))
            page = series.keyframe
            keys = page.geotiff_tags or {}
        except Exception:  # `read_image` says what is wrong with it
            return None
        transform = geotiff_transform(keys)
        crs, transform = (geotiff_crs(keys, path), transform) if transform else world_file(path)
        is_upright = transform is not None or page.tags.valueof("Orientation", 1) == 1
    if not is_upright or math.prod(series.shape) != page.size:
        return None
    return TiffHeader(page.imagelength * page.imagewidth, page.samplesperpixel, crs, transform)


@contextmanager
def gdal_tiff(path: Path, mode: str = "r", **profile: Any) -> Iterator[Any]:
    """Open a TIFF with rasterio, which need not be georeferenced."""
    with needs_extra("gis"):
        import rasterio

    with rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE_BYTES):
        with _warnings_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            dataset = rasterio.open(path.absolute(), mode, driver="GTiff", **profile)
        with dataset:
            yield dataset


def with_hidden(values: NDArray[Any], hidden: NDArray[np.bool_]) -> np.ma.MaskedArray[Any, Any]:
    """Mask whole pixels of an (H, W, C) array."""
    mask = np.broadcast_to(hidden[..., None], values.shape)
    # Dask cannot send small integers between workers with NumPy's own fill value, 999999.
    return np.ma.MaskedArray(values, mask, fill_value=0)


class TiffWindows:
    """A TIFF as an (H, W, C) array whose slices are masked arrays, as from `read_image`.

    It holds no open file, so any thread or process can read from it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with gdal_tiff(path) as dataset:
            height, width = dataset.shape
            # Each window of such a file would decode the whole width of its rows.
            is_striped = dataset.block_shapes[0][1] >= width and dataset.compression is not None
            self._roles = _band_roles(dataset)
            self.needs_tiles = is_striped and width > _MAX_STRIP_WIDTH
        corner = self[0:1, 0:1]
        self.shape, self.dtype = (height, width, corner.shape[2]), corner.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        window = tuple((span.start, span.stop) for span in index[:2])
        with gdal_tiff(self._path) as dataset:
            try:
                values, hidden = _read(dataset, self._roles, window)
            except OSError as error:
                raise ValueError(f"cannot read {self._path}: {error.__cause__ or error}") from error
        return with_hidden(values, hidden)[:, :, *index[2:]]

    def tiled_copy(self, path: Path) -> "TiffWindows":
        """Copy the file into square blocks, without loss."""
        import rasterio.shutil

        layout = {"tiled": True, "compress": "zstd", "zstd_level": 1, "bigtiff": "yes"}
        row_of_blocks = 256 * self.shape[1] * (self.shape[2] + 1) * self.dtype.itemsize
        cache = rasterio.Env(GDAL_CACHEMAX=max(2 * row_of_blocks, _GDAL_CACHE_BYTES))
        with gdal_tiff(self._path) as dataset, cache:
            try:
                rasterio.shutil.copy(dataset, path, driver="GTiff", **layout)
            except rasterio._err.CPLE_BaseError as error:
                raise ValueError(f"cannot copy {self._path} into tiles: {error}") from error
        return TiffWindows(path)


def _band_roles(dataset: Any) -> list[str]:
    """Name what each band holds, after a look at any alpha in windows along the diagonal."""
    from hierseg.io._tiff import is_transparency

    roles = [role.name for role in dataset.colorinterp]
    if "alpha" in roles:
        corners = np.linspace(0, dataset.shape, 8, endpoint=False).astype(int).tolist()
        windows = (((y, y + 128), (x, x + 128)) for y, x in corners)
        samples = [dataset.read(roles.index("alpha") + 1, window=w).ravel() for w in windows]
        if not is_transparency(np.concatenate(samples)):
            roles[roles.index("alpha")] = "undefined"
    return roles


def _read(dataset: Any, roles: list[str], window: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return a window's bands without alpha, red, green and blue first, and its hidden pixels."""
    from hierseg.io._tiff import nodata_pixels

    rgb = ["red", "green", "blue"]
    first = [roles.index(role) for role in rgb] if set(rgb) <= set(roles) else []
    others = [band for band, role in enumerate(roles) if band not in first and role != "alpha"]
    values = np.moveaxis(dataset.read([band + 1 for band in first + others], window=window), 0, 2)
    hidden = np.zeros(values.shape[:2], np.bool_)
    if dataset.nodata is not None:
        hidden |= nodata_pixels(values, dataset.nodata)
    if "alpha" in roles:
        hidden |= dataset.read(roles.index("alpha") + 1, window=window) == 0
    if [flag.name for flag in dataset.mask_flag_enums[0]] == ["per_dataset"]:
        hidden |= dataset.read_masks(1, window=window) == 0
    if roles[0] == "palette":
        values = np.array(list(dataset.colormap(1).values()), np.uint8)[values[..., 0], :3]
    return values, hidden
