"""Reads arrays that hold edges or labels, and tells which they hold."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

import hierseg
from hierseg import _core
from hierseg._checks import as_real_array, check_size
from hierseg._types import Bools, Floats, Ints, PathLike

# Shares of an image's non-zero pixels that lie inside flat patches.
_MOST_FLAT_IN_EDGES = 0.15
_LEAST_FLAT_IN_LABELS = 0.5
_MOST_PATCHES_PER_LABEL = 10


def read_map(path: PathLike) -> NDArray[Any]:
    """Read an image or ``.npy`` file."""
    if Path(path).suffix.lower() != ".npy":
        return hierseg.read_image(path)
    try:
        # Mapping the file checks its length before anything is allocated.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, SyntaxError, OverflowError) as error:
        raise ValueError(f"{path} is not a readable .npy file: {error}") from error


def as_map(values: ArrayLike, name: str) -> NDArray[Any]:
    """Check a map and give it one band. Masked entries become 0.

    Each colour of an 8-bit picture becomes a label; an oriented edge map gives its maximum.
    """
    array = as_real_array(np.ma.filled(values, 0), name, ndim=(2, 3))  # type: ignore[arg-type]
    check_size(name, *array.shape[:2])
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinite values; replace them")
    if array.ndim == 2:
        return array
    if (array == array[..., :1]).all():
        return array[..., 0]
    if array.dtype.kind == "f":
        return np.asarray(array.max(axis=2))
    if array.dtype == np.uint8 and array.shape[2] == 3:
        return array @ np.array([1 << 16, 1 << 8, 1], np.int32)
    raise ValueError(f"{name} must have one band or be 8-bit RGB, but its shape is {array.shape}")


def guess_content(array: NDArray[Any]) -> Literal["edges", "labels", "blank"] | None:
    """Tell what a map holds, or return None if that is unclear."""
    low, high = array.min(), array.max()
    if low == high:
        return "blank"
    if array.dtype.kind == "f" and (array != np.rint(array)).any():
        return "edges"
    if is_binary(array):
        return "edges" if _flat_share(array, array == high) <= _MOST_FLAT_IN_EDGES else None
    if array.dtype.kind in "iu" and (array.dtype.kind == "i" or array.dtype.itemsize > 2):
        return "labels"
    labels = as_partition(array, "labels")
    n_patches = _core.labels.connected_components(labels + 1).max()
    is_scattered = n_patches > _MOST_PATCHES_PER_LABEL * np.count_nonzero(np.bincount(labels.flat))
    flat_share = _flat_share(array, array != 0)
    if flat_share >= _LEAST_FLAT_IN_LABELS and not is_scattered:
        return "labels"
    if flat_share <= _MOST_FLAT_IN_EDGES and (is_scattered or np.mean(array == 0) > 0.5):
        return "edges"
    return None


def is_binary(array: NDArray[Any]) -> bool:
    """Tell whether an array holds at most two values."""
    return bool(((array == array.min()) | (array == array.max())).all())


def as_partition(array: NDArray[Any], name: str) -> Ints:
    """Check labels, and renumber them if they do not lie between 0 and the number of pixels."""
    if array.dtype.kind == "f" and (array != np.rint(array)).any():
        raise ValueError(f"{name} holds fractions, but labels must be whole numbers")
    if array.min() < 0 or array.max().item() > array.size:
        array = np.unique_inverse(array).inverse_indices
    return np.require(array, np.int32, "CA")


def as_strength(array: NDArray[Any], name: str) -> Floats:
    """Bring an edge map into [0, 1], by its dtype's full scale."""
    low, high = array.min().item(), array.max().item()
    full_scale = 1
    if array.dtype.kind in "iu" and high > 1:
        full_scale = 65535 if array.dtype.kind == "u" and array.dtype.itemsize == 2 else 255
    if low < 0 or high > full_scale:
        raise ValueError(
            f"{name} goes from {low} to {high}, but an edge map of {array.dtype} must lie in "
            f"[0, {full_scale}]; rescale it"
        )
    return np.divide(array, full_scale, dtype=np.float32, order="C")


def _flat_share(array: NDArray[Any], counted: Bools) -> float:
    """The share of the counted pixels that equal all eight of their neighbours."""
    padded = np.pad(array, 1, mode="edge")
    height, width = array.shape
    is_flat = counted.copy()
    for y, x in np.ndindex(3, 3):
        is_flat &= padded[y : y + height, x : x + width] == array
    return float(np.count_nonzero(is_flat) / np.count_nonzero(counted))
