"""What files hold, in a few bytes, and without reading them again while they lie untouched."""

import dataclasses
import hashlib
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hierseg.io import SUFFIXES, input_files
from hierseg.io.files import is_tiled_hierarchy, is_zarr

_CLOCK_TICK = 2  # seconds, on the coarsest file systems
_LITTER = (".hierseg", ".DS_Store")
_REPORTS = (".txt", ".pdf", ".svg")


class State(NamedTuple):
    """A file's or a store's content, and the sizes and dates that it had then."""

    digest: str
    signature: str


def fingerprint(*facts: object) -> str:
    """Digest options. Paths among them count for nothing, as files are known by their content."""

    def plain(value: Any) -> object:
        if isinstance(value, Path):
            return "a path"
        shown = (field.name for field in dataclasses.fields(value) if field.repr)
        return type(value).__name__, {name: getattr(value, name) for name in shown}

    return hashlib.sha256(json.dumps(facts, default=plain).encode()).hexdigest()


def content_digest(path: Path) -> str:
    """Digest a file or a store. That of a tiled hierarchy has two parts; see `without_tiles`."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digests = [(file.relative_to(path).as_posix(), content_digest(file)) for file in members(path)]
    if not is_tiled_hierarchy(path):
        return fingerprint(digests)
    others = [pair for pair in digests if not pair[0].startswith("run-")]
    return f"{fingerprint(others) if others else ''}+{fingerprint(digests)}"


def without_tiles(digest: str) -> str:
    """Keep the part that a user may have changed: tiles are never edited, only damaged."""
    return digest.partition("+")[0]


def signature(path: Path) -> str:
    """Digest what the file system changes with each write, even if the date is then set back."""
    return _signature([file.stat() for file in members(path)])


def state_now(path: Path, then: State) -> State:
    """Read a file again only if its signature has changed."""
    return then if (key := signature(path)) == then.signature else State(content_digest(path), key)


def input_state(path: Path, known: dict[str, str]) -> State:
    """Read an input only if its signature is not among the `known`, to which it is added."""
    statuses = [file.stat() for file in members(path)]
    if (key := _signature(statuses)) in known:
        return State(known[key], key)
    latest = max((max(status.st_mtime, status.st_ctime) for status in statuses), default=0)
    # Another write within the same tick of the clock would leave the signature as it is.
    if abs(time.time() - latest) < _CLOCK_TICK:
        return State(content_digest(path), "")
    return State(known.setdefault(key, content_digest(path)), key)


def members(path: Path) -> list[Path]:
    """List the files of a store; a file is its own only member."""
    if not path.is_dir():
        return [path]
    inside = (entry for entry in sorted(path.iterdir()) if not entry.name.startswith(_LITTER))
    return [file for entry in inside if entry.exists() for file in members(entry)]


def parts_of(path: Path) -> list[Path]:
    """List the files and stores that are read for an input, which may be a folder of inputs."""
    if path.is_file():
        return input_files(path) if path.suffix.lower() in SUFFIXES else [path]
    if not path.is_dir():
        return []
    if _is_store(path):
        return [path, *(file for file in input_files(path) if not file.is_relative_to(path))]
    inside = (entry for entry in sorted(path.iterdir()) if not entry.name.startswith("."))
    data = (e for e in inside if (_is_store(e) if e.is_dir() else e.suffix not in _REPORTS))
    return [part for entry in data for part in parts_of(entry)]


def file_identity(path: Path) -> tuple[int, int]:
    """Return what all the names of one file have in common."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_store(folder: Path) -> bool:
    return is_zarr(folder) or is_tiled_hierarchy(folder)


def _signature(statuses: Iterable[os.stat_result]) -> str:
    return fingerprint([(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in statuses])
