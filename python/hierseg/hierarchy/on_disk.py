"""Basins that stay on disk, in tiles, and are read through Dask."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.checks import MAX_PIXELS
from hierseg._base.extras import needs_extra
from hierseg._base.types import Bools, Doubles, Floats, Ints
from hierseg._space.areas import PixelAreas
from hierseg._space.grid import Window
from hierseg.hierarchy.basins import BasinsInMemory
from hierseg.hierarchy.store import Run
from hierseg.tree import Tree


@dataclass(frozen=True, eq=False)
class BasinsOnDisk:
    """`Basins` whose *pieces*, their connected parts inside one tile, are stored by a `Run`."""

    run: Run
    piece_counts: NDArray[np.int64]  # for each tile
    piece_basins: Ints  # the label of each piece's basin
    piece_areas: NDArray[np.int64]
    piece_boxes: NDArray[np.int64]

    def __reduce__(self) -> tuple[Any, ...]:
        pieces = self.piece_counts, self.piece_basins, self.piece_areas, self.piece_boxes
        return BasinsOnDisk, (self.run, *pieces)

    @cached_property
    def labels(self) -> Any:
        return self.paint(np.arange(self._n_basins + 1, dtype=np.int32))

    def areas(self) -> NDArray[np.int64]:
        return np.bincount(self.piece_basins, self.piece_areas)[1:].astype(np.int64)

    def map_areas(self, pixels: PixelAreas) -> Doubles:
        """A piece is small enough that the pixel in the middle of its box stands for all."""
        middles = (self.piece_boxes[:, :2] + self.piece_boxes[:, 2:] - 1) / 2
        totals = np.bincount(self.piece_basins, self.piece_areas * pixels.at(*middles.T))
        return totals[1:].astype(np.float64)

    def boxes(self) -> NDArray[np.int64]:
        boxes = np.tile([*self.run.grid.shape, 0, 0], (self._n_basins + 1, 1))
        for column, extreme in enumerate([np.minimum, np.minimum, np.maximum, np.maximum]):
            extreme.at(boxes[:, column], self.piece_basins, self.piece_boxes[:, column])
        return boxes[1:]

    def at(self, pixels: NDArray[np.intp]) -> Ints:
        rows, columns = pixels.reshape(-1, 2).T
        return np.asarray(self.labels.vindex[rows, columns]).reshape(pixels.shape[:-1])

    def paint(self, table: Ints) -> Any:
        """Each task carries only its own tile's part of the table."""
        with needs_extra("tiled"):
            import dask.array as da
            from dask.base import tokenize

        grid = self.run.grid
        values = np.split(table[self.piece_basins], np.cumsum(self.piece_counts)[:-1])
        name = f"hierseg-labels-{tokenize(str(self.run.path), self.piece_basins, table)}"
        tiles = zip(np.ndindex(grid.counts), grid.windows(), values, strict=True)
        graph = {(name, *at): (_paint_tile, self.run, window, own) for at, window, own in tiles}
        return da.Array(graph, name, grid.chunks, meta=np.empty((0, 0), np.int32))

    def regrouped(self, table: Ints) -> Self:
        return replace(self, piece_basins=table[self.piece_basins])

    def ucm2(self, tree: Tree) -> Any:
        from dask.array.overlap import overlap
        from dask.delayed import delayed

        blocks = overlap(self.labels, {0: (0, 1), 1: (0, 1)}, "none")
        chunks = [(2 * first + 1, *(2 * n for n in rest)) for first, *rest in self.labels.chunks]
        meta = np.empty((0, 0), np.float32)
        shared_tree = delayed(tree, traverse=False)
        return blocks.map_blocks(_ucm2_block, shared_tree, chunks=chunks, meta=meta)

    def near(self, leaves: Bools) -> BasinsInMemory:
        boxes = self.piece_boxes[leaves[self.piece_basins - 1]]
        starts, stops = np.maximum(boxes[:, :2].min(axis=0) - 1, 0), boxes[:, 2:].max(axis=0) + 1
        window = self.labels[*map(slice, starts.tolist(), stops.tolist())]
        if window.size > MAX_PIXELS:
            raise ValueError(
                f"the region spans {window.size:,} pixels, which is over the limit of "
                f"{MAX_PIXELS:,} for a correction; name a finer level"
            )
        return BasinsInMemory(window.compute())

    def in_memory(self) -> BasinsInMemory:
        height, width = self.run.grid.shape
        if height * width > MAX_PIXELS:
            raise ValueError(
                f"this needs all {height} x {width} pixels in memory, which is over the limit of "
                f"{MAX_PIXELS:,}; slice the Dask array that cut returns, or stream it with "
                "to_geotiff, to_zarr or to_geopackage"
            )
        return BasinsInMemory(self.labels.compute())

    def check(self, n_basins: int) -> None:
        """Refuse arrays from a file that do not describe the run's tiles and so many basins."""
        arrays = self.piece_counts, self.piece_basins, self.piece_areas, self.piece_boxes
        total = int(self.piece_counts.sum())
        shapes = [(math.prod(self.run.grid.counts),), (total,), (total,), (total, 4)]
        if not (
            [array.shape for array in arrays] == shapes
            and all(array.dtype.kind == "i" for array in arrays)
            and self.piece_counts.min() >= 0
            and self.piece_basins.min(initial=1) >= 1
            and self._n_basins == n_basins
        ):
            raise ValueError("its parts do not fit together")

    @property
    def _n_basins(self) -> int:
        return int(self.piece_basins.max(initial=0))


def _paint_tile(run: Run, window: Window, values: Ints) -> Ints:
    if not values.any():
        return np.zeros([span.stop - span.start for span in window], np.int32)
    return _core.partition.relabel(run.read_pieces(window, len(values)), np.insert(values, 0, 0))


def _ucm2_block(basins: Ints, tree: Tree, block_info: Any = None) -> Floats:
    """Draw a tile's cells, given its basins and the row and column after them."""
    cells = _core.tree.ucm2(basins, tree.n_leaves, tree.joins, tree.join_heights)
    top, left = (int(index > 0) for index in block_info[None]["chunk-location"])
    height, width = block_info[None]["chunk-shape"]
    return cells[top : top + height, left : left + width]
