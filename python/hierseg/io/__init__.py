"""Reading images, volumes, masks and labels, and writing labels and pictures."""

from hierseg._space.image import GeoImage
from hierseg.io.files import input_files
from hierseg.io.layers import read_labels, read_mask, read_soft_mask
from hierseg.io.read import SUFFIXES, count_pages, read_image, read_values
from hierseg.io.stack import count_volumes, read_volume
from hierseg.io.write import PNG_MAX_LABEL, write_labels, write_picture

__all__ = [
    "PNG_MAX_LABEL",
    "SUFFIXES",
    "GeoImage",
    "count_pages",
    "count_volumes",
    "input_files",
    "read_image",
    "read_labels",
    "read_mask",
    "read_soft_mask",
    "read_values",
    "read_volume",
    "write_labels",
    "write_picture",
]
