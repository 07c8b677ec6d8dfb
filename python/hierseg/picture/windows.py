"""Contours of a large image, from overlapping windows of about a photograph's size.

Sixteen eigenvectors say little about any one part of a large image, and a window's
intermediate planes stay in cache. So time and memory grow in proportion to the pixels.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from hierseg._base.types import Floats
from hierseg._threads import in_threads
from hierseg.picture import Picture

ALIGNMENT = 16  # windows start on the grid of the coarsest pooling, so that they agree
WINDOW_SIDE = 512
_MAX_WHOLE = 640 * 480  # pixels that are done in one piece
_MAX_STRIP = 4096
OVERLAP = 48


def blend_windows(
    detect: Callable[[Picture], Sequence[Floats]],
    picture: Picture,
    cells: Sequence[int] = (1,),
    side: int = WINDOW_SIDE,
) -> Sequence[Floats]:
    """Run `detect` on windows and cross-fade its results.

    It returns a (K, h, w) array for each of `cells`, the pixels on a side that one value covers.
    """
    (height, width), mask = picture.shape, picture.mask
    if height * width <= _MAX_WHOLE and max(height, width) <= _MAX_STRIP:
        return detect(picture)
    windows = list(itertools.product(_spans(height, width, side), _spans(width, height, side)))
    windows = [window for window in windows if mask is None or mask[window].any()] or windows[:1]

    def faded(window: tuple[slice, slice]) -> Sequence[Floats]:
        results = detect(picture.crop(*window))
        for planes, cell in zip(results, cells, strict=True):
            _fade(planes, window[0], height, OVERLAP // cell)
            _fade(planes.swapaxes(1, 2), window[1], width, OVERLAP // cell)
        return results

    totals: dict[int, Floats] = {}
    for (rows, columns), results in zip(windows, in_threads(faded, windows), strict=True):
        for index, (planes, cell) in enumerate(zip(results, cells, strict=True)):
            count, down, across = planes.shape
            if index not in totals:
                totals[index] = np.zeros((count, -(-height // cell), -(-width // cell)), np.float32)
            totals[index][:, rows.start // cell :, columns.start // cell :][:, :down, :across] += (
                planes
            )
    return list(totals.values())


def _spans(length: int, breadth: int, side: int) -> list[slice]:
    """Cover an axis with equal spans, which are longer in an image that is only a strip."""
    side = min(max(side, side**2 // breadth), _MAX_STRIP)
    count = max(round((length - OVERLAP) / (side - OVERLAP)), 1)
    step = (length - OVERLAP) / count
    starts = [math.floor(index * step / ALIGNMENT) * ALIGNMENT for index in range(count)]
    ends = [start + OVERLAP for start in starts[1:]] + [length]
    return list(map(slice, starts, ends))


def _fade(planes: Floats, span: slice, length: int, overlap: int) -> None:
    """Weigh the overlapping rows. The outermost, which saw a false border, count for nothing."""
    ramp = np.clip(np.linspace(-0.25, 1.25, overlap, dtype=np.float32), 0, 1)[:, None]
    if span.start > 0:
        planes[:, :overlap] *= ramp
    if span.stop < length:
        planes[:, -overlap:] *= ramp[::-1]
