"""The files of which an input consists."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from hierseg._base.types import PathLike

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_MAX_LISTED = 1000  # in a larger folder, GDAL too looks only for lower and upper case


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr array or group, in format 2 or 3."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_tiled_hierarchy(path: Path) -> bool:
    """Whether `hierseg.segment_tiled` has written in a folder, to the end or not."""
    return any(path.glob("run-*/pieces.zarr"))


def input_files(path: PathLike) -> list[Path]:
    """List the files on which reading an image depends, starting with its own.

    They are the side files that hold a map's place and mask, the other files of an OME-TIFF, or
    all the files of a Zarr store.

    Examples
    --------
    >>> from importlib.resources import files
    >>> [path.name for path in input_files(files("hierseg") / "samples/coffee.png")]
    ['coffee.png']
    """
    path = Path(path)
    if path.is_dir():
        return _store_files(path)
    found = map_files(path)
    return [path, *found, *(projection_files(path) if found else ()), *ome_files(path)]


def map_files(path: Path) -> list[Path]:
    """List the side files in which GDAL seeks a raster's place, nodata value and mask."""
    own = (path.suffix + ending for ending in (".aux.xml", ".aux", ".msk"))
    return beside(path, [*_world_endings(path), *own, ".aux", ".tab"])


def world_files(path: Path) -> list[Path]:
    """List the files that give a raster's transform: a.jgw, a.jpgw or a.wld for a.jpg."""
    return beside(path, _world_endings(path))


def projection_files(path: Path) -> list[Path]:
    """List the files that give the CRS to go with a world file."""
    return beside(path, [".prj"])


def beside(path: Path, endings: Iterable[str]) -> list[Path]:
    """Find the files that have one of these endings in place of a file's suffix, in any case."""
    stem = path.stem
    wanted = {(stem + ending).lower(): ending for ending in endings}
    try:
        with os.scandir(path.parent) as entries:
            names = [entry.name for entry in itertools.islice(entries, _MAX_LISTED)]
    except OSError:  # a folder may hide its list, and still give its files
        names = []
    if len(names) in (0, _MAX_LISTED):
        for ending in wanted.values():
            own = path.suffix if ending.startswith(f"{path.suffix}.") else ""
            rest = ending.removeprefix(own)
            names += [stem + own + rest.lower(), stem + own + rest.upper()]
    found = {path.with_name(name) for name in names if name.lower() in wanted}
    return sorted(file for file in found if file != path and os.path.isfile(file))  # noqa: PTH113


def _world_endings(path: Path) -> list[str]:
    suffix = path.suffix
    return [".wld", *([suffix[:2] + suffix[-1] + "w", suffix + "w"] if suffix else [])]


def _store_files(store: Path) -> list[Path]:
    files = sorted(file for file in store.rglob("*") if file.is_file())
    group = store.absolute().parent
    if is_zarr(store) and is_zarr(group):  # it holds the array's coordinates or its pixel size
        members = (m for m in sorted(group.iterdir()) if m.is_file() or _is_coordinate(m))
        files += [f for m in members for f in [m, *sorted(m.rglob("*"))] if f.is_file()]
    return list(dict.fromkeys(files))


def _is_coordinate(member: Path) -> bool:
    import zarr

    return is_zarr(member) and getattr(zarr.open(member, mode="r"), "ndim", 2) < 2


def ome_files(path: Path) -> list[Path]:
    """List the other files that hold planes of an OME-TIFF."""
    try:
        with path.open("rb") as file:
            if not file.read(4).startswith(TIFF_SIGNATURES):
                return []
        import tifffile

        from hierseg.io._microscopy import ome_siblings

        with tifffile.TiffFile(path) as tiff:
            return [file for file in ome_siblings(tiff.ome_metadata, path) if file.is_file()]
    except Exception:  # reading it will say what is wrong
        return []
