"""What the decoders of the file formats have in common."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import MAX_PIXELS, check_size
from hierseg._base.types import Bools, Bytes
from hierseg._space.place import Transform

_MAX_SAMPLES = 4 * MAX_PIXELS


@dataclass(frozen=True)
class Page:
    """One image of a file, not yet turned upright."""

    values: NDArray[Any]  # (H, W, C), without alpha
    hidden: Sequence[Bools] = ()  # each (H, W), true where transparent or without data
    orientation: int = 1  # as EXIF numbers them
    crs: str | None = None
    transform: Transform | None = None


class Decoder(Protocol):
    """An open file of which only the header has been read."""

    n_pages: int

    def decode(self, page: int, *, as_stored: bool) -> Page:
        """Return a page's colours or, if `as_stored`, the numbers that stand for them."""


def check_declared_size(height: int, width: int, n_bands: int) -> None:
    """Refuse a header that asks for too much memory, before any is taken."""
    check_size("it", height, width)
    if height * width * n_bands > _MAX_SAMPLES:
        raise ValueError(
            f"it has {n_bands} bands of {height} x {width} pixels, over the limit of "
            f"{_MAX_SAMPLES:,} values; use hierseg.segment_tiled"
        )


def inks_to_rgb(inks: NDArray[Any], profile: bytes | None) -> Bytes:
    """Convert (H, W, 4) CMYK, through the file's colour profile if it has one."""
    from PIL import Image, ImageCms

    levels = np.ascontiguousarray(inks >> 8 * (inks.itemsize - 1), np.uint8)
    image = Image.frombytes("CMYK", inks.shape[1::-1], levels.tobytes())
    if not profile:
        return np.array(image.convert("RGB"))
    screen = ImageCms.createProfile("sRGB")
    return np.array(ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB"))
