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
from hierseg._space.grid import Window, shape_of
from hierseg.hierarchy.basins import BasinsInMemory
from hierseg.hierarchy.store import Run
from hierseg.tree import Tree


@dataclass(frozen=True, eq=False)
class BasinsOnDisk:
    """`Basins` whose *pieces*, their parts inside one tile, are stored by a `Run`."""

    run: Run
    piece_counts: NDArray[np.int64]  # for each tile
    piece_basins: Ints  # the label of each piece's basin
    piece_areas: NDArray[np.integer]
    piece_boxes: NDArray[np.integer]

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
        middles = (np.add(*np.hsplit(self.piece_boxes, 2), dtype=np.float64) - 1) / 2
        totals = np.bincount(self.piece_basins, self.piece_areas * pixels.at(*middles.T))
        return totals[1:].astype(np.float64)

    def boxes(self) -> NDArray[np.int64]:
        shape = self.run.grid.shape
        boxes = np.empty((self._n_basins + 1, 2 * len(shape)), np.int64)
        ends = [(np.minimum, length) for length in shape] + [(np.maximum, 0)] * len(shape)
        for column, of_pieces, (extreme, start) in zip(
            boxes.T, self.piece_boxes.T, ends, strict=True
        ):
            column[:] = start
            extreme.at(column, self.piece_basins, of_pieces.astype(np.int64))
        return boxes[1:]

    def at(self, pixels: NDArray[np.intp]) -> Ints:
        indices = pixels.reshape(-1, pixels.shape[-1]).T
        return np.asarray(self.labels.vindex[*indices]).reshape(pixels.shape[:-1])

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
        return da.Array(graph, name, grid.chunks, meta=np.empty((0,) * len(grid.shape), np.int32))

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

    def boundaries(self, tree: Tree) -> Any:
        return self.ucm2(tree)[2::2, 2::2]

    def near(self, leaves: Bools) -> BasinsInMemory:
        starts, stops = np.hsplit(self.piece_boxes[leaves[self.piece_basins - 1]], 2)
        starts, stops = np.maximum(starts.min(axis=0) - 1, 0), stops.max(axis=0) + 1
        window = self.labels[*map(slice, starts.tolist(), stops.tolist())]
        if window.size > MAX_PIXELS:
            raise ValueError(
                f"the region spans {window.size:,} pixels, which is over the limit of "
                f"{MAX_PIXELS:,} for a correction; name a finer level"
            )
        return BasinsInMemory(window.compute())

    def in_memory(self) -> BasinsInMemory:
        if math.prod(shape := self.run.grid.shape) > MAX_PIXELS:
            size = " x ".join(map(str, shape))
            raise ValueError(
                f"this needs all {size} pixels in memory, which is over the limit of "
                f"{MAX_PIXELS:,}; slice the Dask array that cut returns, or stream it with "
                "to_geotiff, to_zarr or to_geopackage"
            )
        return BasinsInMemory(self.labels.compute())

    def check(self, n_basins: int) -> None:
        """Refuse arrays from a file that do not describe the run's tiles and so many basins."""
        arrays = self.piece_counts, self.piece_basins, self.piece_areas, self.piece_boxes
        total, counts = int(self.piece_counts.sum()), self.run.grid.counts
        shapes = [(math.prod(counts),), (total,), (total,), (total, 2 * len(counts))]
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
        return np.zeros(shape_of(window), np.int32)
    return _core.partition.relabel(run.read_pieces(window, len(values)), np.insert(values, 0, 0))


def _ucm2_block(basins: Ints, tree: Tree, block_info: Any = None) -> Floats:
    """Draw a tile's cells, given its basins and the row and column after them."""
    cells = BasinsInMemory(basins).ucm2(tree)
    top, left = (int(index > 0) for index in block_info[None]["chunk-location"])
    height, width = block_info[None]["chunk-shape"]
    return cells[top : top + height, left : left + width]
