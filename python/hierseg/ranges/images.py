"""The one rule for the values of an image."""

import functools
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from hierseg._base.types import Doubles
from hierseg._threads import in_threads
from hierseg.ranges.sample import Sample
from hierseg.ranges.scales import are_8_bit_levels, centred_window, full_scale, with_width
from hierseg.ranges.spread import Span, Spread

_MAX_COLOR_BANDS = 4  # three, and alpha or infrared
_MAX_DIMMING = 3  # of a band's edges, by the range that it shares with two other colours
_MIN_EDGES = 8
_FLATTENING = 4  # times that outliers must narrow an 8-bit picture before they are clipped
_MAX_8_BIT_GAIN = 4  # more would turn the rounding steps into contours
_MIN_8_BIT_WHITE = 16  # smaller whole numbers are counts or classes
_NOISES = 18  # the least width of a range, in standard deviations of the noise


class RangeRule(Protocol):
    """A way to choose the (C, 2) values that stand for black and white."""

    def __call__(self, sample: Sample, *, are_colors: bool | None = None) -> Doubles: ...


def image_ranges(sample: Sample, *, are_colors: bool | None = None) -> Doubles:
    """Choose the (C, 2) values that stand for black and white, whatever the dtype.

    Parameters
    ----------
    sample : Sample
    are_colors : bool, optional
        Whether the first three bands are colours; by default, if there are three or four. Colours
        share one range, which keeps their hue, unless the edges of one would fade in it: many
        programs call any three channels RGB.

    Examples
    --------
    >>> image_ranges(Sample.of(np.array([[[3, 4000]], [[-20, 40]]]), None)).tolist()
    [[0.0, 4095.0], [-20.0, 40.0]]
    """
    bands, area = range(len(sample.extremes)), sample.valid.size * sample.step**2 / 2
    spreads = list(in_threads(functools.partial(Spread, sample), bands, size=area))
    ranges = np.array([_shared_range([spread]) for spread in spreads], np.float64)
    if are_colors is None:
        are_colors = len(spreads) <= _MAX_COLOR_BANDS
    if are_colors and len(spreads) >= 3:
        shared = _shared_range(spreads[:3])
        if not _would_fade(spreads[:3], ranges[:3, 1] - ranges[:3, 0], shared[1] - shared[0]):
            ranges[:3] = shared
    return ranges


def tight_ranges(sample: Sample) -> Doubles:
    """Return the (C, 2) bulk of each band, for histograms, in which a wider range wastes bins."""
    return np.array([with_width(*Spread(sample, i).bulk) for i in range(len(sample.extremes))])


def _shared_range(spreads: Sequence[Spread]) -> Span:
    extremes = _union(spread.extremes for spread in spreads)
    if not extremes[0] < extremes[1]:
        return with_width(*np.nan_to_num(extremes, posinf=0, neginf=0))
    inliers = _union(spread.inliers for spread in spreads)
    is_flattened = extremes[1] - extremes[0] > _FLATTENING * (inliers[1] - inliers[0])
    for span in [inliers] if is_flattened else [extremes, inliers]:
        if (full := full_scale(*span)) and _is_8_bit(spreads, span, full):
            return _8_bit_range(*span, full)
    low, high = _union(spread.bulk for spread in spreads)
    if (full := full_scale(*inliers)) and high - low >= full / 2:
        return 0, full
    floor = min(_NOISES * max(spread.noise for spread in spreads), 2 * (inliers[1] - inliers[0]))
    return low, max(high, low + floor)


def _is_8_bit(spreads: Sequence[Spread], span: Span, full: int) -> bool:
    """Tell whether the values in a span are those of an 8-bit picture, however it is stored."""
    doubtful = [spread for spread in spreads if not (spread.is_whole and full == 255)]
    samples = [spread.values[::16] for spread in doubtful]
    for values in (np.array(span), *samples) if doubtful else ():
        if not are_8_bit_levels(values[(span[0] <= values) & (values <= span[1])], full):
            return False
    return span[1] * 255 / full >= _MIN_8_BIT_WHITE - 0.5


def _8_bit_range(low: float, high: float, full: int) -> Span:
    """Leave a picture as it is, unless it fills less than half of its scale."""
    width = max(2 * (high - low), full / _MAX_8_BIT_GAIN)
    return (0, full) if width >= full else centred_window(low, high, width, full)


def _would_fade(spreads: Sequence[Spread], widths: Doubles, shared_width: float) -> bool:
    """Tell whether most edges of some band would be faint in all three, on a shared range."""
    for spread, width in zip(spreads, widths, strict=True):
        if _MAX_DIMMING * width < shared_width and spread.is_edge.sum() >= _MIN_EDGES:
            edges = spread.is_edge
            own, *steps = (
                band.links[1][edges] - band.links[0][edges] for band in (spread, *spreads)
            )
            if np.mean(own / width > _MAX_DIMMING * np.max(steps, axis=0) / shared_width) > 0.5:
                return True
    return False


def _union(spans: Iterable[Span]) -> Span:
    lows, highs = zip(*spans, strict=True)
    return min(lows), max(highs)
