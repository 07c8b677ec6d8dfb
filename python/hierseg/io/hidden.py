"""Which pixels an alpha band or a nodata value leaves out."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools

Alpha = Literal["auto", "mask", "band", "ignore"]

_LEAST_SHOWN = 0.02  # of the pixels
_FLOAT32 = np.finfo(np.float32)
_ROUNDED_LIMIT = 3.4e38  # the largest float32, to the fewest digits that programs print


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
    # A tag is text, often with too few digits. Like GDAL, allow a few steps of a float32.
    if _ROUNDED_LIMIT <= abs(mark) <= 1.01 * _ROUNDED_LIMIT:
        return np.asarray(band * np.sign(mark, dtype=band.dtype) >= 0.9999 * _ROUNDED_LIMIT)
    slack = 4 * float(_FLOAT32.eps) * abs(mark)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray((band >= mark - slack) & (band <= mark + slack))


def opaque(dtype: np.dtype[Any]) -> float:
    """Return the alpha of an opaque pixel."""
    return np.iinfo(dtype).max if dtype.kind in "ui" else 1


def judge_alpha(colors: NDArray[Any], alpha: NDArray[Any], *, is_claimed: bool) -> Alpha:
    """Tell transparency from a measured band, by a sample of (N, C) colours and (N,) alpha.

    Transparency is mostly one opaque value where it is not 0, and little lies under it.
    """
    n_shown, top = np.count_nonzero(alpha), alpha.max()
    if is_claimed and 2 * np.count_nonzero(alpha == top) < n_shown:
        return "band"
    is_flag = is_claimed and (top == 0 or (top == 1 and alpha.dtype.kind in "ui"))
    if not is_flag and n_shown >= _LEAST_SHOWN * alpha.size:
        return "mask"
    covered = colors[alpha == 0]
    if not len(covered) or 2 * (covered == np.median(covered, axis=0)).all(axis=1).mean() > 1:
        return "mask"
    if is_flag:
        return "band"
    raise ValueError(
        f"its alpha band would hide {1 - n_shown / alpha.size:.1%} of the picture; set alpha "
        "(--alpha) to 'mask' if it should, to 'band' if it is a measurement, or to 'ignore'"
    )
