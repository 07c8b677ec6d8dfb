"""Contours of a large image, from overlapping windows of about a photograph's size.

Sixteen eigenvectors say little about any one part of a large image, and a window's
intermediate planes stay in cache. So time and memory grow in proportion to the pixels.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from hierseg._threads import in_threads
from hierseg._types import Floats
from hierseg.picture import Picture

ALIGNMENT = 16  # windows start on the grid of the coarsest pooling, so that they agree
_SIDE = 512
_MAX_WHOLE = 640 * 480  # pixels that are done in one piece
_MAX_STRIP = 4096
_OVERLAP = 48


def blend_windows(detect: Callable[[Picture], Floats], picture: Picture) -> Floats:
    """Run `detect`, which returns (K, h, w) planes, on windows and cross-fade them."""
    (height, width), mask = picture.shape, picture.mask
    if height * width <= _MAX_WHOLE and max(height, width) <= _MAX_STRIP:
        return detect(picture)
    windows = [
        (rows, columns)
        for rows, columns in itertools.product(_spans(height, width), _spans(width, height))
        if mask is None or mask[rows, columns].any()
    ] or [(slice(0, 1), slice(0, 1))]

    def faded(window: tuple[slice, slice]) -> Floats:
        planes = detect(picture.crop(*window))
        _fade(planes, window[0], height)
        _fade(planes.swapaxes(1, 2), window[1], width)
        return planes

    total = None
    for window, planes in zip(windows, in_threads(faded, windows), strict=True):
        if total is None:
            total = np.zeros((len(planes), height, width), np.float32)
        total[:, *window] += planes
    assert total is not None
    return total


def _spans(length: int, breadth: int) -> list[slice]:
    """Cover an axis with equal spans, which are longer in an image that is only a strip."""
    side = min(max(_SIDE, _SIDE**2 // breadth), _MAX_STRIP)
    count = max(round((length - _OVERLAP) / (side - _OVERLAP)), 1)
    step = (length - _OVERLAP) / count
    starts = [math.floor(index * step / ALIGNMENT) * ALIGNMENT for index in range(count)]
    ends = [start + _OVERLAP for start in starts[1:]] + [length]
    return list(map(slice, starts, ends))


def _fade(planes: Floats, span: slice, length: int) -> None:
    """Weigh the overlapping rows. The outermost, which saw a false border, count for nothing."""
    ramp = np.clip(np.linspace(-0.25, 1.25, _OVERLAP, dtype=np.float32), 0, 1)[:, None]
    if span.start > 0:
        planes[:, :_OVERLAP] *= ramp
    if span.stop < length:
        planes[:, -_OVERLAP:] *= ramp[::-1]
