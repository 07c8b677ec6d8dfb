"""The values that stand for black and white in each band."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_real_array
from hierseg._base.types import Bools, Doubles

_FULL_SCALES = (1, 255, 4095, 65535)
_OVERSHOOT = 0.1  # of full scale, as resampling or colour conversion leaves it
_HOT_SHARE = 1e-3  # of the pixels, at most
_MAX_OFFSET = 16  # colour bands lie within this many times the widest one's span


def band_extremes(bands: NDArray[Any], valid: Bools | None, *, name: str = "image") -> Doubles:
    """Return the (C, 2) least and greatest valid values, after checking that they are finite."""
    if valid is not None and not valid.any():
        return np.zeros((len(bands), 2))
    # One band at a time is copied, because NumPy reduces strided values many times slower.
    samples = (band.ravel() if valid is None else band[valid] for band in bands)
    extremes = np.array([(values.min(), values.max()) for values in samples], np.float64)
    if not np.isfinite(extremes).all():
        raise ValueError(
            f"{name} holds NaN or infinity; leave those pixels out with mask=, "
            f"or pass np.ma.masked_invalid({name})"
        )
    return extremes


def without_hot_pixels(bands: NDArray[Any], valid: Bools | None, extremes: Doubles) -> Doubles:
    """Lower the (C, 2) extremes where a few lone pixels lie four times as high as all the rest."""
    lowered = extremes.copy()
    for band, span in zip(bands, lowered, strict=True):
        cutoff, most = span[0] + np.ptp(span) / 4, _HOT_SHARE * band.size
        counted = np.broadcast_to(True if valid is None else valid, band.shape)
        # A glance at a sample settles nearly every image.
        if np.count_nonzero((band[::8, ::8] > cutoff) & counted[::8, ::8]) > most:
            continue
        hot = (band > cutoff) & counted
        are_lone = not ((hot[1:] & hot[:-1]).any() or (hot[:, 1:] & hot[:, :-1]).any())
        if are_lone and 0 < hot.sum() <= most:
            rest = band[counted & ~hot].max()
            span[1] = rest if rest > span[0] else span[1]
    return lowered


def default_value_range(extremes: Doubles) -> Doubles:
    """Choose the values that stand for black and white, from each band's extremes.

    The choice ignores the dtype. It is 0 to the first of 1, 255, 4095 and 65535 that holds the
    data, narrowed if the data would fill less than half of it. Data that fit none of these get
    their own extremes. The first three bands share one range, so that colours keep their hue,
    unless they lie so far apart that it would flatten them all.

    Examples
    --------
    >>> default_value_range(np.array([[3.0, 4000.0], [-20.0, 40.0]])).tolist()
    [[0.0, 4095.0], [-20.0, 40.0]]
    """
    pooled = extremes.copy()
    if len(pooled) >= 3:
        low, high = pooled[:3, 0].min(), pooled[:3, 1].max()
        if not 0 < _MAX_OFFSET * np.ptp(pooled[:3], axis=1).max() < high - low:
            pooled[:3] = low, high
    return np.array([_window(low, high) for low, high in pooled], np.float64)


def full_scale(low: float, high: float) -> int | None:
    """Return the first of 1, 255, 4095 and 65535 that holds the values, if they start from 0."""
    if low < -high * _OVERSHOOT:
        return None
    return next((scale for scale in _FULL_SCALES if high <= scale * (1 + _OVERSHOOT)), None)


def _window(low: float, high: float) -> tuple[float, float]:
    if low == high:
        return low, low + max(1.0, abs(low))
    if (full := full_scale(low, high)) is None:
        return low, high
    width = 2 * (high - low)
    if width >= full:
        return 0, full
    # More gain would turn the rounding steps of an 8-bit picture, however stored, into contours.
    levels = np.array([low, high]) * 255 / full
    rounding = 0.5 * 255 / full if full > 255 else 1e-4
    if np.abs(levels - levels.round()).max() <= rounding:
        width = max(width, full / 4)
    start = min(max((low + high - width) / 2, min(low, 0)), max(high, full) - width)
    return start, start + width


def as_ranges(value_range: ArrayLike, n_bands: int) -> Doubles:
    """Check a user's range, and repeat it for each band."""
    ranges = as_real_array(value_range, "value_range", ndim=(1, 2)).astype(np.float64)
    is_shaped = ranges.shape in ((2,), (n_bands, 2))
    if not (is_shaped and np.isfinite(ranges).all() and (np.diff(ranges) > 0).all()):
        raise ValueError(
            f"value_range must be (low, high) with low < high, or one such pair for each of the "
            f"{n_bands} bands, not {ranges.tolist()}"
        )
    return np.broadcast_to(ranges, (n_bands, 2))
