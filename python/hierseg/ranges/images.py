"""The values that stand for black and white in each band."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools, Doubles
from hierseg.ranges.scales import full_scale

_HOT_SHARE = 1e-3  # of the pixels, at most
_MAX_OFFSET = 16  # colour bands lie within this many times the widest one's span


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
