"""One tile's share of the region graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._space.grid import Window
from hierseg.methods.detector import Findings
from hierseg.picture.scale import source_labels

Edge = Literal["top", "bottom", "left", "right"]
_EDGES: tuple[Edge, ...] = get_args(Edge)

RIM = 8  # pixels on either side of a seam, over which two tiles compare their basins


class Rim(NamedTuple):
    """`RIM` rows of labels on either side of one edge of a tile. The first lies at the edge."""

    inside: Ints  # the tile's pieces
    beyond: Ints  # the basins of its view


@dataclass(frozen=True, eq=False)
class TileGraph:
    """A tile's pieces, and its *view*: the basins that it found in itself and its halo."""

    pairs: Ints  # (N, 2) pieces that touch, numbered from 0
    strengths: Floats
    lengths: Floats
    areas: NDArray[np.int64]  # of each piece
    boxes: NDArray[np.int64]  # in the tile's own rows and columns
    colors: Floats  # sums of up to three bands
    sums: Doubles  # of whatever the detector needs for merging
    origins: Ints  # for each piece's label, the label of its basin in the view
    view_pairs: Ints  # the borders of the view that come near a seam, by label
    view_strengths: Floats
    rims: Mapping[Edge, Rim]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {name: value for name, value in vars(self).items() if name != "rims"}
        for edge, rim in self.rims.items():
            arrays |= {f"inside_{edge}": rim.inside, f"beyond_{edge}": rim.beyond}
        return arrays

    @classmethod
    def from_arrays(cls, **arrays: NDArray[Any]) -> Self:
        rims = {
            edge: Rim(arrays.pop(f"inside_{edge}"), arrays.pop(f"beyond_{edge}")) for edge in _EDGES
        }
        return cls(**arrays, rims=rims)


def cut_out(
    view: Findings, bands: Floats, core: Window, origin: tuple[int, int]
) -> tuple[Ints, TileGraph]:
    """Drop the halo; return the tile's pieces, numbered from 1, and their graph.

    The view starts at `origin` in the raster, and the tile is the `core` of the view.
    """
    graph, basins = view.graph, np.ascontiguousarray(view.graph.basins[core])
    pieces = _core.partition.connected_components(basins)
    borders, regions = _core.partition.Borders(pieces), _core.partition.measure(pieces)
    origins = source_labels(pieces, borders.n_basins, basins)
    pairs, view_pairs = borders.pairs(), graph.pairs + 1
    rims = _rims(pieces, graph.basins, core)
    near = [labels.ravel() for rim in rims.values() for labels in (origins[rim.inside], rim.beyond)]
    is_near = np.isin(view_pairs, np.concatenate(near), kind="table").all(axis=1)
    without_halo = np.zeros_like(graph.basins)
    without_halo[core] = pieces
    return pieces, TileGraph(
        pairs=pairs,
        strengths=strengths_between(view_pairs, graph.strengths, origins[pairs + 1]),
        lengths=borders.lengths(),
        areas=regions.areas,
        boxes=regions.boxes,
        colors=_core.partition.label_sums(pieces, bands[:, *core], 1).astype(np.float32),
        sums=view.sums(without_halo, origin),
        origins=origins,
        view_pairs=view_pairs[is_near],
        view_strengths=graph.strengths[is_near],
        rims=rims,
    )


def _rims(pieces: Ints, view: Ints, core: Window) -> dict[Edge, Rim]:
    rows, columns = core
    down, across = view[:, columns], view[rows].T
    sides: dict[Edge, tuple[Ints, Ints]] = {
        "top": (pieces, down[: rows.start][::-1]),
        "bottom": (pieces[::-1], down[rows.stop :]),
        "left": (pieces.T, across[: columns.start][::-1]),
        "right": (pieces.T[::-1], across[columns.stop :]),
    }
    return {edge: Rim(inside[:RIM], beyond[:RIM]) for edge, (inside, beyond) in sides.items()}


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
