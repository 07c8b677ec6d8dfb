"""The one input check: any array that users call an image becomes a `Picture`."""

from hierseg._space import place_of
from hierseg.picture.check import (
    ImageOptions,
    Picture,
    as_picture,
    check_band_axis,
    check_same_place,
    scaled,
    stored_bands,
    value_ranges,
)

__all__ = [
    "ImageOptions",
    "Picture",
    "as_picture",
    "check_band_axis",
    "check_same_place",
    "place_of",
    "scaled",
    "stored_bands",
    "value_ranges",
]
