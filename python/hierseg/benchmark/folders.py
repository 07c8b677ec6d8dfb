"""Pairs the files of two folders by name."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from hierseg._base.checks import is_path
from hierseg._base.types import PathLike
from hierseg.io import SUFFIXES

_SUFFIXES = SUFFIXES | {".mat", ".npz"}
_MAX_LISTED = 5


def pair_files(
    folder: PathLike, truth_folder: PathLike, *, noun: str = "result"
) -> dict[str, tuple[Path, Path]]:
    """Pair each file of `folder` with the file of the same stem in `truth_folder`.

    Hidden files, subfolders and files that hold no image or array, such as ``Thumbs.db``, are
    ignored. A file without a partner, or two with one stem, raise a ValueError that names them.

    Parameters
    ----------
    folder, truth_folder : path-like
    noun : str
        What error messages call the files of `folder`.

    Returns
    -------
    pairs : dict of str to (Path, Path)
        By stem, in alphabetical order.

    Examples
    --------
    >>> import hierseg
    >>> samples = Path(hierseg.__file__).with_name("samples")
    >>> [path.name for path in pair_files(samples, samples)["coffee"]]
    ['coffee.png', 'coffee.png']
    """
    return pair_by_name(files_by_stem(folder), files_by_stem(truth_folder), noun)


def files_by_stem(folder: PathLike) -> dict[str, Path]:
    """List the images and arrays in a folder."""
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"there is no folder {folder}")
    files: dict[str, Path] = {}
    for path in sorted(Path(folder).iterdir()):
        if path.name.startswith(".") or path.suffix.lower() not in _SUFFIXES or path.is_dir():
            continue
        if files.setdefault(path.stem, path) != path:
            raise ValueError(f"{files[path.stem]} and {path} stand for the same image; keep one")
    if not files:
        inner = sorted(path.name for path in Path(folder).iterdir() if path.is_dir())
        hint = f"; name one of its subfolders: {_list(inner)}" if inner else ""
        raise ValueError(f"{folder} holds no image, .mat, .npy or .npz file{hint}")
    return files


def holds_hierarchy(path: PathLike) -> bool:
    """Tell a saved hierarchy, whole or tiled, from an image."""
    return Path(path).suffix.lower() in (".npz", ".hierseg")


def pair_by_name(
    items: Mapping[Any, Any], truths: Mapping[Any, Any], noun: str
) -> dict[Any, tuple[Any, Any]]:
    """Pair two mappings, which must have the same keys."""
    faults = []
    for missing, ours, theirs in (("ground truth", items, truths), (noun, truths, items)):
        if lone := [describe(item, key) for key, item in ours.items() if key not in theirs]:
            faults.append(f"there is no {missing} for {_list(lone)}")
    if faults:
        raise ValueError("; ".join(faults))
    return {key: (item, truths[key]) for key, item in items.items()}


def describe(item: object, fallback: object) -> str:
    """Name an item by its path, if it is one."""
    return str(item if is_path(item) else fallback)


def _list(names: Collection[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(list(names)[:_MAX_LISTED]) + more
