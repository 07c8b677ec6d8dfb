"""The finished tiles of a run, which stay on disk so that an interrupted one can resume."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hierseg import _core
from hierseg._base.files import atomic_path
from hierseg._base.types import Ints
from hierseg._space.grid import Window
from hierseg.hierarchy.store import Run
from hierseg.tiled.pieces import End, Rim, TileGraph


@dataclass(frozen=True, eq=False)
class TileStore:
    """The tiles' pieces, and beside those a file with the graph and the rims of each."""

    run: Run

    def start(self) -> None:
        self.run.start()
        self._path(0).parent.mkdir(exist_ok=True)

    def count(self, index: int, window: Window) -> int:
        """Return a tile's number of pieces; 0 unless it is done and all of it can still be read."""
        try:
            with self._open(index) as arrays:
                count = len(dict(arrays)["areas"])
            self.run.read_pieces(window, count)
        except (OSError, ValueError):
            return 0
        return count

    def write(
        self, index: int, window: Window, pieces: Ints, graph: TileGraph, rims: Mapping[End, Rim]
    ) -> None:
        """Store a tile. Its graph comes last and in one step, so it marks the tile as done."""
        self.run.write_pieces(window, pieces)
        arrays: dict[str, Any] = graph._asdict()
        for end, rim in rims.items():
            arrays |= zip(_rim_names(end), rim, strict=True)
        with atomic_path(self._path(index)) as draft:
            # Not deflated, for speed. Before NumPy 2.2, allow_pickle would be saved as an array.
            np.savez(draft, **arrays)

    def graph(self, index: int) -> TileGraph:
        with self._open(index) as arrays:
            return TileGraph(*(arrays[name] for name in TileGraph._fields))

    def rim(self, index: int, end: End) -> Rim:
        with self._open(index) as arrays:
            return Rim(*(arrays[name] for name in _rim_names(end)))

    def pool_into(self, other: "TileStore", index: int, window: Window, basins: Ints) -> Ints:
        """Copy a tile with one piece for each of its `basins`; return those of the new pieces."""
        distinct = np.unique(basins)
        groups = np.searchsorted(distinct, basins).astype(np.int32)
        pieces = self.run.read_pieces(window, len(basins))
        pieces = _core.partition.relabel(pieces, np.insert(groups + 1, 0, 0))
        other.write(index, window, pieces, self.graph(index).pooled(groups), {})
        return distinct

    @contextmanager
    def _open(self, index: int) -> Iterator[Mapping[str, Any]]:
        try:
            with np.load(self._path(index), allow_pickle=False) as arrays:
                yield arrays
        except (BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{self._path(index)} is damaged: {error}") from error

    def _path(self, index: int) -> Path:
        return self.run.path / "graphs" / f"{index}.npz"


def _rim_names(end: End) -> list[str]:
    return [f"{name}_{end[0]}_{end[1]:d}" for name in Rim._fields]
