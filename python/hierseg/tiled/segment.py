"""From a raster of any size to its hierarchy."""

import hashlib
import math
from collections.abc import Iterable
from importlib.metadata import distributions
from typing import Any

import numpy as np
from dask.delayed import delayed
from numpy.typing import ArrayLike

from hierseg._base.checks import as_count, as_number, check_choice
from hierseg._base.types import PathLike, Seed
from hierseg._space.bands import BandChoice
from hierseg._space.grid import MAX_TILES, Grid
from hierseg._space.place import as_place, with_pixel_size
from hierseg.hierarchy import Hierarchy, assemble
from hierseg.hierarchy.file import FORMAT_VERSION
from hierseg.hierarchy.on_disk import BasinsOnDisk
from hierseg.hierarchy.store import Folder, Run
from hierseg.io.hidden import Alpha
from hierseg.io.source import Source, open_source
from hierseg.methods.detector import LocalDetector, with_mean_colors
from hierseg.methods.recipe import Recipe
from hierseg.methods.registry import METHODS, TILED_METHODS, Entry, Method
from hierseg.model import Model
from hierseg.picture import Picture
from hierseg.picture.overview import Overview
from hierseg.picture.scale import MAX_SCALE, resized
from hierseg.picture.windows import ALIGNMENT
from hierseg.provenance import Provenance
from hierseg.spectral import SpectralStep
from hierseg.tiled.engine import compute
from hierseg.tiled.raster import Raster, open_raster, readable_in_windows
from hierseg.tiled.seams import sew
from hierseg.tiled.survey import Survey, survey
from hierseg.tiled.tiles import TileStore, Worker

_MIN_SCALE = 1 / 8


