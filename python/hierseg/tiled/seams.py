"""Sewing the tiles' pieces into basins.

Two tiles see nearly the same basins around their seam, but a border may lie a pixel apart, so
comparing the pixels that touch would open leaks in it. Instead, each tile takes a piece of the
other for the basin of its own view that covers most of it. Two pieces are one basin if both
tiles say so. If only one does, their border has no strength, which removes the sliver that is
left where a contour runs along the seam. Otherwise it has the mean of the two tiles' strengths.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Floats, Ints
from hierseg._space.grid import Grid
from hierseg.tiled.engine import compute
from hierseg.tiled.pieces import Rim, strengths_between
from hierseg.tiled.tiles import TileStore

MAX_PIECES = 2**30


class Seam(NamedTuple):
    """The borders between two tiles."""

    tiles: tuple[int, int]
    pairs: Ints  # from 0
    strengths: Floats
    lengths: Floats


class Sewn(NamedTuple):
    """The basins of a whole raster, numbered from 0. Two that touch on a seam may be the same."""

    n_basins: int
    basins: dict[int, Ints]  # for each tile with data, the basin of each piece
    seams: list[Seam]

    def regrouped(self, table: Ints) -> "Sewn":
        """Make one basin of those to which a table gives one number."""
        return Sewn(
            int(table.max(initial=-1)) + 1,
            {index: table[own] for index, own in self.basins.items()},
            [seam._replace(pairs=table[seam.pairs]) for seam in self.seams],
        )


def sew(tiles: TileStore, counts: NDArray[np.int64]) -> Sewn:
    """Join the tiles, given their numbers of pieces."""
    if (total := int(counts.sum())) >= MAX_PIECES:
        raise ValueError(f"the raster has {total:,} basins, over the limit of 2**30; lower scale")
    firsts = (np.cumsum(counts) - counts).tolist()
    touching = [one for one in _neighbours(tiles.run.grid) if counts[list(one[1])].all()]
    found = compute([delayed(partial(_seam, tiles, *one))() for one in touching])
    seams, links = [], [np.zeros((0, 2), np.int32)]
    for seam, are_one in found:
        pairs = seam.pairs + np.array([firsts[index] for index in seam.tiles], np.int32)
        seams.append(seam._replace(pairs=pairs))
        links.append(pairs[are_one])
    table = _core.tree.leaf_regions(total, np.concatenate(links))[1:] - 1
    return Sewn(
        int(table.max(initial=-1)) + 1,
        {i: table[firsts[i] :][: counts[i]] for i in np.flatnonzero(counts).tolist()},
        [seam._replace(pairs=table[seam.pairs]) for seam in seams],
    )


def _neighbours(grid: Grid) -> Iterator[tuple[int, tuple[int, int]]]:
    """Yield each two tiles that follow one another along an axis, after that axis."""
    for index, place in enumerate(np.ndindex(grid.counts)):
        for axis in np.flatnonzero(place).tolist():
            yield axis, (index - math.prod(grid.counts[axis + 1 :]), index)


def _seam(tiles: TileStore, axis: int, both: tuple[int, int]) -> tuple[Seam, Bools]:
    """Return the borders between the two tiles' own pieces, and which of those are one basin."""
    a, b = tiles.rim(both[0], (axis, True)), tiles.rim(both[1], (axis, False))
    faces = (a.inside[0].astype(np.int64) << 32 | b.inside[0])[
        (a.inside[0] > 0) & (b.inside[0] > 0)
    ]
    faces, counts = np.unique(faces, return_counts=True)
    labels = np.column_stack([faces >> 32, faces & 0xFFFF_FFFF]).astype(np.int32)
    strengths_a, same_a = _as_seen_by(a, labels[:, 0], b, labels[:, 1])
    strengths_b, same_b = _as_seen_by(b, labels[:, 1], a, labels[:, 0])
    strengths = np.where((same_a | same_b)[:, None], 0, (strengths_a + strengths_b) / 2)
    lengths = counts.astype(np.float32) * a.face_area
    return Seam(both, labels - 1, strengths, lengths), same_a & same_b


def _as_seen_by(side: Rim, own: Ints, other: Rim, foreign: Ints) -> tuple[Floats, Bools]:
    """Weigh the borders between a tile's `own` pieces and `foreign` ones, in the tile's view."""
    overlaps = other.inside.astype(np.int64) << 32 | side.beyond
    overlaps, counts = np.unique(overlaps, return_counts=True)
    overlaps = overlaps[np.lexsort((-counts, overlaps >> 32))]
    covering = overlaps[np.searchsorted(overlaps >> 32, foreign)] & 0xFFFF_FFFF
    basins = np.column_stack([side.origins[own], covering.astype(np.int32)])
    return strengths_between(side.pairs, side.strengths, basins), basins[:, 0] == basins[:, 1]
