"""From a raster of any size to its hierarchy."""

import hashlib
import math
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from typing import Any, Literal

import numpy as np
from dask.delayed import delayed
from numpy.typing import ArrayLike

from hierseg._base.checks import as_count, as_number, check_choice
from hierseg._base.types import PathLike, Seed
from hierseg._space.place import as_crs
from hierseg.hierarchy import Hierarchy
from hierseg.methods.gpb import Gpb
from hierseg.methods.learned import Learned
from hierseg.methods.segment import Detector, with_mean_colors
from hierseg.model import Model, as_model, palette_of
from hierseg.picture import Picture, check_same_place
from hierseg.picture.scale import MAX_SCALE, resized, restored
from hierseg.picture.windows import ALIGNMENT, OVERLAP, WINDOW_SIDE
from hierseg.provenance import Provenance
from hierseg.spectral import SpectralStep
from hierseg.tiled.engine import compute
from hierseg.tiled.folder import Folder, Run
from hierseg.tiled.grid import MAX_TILES, Grid, Window, relative
from hierseg.tiled.hierarchy import Pieces, TiledHierarchy
from hierseg.tiled.pieces import cut_out
from hierseg.tiled.raster import Part, Raster, open_raster, readable_in_windows
from hierseg.tiled.seams import sew
from hierseg.tiled.survey import Survey, Tones, survey
from hierseg.tree import Tree
from hierseg.watershed import RegionGraph

_HALO = 80  # working pixels; with fewer, two tiles disagree about the basins at their seam
_MIN_SCALE = 1 / 8
_N_TEXTON_CELLS = 48
# gPb's eigenvectors depend on all of a window, so two tiles agree only if they use the very same
# windows. They do if both cover a whole number of these strides.
_STRIDE = WINDOW_SIDE - OVERLAP


