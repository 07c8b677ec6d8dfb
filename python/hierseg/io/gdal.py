"""Maps and JPEG 2000, through GDAL."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._space import Place
from hierseg.io.files import TIFF_SIGNATURES, beside, projection_files, world_files
from hierseg.io.plane import RGB, WHOLE, Decoder, Plane, Role

# Formats that hold their own pixels. Others, such as VRT, could name any path or URL to read.
_DRIVERS = {
    "GTiff": TIFF_SIGNATURES,
    "JP2OpenJPEG": (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG",),
    "BMP": (b"BM",),
    "GIF": (b"GIF8",),
    "PNM": (b"P5", b"P6"),
    "WEBP": (b"RIFF",),
}
WINDOWED_DRIVERS = ("GTiff", "JP2OpenJPEG")
_ERDAS = b"EHFA_HEADER_TAG\0"
_SETTINGS = {
    "GDAL_CACHEMAX": 64 * 2**20,  # or it keeps blocks until they fill a twentieth of the memory
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,  # or it paints the rest of a cut-off JPEG grey
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # or it does not notice that a PNG is cut off
}
_warnings_lock = threading.Lock()


def driver_for(signature: bytes) -> str | None:
    """Name GDAL's driver for a file that starts so."""
    return next((name for name, starts in _DRIVERS.items() if signature.startswith(starts)), None)


@contextmanager
def gdal_dataset(
    path: Path | str, mode: str = "r", *, driver: str = "GTiff", **profile: Any
) -> Iterator[Any]:
    """Open a raster with rasterio. It need not be georeferenced."""
    import rasterio

    # For a TIFF, GDAL would keep a pool of threads, which does not survive a fork.
    n_threads = _core.runtime.thread_count() if driver == "JP2OpenJPEG" else 1
    with rasterio.Env(GDAL_NUM_THREADS=str(n_threads), **_SETTINGS):
        with _warnings_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            name = path.absolute() if isinstance(path, Path) else path
            dataset = rasterio.open(name, mode, driver=driver, **profile)
        with dataset:
            yield dataset


def crs_text(crs: Any) -> str | None:
    """Spell one of rasterio's systems as its EPSG code, or in WKT if it is not exactly one."""
    if not crs:
        return None
    code = crs.to_epsg(confidence_threshold=100)
    return f"EPSG:{code}" if code else str(crs.to_wkt())


class GdalDecoder(Decoder):
    def __init__(self, path: Path, driver: str) -> None:
        self._path, self._driver = path.absolute(), driver
        _check_side_files(path)
        with self._opened(self._path) as dataset:
            self.is_map = _is_map(dataset) or bool(world_files(path))
            numbers = [name.split(":")[1] for name in dataset.subdatasets if driver == "GTiff"]
        self._pages = [self._path, *(f"GTIFF_DIR:{n}:{self._path}" for n in numbers[1:])]
        self.n_pages = len(self._pages)

    def plane(self, page: int) -> Plane:
        name: Any = self._pages[page]
        with self._opened(name) as dataset:
            coding = dataset.tags(ns="IMAGE_STRUCTURE")
            is_lossy = "JPEG" in (self._driver, coding.get("COMPRESSION", "").split(" ")[-1])
            is_raw = self._driver == "GTiff" and "COMPRESSION" not in coding
            plane = Plane(
                samples=_GdalSamples(name, dataset),
                roles=tuple(_roles(dataset)),
                names=tuple(text or "" for text in dataset.descriptions),
                nodata=tuple(dataset.nodatavals),
                palette=_palette(dataset),
                place=_place(dataset, self._path),
                block=(1, 1) if is_raw else dataset.block_shapes[0],
                is_lossy=is_lossy or coding.get("COMPRESSION_REVERSIBILITY") == "LOSSY",
            )
        if self._driver in WINDOWED_DRIVERS:
            return plane
        return replace(plane, samples=plane.read(WHOLE, range(plane.n_bands)), block=(1, 1))

    @contextmanager
    def _opened(self, name: Path | str) -> Iterator[Any]:
        with gdal_dataset(name, driver=self._driver) as dataset:
            # GDAL would open that file, with any driver, as soon as it is asked for a mask.
            if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS") or dataset.tags(ns="OVERVIEWS"):
                raise ValueError("its metadata name an OVERVIEW_FILE to be opened; remove that")
            yield dataset


