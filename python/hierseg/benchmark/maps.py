"""Checks arrays that hold edges or labels, and tells which they hold."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_real_array, check_lazy_size, check_size
from hierseg._base.types import Bools, Floats, Ints
from hierseg.ranges import FULL_SCALES, edge_range

# Shares of the pixels off the background that lie inside flat patches.
_MOST_FLAT_IN_EDGES = 0.15
_LEAST_FLAT_IN_LABELS = 0.5
_MOST_PATCHES_PER_LABEL = 10


def as_map(values: ArrayLike, name: str, *, oriented: bool = False) -> NDArray[Any]:
    """Check a map and give it one band. Masked entries become 0.

    Each colour of an 8-bit picture becomes a uint32; an `oriented` edge map gives its maximum.
    """
    check_lazy_size(values, name)
    array = as_real_array(np.ma.filled(values, 0), name, ndim=(2, 3))
    check_size(name, *array.shape[:2])
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinite values; replace them")
    if array.ndim == 2:
        return array
    if array.shape[0] == 1:  # a network's channel axis
        return np.asarray(array[0])
    if (array == array[..., :1]).all():
        return array[..., 0]
    if array.dtype.kind == "f" and oriented:
        return np.asarray(array.max(axis=2))
    if array.dtype == np.uint8 and array.shape[2] == 3:
        return np.asarray(array @ np.array([1 << 16, 1 << 8, 1], np.uint32))
    raise ValueError(
        f"{name} must have one band or be 8-bit RGB, but its shape is {array.shape}; if it has a "
        "band for each label, take their argmax"
    )


def guess_content(array: NDArray[Any]) -> Literal["edges", "labels", "blank"] | None:
    """Tell what a map holds, or return None if that is unclear.

    Labels come in flat patches, few to a value. Edges are lines or slopes, which are not flat.
    """
    if array.min() == array.max():
        return "blank"
    if _has_fractions(array):
        return "edges"
    labels = as_partition(array, "labels")
    areas = np.bincount(labels.ravel())
    flat_share = _flat_share(labels, labels != areas.argmax())
    n_labels = np.count_nonzero(areas)
    if n_labels == 2 and array.min() == 0:  # a mask, or thick lines, or thin ones
        return "edges" if flat_share <= _MOST_FLAT_IN_EDGES else None
    n_patches = _core.partition.connected_components(labels + 1).max()
    is_scattered = n_patches > _MOST_PATCHES_PER_LABEL * n_labels
    is_patchwork = flat_share >= _LEAST_FLAT_IN_LABELS
    if array.dtype.kind == "i":  # seldom used for edges, so one sign of labels is enough
        is_lines = areas[0] > array.size / 2 and flat_share <= _MOST_FLAT_IN_EDGES
        return "labels" if is_patchwork or not (is_scattered or is_lines) else None
    if is_patchwork and not is_scattered:
        return "labels"
    is_unlike_labels = is_scattered or max(2 * areas.max(), 4 * n_patches) > array.size
    if flat_share <= _MOST_FLAT_IN_EDGES and is_unlike_labels and array.dtype != np.uint32:
        return "edges"
    return None


def is_binary(array: NDArray[Any]) -> bool:
    """Tell whether an array holds at most two values."""
    return bool(((array == array.min()) | (array == array.max())).all())


def as_partition(array: NDArray[Any], name: str) -> Ints:
    """Check labels, and renumber them if they do not lie between 0 and the number of pixels."""
    check_whole(array, name)
    if array.min() < 0 or array.max().item() > array.size:
        array = np.unique_inverse(array).inverse_indices
    return np.require(array, np.int32, ["C", "A"])


def check_whole(array: NDArray[Any], name: str) -> None:
    """Check that labels are whole numbers."""
    if _has_fractions(array) or (array.dtype.kind == "f" and np.isinf(array).any()):
        raise ValueError(f"{name} holds fractions or NaN, but labels must be whole numbers")


def as_strength(array: NDArray[Any], name: str) -> Floats:
    """Bring an edge map into [0, 1], unless its own units would give each image other levels."""
    low, high = edge_range(array, name=name)
    if low != 0 or high not in FULL_SCALES:
        raise ValueError(
            f"{name} goes from {array.min()} to {array.max()}, but an edge map must be grey and "
            f"go from 0 to one of {', '.join(map(str, FULL_SCALES))}; rescale it"
        )
    strength: Floats = array.astype(np.float32, order="C") / np.float32(high)
    return strength.clip(0, 1)


def _has_fractions(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "f" and bool((array != np.rint(array)).any())


def _flat_share(labels: Ints, counted: Bools) -> float:
    """The share of the counted pixels that equal all eight of their neighbours."""
    padded = np.pad(labels, 1, mode="edge")
    height, width = labels.shape
    is_flat = counted.copy()
    for y, x in np.ndindex(3, 3):
        is_flat &= padded[y : y + height, x : x + width] == labels
    return float(np.count_nonzero(is_flat) / np.count_nonzero(counted))
