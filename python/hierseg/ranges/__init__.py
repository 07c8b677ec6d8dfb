"""The values that stand for black and white: one rule for images, and one for edge maps."""

from hierseg.ranges.edges import edge_range, has_dark_lines
from hierseg.ranges.images import RangeRule, image_ranges, tight_ranges
from hierseg.ranges.sample import Sample
from hierseg.ranges.scales import FULL_SCALES, as_ranges, band_extremes, full_scale
from hierseg.ranges.wide import wide_ranges

__all__ = [
    "FULL_SCALES",
    "RangeRule",
    "Sample",
    "as_ranges",
    "band_extremes",
    "edge_range",
    "full_scale",
    "has_dark_lines",
    "image_ranges",
    "tight_ranges",
    "wide_ranges",
]
