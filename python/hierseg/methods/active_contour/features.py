"""The start of a contour."""

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_mask
from hierseg._base.types import Bools


def as_start(init: ArrayLike, shape: tuple[int, ...], valid: Bools | None) -> Bools:
    """Check that a start has valid pixels on both sides."""
    start = as_mask(np.ma.filled(init, 0), "init", shape)
    seen = start if valid is None else start[valid]
    if not seen.any():
        raise ValueError("init is empty: it must cover some unmasked pixels of the object")
    if seen.all():
        raise ValueError("init is full: it must leave some unmasked pixels outside")
    return start
