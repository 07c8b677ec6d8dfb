"""Pairs the files of two folders by name."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hierseg._base.checks import is_path
from hierseg._base.types import PathLike
from hierseg.io import SUFFIXES
from hierseg.io.files import is_tiled_hierarchy

_SUFFIXES = SUFFIXES | {".mat", ".npz"}
_STORES = (".hierseg", ".zarr")  # folders that hold one image
_RECORD = ".hierseg"  # marks an output folder of the command line
_LABELS = "labels"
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
    return _by_name(Path(folder), (path for path in _entries(folder) if not path.is_dir()))


def result_files(folder: PathLike) -> dict[str, Path]:
    """List the results in a folder, by name.

    Those of the command line's output folder are its hierarchies or else its labels, at any depth.
    """
    root = Path(folder)
    if _is_output(root):
        if hierarchies := list(filter(holds_hierarchy, _walk(root))):
            return _by_name(root, hierarchies)
        root = root / _LABELS if (root / _LABELS).is_dir() else root
    return _by_name(root, _walk(root) if _output_of(root) else _entries(root))


def truth_files(folder: PathLike, names: Iterable[Any]) -> dict[str, Path]:
    """List the ground truth in a folder, and in the subfolders that the results' names have."""
    root = Path(folder)
    inner = sorted({root / Path(str(name)).parent for name in names} - {root})
    folders = [root, *filter(Path.is_dir, inner)]
    return _by_name(root, (path for each in folders for path in _entries(each)))


def is_one_image(path: PathLike) -> bool:
    """Tell a file or a store from a folder of them."""
    path = Path(path)
    return path.is_file() or path.suffix.lower() in _STORES or is_tiled_hierarchy(path)


def is_saved_cut(path: Path) -> bool:
    """Tell the labels that ``segment`` and ``cut`` write, in which 0 is masked out."""
    output = _output_of(path)
    return output is not None and not (output / "objects.csv").exists()


def holds_hierarchy(path: PathLike) -> bool:
    """Tell a saved hierarchy, whole or tiled, from an image."""
    return Path(path).suffix.lower() in (".npz", ".hierseg") or is_tiled_hierarchy(Path(path))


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


def _entries(folder: PathLike) -> list[Path]:
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"there is no folder {folder}")
    return sorted(path for path in Path(folder).iterdir() if not path.name.startswith("."))


def _walk(folder: Path) -> Iterator[Path]:
    for path in _entries(folder):
        if is_one_image(path):
            yield path
        elif not path.is_symlink() and not _is_output(path):
            yield from _walk(path)


def _by_name(root: Path, paths: Iterable[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in paths:
        if path.suffix.lower() in (_STORES if path.is_dir() else _SUFFIXES):
            name = path.relative_to(root).with_suffix("").as_posix()
            if files.setdefault(name, path) != path:
                raise ValueError(f"{files[name]} and {path} stand for the same image; keep one")
    if not files:
        inner = [path.name for path in _entries(root) if path.is_dir()]
        hint = f"; name one of its subfolders: {_list(inner)}" if inner else ""
        raise ValueError(f"{root} holds no image, .mat, .npy or .npz file{hint}")
    return files


def _is_output(folder: Path) -> bool:
    return (folder / _RECORD).is_dir()


def _output_of(path: Path) -> Path | None:
    """Find the output folder among whose labels a path lies."""
    whole = path.resolve()
    outer = (folder.parent for folder in (whole, *whole.parents) if folder.name == _LABELS)
    return next(filter(_is_output, outer), None)


def _list(names: Collection[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(list(names)[:_MAX_LISTED]) + more
