"""Writing a file in one step, so that it is never seen half written."""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hierseg._base.types import PathLike

# Windows turns 0o700 into an access list, which a file would keep when it is moved out.
PRIVATE_FOLDER = 0o700 if os.name == "posix" else 0o777

# GDAL keeps statistics, overviews and masks beside a raster, and believes them over its pixels.
_SIDE_ENDINGS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr")
# SQLite would replay these onto whatever database has the name.
_JOURNAL_ENDINGS = ("-wal", "-journal")
_SCRATCH_PREFIX, _SCRATCH_DIGITS = ".hierseg-", 12


@contextmanager
def atomic_path(
    path: PathLike, *, is_folder: bool = False, is_ours: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """Yield a path of the same name to write to, which `replace`s `path` if the block succeeds.

    Whatever is there already must be empty or pass `is_ours`, both before and after the block.
    """
    target = Path(path)

    def check() -> None:
        check_replaceable(target, is_folder=is_folder)
        if has_attribute_table(target):
            raise FileExistsError(f"{target}.aux.xml names the classes of {target}; move it first")
        if is_ours and not is_vacant(target) and not is_ours(target):
            raise FileExistsError(f"{target} holds something hierseg did not write; move it first")

    if not (folder := real_path(target).parent).is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {folder}")
    check()
    with _scratch(folder) as scratch:
        yield (draft := scratch / target.name)
        check()
        replace(draft, target)


def write_json(path: PathLike, document: object) -> None:
    """Write compact JSON in one step."""
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(document, separators=(",", ":"), allow_nan=False), "ascii")


def check_replaceable(path: Path, *, is_folder: bool) -> None:
    """Refuse what no result may replace, whoever wrote it."""
    if path.exists() and not (path.is_dir() if is_folder else path.is_file()):
        kind = "not a folder" if is_folder else "a folder or a device, not a file"
        raise FileExistsError(f"cannot write {path}: it is {kind}")
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
    for journal in _beside(path, _JOURNAL_ENDINGS):
        raise FileExistsError(
            f"cannot write {path}: it is open in another program, as {journal.name} shows; "
            "close it there first"
        )


def replace(draft: Path, path: Path) -> None:
    """Move a file or folder, with its side files, in the place of another and of that one's.

    It gets the other's permissions. If `path` is a symbolic link, it replaces the link's target.
    """
    target = real_path(path)
    if not _are_on_one_disk(draft.parent, target.parent):
        with _scratch(target.parent) as scratch:
            for part in (draft, *side_files(draft)):
                shutil.move(part, scratch)
            return replace(scratch / draft.name, path)
    if target.exists():
        _copy_permissions(target, draft)
    for side in side_files(path):
        side.unlink()
    if target.is_dir():
        with _scratch(draft.parent) as scratch:
            try:
                target.rename(scratch / "old")
                draft.rename(target)
            finally:
                if not target.exists():
                    (scratch / "old").rename(target)
    else:
        draft.replace(target)
    for side in side_files(draft):
        for name in {path.parent.resolve() / path.name, target}:
            copy = shutil.copyfile(side, f"{name}{side.name.removeprefix(draft.name)}")
            _copy_permissions(target, Path(copy))


def remove(path: Path, bin_folder: Path) -> None:
    """Delete a file with its side files; a folder in one step, by way of another; or a link."""
    for ending in _SIDE_ENDINGS:
        Path(f"{path}{ending}").unlink(missing_ok=True)
    if path.is_dir() and not path.is_symlink():
        near = bin_folder if _are_on_one_disk(bin_folder, path.parent) else path.parent
        with _scratch(near) as scratch:
            path.rename(scratch / "old")
    else:
        path.unlink(missing_ok=True)


def side_files(path: Path) -> list[Path]:
    """List what GDAL has derived from a raster and keeps beside it."""
    return _beside(path, _SIDE_ENDINGS)


def scratch_folders(parent: Path) -> list[Path]:
    """List the hidden folders of writes that are under way, or were stopped."""
    return list(parent.glob(_SCRATCH_PREFIX + "[0-9a-f]" * _SCRATCH_DIGITS))


def has_attribute_table(path: Path) -> bool:
    """Whether someone has named a raster's values in a GIS, which keeps that in a side file."""
    tags = (b"<GDALRasterAttributeTable", b"<CategoryNames")
    return any(tag in side.read_bytes() for side in _beside(path, (".aux.xml",)) for tag in tags)


def is_vacant(path: Path) -> bool:
    """Whether there is nothing at a path, or an empty file or folder."""
    if path.is_dir():
        return not any(path.iterdir())
    return not (path.exists() and path.stat().st_size)


def real_path(path: Path) -> Path:
    """Follow links. Unlike `Path.resolve` before Python 3.13, a loop is left for an OSError."""
    return Path(os.path.realpath(path))


def _are_on_one_disk(first: Path, second: Path) -> bool:
    return first.stat().st_dev == second.stat().st_dev


def _beside(path: Path, endings: tuple[str, ...]) -> list[Path]:
    """Find side files. Some programs keep them by a link, and others by its target."""
    names = (path, real_path(path)) if path.is_symlink() else (path,)
    found = (f"{name}{ending}" for name in names for ending in endings)
    return [Path(name) for name in found if os.path.isfile(name)]  # noqa: PTH113, false if too long


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in which nobody else can read a draft."""
    folder = parent / (_SCRATCH_PREFIX + secrets.token_hex(_SCRATCH_DIGITS // 2))
    try:
        folder.mkdir(PRIVATE_FOLDER)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """Let those read and write `new` who could `old`, and no others."""
    before, now = old.stat(), new.stat()
    try:
        shutil.copystat(old, new)  # with any access control list
        os.utime(new, ns=(now.st_atime_ns, now.st_mtime_ns))
    except PermissionError:  # a file system with one mode for all its files
        return
    if (now.st_uid, now.st_gid) != (before.st_uid, before.st_gid):
        try:
            os.chown(new, before.st_uid if os.geteuid() == 0 else -1, before.st_gid)
        except OSError:
            new.chmod(before.st_mode & ~0o070)
