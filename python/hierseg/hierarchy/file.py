"""The saved hierarchy, as a file or as the folder of a tiled one; see docs/formats.md."""

import math
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from hierseg._base.archive import Arrays, Header, read_archive, write_archive
from hierseg._base.checks import as_count
from hierseg._base.types import PathLike
from hierseg._space.grid import Grid
from hierseg.hierarchy.basins import Basins, BasinsInMemory
from hierseg.hierarchy.corrections import Correction
from hierseg.hierarchy.on_disk import BasinsOnDisk
from hierseg.hierarchy.store import INDEX, Folder, Run
from hierseg.provenance import Provenance
from hierseg.tree import Tree

FORMAT_VERSION = 2

_KIND = "hierarchy"
_TILED_KIND = "tiled hierarchy"
_PIECE_ARRAYS = ("piece_counts", "piece_basins", "piece_areas", "piece_boxes")


class Parts(NamedTuple):
    """All that a hierarchy is made of."""

    basins: Basins
    tree: Tree
    provenance: Provenance
    corrections: tuple[Correction, ...]


def write(path: PathLike, parts: Parts) -> None:
    """Write a file or, for basins on disk and a name that does not end in .npz, a folder."""
    header, arrays = _pack(parts)
    if isinstance(parts.basins, BasinsOnDisk) and Path(path).suffix != ".npz":
        return _write_folder(Folder(path), parts.basins, header, arrays)
    basins = parts.basins.in_memory().labels
    write_archive(path, _KIND, FORMAT_VERSION, header, {"basins": basins, **arrays})


def read(path: PathLike) -> Parts:
    """Read any version of what `write` wrote."""
    if Path(path).is_dir():
        return _read_folder(Folder(path))
    with read_archive(path, _KIND, FORMAT_VERSION) as (header, arrays):
        tree, provenance, corrections = _unpack(header, arrays, max_basins=arrays["basins"].size)
        basins = BasinsInMemory.checked(arrays["basins"], tree.n_leaves)
    return Parts(basins, tree, provenance, corrections)


def _write_folder(folder: Folder, basins: BasinsOnDisk, header: Header, arrays: Arrays) -> None:
    run = replace(basins.run, folder=folder)
    folder.claim()
    if run.path.resolve() != basins.run.path.resolve():
        shutil.copytree(basins.run.pieces_path, run.pieces_path, dirs_exist_ok=True)
    header |= {"run": run.name, "shape": run.grid.shape, "tile_size": run.grid.side}
    arrays |= {name: getattr(basins, name) for name in _PIECE_ARRAYS}
    write_archive(folder.path / INDEX, _TILED_KIND, FORMAT_VERSION, header, arrays)
    run.remove_others()


def _read_folder(folder: Folder) -> Parts:
    if not (folder.path / INDEX).exists():
        if folder.runs():
            raise ValueError(
                f"{folder.path} is unfinished; repeat the call or command to resume it"
            )
        raise ValueError(f"{folder.path} is not a hierseg hierarchy: it lacks {INDEX}")
    with read_archive(folder.path / INDEX, _TILED_KIND, FORMAT_VERSION) as (header, arrays):
        run = Run(folder, header["run"], _grid(header["shape"], header["tile_size"]))
        basins = BasinsOnDisk(run, *(arrays[name] for name in _PIECE_ARRAYS))
        parts = Parts(basins, *_unpack(header, arrays, max_basins=len(basins.piece_basins)))
        basins.check(parts.tree.n_leaves)
    if not run.pieces_path.is_dir():
        raise ValueError(f"{folder.path} is damaged: it lacks {run.name}/{run.pieces_path.name}")
    return parts


def _grid(shape: list[int], tile_size: int | list[int]) -> Grid:
    """An image's tiles have one side, and a volume's have one for each axis."""
    sides = [tile_size] * 2 if isinstance(tile_size, int) else tile_size
    if len(shape) != len(sides) or len(shape) not in (2, 3):
        raise ValueError(f"tiles of {tile_size} do not fit the shape {shape}")
    checked = tuple(as_count(side, "tile_size", maximum=2**22) for side in sides)
    lengths = tuple(as_count(length, "shape") for length in shape)
    grid = Grid(lengths, checked[0] if len(shape) == 2 else checked)
    as_count(math.prod(grid.tile_shape), "a tile's number of pixels", maximum=2**30)
    return grid


def _pack(parts: Parts) -> tuple[Header, Arrays]:
    """Lay out all but the basins."""
    tree = parts.tree
    header = {
        "n_basins": tree.n_leaves,
        "attributes": list(tree.attributes),
        "provenance": asdict(parts.provenance),
        "corrections": [asdict(correction) for correction in parts.corrections],
    }
    attributes = {f"attribute_{i}": values for i, values in enumerate(tree.attributes.values())}
    return header, {"joins": tree.joins, "heights": tree.join_heights, **attributes}


def _unpack(
    header: Header, arrays: Arrays, *, max_basins: int
) -> tuple[Tree, Provenance, tuple[Correction, ...]]:
    """Undo `_pack`. Version 1 has no corrections, and fewer keys in its provenance."""
    n_basins = as_count(header["n_basins"], "n_basins", minimum=0, maximum=max_basins)
    attributes = {name: arrays[f"attribute_{i}"] for i, name in enumerate(header["attributes"])}
    return (
        Tree(n_basins, arrays["joins"], arrays["heights"], attributes),
        Provenance(**header["provenance"]),
        tuple(Correction(**record) for record in header.get("corrections", ())),
    )
