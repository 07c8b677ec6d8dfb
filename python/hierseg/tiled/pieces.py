"""One tile's share of the region graph."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Floats, Ints
from hierseg.tiled.grid import Window
from hierseg.watershed import RegionGraph

RIM = 8  # pixels on either side of a seam, over which two tiles compare their basins


class TileGraph(NamedTuple):
    """A tile's pieces, and its *view*: the basins that it found in itself and its halo.

    The strips along each side have `RIM` rows, of which the first lies at the seam.
    """

    pairs: Ints  # (N, 2) pieces that touch, numbered from 0
    strengths: Floats
    lengths: Floats
    areas: NDArray[np.int64]  # of each piece
    boxes: NDArray[np.int64]  # in the tile's own rows and columns
    colors: Floats  # sums of up to three bands
    origins: Ints  # for each piece's label, the label of its basin in the view
    view_pairs: Ints  # the borders of the view that come near a seam, by label
    view_strengths: Floats
    inside_top: Ints  # pieces
    inside_bottom: Ints
    inside_left: Ints
    inside_right: Ints
    beyond_top: Ints  # basins of the view
    beyond_bottom: Ints
    beyond_left: Ints
    beyond_right: Ints


def cut_out(view: RegionGraph, bands: Floats, core: Window) -> tuple[Ints, TileGraph]:
    """Drop the halo; return the tile's pieces, numbered from 1, and their graph."""
    (rows, columns), basins = core, np.ascontiguousarray(view.basins[core])
    pieces = _core.partition.connected_components(basins)
    borders = _core.partition.Borders(pieces)
    origins = np.zeros(borders.n_basins + 1, np.int32)
    origins[pieces.ravel()] = basins.ravel()
    pairs, view_pairs = borders.pairs(), view.pairs + 1
    strengths = strengths_between(view_pairs, view.strengths, origins[pairs + 1])
    inside = [side[:RIM] for side in (pieces, pieces[::-1], pieces.T, pieces.T[::-1])]
    down, across = view.basins[:, columns], view.basins[rows].T
    halo = down[: rows.start][::-1], down[rows.stop :]
    halo += across[: columns.start][::-1], across[columns.stop :]  # type: ignore[assignment]
    beyond = [side[:RIM] for side in halo]
    near = np.concatenate([*(origins[side] for side in inside), *beyond], axis=None)
    kept = np.isin(view_pairs, near, kind="table").all(axis=1)
    regions = _core.partition.measure(pieces)
    return pieces, TileGraph(
        pairs,
        strengths,
        borders.lengths(),
        regions.areas,
        regions.boxes,
        _core.partition.label_sums(pieces, bands[:, *core], 1).astype(np.float32),
        origins,
        view_pairs[kept],
        view.strengths[kept],
        *inside,
        *beyond,
    )


def strengths_between(pairs: Ints, strengths: Floats, wanted: Ints) -> Floats:
    """Look up the `wanted` pairs: 0 within a basin, and the strongest if they share no border."""
    keys, sought = _keys(pairs), _keys(wanted)
    order = np.argsort(keys)
    keys = np.append(keys[order], -1)
    places = np.searchsorted(keys[:-1], sought)
    places[keys[places] != sought] = -1
    found: Floats = np.append(strengths[order], strengths.max(initial=0))[places]
    found[wanted[:, 0] == wanted[:, 1]] = 0
    return found


def _keys(pairs: Ints) -> NDArray[np.int64]:
    first, second = pairs.T.astype(np.int64)
    return np.asarray(np.minimum(first, second) << 32 | np.maximum(first, second))
