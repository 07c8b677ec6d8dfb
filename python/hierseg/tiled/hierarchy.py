"""A hierarchy whose basins stay on disk."""

from __future__ import annotations

import html
import math
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import delayed
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.archive import read_archive, write_archive
from hierseg._base.checks import MAX_PIXELS, as_count
from hierseg._base.types import Floats, Ints, PathLike
from hierseg._space.areas import area_in_pixels
from hierseg.export.geopackage import write_geopackage
from hierseg.export.geotiff import write_geotiff
from hierseg.export.zarr_store import write_zarr
from hierseg.hierarchy.hierarchy import Hierarchy, pack_tree, unpack_tree
from hierseg.provenance import Provenance
from hierseg.tiled.folder import FORMAT_VERSION, INDEX, RUN_NAME, Folder, Run
from hierseg.tiled.grid import Grid, Window
from hierseg.tree import Tree

_KIND = "tiled hierarchy"


@dataclass(frozen=True, eq=False)
class Pieces:
    """The labels on disk, and what is known of each piece without reading them."""

    run: Run
    counts: NDArray[np.int64]  # for each tile
    basins: Ints  # the label of each piece's basin
    areas: NDArray[np.int64]
    boxes: NDArray[np.int64]

    def paint(self, table: Ints) -> da.Array:
        """Return ``table[basins]``. Each task carries only its own tile's part of the table."""
        grid, values = self.run.grid, np.split(table[self.basins], np.cumsum(self.counts)[:-1])
        name = f"hierseg-labels-{tokenize(str(self.run.path), self.basins, table)}"
        tiles = zip(np.ndindex(grid.counts), grid.windows(), values, strict=True)
        graph = {(name, *at): (_paint_tile, self.run, window, own) for at, window, own in tiles}
        return da.Array(graph, name, grid.chunks, meta=np.empty((0, 0), np.int32))


def _paint_tile(run: Run, window: Window, values: Ints) -> Ints:
    if not values.any():
        return np.zeros([span.stop - span.start for span in window], np.int32)
    return _core.partition.relabel(run.read_pieces(window, len(values)), np.insert(values, 0, 0))


def _loading_basins(name: str) -> Any:
    """Make an inherited method that needs all pixels at once run on `in_memory`."""

    def method(self: TiledHierarchy, *arguments: Any, **options: Any) -> Any:
        return getattr(self.in_memory(), name)(*arguments, **options)

    method.__name__ = name
    method.__doc__ = f"As `Hierarchy.{name}`, if the basins fit `in_memory`."
    return method


