"""Checks of arguments, with messages that name the argument and the remedy."""

import math
import numbers
import os
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.types import Bools, Floats, Ints

MAX_PIXELS = 500_000_000
MAX_PHOTO_PIXELS = 201_000_000  # the most that a camera takes

_MAX_LAZY_VALUES = 16 * MAX_PIXELS


def as_count(value: object, name: str, *, minimum: int = 1, maximum: float = math.inf) -> int:
    """Check a whole number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    as_number(value, name, minimum=minimum, maximum=maximum)
    return int(value)


def as_number(
    value: object, name: str, *, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """Check a finite number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        is_finite = math.isfinite(value)
    except OverflowError:  # an integer beyond any float
        is_finite = False
    if not is_finite:
        raise ValueError(f"{name} must be finite, not {value}")
    if not minimum <= float(value) <= maximum:
        allowed = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return float(value)


def is_path(item: object) -> bool:
    """Tell a file's name from an array or a model."""
    return isinstance(item, str | os.PathLike)


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Check that an option is one of its `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def as_real_array(values: ArrayLike, name: str, *, ndim: Collection[int]) -> NDArray[Any]:
    """Check a non-empty array of real numbers. A masked array loses its mask."""
    check_lazy_size(values, name)
    array = np.asarray(values)
    if array.dtype.kind not in "buif":
        hint = "; read files with hierseg.read_image" if array.ndim == 0 else ""
        raise TypeError(
            f"{name} must be an array of real numbers, not {type(values).__name__} "
            f"of dtype {array.dtype}{hint}"
        )
    if array.ndim not in ndim:
        axes = " or ".join(map(str, ndim))
        raise ValueError(f"{name} must have {axes} axes, but its shape is {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def check_shape(array: NDArray[Any], name: str, shape: tuple[int, ...]) -> None:
    """Check that an array lies over an image of the given shape."""
    if array.shape != shape:
        raise ValueError(f"{name} must have the image's shape {shape}, not {array.shape}")


def check_size(name: str, *shape: int) -> None:
    """Refuse an image or a volume that is too large to hold whole."""
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(
            f"{name} has {' x '.join(map(str, shape))} pixels, over the limit of {MAX_PIXELS:,}; "
            "use hierseg.segment_tiled"
        )


def check_lazy_size(values: object, name: str) -> None:
    """Refuse a Dask, Zarr or xarray array by its shape, before any of it is loaded."""
    shape = () if isinstance(values, np.ndarray) else getattr(values, "shape", ())
    if len(shape) >= 2:
        check_size(name, *sorted(shape)[-2:])
        if math.prod(shape) > _MAX_LAZY_VALUES:
            raise ValueError(f"{name} of shape {shape} is too large to load; pass a part of it")


def as_mask(mask: ArrayLike, name: str, shape: tuple[int, ...]) -> Bools:
    """Check an image-sized mask, which is true unless it is 0, NaN or itself masked."""
    array = as_real_array(mask, name, ndim=(len(shape),))
    check_shape(array, name, shape)
    if array.dtype.kind == "f":
        array = np.abs(array) > 0
    is_set = array.astype(np.bool_, copy=False)
    return is_set & ~np.ma.getmaskarray(mask) if isinstance(mask, np.ma.MaskedArray) else is_set


def as_labels(
    labels: ArrayLike,
    name: str,
    shape: tuple[int, ...] | None = None,
    *,
    ndim: Collection[int] = (2,),
) -> Ints:
    """Check an image of whole numbers from 0, keeping the numbers. Masked entries become 0."""
    check_lazy_size(labels, name)
    array = as_real_array(np.ma.filled(labels, 0), name, ndim=(len(shape),) if shape else ndim)
    check_size(name, *array.shape[-2:])
    if shape is not None:
        check_shape(array, name, shape)
    low, high = array.min().item(), array.max().item()
    if not 0 <= low <= high < 2**31 or (array.dtype.kind == "f" and (array % 1).any()):
        raise ValueError(
            f"{name} must hold whole numbers from 0 to 2**31 - 1, but holds {array.dtype} "
            f"values from {low} to {high}"
        )
    return np.require(array, np.int32, "A")


def as_floats(values: ArrayLike, name: str, *, ndim: Collection[int] = (2,)) -> Floats:
    """Check an array of finite numbers, and convert it to float32 without rescaling."""
    array = np.require(as_real_array(values, name, ndim=ndim), np.float32, "A")
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        raise ValueError(f"{name} holds NaN or infinity; replace them, with np.nan_to_num say")
    return array
