"""The rule for black and white that models of format version 1 were fitted with."""

import numpy as np

from hierseg._base.types import Doubles
from hierseg.ranges.sample import Sample
from hierseg.ranges.scales import are_8_bit_levels, centred_window, full_scale, with_width
from hierseg.ranges.spread import Span, Spread

_FLATTENING = 4  # times that outliers must widen a band's range before they are clipped
_MAX_OFFSET = 16  # colour bands lie within this many times the widest one's span
_MAX_8_BIT_GAIN = 4


def wide_ranges(sample: Sample, *, are_colors: bool | None = None) -> Doubles:
    """Choose the (C, 2) values for black and white, so that dim data fill only half of them.

    Any first three bands count as colours, unless they lie far apart.

    Examples
    --------
    >>> wide_ranges(Sample.of(np.array([[[1001, 1501]]]), None)).tolist()
    [[751.0, 1751.0]]
    """
    spans = np.array([_span(Spread(sample, band)) for band in range(len(sample.extremes))])
    if len(spans) >= 3:
        low, high = spans[:3, 0].min(), spans[:3, 1].max()
        if not 0 < _MAX_OFFSET * np.ptp(spans[:3], axis=1).max() < high - low:
            spans[:3] = low, high
    return np.array([_window(low, high) for low, high in spans], np.float64)


def _span(spread: Spread) -> Span:
    low, high = spread.extremes
    if not low < high:
        return (low, high) if low == high else (0, 0)
    is_flattened = 0 < _FLATTENING * np.ptp(spread.inliers) < high - low
    return spread.inliers if is_flattened else (low, high)


def _window(low: float, high: float) -> Span:
    if low == high or (full := full_scale(low, high)) is None:
        return with_width(low, high)
    width = 2 * (high - low)
    if width >= full:
        return 0, full
    if are_8_bit_levels(np.array([low, high]), full):
        width = max(width, full / _MAX_8_BIT_GAIN)
    return centred_window(low, high, width, full)
