"""The start of a contour, and the range of the features around it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_mask
from hierseg._base.types import Bools, Doubles
from hierseg.ranges import band_extremes

_TAIL = 0.005
_MAX_SAMPLES = 20_000


def as_start(init: ArrayLike, shape: tuple[int, ...], valid: Bools | None) -> Bools:
    """Check that a start has valid pixels on both sides."""
    start = as_mask(np.ma.filled(init, 0), "init", shape)
    seen = start if valid is None else start[valid]
    if not seen.any():
        raise ValueError("init is empty: it must cover some unmasked pixels of the object")
    if seen.all():
        raise ValueError("init is full: it must leave some unmasked pixels outside")
    return start


def feature_ranges(bands: NDArray[Any], start: Bools, valid: Bools | None) -> Doubles:
    """Return (C, 2) ranges that hold nearly all of each side, so that outliers waste no bins."""
    extremes = band_extremes(bands, valid, name="features")
    tails: list[Doubles] = []
    for side in (start, ~start):
        pixels = np.flatnonzero(side if valid is None else side & valid)
        rows, columns = np.divmod(pixels[:: len(pixels) // _MAX_SAMPLES + 1], start.shape[1])
        samples = bands[:, rows, columns].astype(np.float64)
        tails.extend(np.quantile(samples, [_TAIL, 1 - _TAIL], axis=1))
    ranges = np.column_stack([np.min(tails, axis=0), np.max(tails, axis=0)])
    ranges = np.where(np.diff(ranges) > 0, ranges, extremes)
    is_constant = ranges[:, 0] == ranges[:, 1]
    ranges[is_constant, 1] += 1 + np.abs(ranges[is_constant, 0])
    return ranges
