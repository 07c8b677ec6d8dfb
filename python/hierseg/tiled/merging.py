"""From the tiles on disk to one tree, of no more basins than memory holds."""

import bisect
import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._space.grid import corner_of
from hierseg._threads import in_threads
from hierseg.hierarchy.on_disk import BasinsOnDisk
from hierseg.hierarchy.store import Run
from hierseg.methods.detector import LocalDetector, Summary, with_mean_colors
from hierseg.model.model import Kind
from hierseg.tiled.engine import compute
from hierseg.tiled.linkage import link
from hierseg.tiled.pieces import TileGraph
from hierseg.tiled.seams import Sewn, sew
from hierseg.tiled.tiles import TileStore
from hierseg.tree import Tree

_HIGHEST_FLOOR = 0.8  # of the default threshold; no merge above it is given up to save memory


def default_max_basins(kind: Kind, ndim: int) -> int:
    """Return as many as keep a run, and the cuts and tables of its result, within 8 GB."""
    return 5_000_000 if ndim == 3 else 7_000_000 if kind == "objects" else 20_000_000


def merge(
    tiles: TileStore, counts: NDArray[np.int64], detector: LocalDetector, max_basins: int
) -> tuple[BasinsOnDisk, Tree]:
    """Sew and merge the tiles, given their numbers of pieces."""
    has_sums = counts.any() and tiles.graph(int(counts.argmax())).sums.shape[1] > 0
    tiles, sewn, tree = _drafted(tiles, sew(tiles, counts), detector, max_basins)
    if has_sums or not tree.n_leaves:
        tree = detector.finish(tree, *_summary(tiles, sewn))
    basins, color_sums = _basins(tiles, sewn)
    return basins, with_mean_colors(tree, color_sums, basins.areas())


def _drafted(
    tiles: TileStore, sewn: Sewn, detector: LocalDetector, max_basins: int
) -> tuple[TileStore, Sewn, Tree]:
    """Link the basins. If they are too many, the finest cut that fits takes their place."""
    joins, strengths = link(tiles, sewn)
    floor = _floor(strengths, sewn.n_basins - max_basins, detector)
    if floor is not None:
        is_kept = strengths > floor
        table = _core.tree.leaf_regions(sewn.n_basins, joins.compress(~is_kept, axis=0))[1:] - 1
        joins, strengths = table[joins.compress(is_kept, axis=0)], strengths[is_kept]
        tiles, sewn = _coarsened(tiles, sewn.regrouped(table), floor)
    order = np.argsort(strengths, kind="stable")
    heights = detector.calibrate(strengths[order])
    return tiles, sewn, Tree.from_merges(sewn.n_basins, joins[order], heights)


def _floor(strengths: Floats, excess: int, detector: LocalDetector) -> float | None:
    """Return the strength up to which merges must be made to be rid of so many basins."""
    if excess <= 0:
        return None
    lowest = np.sort(strengths)[:excess]
    limit = _HIGHEST_FLOOR * detector.default_threshold
    count = bisect.bisect(lowest[:, None], limit, key=lambda one: detector.calibrate(one)[0])
    return float(lowest[count - 1]) if count else None


def _coarsened(tiles: TileStore, sewn: Sewn, floor: float) -> tuple[TileStore, Sewn]:
    """Write the tiles again, with one piece for each basin."""
    run, windows = tiles.run, tiles.run.grid.windows()
    coarse = TileStore(Run.of(run.folder, run.grid, run.name, floor))
    coarse.start()
    tasks = [
        delayed(partial(tiles.pool_into, coarse, index, windows[index], basins))()
        for index, basins in sewn.basins.items()
    ]
    found = compute(tasks, task_bytes=16 * math.prod(run.grid.tile_shape))
    return coarse, sewn._replace(basins=dict(zip(sewn.basins, found, strict=True)))


def _each_tile(tiles: TileStore, sewn: Sewn) -> Iterator[tuple[TileGraph, Ints]]:
    return zip(in_threads(tiles.graph, sewn.basins), sewn.basins.values(), strict=True)


def _summary(tiles: TileStore, sewn: Sewn) -> tuple[Summary, Floats]:
    """Gather the borders and the sums of all basins, and the strengths by which they merged."""
    no_floats = np.zeros(0, np.float32)
    borders, sums = [(np.zeros((0, 2), np.int32), no_floats, no_floats, no_floats)], _Totals(sewn)

    def add(pairs: Ints, strengths: Floats, lengths: Floats) -> None:
        apart = pairs[:, 0] != pairs[:, 1]
        borders.append((pairs[apart], strengths[apart, 0], lengths[apart], strengths[apart, -1]))

    for graph, basins in _each_tile(tiles, sewn):
        add(basins[graph.pairs], graph.strengths, graph.lengths)
        sums.add(basins, graph.sums)
    for seam in sewn.seams:
        add(seam.pairs, seam.strengths, seam.lengths)
    pairs, examined, lengths, weighed = map(np.concatenate, zip(*borders, strict=True))
    return Summary(pairs, examined, lengths, sums.rows), weighed


def _basins(tiles: TileStore, sewn: Sewn) -> tuple[BasinsOnDisk, Doubles]:
    """Index the pieces, and sum the colours of each basin."""
    windows, colors = tiles.run.grid.windows(), _Totals(sewn)
    counts = np.array([len(sewn.basins.get(index, ())) for index in range(len(windows))], np.int64)
    labels, areas = np.empty((2, counts.sum()), np.int32)
    boxes, first = np.empty((counts.sum(), 2 * len(windows[0])), np.int32), 0
    for index, (graph, basins) in zip(sewn.basins, _each_tile(tiles, sewn), strict=True):
        own, first = slice(first, first + len(basins)), first + len(basins)
        labels[own], areas[own] = basins + 1, graph.areas
        boxes[own] = graph.boxes + corner_of(windows[index]) * 2
        colors.add(basins, graph.colors)
    return BasinsOnDisk(tiles.run, counts, labels, areas, boxes), colors.rows


class _Totals:
    """A row of sums for each basin, as wide as those that are added."""

    def __init__(self, sewn: Sewn) -> None:
        self._n_basins, self.rows = sewn.n_basins, np.zeros((0, 1))

    def add(self, basins: Ints, rows: NDArray[np.floating]) -> None:
        if not len(self.rows):
            self.rows = np.zeros((self._n_basins, rows.shape[1]))
        for totals, column in zip(self.rows.T, rows.T.astype(np.float64), strict=True):
            np.add.at(totals, basins, column)
