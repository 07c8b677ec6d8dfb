"""The hidden folders in which results are written first, and the locks that keep runs apart.

All locks are bytes of one file. The system lifts them when a process dies, however it dies.
"""

import errno
import hashlib
import itertools
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hierseg._base.files import PRIVATE_FOLDER
from hierseg.cli._receipts import DRAFTS, FOLDER
from hierseg.io.files import is_tiled_hierarchy

_LOCK, _KEEP = ".lock", ".keep"
_MAX_ATTEMPTS = 20
_N_LOCKS = 2**30  # the first is the whole folder's, and the others are for names


class Drafts:
    """A folder that one process has to itself, for the results of one name."""

    def __init__(self, folder: Path, lock_file: int) -> None:
        self.folder, self._lock_file = folder, lock_file

    def exclude_others(self) -> None:
        """Wait until no other process is publishing, and let none until these drafts are closed."""
        _lock(self._lock_file, 0)

    def keep(self) -> None:
        """Leave the files for the user, until the next run for this name."""
        (self.folder / _KEEP).touch()


@contextmanager
def open_drafts(output: Path, name: str) -> Iterator[Drafts]:
    """Wait for a name's drafts. They are empty but for the tiles of an interrupted run."""
    key = hashlib.sha256(os.fsencode(name.casefold())).hexdigest()[:16]
    folder = output / FOLDER / DRAFTS / key
    with _locked_file(output / FOLDER / _LOCK, 1 + int(key, 16) % (_N_LOCKS - 1)) as lock_file:
        _clear(folder)
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        try:
            yield Drafts(folder, lock_file)
        finally:
            _clear_unless_kept(folder)


@contextmanager
def excluding_others(output: Path) -> Iterator[None]:
    """Let no other process publish during the block."""
    with _locked_file(output / FOLDER / _LOCK, 0):
        yield


def tidy(output: Path) -> None:
    """Clear away what stopped runs have left, unless another run is at work in the folder."""
    record = output / FOLDER
    with suppress(OSError), (record / _LOCK).open("r+b") as file:
        _try_lock(file.fileno(), 0, _N_LOCKS)
        if not _is_at(file.fileno(), record / _LOCK):
            return
        for folder in (record / DRAFTS).glob("[0-9a-f]" * 16):
            _clear_unless_kept(folder)
        with suppress(OSError):
            (record / DRAFTS).rmdir()
        (record / _LOCK).unlink()
        record.rmdir()


def _clear_unless_kept(folder: Path) -> None:
    if not (folder / _KEEP).exists():
        _clear(folder)


def _clear(path: Path) -> None:
    """Delete all but tiled hierarchies, from which a later run resumes."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif path.suffix != ".hierseg" or not is_tiled_hierarchy(path):
        for entry in path.iterdir():
            _clear(entry)
        with suppress(OSError):
            path.rmdir()


@contextmanager
def _locked_file(path: Path, index: int) -> Iterator[int]:
    """Open the file of locks, and hold one. Another run's `tidy` may delete it meanwhile."""
    failures = itertools.count(1)
    while True:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = path.open("a+b")
        except (FileNotFoundError, FileExistsError):
            if next(failures) == _MAX_ATTEMPTS:
                raise
            continue
        with file:
            _lock(file.fileno(), index)
            if _is_at(file.fileno(), path):
                yield file.fileno()
                return


def _is_at(file: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file), path.stat())
    except FileNotFoundError:
        return False


def _lock(file: int, index: int) -> None:
    """Wait for a lock. A file system that has none, as on some clusters, must do without."""
    delay = 0.001
    while True:
        try:
            return _try_lock(file, index, 1)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN):
                return
        time.sleep(delay := min(1.5 * delay, 0.1))


def _try_lock(file: int, first: int, count: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(file, first, os.SEEK_SET)
        msvcrt.locking(file, msvcrt.LK_NBLCK, count)
    else:
        import fcntl

        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, count, first)
