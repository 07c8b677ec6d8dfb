"""Reading images, and writing labels and pictures."""

from hierseg._space.image import GeoImage
from hierseg.io.read import SUFFIXES, count_pages, read_image, read_values
from hierseg.io.write import PNG_MAX_LABEL, write_labels, write_picture

__all__ = [
    "PNG_MAX_LABEL",
    "SUFFIXES",
    "GeoImage",
    "count_pages",
    "read_image",
    "read_values",
    "write_labels",
    "write_picture",
]
