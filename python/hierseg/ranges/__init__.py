"""The values that stand for black and white: one rule for images, and one for edge maps."""

from hierseg.ranges.edges import edge_range, has_dark_lines
from hierseg.ranges.images import image_ranges, tight_ranges
from hierseg.ranges.sample import Sample
from hierseg.ranges.scales import FULL_SCALES, as_ranges, band_extremes, full_scale

__all__ = [
    "FULL_SCALES",
    "Sample",
    "as_ranges",
    "band_extremes",
    "edge_range",
    "full_scale",
    "has_dark_lines",
    "image_ranges",
    "tight_ranges",
]
