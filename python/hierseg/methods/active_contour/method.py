"""The options of an active contour, and the loop that runs it."""

import contextlib
from typing import TypedDict

from numpy.typing import ArrayLike

from hierseg._base.checks import as_count, as_number
from hierseg._threads import serial_blas
from hierseg.methods._histogram import JointHistogram, check_channels
from hierseg.methods.active_contour.contour import Callback, Contour, Status
from hierseg.methods.active_contour.evolution import Evolution
from hierseg.methods.active_contour.features import as_start
from hierseg.picture import as_picture, stored_bands
from hierseg.ranges import Sample, tight_ranges

_DEFAULT_BINS = {1: 128, 2: 64, 3: 32}


class ContourOptions(TypedDict, total=False):
    """The keywords of `active_contour` that steer the evolution."""

    smoothness: float
    n_bins: int | None
    bandwidth: float | None
    max_iter: int | None
    tol: float
    callback: Callback | None


def active_contour(
    features: ArrayLike,
    init: ArrayLike,
    *,
    smoothness: float = 1.0,
    n_bins: int | None = None,
    bandwidth: float | None = None,
    max_iter: int | None = None,
    tol: float = 0.03,
    callback: Callback | None = None,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
) -> Contour:
    """Move a contour until the features inside and outside it are as unlike as possible.

    It compares whole distributions, by their Bhattacharyya coefficient (Michailovich, Rathi and
    Tannenbaum, TIP 2007), so it also parts regions of equal mean and variance.

    Parameters
    ----------
    features : (H, W) or (H, W, C) array_like
        One to three channels: grey, colour, optical flow, or flow stacked with grey.
    init : (H, W) array_like of bool
        True inside the first contour, which should hold more of the object than the rest of the
        image does. `ellipse_mask` and `box_mask` make one.
    smoothness : float
        The weight of the contour's length. More gives rounder shapes, and moves more slowly.
    n_bins : int, optional
        Bins a channel; by default 128, 64 and 32 for one, two and three channels.
    bandwidth : float, optional
        The sigma of the density kernel, as a share of the value range. By default it narrows as
        the smaller side of `init` grows.
    max_iter : int, optional
        One iteration moves the contour by up to about 3 pixels. By default, the image's longer
        side, and at least 200.
    tol : float
        The contour has converged once 4 iterations move it by no more than this many pixels,
        on average along its length. An image of over half a megapixel is begun on a coarser grid,
        whose pixels then count.
    callback : callable, optional
        Called with a `Contour` at the start and after each iteration; see `Animation`. It can
        raise StopIteration to end the evolution.
    channel_axis, mask
        As in `hierseg.segment`. Masked pixels belong to neither side.
    value_range : (2,) or (C, 2) array_like, optional
        What the bins span. By default, each channel's values without outliers and thin tails.

    Returns
    -------
    contour : Contour
        With ``mask``, ``converged``, ``n_iter``, and a ``status`` that says how it ended.

    Raises
    ------
    ValueError
        If `init` is empty or full.

    Notes
    -----
    A narrow-band level set takes 12 semi-implicit steps an iteration, and is then made a distance
    again. Only pixels that change sides update the histograms. The force is the derivative of the
    Bhattacharyya coefficient, with three additions to the paper:

    - It is rescaled and clipped, so that one `smoothness` suits all images.
    - It is blurred by one pixel, so that single pixels of a texture do not pin the contour.
    - It is centred where the two distributions overlap, so that a small start can grow.

    Examples
    --------
    >>> from hierseg.methods.active_contour import box_mask, ellipse_mask
    >>> disc = ellipse_mask((64, 64), (12, 12, 52, 52))
    >>> image = disc + np.random.default_rng(0).normal(0, 0.3, disc.shape)
    >>> contour = active_contour(image, box_mask(disc.shape, (20, 25, 45, 60)))
    >>> contour.converged, int((contour.mask != disc).sum()) < 40
    (True, True)
    """
    smoothness = as_number(smoothness, "smoothness", minimum=0, maximum=1000)
    tol = as_number(tol, "tol", minimum=0)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of one Contour, not {callback!r}")
    bands, valid = stored_bands(features, channel_axis=channel_axis, mask=mask, name="features")
    check_channels(len(bands), "features")
    start = as_start(init, bands.shape[1:], valid)
    max_iter = as_count(max(200, *start.shape) if max_iter is None else max_iter, "max_iter")
    if value_range is None:
        value_range = tight_ranges(Sample.of(bands, valid, name="features"))
    picture = as_picture(
        bands, channel_axis=0, mask=valid, value_range=value_range, name="features"
    )
    n_bins = _DEFAULT_BINS[len(picture.bands)] if n_bins is None else n_bins
    histogram = JointHistogram.of(picture, n_bins)
    evolution = Evolution(histogram, start, bandwidth=bandwidth, tol=tol)

    def snapshot(status: Status) -> Contour:
        return Contour(evolution.phi(), status, evolution.n_iter, evolution.overlap, valid)

    with serial_blas:  # once, because setting the limit takes longer than a product
        while evolution.status == "running" and evolution.n_iter < max_iter:
            try:
                if callback is not None:
                    callback(snapshot("running"))
            except StopIteration:
                return snapshot("stopped")
            evolution.advance(smoothness)
    contour = snapshot("max_iter" if evolution.status == "running" else evolution.status)
    if callback is not None:
        with contextlib.suppress(StopIteration):
            callback(contour)
    return contour
