"""Contours of a large image, from overlapping windows of about a photograph's size.

Sixteen eigenvectors say little about any one part of a large image, and a window's
intermediate planes stay in cache. So time and memory grow in proportion to the pixels.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg._threads import in_threads
from hierseg.picture import Picture

ALIGNMENT = 16  # windows start on the grid of the coarsest pooling, so that they agree
WINDOW_SIDE = 512
_MAX_WHOLE = 640 * 480  # pixels that are done in one piece
_MAX_STRIP = 4096
OVERLAP = 48
_PIXELS_AT_ONCE = 2**22  # of the windows that are added to the total in one parallel pass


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
    if len(windows) == 1:
        return detect(picture)
    windows = [window for window in windows if mask is None or mask[window].any()] or windows[:1]

    totals: list[Floats] = []
    found = zip(windows, in_threads(lambda one: detect(picture.crop(*one)), windows), strict=True)
    while some := list(itertools.islice(found, max(_PIXELS_AT_ONCE // side**2, 1))):
        for index, cell in enumerate(cells):
            if index == len(totals):  # only a result tells how many planes there are
                cover = (-(-height // cell), -(-width // cell))
                totals.append(_core.image.zeros(len(some[0][1][index]), cover))
            parts = [_placed(results[index], spans, picture.shape, cell) for spans, results in some]
            _core.image.add_windows(totals[index], parts)
        del some, parts
    return totals


def _placed(
    planes: Floats, spans: Sequence[slice], shape: Sequence[int], cell: int
) -> tuple[Floats, list[int], list[Floats]]:
    """Return a window's planes, their corner, and the weights of their rows and columns."""
    ramp, weights = _ramp(OVERLAP // cell), [np.ones(n, np.float32) for n in planes.shape[1:]]
    for along, span, length in zip(weights, spans, shape, strict=True):
        if span.start > 0:
            along[: len(ramp)] *= ramp
        if span.stop < length:
            along[-len(ramp) :] *= ramp[::-1]
    return planes, [span.start // cell for span in spans], weights


@functools.cache
def _ramp(overlap: int) -> Floats:
    """Weigh the overlapping rows. The outermost, which saw a false border, count for nothing."""
    return np.clip(np.linspace(-0.25, 1.25, overlap, dtype=np.float32), 0, 1)


def _spans(length: int, breadth: int, side: int) -> list[slice]:
    """Cover an axis with equal spans, which are longer in an image that is only a strip."""
    side = min(max(side, side**2 // breadth), _MAX_STRIP)
    count = max(round((length - OVERLAP) / (side - OVERLAP)), 1)
    step = (length - OVERLAP) / count
    starts = [math.floor(index * step / ALIGNMENT) * ALIGNMENT for index in range(count)]
    ends = [start + OVERLAP for start in starts[1:]] + [length]
    return list(map(slice, starts, ends))
