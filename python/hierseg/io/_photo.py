"""The everyday formats. Pillow reads their headers, and the pixels of all but PNG."""

import threading
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from hierseg.io._decoder import Page, check_declared_size, inks_to_rgb

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF")
_ORIENTATION = 274
_size_limit_lock = threading.Lock()


class PhotoDecoder:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._image = image = _open_any_size(file)
        check_declared_size(image.height, image.width, len(image.getbands()))
        # The further frames of a camera's JPEG are previews, depth maps and gain maps.
        self.n_pages: int = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)

    def decode(self, page: int, *, as_stored: bool) -> Page:
        image = self._image
        image.seek(page)
        # PNG's own getexif would decode the pixels a second time.
        orientation = Image.Image.getexif(image).get(_ORIENTATION, 1)
        if as_stored and image.mode == "P":
            values = np.atleast_3d(np.array(image))
        else:
            values = np.atleast_3d(self._colors(page))
        if values.shape[2] in (2, 4):
            return Page(values[..., :-1], [values[..., -1] == 0], orientation)
        return Page(values, [], orientation)

    def _colors(self, page: int) -> NDArray[Any]:
        """Return grey or RGB, followed by alpha if there is any."""
        image = self._image
        if image.format == "PNG" and self.n_pages == 1:
            # Pillow would cut 16-bit colour to 8 bits, and lose the transparency of some greys.
            import imagecodecs

            self._file.seek(0)
            return np.asarray(imagecodecs.png_decode(self._file.read()))
        if image.mode == "CMYK":
            return inks_to_rgb(np.asarray(image), image.info.get("icc_profile"))
        if image.has_transparency_data:
            return np.array(image.convert("RGBA"))
        if image.mode in ("1", "P"):
            return np.array(image.convert("L" if image.mode == "1" else "RGB"))
        return np.array(image, np.uint16 if image.mode == "I" else None)


def _open_any_size(file: BinaryIO) -> Image.Image:
    """Read a header without Pillow's size limit, which some phones' photos exceed."""
    with _size_limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            file.seek(0)
            raise ValueError(
                f"it starts with {file.read(16)!r}, and is not an intact "
                f"{', '.join(_FORMATS)}, TIFF or NPY file"
            ) from None
        finally:
            Image.MAX_IMAGE_PIXELS = limit
