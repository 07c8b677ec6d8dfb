"""Which labels belong to which image."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hierseg._base.checks import is_path
from hierseg._space import GeoImage
from hierseg.benchmark.folders import describe, is_one_image, pair_by_name
from hierseg.benchmark.truth import GroundTruth
from hierseg.hierarchy import Hierarchy
from hierseg.io import SUFFIXES
from hierseg.io.outlines import OUTLINE_SUFFIXES

_LABEL_SUFFIXES = SUFFIXES | OUTLINE_SUFFIXES | {".mat", ".npz"}
# What the names of labels and of strokes may add to those of their images.
_LABELS = re.compile(r"[_-](cp_masks|masks?|labels?|seg|rois?|roiset)$", re.IGNORECASE)
_STROKES = re.compile(r"[_-]background$", re.IGNORECASE)


class Pair(NamedTuple):
    name: str
    image: Any
    truth: Any
    strokes: Any = None


def pair_up(
    images: Any,
    truths: Any,
    strokes: Any = None,
    *,
    partial: bool = False,
    channel_axis: int | None = -1,
) -> list[Pair]:
    """Take one image with its labels, or folders, sequences or mappings of them.

    Images without labels are passed over where that is to be expected: among `partial` labels or
    corrected hierarchies, and in a folder that holds the labels too.
    """
    if _is_single(images) and not (_is_folder(truths) or _are_stacks(images, truths, channel_axis)):
        return [Pair(describe(images, "the image"), images, truths, strokes)]
    found: Mapping[Any, Any]
    drawn: Mapping[Any, Any]
    if _is_folder(images) and is_path(truths):
        found, drawn, may_lack_labels = _files(Path(images), Path(truths))
    elif is_path(images) or is_path(truths) or isinstance(truths, Hierarchy | GroundTruth):
        raise TypeError(
            "images and ground_truth must be one image and its labels, two folders, "
            "or two collections"
        )
    else:
        found, drawn, may_lack_labels = _by_name(images), _by_name(truths), False
    if may_lack_labels or (partial and is_path(images)):
        found = {key: image for key, image in found.items() if key in drawn}
    pairs = pair_by_name(found, drawn, "image")
    if not pairs:
        raise ValueError(f"{describe(truths, 'ground_truth')} holds no labels to train on")
    marks = _strokes(strokes, pairs)
    return [Pair(describe(x, key), x, truth, marks.get(key)) for key, (x, truth) in pairs.items()]


def _files(folder: Path, labels: Path) -> tuple[dict[str, Path], dict[str, Path], bool]:
    """List images and their labels by the images' names, and say if some may have none."""
    pictures = _listing(folder, SUFFIXES)
    is_shared = labels.is_dir() and labels.samefile(folder)
    drawings = _listing(labels, _LABEL_SUFFIXES) if labels.is_dir() else [labels]
    stems = {path.stem for path in pictures}

    def is_strokes(path: Path) -> bool:
        return bool(_STROKES.search(path.stem)) and _STROKES.sub("", path.stem) in stems

    if is_shared or (labels.is_file() and labels.parent.samefile(folder)):
        pictures = [x for x in pictures if not (_LABELS.search(x.stem) or is_strokes(x))]
    images = _by_image(pictures, ())
    drawings = [x for x in drawings if x.stem in images or not is_strokes(x)]
    if is_shared:  # where a model may lie too
        drawings = [x for x in drawings if x not in pictures]
        drawings = [x for x in drawings if x.suffix != ".npz" or x.stem in images]
    are_saved = labels.is_dir() and {path.suffix.lower() for path in drawings} == {".npz"}
    if are_saved:  # the others would teach a model its own mistakes
        drawings = [path for path in drawings if Hierarchy.load(path).corrections]
        if not drawings:
            raise ValueError(f"none of the hierarchies in {labels} has been corrected")
    # Cellpose keeps a pickle beside the labels that it exports.
    exported = {_LABELS.sub("", x.stem) for x in drawings if not x.name.endswith("_seg.npy")}
    drawings = [x for x in drawings if x.name.removesuffix("_seg.npy") not in exported]
    return images, _by_image(drawings, images), is_shared or are_saved or labels.is_file()


def _strokes(strokes: Any, pairs: Mapping[Any, Any]) -> Mapping[Any, Any]:
    if strokes is None:
        return {}
    if _is_folder(strokes):
        files = _listing(Path(strokes), SUFFIXES)
        marks = _by_image([x for x in files if _STROKES.search(x.stem)] or files, pairs)
    else:
        is_alone = _is_single(strokes) and len(pairs) == 1
        marks = dict.fromkeys(pairs, strokes) if is_alone else dict(_by_name(strokes))
    if lone := [describe(item, key) for key, item in marks.items() if key not in pairs]:
        raise ValueError(f"there is no labelled image for the background in {lone[0]}")
    return marks


def _listing(folder: Path, suffixes: Collection[str]) -> list[Path]:
    files = (x for x in sorted(folder.iterdir()) if x.is_file() and not x.name.startswith("."))
    return [path for path in files if path.suffix.lower() in suffixes]


def _by_image(paths: list[Path], images: Collection[str]) -> dict[str, Path]:
    """Key files by their stems, less any addition to the name of one of the `images`."""
    files: dict[str, Path] = {}
    for path in paths:
        bare = (_LABELS if _LABELS.search(path.stem) else _STROKES).sub("", path.stem)
        names = (path.stem, bare, Path(bare).stem)  # as in a.tif_mask.png
        name = next((name for name in names if name in images), path.stem)
        if files.setdefault(name, path) != path:
            raise ValueError(f"{files[name]} and {path} stand for the same image; keep one")
    return files


def _by_name(items: Any) -> Mapping[Any, Any]:
    if is_path(items):
        raise TypeError(f"{items} is one file, but there are several images; give a folder")
    return items if isinstance(items, Mapping) else {f"item {i}": x for i, x in enumerate(items)}


def _is_folder(item: Any) -> bool:
    return is_path(item) and Path(item).is_dir() and not is_one_image(item)


def _are_stacks(images: Any, truths: Any, channel_axis: int | None) -> bool:
    """Tell an array with an image in each row from a volume, or an image with labels in colour."""
    if (
        is_path(images)
        or len(images.shape) < 3
        or (len(images.shape) == 3 and channel_axis is None)
        or (isinstance(images, GeoImage) and images.is_volume)
        or not isinstance(truths, np.ndarray | list | tuple)
    ):
        return False
    return len(truths) == len(images) and np.shape(truths[0])[1:] not in ((), (1,), (3,))


def _is_single(item: Any) -> bool:
    return not _is_folder(item) if is_path(item) else hasattr(item, "shape")
