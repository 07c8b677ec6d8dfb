"""Soft Sobel and Canny edges: how many of a range of settings find an edge at each pixel."""

import functools
import math
from collections.abc import Callable
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_number, as_real_array
from hierseg._base.types import Bytes, Floats
from hierseg._threads import in_threads
from hierseg.picture import ImageOptions, Picture, as_picture
from hierseg.picture.filters import gaussian, gaussian_reach, in_tiles
from hierseg.picture.scale import is_narrow

Gradient = Callable[[Floats], tuple[Floats, Floats]]

# Thresholds are contrasts: the height of a sharp step, as a share of the value range.
CANNY_THRESHOLDS = tuple(step / 20 for step in range(1, 15))
CANNY_SIGMAS = (1.0, 2.0, 3.0, 4.0)
SOBEL_THRESHOLDS = tuple(step / 25 for step in range(4, 16))

_LOW_RATIO = 0.4
_AT_ONCE = 4  # sigmas; hysteresis is serial, and each takes planes of its own
_SOBEL_SMOOTH, _SOBEL_STEP = np.array([[0.25, 0.5, 0.25], [-1, 0, 1]], np.float32)


def sobel(
    image: ArrayLike, *, thresholds: ArrayLike = SOBEL_THRESHOLDS, **options: Unpack[ImageOptions]
) -> Floats:
    """Return the share of `thresholds` that the thinned Sobel gradient reaches at each pixel.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        At each pixel, the band with the steepest gradient counts.
    thresholds : sequence of float
        Contrasts of a sharp step, as shares of the value range; by default 0.16 to 0.6.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as in `hierseg.segment`.

    Returns
    -------
    edges : (H, W) ndarray of float32
        In [0, 1], and 0 where masked.

    Examples
    --------
    >>> sobel([[0, 0, 0, 200, 255, 255]])
    array([[0., 0., 0., 1., 0., 0.]], dtype=float32)
    """

    def gradient(plane: Floats) -> tuple[Floats, Floats]:
        down = _core.image.separable(plane, _SOBEL_STEP, _SOBEL_SMOOTH)
        return down, _core.image.separable(plane, _SOBEL_SMOOTH, _SOBEL_STEP)

    levels = _as_thresholds(thresholds)
    detect = functools.partial(_crests, gradient=gradient, reach=1)
    crests = on_long_rows(detect, as_picture(image, **options))
    votes = _core.methods.pb_lite.hysteresis_levels(crests, levels, 1.0)
    return np.asarray(votes / np.float32(len(levels)))


def canny(
    image: ArrayLike,
    *,
    sigmas: ArrayLike = CANNY_SIGMAS,
    thresholds: ArrayLike = CANNY_THRESHOLDS,
    **options: Unpack[ImageOptions],
) -> Floats:
    """Return the share of Canny detectors, one for each sigma and threshold, that mark each pixel.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        At each pixel, the band with the steepest gradient counts.
    sigmas : sequence of float
        In pixels, from 0.5 to 100.
    thresholds : sequence of float
        Contrasts of a sharp step, as shares of the value range; by default 0.05 to 0.7. An edge
        that reaches one is followed down to 0.4 times that.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as in `hierseg.segment`.

    Returns
    -------
    edges : (H, W) ndarray of float32
        In [0, 1], and 0 where masked.

    Examples
    --------
    >>> canny([[0, 0, 0, 128, 255, 255, 255]], sigmas=[1])
    array([[0., 0., 0., 1., 0., 0., 0.]], dtype=float32)
    """
    detect = functools.partial(soft_canny, sigmas=sigmas, thresholds=thresholds)
    return on_long_rows(detect, as_picture(image, **options))


def on_long_rows(detect: Callable[[Picture], Floats], picture: Picture) -> Floats:
    """Apply a detector, transposing a tall strip because the kernels vectorise along rows."""
    return detect(picture.transposed()).T.copy() if is_narrow(picture.shape) else detect(picture)


def soft_canny(
    picture: Picture, sigmas: ArrayLike = CANNY_SIGMAS, thresholds: ArrayLike = CANNY_THRESHOLDS
) -> Floats:
    """Return `canny` of a picture."""
    levels = _as_thresholds(thresholds)
    scales = [
        as_number(sigma, "sigmas", minimum=0.5, maximum=100)
        for sigma in as_real_array(sigmas, "sigmas", ndim=(0, 1)).ravel().tolist()
    ]

    def count_at(sigma: float) -> Bytes:
        # A step of height 1 has the slope of the Gaussian's peak.
        slopes = levels / np.float32(sigma * math.sqrt(2 * math.pi))
        crests = _crests(picture, _gaussian_gradient(sigma), gaussian_reach(sigma))
        return _core.methods.pb_lite.hysteresis_levels(crests, slopes, _LOW_RATIO)

    votes = np.zeros(picture.shape, np.float32)
    for counts in in_threads(count_at, scales, size=votes.size * len(scales), at_most=_AT_ONCE):
        votes += counts
    votes /= len(scales) * len(levels)
    return votes


def _gaussian_gradient(sigma: float) -> Gradient:
    return lambda plane: (
        gaussian(plane, sigma, order=(1, 0)),
        gaussian(plane, sigma, order=(0, 1)),
    )


def _crests(picture: Picture, gradient: Gradient, reach: int) -> Floats:
    """Return the steepest band's slope where that is a maximum across the edge, and else 0."""

    def of_tile(bands: Floats) -> list[Floats]:
        return [_core.contours.steepest_crests([gradient(band) for band in bands])]

    (crests,) = in_tiles(of_tile, picture.bands, reach=reach + 1)
    return crests if picture.mask is None else crests * picture.mask


def _as_thresholds(thresholds: ArrayLike) -> Floats:
    levels = np.sort(as_real_array(thresholds, "thresholds", ndim=(0, 1)), axis=None)
    if len(levels) > 255 or not (levels[0] >= 1e-6 and levels[-1] <= 1):
        raise ValueError(
            f"thresholds must be at most 255 contrasts from 1e-6 to 1, not {len(levels)} from "
            f"{levels[0]} to {levels[-1]}"
        )
    return levels.astype(np.float32)
