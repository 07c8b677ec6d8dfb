"""What corrections ask of the pixels: which basins touch, and how to divide one."""

import math

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Ints
from hierseg.hierarchy.basins import BasinsInMemory


def contacts(basins: BasinsInMemory, groups: Ints) -> Ints:
    """Return the (N, 2) leaves that touch and lie in different groups, given each label's group."""
    labels, shape = basins.labels.ravel(), basins.labels.shape
    painted = basins.paint(groups).ravel()
    found = []
    for axis, side in enumerate(shape):
        step = math.prod(shape[axis + 1 :])
        here = np.flatnonzero(painted[:-step] != painted[step:])
        here = here[here // step % side < side - 1]
        found.append(np.column_stack([labels[here], labels[here + step]]))
    pairs = np.concatenate(found)
    return np.asarray(pairs[(pairs[:, 0] > 0) & (pairs[:, 1] > 0)] - 1)


def divided(basins: BasinsInMemory, pixels: NDArray[np.intp]) -> tuple[BasinsInMemory, Ints]:
    """Divide the basin of two pixels halfway between them, into two connected parts.

    The second pixel's part becomes the last basin. Also return the leaves that the first touches.
    """
    label, n_basins = int(basins.at(pixels[0])), len(basins.areas())
    starts, stops = np.split(basins.boxes()[label - 1], 2)
    starts, stops = np.maximum(starts - 1, 0), np.minimum(stops + 1, basins.labels.shape)
    labels = basins.labels.copy()
    window = labels[*map(slice, starts, stops)]
    first, second = pixels - starts
    places = np.ogrid[*map(slice, window.shape)]
    *others, last = (
        (2 * x - a - b) * (b - a) for x, a, b in zip(places, first, second, strict=True)
    )
    inside = window == label
    beyond = _piece_at(inside & (last > -sum(others)), second)
    kept = _piece_at(inside & ~beyond, first)
    window[inside & ~kept] = n_basins + 1
    is_kept = (np.arange(n_basins + 2) == label).astype(np.int32)
    return BasinsInMemory(labels), contacts(BasinsInMemory(window.copy()), is_kept).ravel()


def _piece_at(mask: Bools, pixel: NDArray[np.intp]) -> Bools:
    pieces = _core.partition.connected_components(mask.astype(np.int32))
    return np.asarray(pieces == pieces[*pixel])
