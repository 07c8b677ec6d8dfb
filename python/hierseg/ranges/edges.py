"""The one rule for the values of an edge map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools
from hierseg.ranges.scales import band_extremes, full_scale, with_width

_MAX_STRAYS = 16  # pixels: what a gradient makes of a hot speck, and fewer than any contour has
_PIXELS_PER_STRAY = 500
_STRAY_FACTOR = 3  # times the span of all other pixels
_MIN_JUDGED = 100  # pixels, below which a map has no ground to speak of
_MEDIAN_SAMPLES = 10_000
_WHITE_GROUND = 0.75  # of the way from the least value to the greatest


def edge_range(
    strength: NDArray[Any], valid: Bools | None = None, *, name: str = "edge_map"
) -> tuple[float, float]:
    """Choose the values of an (H, W) edge map that stand for no edge and for a sure one.

    They are 0 and the first of 1, 255, 4095 and 65535 that holds the map, so a faint map stays
    faint. Logits, and gradients in their own units, get their extremes. A few stray pixels far
    beyond all others do not count.

    Examples
    --------
    >>> edge_range(np.uint16([[0, 4000]])), edge_range(np.array([[-6.0, 5.0]]))
    ((0, 4095), (-6.0, 5.0))
    """
    low, high = _without_strays(strength, valid, name)
    full = full_scale(low, high)
    if full is None:
        return with_width(low, high)
    # Floats that pass 1 but stay far below the next full scale are a gradient in its own units.
    is_own_unit = strength.dtype.kind == "f" and full > 1 and high < full / 4
    return 0, high if is_own_unit else full


def has_dark_lines(strength: NDArray[Any], valid: Bools | None = None) -> bool:
    """Tell whether most of an (H, W) edge map is near its greatest value, as paper is.

    Examples
    --------
    >>> has_dark_lines(np.eye(20)), has_dark_lines(1 - np.eye(20))
    (False, True)
    """
    values = strength.ravel() if valid is None else strength[valid]
    if values.size < _MIN_JUDGED:
        return False
    low, high = _without_strays(strength, valid, "edge_map")
    # Random places, because a regular sample may fall on a regular grid of lines.
    sample = values[np.random.default_rng(0).integers(values.size, size=_MEDIAN_SAMPLES)]
    ground = np.median(sample.astype(np.float64))
    return bool(ground > max(low + _WHITE_GROUND * (high - low), 0))


def _without_strays(strength: NDArray[Any], valid: Bools | None, name: str) -> tuple[float, float]:
    low, high = band_extremes(strength[None], valid, name=name)[0].tolist()
    if strength.dtype.itemsize == 1 or full_scale(low, high) == 1:
        return low, high
    values = strength.ravel() if valid is None else strength[valid]
    count = min(_MAX_STRAYS, values.size // _PIXELS_PER_STRAY)
    least, greatest = (float(np.partition(values, rank)[rank]) for rank in (count, -1 - count))
    reach = (_STRAY_FACTOR - 1) * (greatest - least) or np.inf
    return least if low < least - reach else low, greatest if high > greatest + reach else high
