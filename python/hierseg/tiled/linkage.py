"""Average linkage over all tiles, whose borders never come together in memory.

Each tile contracts the merges that nothing outside it can change. What is left goes to the block
of two tiles along each axis, with the seams inside that block, and so on until one block is the
whole raster. Sorted by height, the merges of all blocks are those of the whole graph.
"""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Floats, Ints
from hierseg.tiled.engine import compute
from hierseg.tiled.pieces import pooled_borders
from hierseg.tiled.seams import Sewn
from hierseg.tiled.tiles import TileStore

Levels = NDArray[np.int8]  # a tile is a block of level 0

_BYTES_A_PIECE = 1500


class Merges(NamedTuple):
    """In no order."""

    joins: Ints  # two basins that touch
    strengths: Floats


class _Borders(NamedTuple):
    basins: Ints  # (N, 2) on the sides of each one's weakest part
    regions: Ints  # those that hold them by now, each named after one of its basins
    releases: Levels  # for each, the first level at which one block has all its borders
    strengths: Floats
    lengths: Floats


def link(tiles: TileStore, sewn: Sewn) -> Merges:
    """Return the merges of average linkage over all the basins."""
    places = list(np.ndindex(tiles.run.grid.counts))
    levels = [_meeting_level(*(places[index] for index in seam.tiles)) for seam in sewn.seams]
    releases = np.zeros(sewn.n_basins, np.int8)
    for seam, level in zip(sewn.seams, levels, strict=True):
        releases[seam.pairs] = np.maximum(releases[seam.pairs], level)

    seams, parts = defaultdict(list), defaultdict(list)
    for (both, pairs, strengths, lengths), level in zip(sewn.seams, levels, strict=True):
        borders = _between(pairs, releases[pairs], strengths, lengths)
        seams[level, _halved(places[both[0]], level)].append(borders)
    for index, basins in sewn.basins.items():
        read = partial(_borders_inside, tiles, index, basins, releases[basins])
        parts[places[index]].append(delayed(read)())

    tasks = []
    for level in range(max(levels, default=0) + 1):
        blocks, parts = parts, defaultdict(list)
        for place, given in blocks.items():
            settle: Any = delayed(partial(_settle, level, *seams[level, place]), nout=2)
            merges, rest = settle(*given)
            tasks.append(merges)
            parts[_halved(place, 1)].append(rest)
    most = max(map(len, sewn.basins.values()), default=0)
    none = Merges(np.zeros((0, 2), np.int32), np.zeros(0, np.float32))
    found = compute(tasks, task_bytes=_BYTES_A_PIECE * most)
    return Merges(*map(np.concatenate, zip(none, *found, strict=True)))


def _meeting_level(first: tuple[int, ...], second: tuple[int, ...]) -> int:
    return max(a ^ b for a, b in zip(first, second, strict=True)).bit_length()


def _halved(place: tuple[int, ...], times: int) -> tuple[int, ...]:
    return tuple(index >> times for index in place)


def _borders_inside(tiles: TileStore, index: int, basins: Ints, releases: Levels) -> _Borders:
    graph = tiles.graph(index)
    return _between(basins[graph.pairs], releases[graph.pairs], graph.strengths, graph.lengths)


def _between(pairs: Ints, releases: Levels, strengths: Floats, lengths: Floats) -> _Borders:
    apart = pairs[:, 0] != pairs[:, 1]
    pairs = pairs[apart]
    return _Borders(pairs, pairs, releases[apart], strengths[apart, -1], lengths[apart])


def _settle(level: int, *parts: _Borders) -> tuple[Merges, _Borders]:
    """Return the merges that one block is sure of, and the borders that outlast them."""
    basins, regions, given, strengths, lengths = map(np.concatenate, zip(*parts, strict=True))
    names = np.unique(regions)
    pairs, releases = (
        np.searchsorted(names, regions).astype(np.int32),
        np.zeros(len(names), np.int8),
    )
    releases[pairs] = given
    held = releases > level
    removed, heights = _core.tree.partial_linkage(held, pairs, strengths, lengths)

    # Other blocks know a held region by its name, and no two of them have merged.
    groups = _core.tree.leaf_regions(len(names), pairs[removed])[1:] - 1
    _, leaders = np.unique(groups, return_index=True)
    leaders[groups[held]] = np.flatnonzero(held)
    pairs = leaders.astype(np.int32)[groups][pairs]
    kept, means, totals = pooled_borders(pairs, strengths[:, None], lengths)
    rest = _Borders(basins[kept], names[pairs[kept]], releases[pairs[kept]], means[:, 0], totals)
    return Merges(basins[removed], heights), rest