class TiledHierarchy(Hierarchy):
    """What `hierseg.segment_tiled` returns: a `Hierarchy` with its tree in memory.

    `basins`, `cut`, `boundaries`, `ucm2` and a node's ``mask`` are Dask arrays.

    Examples
    --------
    >>> import hierseg
    >>> image = np.zeros((96, 96))
    >>> image[32:80, 32:80] = 1
    >>> hierarchy = hierseg.segment_tiled(image, tile_size=64, progress=False)
    >>> labels = hierarchy.cut(n_regions=2)
    >>> labels.chunks, int(labels[70, 70])
    (((64, 32), (64, 32)), 2)
    """

    _pieces: Pieces

    def __init__(self, pieces: Pieces, tree: Tree, provenance: Provenance) -> None:
        vars(self).update(_pieces=pieces, tree=tree, provenance=provenance)

    def __reduce__(self) -> tuple[Any, ...]:
        return TiledHierarchy, (self._pieces, self.tree, self.provenance)

    def _repr_html_(self) -> str:
        # The slider would read every tile whenever a notebook shows the object.
        return f"<pre>{html.escape(repr(self))}</pre>"

    @cached_property
    def basins(self) -> da.Array:  # type: ignore[override]
        """The finest regions, numbered from 1; 0 is masked out."""
        return self._pieces.paint(np.arange(self.n_basins + 1, dtype=np.int32))

    @property
    def shape(self) -> tuple[int, int]:
        """The raster's (H, W)."""
        return self._pieces.run.grid.shape

    # Levels

    def cut(self, **level: Any) -> da.Array:  # type: ignore[override]
        """Return one level as a Dask array of labels; the keywords are those of `cut_table`."""
        return self._pieces.paint(self.cut_table(**level))

    def cut_table(
        self,
        *,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: float = 0,
        min_map_area: float = 0,
    ) -> Ints:
        """As `Hierarchy.cut_table`; `min_map_area` is a `min_area` in the map's units, squared."""
        min_area = area_in_pixels(min_area, min_map_area, self.provenance.place, self.shape)
        return super().cut_table(n_regions=n_regions, threshold=threshold, min_area=min_area)

    def coarsen(self, **level: Any) -> TiledHierarchy:
        """As `Hierarchy.coarsen`. The result reads the same files."""
        table = self.cut_table(**level)
        pieces = replace(self._pieces, basins=table[self._pieces.basins])
        return TiledHierarchy(pieces, self.tree.contract(table), self.provenance)

    def ucm2(self) -> da.Array:  # type: ignore[override]
        """As `Hierarchy.ucm2`, but a Dask array."""
        blocks = da.overlap.overlap(self.basins, {0: (0, 1), 1: (0, 1)}, "none")
        chunks = [(2 * first + 1, *(2 * n for n in rest)) for first, *rest in self.basins.chunks]
        tree = delayed(self.tree, traverse=False)
        meta = np.empty((0, 0), np.float32)
        contours: da.Array = blocks.map_blocks(_ucm2_block, tree, chunks=chunks, meta=meta)
        return contours

    # Files

    def to_geotiff(self, path: PathLike, **level: Any) -> None:
        """Stream a `cut` to a GeoTIFF; see `hierseg.export.geotiff.write_geotiff`."""
        write_geotiff(path, self.cut(**level), **self._place)

    def to_zarr(self, path: PathLike, **level: Any) -> None:
        """Stream a `cut` to a Zarr array; see `hierseg.export.zarr_store.write_zarr`."""
        write_zarr(path, self.cut(**level), **self._place)

    def to_geopackage(self, path: PathLike, *, simplify: float = 0, **level: Any) -> None:
        """Stream a `cut`'s polygons; see `hierseg.export.geopackage.write_geopackage`."""
        write_geopackage(path, self.cut(**level), simplify=simplify, **self._place)

    def save(self, path: PathLike) -> None:
        """Copy the hierarchy to the folder `path`, or to one file if that ends in ``.npz``."""
        if Path(path).suffix == ".npz":
            return self.in_memory().save(path)
        old = self._pieces.run
        run = replace(old, folder=Folder(path))
        run.folder.claim()
        if run.path.resolve() != old.path.resolve():
            shutil.copytree(old.pieces_path, run.pieces_path, dirs_exist_ok=True)
        pieces, (header, arrays) = self._pieces, pack_tree(self.tree, self.provenance)
        header |= {"run": run.name, "shape": run.grid.shape, "tile_size": run.grid.side}
        arrays |= {"piece_counts": pieces.counts, "piece_basins": pieces.basins}
        arrays |= {"piece_areas": pieces.areas, "piece_boxes": pieces.boxes}
        write_archive(run.folder.path / INDEX, _KIND, FORMAT_VERSION, header, arrays)
        run.remove_others()

    # All pixels at once

    def in_memory(self) -> Hierarchy:
        """Load the basins, at 4 bytes a pixel, and return an ordinary `Hierarchy`."""
        if math.prod(self.shape) > MAX_PIXELS:
            raise ValueError(
                f"this needs all {self.shape[0]} x {self.shape[1]} pixels in memory, which is over "
                f"the limit of {MAX_PIXELS:,}; slice the Dask array that cut returns, or stream "
                "it with to_geotiff, to_zarr or to_geopackage"
            )
        return Hierarchy(self.basins.compute(), self.tree, self.provenance)

    propagate = _loading_basins("propagate")
    snap = _loading_basins("snap")
    region_table = _loading_basins("region_table")
    to_polygons = _loading_basins("to_polygons")
    to_geojson = _loading_basins("to_geojson")
    to_coco = _loading_basins("to_coco")
    to_higra = _loading_basins("to_higra")

    def to_html(self, image: ArrayLike | None = None, **options: Any) -> str:
        """As `Hierarchy.to_html`. With an image, the basins must fit `in_memory`."""
        return Hierarchy.to_html(self if image is None else self.in_memory(), image, **options)

    @property
    def _place(self) -> dict[str, Any]:
        return {"crs": self.provenance.crs, "transform": self.provenance.transform}

    def _basin_areas(self) -> NDArray[np.int64]:
        pieces = self._pieces
        return np.bincount(pieces.basins, pieces.areas, self.n_basins + 1)[1:].astype(np.int64)

    def _basin_boxes(self) -> NDArray[np.int64]:
        boxes = np.tile([*self.shape, 0, 0], (self.n_basins + 1, 1))
        for column, extreme in enumerate([np.minimum, np.minimum, np.maximum, np.maximum]):
            extreme.at(boxes[:, column], self._pieces.basins, self._pieces.boxes[:, column])
        return boxes[1:]

    def _basins_at(self, pixels: NDArray[np.intp]) -> Ints:
        rows, columns = pixels.reshape(-1, 2).T
        return np.asarray(self.basins.vindex[rows, columns]).reshape(pixels.shape[:-1])

    def _paint(self, table: Ints) -> Any:
        return self._pieces.paint(table)


