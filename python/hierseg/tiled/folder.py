"""The folder of a tiled hierarchy; docs/large-rasters.md describes its format."""

import re
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from hierseg._base.files import atomic_path
from hierseg._base.types import Ints, PathLike
from hierseg.tiled.grid import Grid, Window
from hierseg.tiled.pieces import TileGraph

FORMAT_VERSION = 1
INDEX = "tiled-hierarchy.npz"
RUN_NAME = re.compile(r"run-[0-9a-f]{16}")


class Folder:
    """A folder of only our files. Without a path, it lasts as long as this object."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="hierseg-") if path is None else path).absolute()
        if path is None:
            weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder, (self.path,)

    def claim(self) -> None:
        """Make the folder, or check that it is ours to write in."""
        self.path.mkdir(parents=True, exist_ok=True)
        for name in (entry.name for entry in self.path.iterdir()):
            if not (name == INDEX or name.startswith(".") or RUN_NAME.fullmatch(name)):
                raise FileExistsError(
                    f"cannot keep a hierarchy in {self.path}, which already holds {name}; "
                    "choose a new or empty folder"
                )

    def runs(self) -> list[Path]:
        return [entry for entry in self.path.iterdir() if RUN_NAME.fullmatch(entry.name)]


@dataclass(frozen=True, eq=False)
class Run:
    """The files of one raster and one choice of options, which its `name` digests."""

    folder: Folder
    name: str
    grid: Grid

    @property
    def path(self) -> Path:
        return self.folder.path / self.name

    @property
    def pieces_path(self) -> Path:
        return self.path / "pieces.zarr"

    def start(self) -> None:
        """Prepare for tiles to be written, and keep those that have been."""
        if not (self.pieces_path / "zarr.json").exists():
            shutil.rmtree(self.path, ignore_errors=True)
            zarr.create_array(
                self.pieces_path,
                shape=self.grid.shape,
                chunks=tuple(min(self.grid.side, length) for length in self.grid.shape),
                dtype=np.int32,
                compressors=ZstdCodec(level=1, checksum=True),
                zarr_format=3,
            )
        (self.path / "graphs").mkdir(exist_ok=True)

    def has_tile(self, index: int) -> bool:
        return self._graph_path(index).exists()

    def write_tile(self, index: int, window: Window, pieces: Ints, graph: TileGraph) -> None:
        """Store a tile. Its graph comes last and in one step, so it marks the tile as done."""
        zarr.open_array(self.pieces_path, mode="r+")[window] = pieces
        with atomic_path(self._graph_path(index)) as draft:
            np.savez(draft, **graph._asdict())  # not deflated, for speed

    def read_graph(self, index: int) -> TileGraph:
        path = self._graph_path(index)
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return TileGraph(**arrays)
        except (BadZipFile, EOFError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged; delete it and run again: {error}") from error

    def read_pieces(self, window: Window, count: int) -> Ints:
        """Read a tile that has `count` pieces."""
        try:
            pieces = np.asarray(zarr.open_array(self.pieces_path, mode="r")[window], np.int32)
            if pieces.max() != count:  # Zarr reads a missing chunk as zeros
                raise ValueError("a chunk is missing, or belongs elsewhere")
        except (OSError, RuntimeError, ValueError) as error:
            raise ValueError(
                f"the tiles in {self.folder.path} are damaged, or were replaced since the "
                f"hierarchy was loaded: {error}"
            ) from error
        return pieces

    def remove_others(self) -> None:
        """Clear the folder of other runs, once its index names this one."""
        for path in set(self.folder.runs()) - {self.path}:
            shutil.rmtree(path, ignore_errors=True)

    def _graph_path(self, index: int) -> Path:
        return self.path / "graphs" / f"{index}.npz"
