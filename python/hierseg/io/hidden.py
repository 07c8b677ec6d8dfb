"""Which pixels an alpha band, a nodata value or NaN leaves out."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools

Alpha = Literal["auto", "mask", "band", "ignore"]

_LEAST_SHOWN = 0.02  # of the pixels
_EPSILON = float(np.finfo(np.float32).eps)
_FLOAT_LIMIT = np.float32(3.4e38)


def are_unknown(values: NDArray[Any]) -> Bools:
    """Find NaN, infinity and the ends of float32, which mark gaps however a tag rounds them."""
    return np.asarray(~((values > -_FLOAT_LIMIT) & (values < _FLOAT_LIMIT)))


def nodata_pixels(values: NDArray[Any], nodata: Sequence[float | None]) -> Bools | None:
    """Find the pixels of an (H, W, C) raster that its bands' `nodata` values mark.

    Shadows and highlights reach 0 or 255 in some bands, so such a value must fill them all.
    One like -9999 is never a measurement, and spoils a pixel from any band.
    """
    marks = {band: mark for band, mark in enumerate(nodata) if mark is not None and mark == mark}
    if not marks:
        return None
    could_be_measured = not any(marks.values()) or values.dtype.kind == "u"
    matches = [_matches(values[..., band], mark) for band, mark in marks.items()]
    return np.asarray((np.all if could_be_measured else np.any)(matches, axis=0))


def _matches(band: NDArray[Any], mark: float) -> Bools:
    if band.dtype.kind != "f":
        return np.asarray(band == mark)
    slack = 4 * _EPSILON * abs(mark)  # as GDAL allows, because a tag is rounded text
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray((band >= mark - slack) & (band <= mark + slack))


def judge_alpha(
    alpha: NDArray[Any], colors: Callable[[], NDArray[Any]], *, is_claimed: bool
) -> Alpha:
    """Tell transparency from a measured band, by a sample of (N,) alpha and its (N, C) colours.

    Transparency is mostly one opaque value where it is not 0, and little lies under it. In
    doubt, the answer is "auto".
    """
    n_shown, top = np.count_nonzero(alpha), alpha.max()
    if is_claimed and 2 * np.count_nonzero(alpha == top) < n_shown:
        return "band"
    is_flag = is_claimed and (top == 0 or (top == 1 and alpha.dtype.kind in "ui"))
    if not is_flag and n_shown >= _LEAST_SHOWN * alpha.size:
        return "mask"
    covered = colors()[alpha == 0]
    if not len(covered) or (covered == np.median(covered, axis=0)).all(axis=1).mean() > 0.5:
        return "mask"
    return "band" if is_flag else "auto"
