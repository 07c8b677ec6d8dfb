"""The values that stand for black and white: one rule for images, and one for edge maps."""

from hierseg.ranges.edges import edge_range, has_dark_lines
from hierseg.ranges.images import default_value_range, without_hot_pixels
from hierseg.ranges.scales import FULL_SCALES, as_ranges, band_extremes, full_scale

__all__ = [
    "FULL_SCALES",
    "as_ranges",
    "band_extremes",
    "default_value_range",
    "edge_range",
    "full_scale",
    "has_dark_lines",
    "without_hot_pixels",
]