def segment_tiled(
    image: Any,
    store: PathLike | None = None,
    *,
    method: Literal["learned", "gpb"] = "learned",
    model: Model | PathLike | None = None,
    scale: float = 1,
    tile_size: int | None = None,
    channel_axis: int | None = -1,
    mask: Any = None,
    nodata: float | None = None,
    value_range: ArrayLike | None = None,
    crs: str | None = None,
    transform: Any = None,
    rng: Seed = 0,
    progress: bool = True,
) -> TiledHierarchy:
    """Turn a raster that is larger than memory into one hierarchy, tile by tile.

    The tiles run on Dask's threads, or on the cluster of the current ``distributed.Client``.

    Parameters
    ----------
    image : path-like, or (H, W) or (H, W, C) array
        A GeoTIFF or a Zarr store; or a Dask, Zarr, xarray or NumPy array. Pixels that are
        masked, transparent, nodata or NaN are left out.
    store : path-like, optional
        The folder in which to keep the result, for `Hierarchy.load`. An interrupted run resumes
        from it. An earlier result there is replaced once the new one is complete. By default it
        is a temporary folder, which lasts as long as the hierarchy or one of its arrays.
    method, model, value_range, rng
        As for `hierseg.segment`.
    scale : float
        Seek contours at this share of the raster's size, from 1/8 to 4.
    tile_size : int, optional
        The side of a tile, a multiple of 16. By default 2048, or less for many bands or a
        `scale` above 1.
    channel_axis : int or None
        The axis of the bands, unless the array names its axes.
    mask : path-like or (H, W) array, optional
        Not 0 on the pixels to segment; of any kind that `image` may be.
    nodata : float, optional
        A value that marks pixels without data.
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
    check_choice(method, "method", ("learned", "gpb"))
    scale = as_number(scale, "scale", minimum=_MIN_SCALE, maximum=MAX_SCALE)
    weights, generator = as_model(model), np.random.default_rng(rng)
    raster = open_raster(image, channel_axis)
    if mask is not None:
        raster = replace(raster, mask=open_raster(mask, name="mask", shape=raster.shape))
        check_same_place(raster.mask, "mask", raster)
    if nodata is not None and not (isinstance(nodata, float) and math.isnan(nodata)):
        raster = replace(raster, nodata=as_number(nodata, "nodata"))
    provenance = Provenance(
        method,
        weights.fingerprint,
        scale,
        crs=raster.crs if crs is None else as_crs(crs),
        transform=raster.transform if transform is None else transform,
    )
    grid = Grid(raster.shape, _as_tile_size(tile_size, raster.n_bands, scale))
    if math.prod(grid.counts) > MAX_TILES:
        raise ValueError(
            f"image of shape {grid.shape} would have more than {MAX_TILES:,} tiles of {grid.side} "
            "pixels; raise tile_size, or segment a part of it"
        )
    folder = Folder(store)
    folder.claim()

    with readable_in_windows(raster, folder.path / ".input") as raster:
        found = survey(raster, grid, value_range, progress=progress)
        detector: Detector = Learned(weights, palette_of(found.tones.n_bands))
        if method == "gpb":
            detector = _fit_gpb(raster, found, weights, scale, generator)
        run = Run(folder, _run_name(found, grid, detector, scale), grid)
        _segment_tiles(raster, found, _Worker(run, found.tones, detector, scale), progress)

    sewn = sew(grid, [run.read_graph(i) if has else None for i, has in enumerate(found.has_data)])
    areas, *sums = (
        np.bincount(sewn.graph.basins[1:], of_pieces)[1:]
        for of_pieces in (sewn.areas, *sewn.colors.T)
    )
    hierarchy = TiledHierarchy(
        Pieces(run, sewn.n_pieces, sewn.graph.basins[1:], sewn.areas, sewn.boxes),
        with_mean_colors(sewn.graph.merge_tree(detector.calibrate), np.column_stack(sums), areas),
        replace(provenance, default_threshold=detector.default_threshold),
    )
    if store is not None:
        hierarchy.save(store)
    return hierarchy


@dataclass(frozen=True, eq=False)
class _Worker:
    """Segments one tile and stores it. Doing so twice does no harm, so Dask may retry."""

    run: Run
    tones: Tones
    detector: Detector
    scale: float

    def __call__(self, part: Part, index: int, window: Window, grown: Window) -> None:
        picture, core = self.tones.picture(part), relative(window, grown)
        self.run.write_tile(index, window, *cut_out(self._view(picture), picture.bands[:3], core))

    def _view(self, picture: Picture) -> RegionGraph:
        working = resized(picture, self.scale)
        graph = self._graph(working)
        if working is picture:
            return graph
        # The basins are enlarged as a hierarchy without merges, whose leaves keep their labels.
        n_basins = int(graph.basins.max())
        leaves = Tree(n_basins, graph.pairs[:0], graph.strengths[:0], {"i": np.arange(n_basins)})
        enlarged = restored(Hierarchy(graph.basins, leaves), working, picture)
        labels = np.append(0, enlarged.attributes["i"] + 1).astype(np.int32)
        return graph._replace(basins=labels[enlarged.basins])

    def _graph(self, picture: Picture) -> RegionGraph:
        if not isinstance(self.detector, Gpb):
            return self.detector.region_graph(picture)
        # At the raster's end, masked pixels fill up the last stride.
        padding = [
            (0, (OVERLAP - length) % _STRIDE if count > 1 else 0)
            for length, count in zip(picture.shape, self.run.grid.counts, strict=True)
        ]
        valid = np.ones(picture.shape, np.bool_) if picture.mask is None else picture.mask
        if np.any(padding):
            bands = np.pad(picture.bands, [(0, 0), *padding], "symmetric")
            graph = self.detector.region_graph(Picture(bands, np.pad(valid, padding)))
            return graph._replace(basins=graph.basins[: valid.shape[0], : valid.shape[1]])
        return self.detector.region_graph(picture)


def _segment_tiles(raster: Raster, found: Survey, worker: _Worker, progress: bool) -> None:
    """Do the tiles that hold data and are not yet on disk."""
    run = worker.run
    step, overlap = (_STRIDE, OVERLAP) if isinstance(worker.detector, Gpb) else (ALIGNMENT, 0)
    growth = [length / worker.scale for length in (_HALO, step, overlap)]
    run.start()
    work, tasks = delayed(worker, traverse=False), []
    for index, window in enumerate(run.grid.windows()):
        if found.has_data[index] and not run.has_tile(index):
            grown = run.grid.grown(window, *growth)
            tasks.append(work(raster.part(grown), index, window, grown))
    compute(tasks, "Segmenting", progress=progress)


def _run_name(found: Survey, grid: Grid, detector: Detector, scale: float) -> str:
    """Digest all that the tiles depend on, so that no run takes over those of another."""
    release = [package.version for package in distributions(name="hierseg")]
    textons = np.concatenate(detector.textons).tobytes() if isinstance(detector, Gpb) else None
    causes = (release, found.digest, grid, detector.model.fingerprint, textons, scale)
    return f"run-{hashlib.sha256(repr(causes).encode()).hexdigest()[:16]}"


def _as_tile_size(tile_size: int | None, n_bands: int, scale: float) -> int:
    if tile_size is None:
        side = 2048 if n_bands <= 6 else 1024 if n_bands <= 32 else 512
        return side >> max(math.ceil(math.log2(scale)), 0)
    if as_count(tile_size, "tile_size", minimum=64, maximum=2**14) % ALIGNMENT:
        raise ValueError(f"tile_size must be a multiple of {ALIGNMENT}, not {tile_size}")
    return int(tile_size)


def _fit_gpb(
    raster: Raster, found: Survey, model: Model, scale: float, rng: np.random.Generator
) -> Gpb:
    """Fit the textons to samples from all over the raster."""
    cells = found.cells or [(slice(0, 1), slice(0, 1))]
    chosen = np.sort(rng.permutation(len(cells))[:_N_TEXTON_CELLS])
    pictures = compute([delayed(found.tones.picture)(raster.part(cells[i])) for i in chosen])
    return Gpb.for_pictures([resized(p, scale) for p in pictures], model, SpectralStep(), rng)
