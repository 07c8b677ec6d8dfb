"""Brings one image's objects, in any of their forms, into a label image."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_real_array, check_lazy_size, check_size, is_path
from hierseg._base.types import Bools, PathLike
from hierseg.benchmark.folders import holds_hierarchy
from hierseg.benchmark.maps import check_whole
from hierseg.hierarchy import Hierarchy
from hierseg.io import count_pages, read_labels, read_values
from hierseg.io.formats import naming
from hierseg.io.stack import open_label_stack

Content = Literal["blank", "one", "scattered", "several"]

_WHITES = (255, 65535)
# The label 1 is scattered if it has this many patches of this many pixels.
_MANY_PATCHES, _PATCH_AREA = 3, 16


class Objects(NamedTuple):
    """A label image, where it is not to be scored, and how many objects it seems to hold."""

    labels: NDArray[Any]
    hidden: Bools | np.bool_
    content: Content


def load_objects(source: Any, name: str, *, is_truth: bool) -> Objects:
    """Load labels. A result's masked labels are background, since maps store that as nodata."""
    if is_path(source):
        source = Hierarchy.load(source) if holds_hierarchy(source) else _read(source)
    if isinstance(source, Hierarchy):
        check_size(name, *source.shape)
        return Objects(np.asarray(source.objects()), np.asarray(source.basins) == 0, "several")
    check_lazy_size(source, name)
    labels = as_real_array(np.ma.filled(source, 0), name, ndim=range(1, 6))
    check_whole(labels, name)
    if labels.min() < 0:
        raise ValueError(f"{name} holds negative labels; mask those pixels, or set them to 0")
    hidden = np.ma.getmask(source) if is_truth else np.False_
    if np.all(hidden):
        raise ValueError(f"all of {name} is masked, transparent or nodata")
    highest = labels.max()
    if highest == 0:
        return Objects(labels, hidden, "blank")
    if np.count_nonzero(labels == highest) < np.count_nonzero(labels):
        return Objects(labels, hidden, "several")
    from scipy.ndimage import label

    patches = label(labels != 0)[0]
    if labels.dtype == np.bool_ or highest.item() in _WHITES:
        return Objects(patches, hidden, "one")
    n_patches = np.count_nonzero(np.bincount(patches.ravel())[1:] >= _PATCH_AREA)
    is_scattered = highest == 1 and n_patches >= _MANY_PATCHES
    return Objects(labels, hidden, "scattered" if is_scattered else "one")


def _read(path: PathLike) -> NDArray[Any]:
    """Read the labels of an image, or of a volume that is stored as pages or as an array."""
    if Path(path).suffix.lower() == ".npy":
        with naming(path):
            return np.array(np.load(path, mmap_mode="r"))  # mapped, or its header sets the size
    is_volume = count_pages(path) > 1
    labels = open_label_stack(path).read()[..., 0] if is_volume else read_labels(path)
    # Maps, ours too, declare their background to be nodata. `partial` says if it is unlabelled.
    hidden, numbers = np.ma.getmaskarray(labels), np.ma.getdata(labels)
    if not (hidden.any() and numbers[~hidden].all()):
        return labels
    return labels if (numbers if is_volume else read_values(path))[hidden].any() else numbers
