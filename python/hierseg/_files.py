"""Atomic writes, and the container in which hierarchies and models are stored."""

import io
import json
import math
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._types import PathLike

Header = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

_HEADER = "header.json"
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix, that becomes `path` if the block succeeds."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    draft = target.with_name(f".hierseg-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_archive(
    path: PathLike, kind: str, version: int, header: Header, arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write a zip of ``header.json`` and ``.npy`` files, which `numpy.load` also opens."""
    members = {_HEADER: json.dumps({"kind": kind, "version": version, **header}).encode()}
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo carries no date, so equal contents give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


@contextmanager
def read_archive(path: PathLike, kind: str, version: int) -> Iterator[tuple[Header, Arrays]]:
    """Yield what `write_archive` wrote, with a version up to `version`.

    Whatever goes wrong in the block, such as a missing key, is reported as damage to the file.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(_read_member(archive, _HEADER))
                if header["kind"] != kind:
                    raise ValueError(f"it holds a {header['kind']}")
                if header["version"] not in range(1, version + 1):
                    raise ValueError(f"format version {header['version']} needs a newer hierseg")
                arrays = {
                    name.removesuffix(".npy"): _parse_array(_read_member(archive, name))
                    for name in set(archive.namelist()) - {_HEADER}
                }
            yield header, arrays
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a readable hierseg {kind}: {error}") from error


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Deflate expands at most a thousandfold; zip's other methods have no such bound.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in an unknown way")
    return archive.read(name)


def _parse_array(content: bytes) -> NDArray[Any]:
    """Read a ``.npy`` file, unless its header asks for more memory than its data fills."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if (
        dtype.kind not in "buif"
        or math.prod(shape) * dtype.itemsize != len(content) - stream.tell()
    ):
        raise ValueError("an array does not match its header")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)