def segment_tiled(
    image: Any,
    store: PathLike | None = None,
    *,
    method: Method = "learned",
    model: Model | PathLike | None = None,
    diameter: float | None = None,
    scale: float | None = None,
    device: str | None = None,
    tile_size: int | None = None,
    page: int | None = None,
    channel_axis: int | None = -1,
    bands: BandChoice | None = None,
    mask: Any = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    value_range: ArrayLike | None = None,
    spacing: float | Iterable[float] | None = None,
    unit: str | None = None,
    crs: str | None = None,
    transform: Any = None,
    rng: Seed = 0,
    progress: bool = True,
) -> Hierarchy:
    """Turn a raster that is larger than memory into one hierarchy, tile by tile.

    The tiles run on Dask's threads, or on the cluster of the current ``distributed.Client``.

    Parameters
    ----------
    image : path-like, or (H, W) or (H, W, C) array
        An image file or a Zarr store; or a Dask, Zarr, xarray or NumPy array. Pixels that are
        masked, transparent, nodata or NaN are left out.
    store : path-like, optional
        The folder in which to keep the result, for `Hierarchy.load`. An interrupted run resumes
        from it. An earlier result there is replaced once the new one is complete. By default it
        is a temporary folder, which lasts as long as the hierarchy or one of its arrays.
    method, model, diameter, device, value_range, spacing, unit, rng
        As for `hierseg.segment`.
    scale : float, optional
        Seek contours at this share of the raster's size, from 1/8 to 4. By default that is 1, and
        the objects model searches as in `hierseg.segment`.
    tile_size : int, optional
        The side of a tile, a multiple of 16. By default 2048, or less for many bands or a
        `scale` above 1.
    page, channel_axis, bands, nodata, alpha
        As for `hierseg.read_image`, for files and arrays alike. The planes of a stack are pages.
    mask : path-like or (H, W) array, optional
        Not 0 on the pixels to segment; of any kind that `image` may be.
    crs, transform : optional
        The place on Earth, as in `hierseg.Provenance`, if the source does not record it.
    progress : bool
        Show progress on standard error.

    Returns
    -------
    hierarchy : hierseg.tiled.TiledHierarchy
        Its `cut` and `boundaries` return Dask arrays.

    Examples
    --------
    >>> import dask.array as da
    >>> image = da.zeros((128, 128), chunks=64)
    >>> image[32:96, 32:96] = 1
    >>> labels = segment_tiled(image, tile_size=64, progress=False).cut(n_regions=2)
    >>> labels[[0, 40, 90], 64].compute()
    array([1, 2, 2], dtype=int32)
    """
    check_choice(method, "method", TILED_METHODS)
    if scale is not None:
        scale = as_number(scale, "scale", minimum=_MIN_SCALE, maximum=MAX_SCALE)
    generator = np.random.default_rng(rng)
    recipe = Recipe.of(method, model, scale, SpectralStep(), generator, diameter, device)
    if not isinstance(image, Source):
        image = open_source(
            image, page=page, channel_axis=channel_axis, bands=bands, nodata=nodata, alpha=alpha
        )
    raster = open_raster(image, mask, channel_axis)
    place = with_pixel_size(as_place(raster.place, crs=crs, transform=transform), spacing, unit)
    grid = Grid(raster.shape, _as_tile_size(tile_size, raster.n_bands, scale or 1))
    if math.prod(grid.counts) > MAX_TILES:
        raise ValueError(
            f"image of shape {grid.shape} would have more than {MAX_TILES:,} tiles of {grid.side} "
            "pixels; raise tile_size, or segment a part of it"
        )
    folder = Folder(store)
    folder.claim()

    with readable_in_windows(raster, folder.path / ".input") as raster:
        found = survey(raster, grid, value_range, recipe.range_rule, progress=progress)
        raster.source.check_not_empty(any(found.has_data))
        sample = _sample(raster, found, METHODS[method], generator)
        recipe = recipe.with_model(
            lambda: Overview.of(found.thumbnail(), place, raster.bands, grid.shape)
        )
        plan = recipe.plan(sample, place)
        detector = plan.detector([resized(part, plan.scale) for part in sample])
        assert isinstance(detector, LocalDetector)
        provenance = plan.provenance(detector, place)
        tiles = TileStore(Run(folder, _run_name(found, grid, detector, provenance), grid))
        worker = Worker(tiles, found.tones, detector, plan.scale)
        worker.segment(raster, found.has_data, progress=progress)

    sewn = sew(grid, [tiles.read(i) if has else None for i, has in enumerate(found.has_data)])
    basins = BasinsOnDisk(tiles.run, *sewn.pieces)
    tree = with_mean_colors(detector.merge(sewn.summary), sewn.color_sums, basins.areas())
    hierarchy = assemble(basins, tree, provenance)
    if store is not None:
        hierarchy.save(store)
    return hierarchy


def _sample(
    raster: Raster, found: Survey, method: Entry, rng: np.random.Generator
) -> list[Picture]:
    """Read small parts from all over the raster."""
    cells = found.cells or [(slice(0, 1), slice(0, 1))]
    chosen = np.sort(rng.permutation(len(cells))[: method.n_samples])
    grid = Grid(raster.shape, method.sample_side)
    grown = [grid.grown(cells[index], 0, grid.side) for index in chosen]
    windows = {(rows.start, columns.start): (rows, columns) for rows, columns in grown}.values()
    return compute([delayed(found.tones.picture)(raster.part(window)) for window in windows])


def _run_name(found: Survey, grid: Grid, detector: LocalDetector, provenance: Provenance) -> str:
    """Digest all that the tiles depend on, so that no run takes over those of another."""
    release = [package.version for package in distributions(name="hierseg")]
    recipe = provenance.method, provenance.model, provenance.scale, detector.adaptation
    causes = (FORMAT_VERSION, release, found.digest, grid, recipe)
    return f"run-{hashlib.sha256(repr(causes).encode()).hexdigest()[:16]}"


def _as_tile_size(tile_size: int | None, n_bands: int, scale: float) -> int:
    if tile_size is None:
        side = 2048 if n_bands <= 6 else 1024 if n_bands <= 32 else 512
        return side >> max(math.ceil(math.log2(scale)), 0)
    if as_count(tile_size, "tile_size", minimum=64, maximum=2**14) % ALIGNMENT:
        raise ValueError(f"tile_size must be a multiple of {ALIGNMENT}, not {tile_size}")
    return int(tile_size)
