"""Contours of a large image, from overlapping windows of about a photograph's size.

Sixteen eigenvectors say little about any one part of a large image, and a window's
intermediate planes stay in cache. So time and memory grow in proportion to the pixels.
"""

import itertools
import math
import threading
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

# What a window adds to the next one across, down, and both: places in the total, and values.
_Tails = list[tuple[Floats, Floats]]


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

    totals: dict[int, Floats] = {}
    lock = threading.Lock()

    def place(window: tuple[slice, slice]) -> list[_Tails]:
        """Write what lies before the next windows start, and return the rest."""
        (rows, columns), tails = window, []
        results = detect(picture.crop(rows, columns))
        for index, (planes, cell) in enumerate(zip(results, cells, strict=True)):
            _fade(planes, rows, height, OVERLAP // cell)
            _fade(planes.swapaxes(1, 2), columns, width, OVERLAP // cell)
            with lock:  # only a result tells how many planes there are
                if index not in totals:
                    cover = (-(-height // cell), -(-width // cell))
                    totals[index] = np.zeros((len(planes), *cover), np.float32)
            total = totals[index][:, rows.start // cell :, columns.start // cell :]
            total = total[:, : planes.shape[1], : planes.shape[2]]
            parts = itertools.product(_halves(rows, height, cell), _halves(columns, width, cell))
            own, *shared = ((total[:, *part], planes[:, *part]) for part in parts)
            np.copyto(*own)
            tails.append([(target, values.copy()) for target, values in shared])
        return tails

    def add(tail: tuple[Floats, Floats]) -> None:
        np.add(*tail, out=tail[0])

    # The tails on one side of all windows are disjoint.
    for tails in zip(*itertools.chain(*in_threads(place, windows)), strict=True):
        list(in_threads(add, tails))
    return [totals[index] for index in range(len(cells))]


def _halves(span: slice, length: int, cell: int) -> tuple[slice, slice]:
    """Split the cells of a window where the next one starts."""
    end = span.stop - span.start - (OVERLAP if span.stop < length else 0)
    return slice(-(-end // cell)), slice(-(-end // cell), None)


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
