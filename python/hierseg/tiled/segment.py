"""From a raster of any size to its hierarchy."""

import math
from collections.abc import Iterable
from functools import partial
from importlib.metadata import distributions
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_count, as_number, check_choice
from hierseg._base.types import PathLike, Seed
from hierseg._space.bands import BandChoice
from hierseg._space.grid import MAX_TILES, Grid
from hierseg._space.place import Place, as_place, with_pixel_size
from hierseg.hierarchy import Hierarchy, assemble
from hierseg.hierarchy.file import FORMAT_VERSION
from hierseg.hierarchy.store import Folder, Run
from hierseg.io.hidden import Alpha
from hierseg.io.source import open_source
from hierseg.io.stack import Stack, open_stack
from hierseg.methods.choice import finds_no_objects, has_sure_boundary
from hierseg.methods.detector import LocalDetector
from hierseg.methods.recipe import Recipe
from hierseg.methods.registry import TILED_METHODS, Method
from hierseg.methods.segment import segment
from hierseg.model import Model
from hierseg.picture.overview import Overview
from hierseg.picture.scale import MAX_SCALE, is_narrow
from hierseg.picture.windows import ALIGNMENT
from hierseg.provenance import Provenance
from hierseg.spectral import SpectralStep
from hierseg.tiled.merging import default_max_basins, merge
from hierseg.tiled.raster import Opened, Raster, holds_volume, open_raster, readable_in_windows
from hierseg.tiled.sample import draw_sample
from hierseg.tiled.survey import Survey, survey
from hierseg.tiled.tiles import TileStore
from hierseg.tiled.worker import Worker, at_scale

_MIN_SCALE = 1 / 8
_MAX_SIDE = 2**14
_BLOCK_SIDE = 256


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
    max_basins: int | None = None,
    page: int | None = None,
    time: int | None = None,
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
    """Turn a raster or a volume that is larger than memory into one hierarchy, tile by tile.

    The tiles run on Dask's threads, or on the cluster of the current ``distributed.Client``.

    Parameters
    ----------
    image : path-like, or (H, W) or (H, W, C) array
        An image file or a Zarr store; or a Dask, Zarr, xarray or NumPy array. Pixels that are
        masked, transparent, nodata or NaN are left out. It is a volume if `hierseg.segment` would
        take it for one, or if its own axes say depth, unless a `page` is chosen.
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
        `scale` above 1, and more in a thin strip. In a volume it is 256 voxels along the finest
        axis, and as long along the others.
    max_basins : int, optional
        If the raster has more basins, the regions of the finest cut that has no more replace them,
        as by `Hierarchy.coarsen`, though never above 0.8 of the default threshold. By default 20
        million, 7 for objects and 5 in a volume, which fit in 8 GB.
    page, channel_axis, bands, nodata, alpha
        As for `hierseg.read_image`, for files and arrays alike.
    time : int, optional
        As for `hierseg.read_volume`.
    mask : path-like, or (H, W) or (D, H, W) array, optional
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
    if max_basins is not None:
        max_basins = as_count(max_basins, "max_basins")
    generator = np.random.default_rng(rng)
    recipe = Recipe.of(method, model, scale, SpectralStep(), generator, diameter, device)
    if not isinstance(image, Opened):
        if page is not None and time is not None:
            raise ValueError("give page for one plane, or time for one volume, not both")
        is_volume = time is not None or (
            page is None and holds_volume(image, channel_axis, spacing)
        )
        opener = partial(open_stack, time=time) if is_volume else partial(open_source, page=page)
        image = opener(image, channel_axis=channel_axis, bands=bands, nodata=nodata, alpha=alpha)
    raster = open_raster(image, mask, channel_axis)
    place = as_place(raster.place, crs=crs, transform=transform)
    place = with_pixel_size(place, spacing, unit, ndim=len(raster.shape))
    if isinstance(image, Stack):
        recipe, grid = recipe.for_volumes(), Grid(raster.shape, _block_sides(tile_size, place))
    else:
        side = _usual_side(raster.shape, raster.n_bands, scale or 1)
        grid = Grid(raster.shape, side if tile_size is None else _as_tile_size(tile_size))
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
        chosen = recipe.with_model(
            lambda: Overview.of(found.thumbnail(), place, raster.bands, grid.shape)
        )
        job = _Job(raster, found, grid, place, folder, max_basins, generator, progress)
        hierarchy, run = job.follow(chosen)
        if chosen is not recipe and finds_no_objects(hierarchy):
            # The thumbnail tells whether a second pass is worth its time.
            glance = segment(
                found.thumbnail().bands, model="photo", channel_axis=0, value_range=(0, 1)
            )
            if has_sure_boundary(glance):
                hierarchy, run = job.follow(recipe.for_kind("photo"))
    if store is None:
        run.remove_others()
    else:
        hierarchy.save(store)
    return hierarchy


class _Job(NamedTuple):
    """A surveyed raster, and where its tiles go."""

    raster: Raster
    found: Survey
    grid: Grid
    place: Place
    folder: Folder
    max_basins: int | None
    rng: np.random.Generator
    progress: bool

    def follow(self, recipe: Recipe) -> tuple[Hierarchy, Run]:
        raster, found, ndim = self.raster, self.found, len(self.grid.shape)
        plan = recipe.plan(self.grid.shape, self.place)
        sample = draw_sample(raster, found, recipe, self.place, self.rng)
        if is_narrow(raster.shape):  # as the tiles will be seen
            sample = [part.transposed() for part in sample]
        detector = plan.detector([at_scale(part, plan.scale) for part in sample])
        del sample
        assert isinstance(detector, LocalDetector)
        provenance = plan.provenance(detector, self.place)
        run = Run.of(self.folder, self.grid, found.digest, *_causes(detector, provenance))
        tiles = TileStore(run)
        worker = Worker(tiles, found.tones, detector, plan.scale)
        counts = worker.segment(raster, found.has_data, progress=self.progress)
        max_basins = self.max_basins or default_max_basins(plan.model.kind, ndim)
        basins, tree = merge(tiles, counts, detector, max_basins)
        return assemble(basins, tree, provenance), basins.run


def _causes(detector: LocalDetector, provenance: Provenance) -> tuple[object, ...]:
    """Return all that the tiles depend on, besides the pixels and the grid."""
    release = [package.version for package in distributions(name="hierseg")]
    recipe = provenance.method, provenance.model, provenance.scale, detector.adaptation
    return FORMAT_VERSION, release, recipe


def _usual_side(shape: tuple[int, ...], n_bands: int, scale: float) -> int:
    side = 2048 if n_bands <= 6 else 1024 if n_bands <= 32 else 512
    side >>= max(math.ceil(math.log2(scale)), 0)
    # The tiles of a strip are longer, since each has a cost of its own.
    return side * max(side // min(shape), 1)


def _as_tile_size(tile_size: int) -> int:
    if as_count(tile_size, "tile_size", minimum=64, maximum=_MAX_SIDE) % ALIGNMENT:
        raise ValueError(f"tile_size must be a multiple of {ALIGNMENT}, not {tile_size}")
    return int(tile_size)


def _block_sides(tile_size: int | None, place: Place) -> tuple[int, ...]:
    """Make cubes, since a halo is equally long in all directions."""
    side = _as_tile_size(_BLOCK_SIDE if tile_size is None else tile_size)
    spacing = place.spacing or (1, 1, 1)
    as_count(side, "a volume's tile_size", maximum=1024)
    return tuple(ALIGNMENT * math.ceil(side * min(spacing) / step / ALIGNMENT) for step in spacing)