class _GdalSamples:
    """A raster as an (H, W, C) array. It holds no open file, so any thread can read from it."""

    def __init__(self, name: Path | str, dataset: Any) -> None:
        self._name, self._driver = name, dataset.driver
        self.shape = (*dataset.shape, dataset.count)
        self.dtype = np.dtype(dataset.dtypes[0].replace("complex_int16", "complex64"))
        self._mask_of = _mask_bands(dataset)

    def __getitem__(self, index: tuple[slice, slice, Any]) -> NDArray[Any]:
        window = tuple((span.start, span.stop) for span in index[:2])
        bands = np.arange(1, self.shape[2] + 1)[index[2]].tolist()
        values = np.empty([*(stop - start for start, stop in window), len(bands)], self.dtype)
        masks = sorted({self._mask_of[band] for band in bands if band in self._mask_of})
        with gdal_dataset(self._name, driver=self._driver) as dataset:
            try:
                dataset.read(bands, window=window, out=values.transpose(2, 0, 1))
                if not masks:
                    return values
                hidden = ~dataset.read_masks(masks, window=window).all(axis=0)
            except OSError as error:
                raise ValueError(error.__cause__ or error) from error
        return np.ma.MaskedArray(values, np.broadcast_to(hidden[..., None], values.shape))


def _check_side_files(path: Path) -> None:
    """Refuse masks and overviews that could name other files: GDAL opens them with any driver."""
    endings = [path.suffix + ending for ending in (".msk", ".ovr", ".aux")]
    for side in beside(path, [*endings, ".aux"]):
        with side.open("rb") as file:
            start = file.read(len(_ERDAS))
        is_ignored = side.suffix.lower() == ".aux" and start[:-1].upper() != _ERDAS[:-1]
        if not (is_ignored or start.startswith((*TIFF_SIGNATURES, _ERDAS))):
            raise ValueError(f"its side file {side.name} is not a TIFF; remove or rebuild that")
        # Erdas' files name their raster, and GDAL looks whether that exists.
        if start == _ERDAS and re.search(rb"/vsi\w{2,}[/?]", side.read_bytes()):
            raise ValueError(f"its side file {side.name} names a remote file; remove it")


def _mask_bands(dataset: Any) -> dict[int, int]:
    """Map each band that has a stored mask to the first band with the same mask."""
    kinds = ({flag.name for flag in flags} for flags in dataset.mask_flag_enums)
    return {
        band: 1 if "per_dataset" in kind else band
        for band, kind in enumerate(kinds, start=1)
        if kind != {"nodata"} and not kind & {"all_valid", "alpha"}
    }


def _is_map(dataset: Any) -> bool:
    is_placed = dataset.crs or not dataset.transform.is_identity or dataset.gcps[0]
    is_described = dataset.nodata is not None or any(dataset.descriptions)
    return bool(is_placed or is_described or _mask_bands(dataset))


def _roles(dataset: Any) -> Iterator[Role]:
    for band, meaning in enumerate(dataset.colorinterp, start=1):
        if meaning.name != "alpha":
            yield meaning.name if meaning.name in RGB else "measured"
        elif dataset.tags(band, ns="IMAGE_STRUCTURE").get("ALPHA") == "PREMULTIPLIED":
            yield "premultiplied"
        else:
            yield "claimed alpha" if dataset.driver in WINDOWED_DRIVERS else "alpha"


def _palette(dataset: Any) -> NDArray[Any] | None:
    meanings = [meaning.name for meaning in dataset.colorinterp]
    if meanings not in (["palette"], ["palette", "alpha"]):
        return None
    colors = np.array(list(dataset.colormap(1).values()), np.uint8)
    # GDAL makes up a table of greys for one bit.
    is_grey = (colors[:, :3] == colors[:, :1]).all() and colors[:, 3].all()
    return colors[:, :1] if is_grey else colors


def _place(dataset: Any, path: Path) -> Place:
    crs, transform = dataset.crs, dataset.transform
    if transform.is_identity and (points := dataset.gcps[0]):
        crs, transform = dataset.gcps[1], _fitted(points)
    elif transform.is_identity:
        if worlds := world_files(path):
            raise ValueError(f"its world file {worlds[0].name} must hold six numbers")
        return Place(crs=crs_text(crs))
    elif not crs and (projections := projection_files(path)):  # which GDAL passes over
        return Place(
            crs=projections[0].read_text("utf-8-sig", "replace").strip(), transform=transform
        )
    return Place(crs=crs_text(crs), transform=transform)


def _fitted(points: list[Any]) -> tuple[float, ...]:
    """Return the transform that meets ground control points to within half a pixel."""
    pixels = np.array([(point.col, point.row, 1) for point in points])
    ground = np.array([(point.x, point.y) for point in points])
    fit, _, rank, _ = np.linalg.lstsq(pixels, ground)
    if rank < 3 or np.abs((pixels @ fit - ground) @ np.linalg.pinv(fit[:2])).max() > 0.5:
        raise ValueError(
            f"it is placed by {len(points)} ground control points that no affine transform fits; "
            "warp it to a grid first, as gdalwarp does"
        )
    return tuple(fit.T.ravel().tolist())
