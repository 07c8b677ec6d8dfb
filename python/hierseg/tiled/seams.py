"""Sewing the tiles' graphs into one.

Two tiles see nearly the same basins around their seam, but a border may lie a pixel apart, so
comparing the pixels that touch would open leaks in it. Instead, each tile takes a piece of the
other for the basin of its own view that covers most of it. Two pieces are one basin if both
tiles say so. If only one does, their border has no strength, which removes the sliver that is
left where a contour runs along the seam. Otherwise it has the mean of the two tiles' strengths.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Floats, Ints
from hierseg._space.grid import Grid
from hierseg.methods.detector import Summary
from hierseg.tiled.pieces import TileGraph, strengths_between


class Pieces(NamedTuple):
    """The pieces of all tiles, tile by tile."""

    counts: NDArray[np.int64]  # in each tile
    basins: Ints  # the label of each piece's basin
    areas: NDArray[np.int64]
    boxes: NDArray[np.int64]


class Sewn(NamedTuple):
    pieces: Pieces
    summary: Summary
    color_sums: Doubles  # over each basin


class _Side(NamedTuple):
    tile: TileGraph
    first_piece: int
    inside: Ints
    beyond: Ints


def sew(grid: Grid, tiles: Sequence[TileGraph | None]) -> Sewn:
    """Join the graphs of all tiles, of which those without data are None."""
    counts = np.array([0 if tile is None else len(tile.areas) for tile in tiles], np.int64)
    if (total := int(counts.sum())) >= 2**30:
        raise ValueError(f"the raster has {total:,} basins, over the limit of 2**30; lower scale")
    firsts = (np.cumsum(counts) - counts).tolist()
    no_pairs, no_floats = np.zeros((0, 2), np.int32), np.zeros(0, np.float32)
    found = [tile for tile in tiles if tile is not None]
    borders, links = [(no_pairs, no_floats, no_floats)], [no_pairs]
    areas, boxes = [np.zeros(0, np.int64)], [np.zeros((0, 4), np.int64)]
    for tile, first, (rows, columns) in zip(tiles, firsts, grid.windows(), strict=True):
        if tile is not None:
            borders.append((tile.pairs + first, tile.strengths, tile.lengths))
            areas.append(tile.areas)
            boxes.append(tile.boxes + np.tile([rows.start, columns.start], 2))
    for sides in _seams(grid, tiles, firsts):
        pairs, strengths, lengths, are_one = _across(*sides)
        borders.append((pairs, strengths, lengths))
        links.append(pairs[are_one])
    piece_basins = _core.tree.leaf_regions(total, np.concatenate(links))[1:]
    leaf_of_piece = piece_basins - 1

    def pooled(of_tiles: Sequence[NDArray[Any]]) -> Doubles:
        of_pieces = np.vstack(of_tiles or [no_floats[:, None]])
        sums = np.empty((piece_basins.max(initial=0), of_pieces.shape[1]))
        for index, column in enumerate(of_pieces.T):
            sums[:, index] = np.bincount(leaf_of_piece, column)
        return sums

    pairs, strengths, lengths = map(np.concatenate, zip(*borders, strict=True))
    pairs = leaf_of_piece[pairs]
    kept = pairs[:, 0] != pairs[:, 1]
    return Sewn(
        Pieces(counts, piece_basins, np.hstack(areas), np.vstack(boxes)),
        Summary(pairs[kept], strengths[kept], lengths[kept], pooled([t.sums for t in found])),
        pooled([tile.colors for tile in found]),
    )


def _seams(
    grid: Grid, tiles: Sequence[TileGraph | None], firsts: Sequence[int]
) -> Iterator[tuple[_Side, _Side]]:
    across = grid.counts[1]
    for index, tile in enumerate(tiles):
        if tile is None:
            continue
        if index % across and (left := tiles[index - 1]):
            yield (
                _Side(left, firsts[index - 1], *left.rims["right"]),
                _Side(tile, firsts[index], *tile.rims["left"]),
            )
        if index >= across and (above := tiles[index - across]):
            yield (
                _Side(above, firsts[index - across], *above.rims["bottom"]),
                _Side(tile, firsts[index], *tile.rims["top"]),
            )


def _across(a: _Side, b: _Side) -> tuple[Ints, Floats, Floats, Bools]:
    """Return the pieces that touch, their borders' strengths and lengths, and which are one."""
    cracks = np.column_stack([a.inside[0], b.inside[0]])
    labels, lengths = np.unique(cracks[cracks.all(axis=1)], axis=0, return_counts=True)
    strengths_a, same_a = _as_seen_by(a, labels[:, 0], b, labels[:, 1])
    strengths_b, same_b = _as_seen_by(b, labels[:, 1], a, labels[:, 0])
    pairs = labels - 1 + np.array([a.first_piece, b.first_piece], np.int32)
    strengths = np.where(same_a | same_b, 0, (strengths_a + strengths_b) / 2)
    return pairs, strengths, lengths.astype(np.float32), same_a & same_b


def _as_seen_by(side: _Side, own: Ints, other: _Side, foreign: Ints) -> tuple[Floats, Bools]:
    """Weigh the borders between a tile's `own` pieces and `foreign` ones, in the tile's view."""
    overlaps = other.inside.astype(np.int64) << 32 | side.beyond
    overlaps, counts = np.unique(overlaps, return_counts=True)
    overlaps = overlaps[np.lexsort((-counts, overlaps >> 32))]
    covering = overlaps[np.searchsorted(overlaps >> 32, foreign)] & 0xFFFF_FFFF
    basins = np.column_stack([side.tile.origins[own], covering.astype(np.int32)])
    strengths = strengths_between(side.tile.view_pairs, side.tile.view_strengths, basins)
    return strengths, basins[:, 0] == basins[:, 1]
