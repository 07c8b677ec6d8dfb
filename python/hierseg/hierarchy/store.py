"""The folder of a tiled hierarchy; docs/formats.md describes its format."""

import hashlib
import os
import re
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._base.files import scratch_folders
from hierseg._base.types import Ints, PathLike
from hierseg._space.grid import Grid, Window

INDEX = "tiled-hierarchy.npz"
RUN_NAME = re.compile(r"run-[0-9a-f]{16}")

# Zarr trusts its metadata, and fails wherever they mislead it.
_DAMAGE = ArithmeticError, AttributeError, LookupError, OSError, RuntimeError, TypeError, ValueError


class Folder:
    """A folder of only our files. Without a path, it lasts as long as this object."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="hierseg-") if path is None else path).absolute()
        if path is None:
            weakref.finalize(self, _remove_own, self.path, os.getpid())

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


def _remove_own(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child inherits the finalizer, but not the folder
        shutil.rmtree(path, ignore_errors=True)


@dataclass(frozen=True, eq=False)
class Run:
    """The files of one raster and one choice of options, which its `name` digests."""

    folder: Folder
    name: str
    grid: Grid

    def __post_init__(self) -> None:
        if not RUN_NAME.fullmatch(self.name):
            raise ValueError(f"{self.name!r} is not the name of a run")

    @classmethod
    def of(cls, folder: Folder, grid: Grid, *causes: object) -> Self:
        """Digest all that the tiles depend on, so that no run takes over those of another."""
        digest = hashlib.sha256(repr((grid, *causes)).encode()).hexdigest()
        return cls(folder, f"run-{digest[:16]}", grid)

    @property
    def path(self) -> Path:
        return self.folder.path / self.name

    @property
    def pieces_path(self) -> Path:
        return self.path / "pieces.zarr"

    def start(self) -> None:
        """Prepare for tiles to be written, and keep those that have been."""
        import zarr
        from zarr.codecs import ZstdCodec

        try:
            self._open("r")
        except _DAMAGE:
            shutil.rmtree(self.path, ignore_errors=True)
            zarr.create_array(
                self.pieces_path,
                shape=self.grid.shape,
                chunks=self.grid.tile_shape,
                dtype=np.int32,
                compressors=ZstdCodec(level=1, checksum=True),
                zarr_format=3,
            )

    def write_pieces(self, window: Window, pieces: Ints) -> None:
        self._open("r+")[window] = pieces

    def read_pieces(self, window: Window, count: int) -> Ints:
        """Read a tile that has `count` pieces."""
        try:
            pieces = np.asarray(self._open("r")[window], np.int32)
            if pieces.min() < 0 or pieces.max() != count:  # Zarr reads a missing chunk as zeros
                raise ValueError("a chunk is missing, or belongs elsewhere")
        except _DAMAGE as error:
            raise ValueError(
                f"the tiles in {self.folder.path} are damaged, or were replaced since the "
                f"hierarchy was loaded: {error}"
            ) from error
        return pieces

    def remove_others(self) -> None:
        """Clear the folder of other runs and of stopped writes, once its index names this run."""
        for path in {*self.folder.runs(), *scratch_folders(self.folder.path)} - {self.path}:
            shutil.rmtree(path, ignore_errors=True)

    def _open(self, mode: Literal["r", "r+"]) -> Any:
        with needs_extra("tiled"):
            import zarr

        pieces = zarr.open_array(self.pieces_path, mode=mode)
        if (pieces.shape, pieces.chunks) != (self.grid.shape, self.grid.tile_shape):
            raise ValueError("their shape is not the hierarchy's")
        return pieces
