"""The everyday formats. Pillow reads their headers, and the pixels of all but most PNGs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from hierseg.io.plane import RGB, Decoder, Plane, Role, check_declared_size, inks_to_rgb, upright

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF")
_ROLES: dict[int, tuple[Role, ...]] = {1: ("",), 2: ("", "alpha"), 3: RGB, 4: (*RGB, "alpha")}
_ORIENTATION = 274
_limits_lock = threading.Lock()


class PhotoDecoder(Decoder):
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._start = file, file.read(4096)
        try:
            with _without_pillows_limits():
                self._image = image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            raise ValueError(
                f"it starts with {self._start[:16]!r}, and is not an intact "
                f"{', '.join(_FORMATS)}, TIFF, JPEG 2000 or NPY file"
            ) from None
        check_declared_size(image.height, image.width, len(image.getbands()))
        # The further frames of a camera's JPEG are previews, depth maps and gain maps.
        self.n_pages: int = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)

    def plane(self, page: int) -> Plane:
        image = self._image
        image.seek(page)
        orientation = _orientation(image)
        values, palette = self._indexed() or (self._colors(), None)
        samples = upright(np.atleast_3d(values), orientation)
        is_lossy = image.format in ("JPEG", "MPO", "AVIF") or (
            image.format == "WEBP" and b"VP8 " in self._start
        )
        roles = _ROLES[samples.shape[2]]
        return Plane(samples=samples, roles=roles, palette=palette, is_lossy=is_lossy)

    def _indexed(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """Return the stored numbers and what they stand for, if that is not themselves."""
        image: Any = self._image
        if image.mode == "P":
            with _without_pillows_limits():
                image.load()
            mode = "RGBA" if image.has_transparency_data else "RGB"
            swatch = image.resize((256, 1))
            swatch.putdata(range(256))
            return np.array(image), np.array(swatch.convert(mode))[0]
        if image.format == "PPM" and image.mode in ("L", "I") and image.tile[0][0] != "raw":
            # Pillow stretches a PGM from its declared greatest value to 8 or 16 bits.
            top, dtype = image.tile[0][3][-1], np.uint8 if image.mode == "L" else np.uint16
            greys = np.linspace(0, np.iinfo(dtype).max, top + 1).round().astype(dtype)
            stored = np.rint(np.asarray(image) * (top / np.iinfo(dtype).max)).astype(dtype)
            return stored, greys[:, None]
        return None

    def _colors(self) -> NDArray[Any]:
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
        if image.mode == "1":
            return np.array(image.convert("L"))
        return np.array(image, np.uint16 if image.mode == "I" else None)


def _orientation(image: Image.Image) -> int:
    try:
        # PNG's own getexif would decode the pixels a second time.
        return int(Image.Image.getexif(image).get(_ORIENTATION, 1))
    except Exception:  # viewers show a picture whose EXIF is damaged, in whatever way
        return 1


@contextmanager
def _without_pillows_limits() -> Iterator[None]:
    """Allow the pixels of some phones' photos, and the notes that editors leave in a PNG."""
    with _limits_lock:
        limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = None, PngImagePlugin.MAX_TEXT_MEMORY
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = limits
