"""Segmenting each tile, and keeping it on disk so that an interrupted run can resume."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from dask.delayed import delayed

from hierseg._base.files import atomic_path
from hierseg._base.types import Ints
from hierseg._space.grid import Window, relative
from hierseg.hierarchy.store import Run
from hierseg.io.source import Part
from hierseg.methods.detector import Findings, LocalDetector
from hierseg.picture import Picture
from hierseg.picture.scale import enlarged, resized
from hierseg.tiled.engine import compute
from hierseg.tiled.pieces import TileGraph, cut_out
from hierseg.tiled.raster import Raster
from hierseg.tiled.survey import Tones


@dataclass(frozen=True, eq=False)
class TileStore:
    """The finished tiles of a run: their pieces, and beside those their graphs."""

    run: Run

    def start(self) -> None:
        self.run.start()
        self._graph_path(0).parent.mkdir(exist_ok=True)

    def has(self, index: int, window: Window) -> bool:
        """Whether a tile is done, and can still be read."""
        try:
            count = len(self.read(index).areas)
            self.run.read_pieces(window, count)
        except (OSError, ValueError):
            return False
        return True

    def write(self, index: int, window: Window, pieces: Ints, graph: TileGraph) -> None:
        """Store a tile. Its graph comes last and in one step, so it marks the tile as done."""
        self.run.write_pieces(window, pieces)
        with atomic_path(self._graph_path(index)) as draft:
            # Not deflated, for speed. Before NumPy 2.2, allow_pickle would be saved as an array.
            np.savez(draft, **graph.to_arrays())  # type: ignore[arg-type]

    def read(self, index: int) -> TileGraph:
        path = self._graph_path(index)
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return TileGraph.from_arrays(**arrays)
        except (BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error

    def _graph_path(self, index: int) -> Path:
        return self.run.path / "graphs" / f"{index}.npz"


@dataclass(frozen=True, eq=False)
class Worker:
    """Segments one tile and stores it. Doing so twice does no harm, so Dask may retry."""

    tiles: TileStore
    tones: Tones
    detector: LocalDetector
    scale: float

    def segment(self, raster: Raster, wanted: Sequence[bool], *, progress: bool) -> None:
        """Do the `wanted` tiles that are not on disk, or are damaged there."""
        grid, growth = self.tiles.run.grid, [n / self.scale for n in self.detector.tile_rule]
        self.tiles.start()
        work, tasks = delayed(self, traverse=False), []
        for index, window in enumerate(grid.windows()):
            if wanted[index] and not self.tiles.has(index, window):
                grown = grid.grown(window, *growth)
                tasks.append(work(raster.part(grown), index, window, grown))
        compute(tasks, "Segmenting", progress=progress)

    def __call__(self, part: Part, index: int, window: Window, grown: Window) -> None:
        picture, core = self.tones.picture(part), relative(window, grown)
        origin = grown[0].start, grown[1].start
        pieces, graph = cut_out(self._view(picture), picture.bands[:3], core, origin)
        self.tiles.write(index, window, pieces, graph)

    def _view(self, picture: Picture) -> Findings:
        """Find the basins at the working scale, and draw them at full size under their labels."""
        working = resized(picture, self.scale)
        graph, sums = self._examine(working)
        if working is not picture:
            large = enlarged(np.ascontiguousarray(graph.basins), working, picture)
            graph = graph._replace(basins=np.insert(large.sources + 1, 0, 0)[large.basins])
        return Findings(graph, sums)

    def _examine(self, picture: Picture) -> Findings:
        """At the raster's end, masked pixels fill up the last of any overlapping windows."""
        _, stride, overlap = self.detector.tile_rule
        padding = [
            (0, (overlap - length) % stride if overlap and count > 1 else 0)
            for length, count in zip(picture.shape, self.tiles.run.grid.counts, strict=True)
        ]
        if not np.any(padding):
            return self.detector.examine(picture)
        valid = np.ones(picture.shape, np.bool_) if picture.mask is None else picture.mask
        bands = np.pad(picture.bands, [(0, 0), *padding], "symmetric")
        graph, sums = self.detector.examine(Picture(bands, np.pad(valid, padding)))
        height, width = picture.shape
        return Findings(graph._replace(basins=graph.basins[:height, :width]), sums)
