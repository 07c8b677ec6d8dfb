"""A glance at a whole image, which costs the same whatever its size."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Floats
from hierseg._space import Bands, Place
from hierseg.picture.check import Picture

_THUMBNAIL_SIDE = 256


class Overview(NamedTuple):
    """What the choice of a model goes by."""

    thumbnail: Floats  # (C, 256, 256); not averaged, so that fine detail still shows, as grain
    shape: tuple[int, ...]
    is_measured: bool  # whether it has a place, a pixel size, or bands that are not colours

    @classmethod
    def of(
        cls,
        picture: Picture,
        place: Place,
        bands: Bands | None,
        shape: tuple[int, ...] | None = None,
    ) -> Self:
        """Take in a picture, which may be the thumbnail of an image of some other `shape`."""
        thumbnail = _core.image.pick(picture.bands, *map(thumbnail_lines, picture.shape))
        has_channels = bands is not None and len(bands.names) > 1 and not bands.are_colors
        return cls(thumbnail, shape or picture.shape, bool(place) or has_channels)


def thumbnail_lines(length: int) -> NDArray[np.intp]:
    """Return the evenly spread rows, or columns, that a thumbnail keeps of so many."""
    return (2 * np.arange(_THUMBNAIL_SIDE) + 1) * length // (2 * _THUMBNAIL_SIDE)
