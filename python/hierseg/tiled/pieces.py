"""One tile's share of the region graph."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._space.grid import Window

RIM = 8  # pixels on either side of a seam, over which two tiles compare their basins


class View(NamedTuple):
    """The basins that a tile finds in itself and its halo."""

    basins: Ints
    pairs: Ints
    strengths: Floats  # (N, K): the last is the one to merge by, and any other is as examined
    sums: Callable[[Ints], Doubles]  # over any labels, of what the detector finishes its tree with
    face_areas: Sequence[float]  # of a pixel, across each axis


class TileGraph(NamedTuple):
    """A tile's pieces, and the borders between them."""

    pairs: Ints  # (N, 2) pieces that touch, numbered from 0
    strengths: Floats
    lengths: Floats
    areas: Ints  # of each piece
    boxes: Ints  # from the tile's own corner
    colors: Floats  # sums of up to three bands
    sums: Doubles

    def pooled(self, groups: Ints) -> "TileGraph":
        """Make one piece of each group. They are numbered from 0, without gaps."""
        pairs = groups[self.pairs]
        weakest, strengths, lengths = pooled_borders(pairs, self.strengths, self.lengths)
        starts, stops = np.hsplit(self.boxes, 2)
        return TileGraph(
            pairs[weakest],
            strengths,
            lengths,
            _pooled(self.areas, groups),
            np.hstack([_pooled(starts, groups, np.minimum), _pooled(stops, groups, np.maximum)]),
            _pooled(self.colors, groups),
            _pooled(self.sums, groups),
        )


class Rim(NamedTuple):
    """What a tile knows of one of its ends. Labels lie in `RIM` layers, the first at the seam."""

    inside: Ints  # the tile's pieces
    beyond: Ints  # the basins of its view
    origins: Ints  # for each piece's label, the label of its basin in the view
    pairs: Ints  # the view's borders that come near the seam, by label
    strengths: Floats
    face_area: Floats  # of a pixel on the seam


End = tuple[int, bool]  # an axis, and whether it is the far end


def cut_out(view: View, bands: Floats, core: Window) -> tuple[Ints, TileGraph, dict[End, Rim]]:
    """Drop the halo around the `core`; return its pieces from 1, their graph, and its rims."""
    basins = np.ascontiguousarray(view.basins[core])
    pieces, sources, _ = _core.partition.pieces(basins)
    borders = _core.partition.Borders(pieces, face_areas=view.face_areas)
    regions, origins = _core.partition.measure(pieces), np.insert(sources, 0, 0)
    pairs, view_pairs = borders.pairs(), view.pairs + 1
    without_halo = np.zeros_like(view.basins)
    without_halo[core] = pieces
    graph = TileGraph(
        pairs=pairs,
        strengths=strengths_between(view_pairs, view.strengths, origins[pairs + 1]),
        lengths=borders.lengths(),
        areas=regions.areas.astype(np.int32),
        boxes=regions.boxes.astype(np.int32),
        colors=_core.partition.label_sums(pieces, bands[:, *core], 1).astype(np.float32),
        sums=view.sums(without_halo),
    )

    def rim(axis: int, inside: Ints, beyond: Ints) -> Rim:
        is_near = np.zeros(view_pairs.max(initial=0) + 1, np.bool_)
        for labels in (origins[inside], beyond):
            is_near[labels[labels < len(is_near)]] = True
        kept, area = is_near[view_pairs].all(axis=1), np.array(view.face_areas[axis], np.float32)
        return Rim(inside, beyond, origins, view_pairs[kept], view.strengths[kept], area)

    rims = {}
    for axis, span in enumerate(core):
        own = np.moveaxis(pieces, axis, 0)
        seen = np.moveaxis(view.basins[*core[:axis], :, *core[axis + 1 :]], axis, 0)
        if span.start > 0:
            rims[axis, False] = rim(axis, own[:RIM], seen[: span.start][::-1][:RIM])
        if span.stop < len(seen):
            rims[axis, True] = rim(axis, own[::-1][:RIM], seen[span.stop :][:RIM])
    return pieces, graph, rims


def strengths_between(pairs: Ints, strengths: Floats, wanted: Ints) -> Floats:
    """Look up the `wanted` pairs: 0 within a basin, and the strongest if they share no border."""
    keys, sought = _keys(pairs), _keys(wanted)
    order = np.argsort(keys)
    keys = np.append(keys[order], -1)
    places = np.searchsorted(keys[:-1], sought)
    places[keys[places] != sought] = -1
    found: Floats = np.vstack([strengths[order], strengths.max(axis=0, initial=0)])[places]
    found[wanted[:, 0] == wanted[:, 1]] = 0
    return found


def pooled_borders(
    pairs: Ints, strengths: Floats, lengths: Floats
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Make one border of all that part the same two regions, and drop those inside a region.

    Return for each the weakest of its parts, its mean strengths and its length.
    """
    live = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    keys = _keys(pairs[live])
    order = np.lexsort((strengths[live, -1], keys))
    live, starts = live[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    weights = lengths[live, None].astype(np.float64)
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat(strengths[live] * weights, starts) / totals
    return live[starts], means.astype(np.float32), totals[:, 0].astype(np.float32)


def _keys(pairs: Ints) -> NDArray[np.int64]:
    first, second = pairs.T.astype(np.int64)
    return np.asarray(np.minimum(first, second) << 32 | np.maximum(first, second))


def _pooled(rows: NDArray[Any], groups: NDArray[Any], how: np.ufunc = np.add) -> NDArray[Any]:
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return how.reduceat(rows[order], starts, dtype=rows.dtype)
