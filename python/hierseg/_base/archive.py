"""The container in which hierarchies and models are stored."""

import io
import json
import math
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike

Header = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

_HEADER = "header.json"
_MAX_HEADER_BYTES = 2**22
_MAX_INFLATION = 1032  # the most that deflate can achieve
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
    struct.error,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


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
def read_archive(
    path: PathLike, kind: str, version: int, *, max_bytes: float = math.inf
) -> Iterator[tuple[Header, Arrays]]:
    """Yield what `write_archive` wrote, with a version up to `version` and at most `max_bytes`.

    Whatever goes wrong in the block, such as a missing key, is reported as damage to the file.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(archive, Path(path).stat().st_size, max_bytes)
                with archive.open(_HEADER) as stream:
                    header = json.loads(stream.read(_MAX_HEADER_BYTES))
                if header["kind"] != kind:
                    raise ValueError(f"it holds a {header['kind']}")
                if header["version"] not in range(1, version + 1):
                    raise ValueError(f"format version {header['version']} needs a newer hierseg")
                arrays = {
                    name.removesuffix(".npy"): _read_array(archive, name)
                    for name in sorted(set(archive.namelist()) - {_HEADER})
                }
            yield header, arrays
        except KeyError as error:
            raise ValueError(
                f"{path} is not a hierseg {kind}: it lacks a part ({error})"
            ) from error
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a readable hierseg {kind}: {error}") from error


def _check_sizes(archive: zipfile.ZipFile, file_size: int, max_bytes: float) -> None:
    """Refuse members that claim more than the file can hold, before any memory is set aside."""
    members = archive.infolist()
    # Zip's other methods expand without a useful bound.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it is compressed in an unknown way")
    n_bytes = sum(member.file_size for member in members)
    if n_bytes > _MAX_INFLATION * file_size:
        raise ValueError("it claims to hold more than its size allows")
    if n_bytes > max_bytes:
        raise ValueError(f"it holds {n_bytes:,} bytes, and the limit is {max_bytes:,}")


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Read a ``.npy`` member, unless its header asks for more memory than its data fills."""
    with archive.open(name) as stream:
        if np.lib.format.read_magic(stream) != (1, 0):
            raise ValueError(f"{name} is not in version 1.0 of the .npy format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        n_bytes = archive.getinfo(name).file_size - stream.tell()
        if dtype.kind not in "buif" or math.prod(shape) * dtype.itemsize != n_bytes:
            raise ValueError(f"{name} does not match its header")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)
