"""The extremes of stored values, and the scales on which people store them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_real_array
from hierseg._base.types import Bools, Doubles

FULL_SCALES = (1, 255, 4095, 65535)

_OVERSHOOT = 0.1  # of full scale, as resampling or colour conversion leaves it


def as_stored(values: NDArray[Any]) -> NDArray[Any]:
    """Return the values in a type that the core reads, without a copy if they have one."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind in "bu" and size <= 2:
        return np.require(values, f"u{size}", "A")
    is_single = size <= (4 if kind == "f" else 2)
    return np.require(values, np.float32 if is_single else np.float64, "A")


def band_extremes(bands: NDArray[Any], valid: Bools | None, *, name: str = "image") -> Doubles:
    """Return the (C, 2) least and greatest valid values, after checking that they are finite."""
    if valid is not None and not valid.any():
        return np.zeros((len(bands), 2))
    if bands.shape[2] == 1:  # the core works by rows
        bands, valid = bands.swapaxes(1, 2), None if valid is None else valid.T
    extremes = _core.image.extremes(as_stored(bands), valid)
    if not np.isfinite(extremes).all():
        raise ValueError(
            f"{name} holds NaN or infinity; leave those pixels out with mask=, "
            f"or pass np.ma.masked_invalid({name})"
        )
    return extremes


def full_scale(low: float, high: float) -> int | None:
    """Return the first of 1, 255, 4095 and 65535 that holds the values, if they start from 0."""
    if low < -high * _OVERSHOOT:
        return None
    return next((scale for scale in FULL_SCALES if high <= scale * (1 + _OVERSHOOT)), None)


def are_8_bit_levels(values: Doubles, full: int) -> bool:
    """Tell whether values on a `full` scale lie on the 256 steps of an 8-bit picture."""
    levels = values * (255 / full)
    rounding = 0.5 * 255 / full if full > 255 else 1e-4
    return not (np.abs(levels - levels.round()) > rounding).any()


def centred_window(low: float, high: float, width: float, full: int) -> tuple[float, float]:
    """Centre a range of some `width` on the values, as far as their full scale leaves room."""
    start = min(max((low + high - width) / 2, min(low, 0)), max(high, full) - width)
    return start, start + width


def with_width(low: float, high: float) -> tuple[float, float]:
    """Widen the range of a constant, which then stands at its low end."""
    return low, high if high > low else low + max(1.0, abs(low))


def as_ranges(value_range: ArrayLike, n_bands: int) -> Doubles:
    """Check a user's range, and repeat it for each band."""
    ranges = as_real_array(value_range, "value_range", ndim=(1, 2)).astype(np.float64)
    is_shaped = ranges.shape in ((2,), (n_bands, 2))
    if not (is_shaped and np.isfinite(ranges).all() and np.diff(ranges).all()):
        raise ValueError(
            f"value_range must be two different numbers, (black, white), or one such pair for "
            f"each of the {n_bands} bands, not {ranges.tolist()}"
        )
    return np.broadcast_to(ranges, (n_bands, 2))