def _ucm2_block(basins: Ints, tree: Tree, block_info: Any = None) -> Floats:
    """Draw a tile's cells, given its basins and the row and column after them."""
    cells = _core.tree.ucm2(basins, tree.n_leaves, tree.joins, tree.join_heights)
    top, left = (int(index > 0) for index in block_info[None]["chunk-location"])
    height, width = block_info[None]["chunk-shape"]
    return cells[top : top + height, left : left + width]


def load_tiled(path: PathLike) -> TiledHierarchy:
    """Open the folder that `hierseg.segment_tiled` wrote. `Hierarchy.load` calls this."""
    folder = Folder(path)
    if not (folder.path / INDEX).exists():
        if folder.runs():
            raise ValueError(f"{path} is unfinished; repeat the call or command to resume it")
        raise ValueError(f"{path} is not a hierseg hierarchy: it lacks {INDEX}")
    with read_archive(folder.path / INDEX, _KIND, FORMAT_VERSION) as (header, arrays):
        height, width = (as_count(length, "shape") for length in header["shape"])
        grid = Grid((height, width), as_count(header["tile_size"], "tile_size", maximum=2**14))
        names = ("piece_counts", "piece_basins", "piece_areas", "piece_boxes")
        counts, basins, areas, boxes = (arrays[name] for name in names)
        tree, provenance = unpack_tree(header, arrays, len(basins))
        total = int(counts.sum())
        shapes = [(math.prod(grid.counts),), (total,), (total,), (total, 4)]
        if not (
            RUN_NAME.fullmatch(header["run"])
            and [arrays[name].shape for name in names] == shapes
            and all(arrays[name].dtype.kind == "i" for name in names)
            and counts.min() >= 0
            and ((basins >= 1) & (basins <= tree.n_leaves)).all()
        ):
            raise ValueError("its parts do not fit together")
    run = Run(folder, header["run"], grid)
    if not run.pieces_path.is_dir():
        raise ValueError(f"{path} is damaged: it lacks {run.name}/{run.pieces_path.name}")
    return TiledHierarchy(Pieces(run, counts, basins, areas, boxes), tree, provenance)
