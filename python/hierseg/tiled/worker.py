"""Segmenting each tile with its halo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from hierseg._base.types import Doubles, Ints
from hierseg._space.grid import Window, corner_of, relative, shape_of
from hierseg.io.source import Part
from hierseg.methods.detector import Findings, LocalDetector, Summary
from hierseg.picture import Picture
from hierseg.picture.scale import enlarged, is_narrow, resized
from hierseg.tiled.engine import compute
from hierseg.tiled.pieces import RIM, View, cut_out
from hierseg.tiled.raster import Raster
from hierseg.tiled.survey import Tones
from hierseg.tiled.tiles import TileStore

# The most that a tile takes for each pixel that it sees, at full size and at the working scale.
_BYTES_A_PIXEL, _BYTES_A_VALUE, _BYTES_A_WORKING_PIXEL = 40, 20, 140
_BYTES_A_VOXEL = 60


def at_scale(picture: Picture, scale: float) -> Picture:
    """The detector of a volume resizes it by itself."""
    return picture if picture.is_volume else resized(picture, scale)


@dataclass(frozen=True, eq=False)
class Worker:
    """Segments one tile and stores it. Doing so twice does no harm, so Dask may retry."""

    tiles: TileStore
    tones: Tones
    detector: LocalDetector
    scale: float

    def segment(
        self, raster: Raster, wanted: Sequence[bool], *, progress: bool
    ) -> NDArray[np.int64]:
        """Do the `wanted` tiles that are not on disk; return each tile's number of pieces."""
        self.tiles.start()
        grid, work = self.tiles.run.grid, delayed(self, traverse=False)
        halo, stride, overlap = (np.divide(rule, self.scale) for rule in self.detector.tile_rule)
        counts, tasks, most_pixels = np.zeros(len(wanted), np.int64), {}, 0
        for index, window in enumerate(grid.windows()):
            counts[index] = wanted[index] and self.tiles.count(index, window)
            if wanted[index] and not counts[index]:
                grown = grid.grown(window, np.maximum(halo, RIM), stride, overlap)
                tasks[index] = work(raster.part(grown), index, window, grown)
                most_pixels = max(most_pixels, math.prod(shape_of(grown)))
        task_bytes = most_pixels * self._bytes_a_pixel
        counts[list(tasks)] = compute(
            list(tasks.values()), "Segmenting", progress=progress, task_bytes=task_bytes
        )
        return counts

    def __call__(self, part: Part, index: int, window: Window, grown: Window) -> int:
        picture = self.tones.picture(part)
        view = self._view(picture, corner_of(grown))
        pieces, graph, rims = cut_out(view, picture.bands[:3], relative(window, grown))
        self.tiles.write(index, window, pieces, graph, rims)
        return len(graph.areas)

    @property
    def _bytes_a_pixel(self) -> float:
        if len(self.tiles.run.grid.shape) == 3:
            return _BYTES_A_VOXEL + _BYTES_A_VALUE * self.tones.n_bands
        working = (self.scale * self.detector.own_scale) ** 2 * _BYTES_A_WORKING_PIXEL
        return _BYTES_A_PIXEL + _BYTES_A_VALUE * self.tones.n_bands + working

    def _view(self, picture: Picture, origin: tuple[int, ...]) -> View:
        """Find the basins at the working scale, and draw them at full size under their labels."""
        working = at_scale(picture, self.scale)
        (basins, pairs, examined, lengths), sums = self._examine(self._padded(working))
        summary = Summary(pairs, examined, lengths, sums(basins, origin))
        strengths = [examined] * bool(summary.sums.shape[1]) + [self.detector.weigh(summary)]
        basins = np.ascontiguousarray(basins[*map(slice, working.shape)])
        if working is not picture:
            large = enlarged(basins, working, picture)
            basins = np.insert(large.sources + 1, 0, 0)[large.basins]

        def sums_over(labels: Ints) -> Doubles:
            return sums(labels, origin)

        face_areas = self.detector.face_areas or [1] * basins.ndim
        return View(basins, pairs, np.column_stack(strengths), sums_over, face_areas)

    def _examine(self, picture: Picture) -> Findings:
        if not is_narrow(self.tiles.run.grid.shape):
            return self.detector.examine(picture)
        graph, sums = self.detector.examine(picture.transposed())
        turned = graph._replace(basins=graph.basins.T)
        return Findings(turned, lambda labels, origin: sums(labels.T, origin[::-1]))

    def _padded(self, picture: Picture) -> Picture:
        """At the raster's end, masked pixels fill up the last of any overlapping windows."""
        _, stride, overlap = self.detector.tile_rule
        padding = [
            (0, (overlap - length) % stride if overlap and count > 1 else 0)
            for length, count in zip(picture.shape, self.tiles.run.grid.counts, strict=True)
        ]
        if not np.any(padding):
            return picture
        valid = np.ones(picture.shape, np.bool_) if picture.mask is None else picture.mask
        bands = np.pad(picture.bands, [(0, 0), *padding], "symmetric")
        return Picture(bands, np.pad(valid, padding))
