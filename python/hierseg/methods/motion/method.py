"""From two frames and a start to the outline of what moves."""

import contextlib
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import check_choice
from hierseg._base.types import Bools, Floats
from hierseg.methods.active_contour import Contour, active_contour
from hierseg.methods.active_contour.contour import Callback, level_set_of
from hierseg.methods.active_contour.features import as_start
from hierseg.methods.motion.flow import (
    Frames,
    as_flow,
    dense_inverse_search,
    shared_motion,
    some_pixels,
)
from hierseg.methods.motion.snapping import snapped
from hierseg.picture import ImageOptions
from hierseg.ranges import Sample, tight_ranges

_MIN_FLOW_RANGE = 2.0  # pixels; finer bins would resolve only the errors of the flow
_MIN_GAIN = 1e-4  # in mean grey level, by which the flow must beat the camera's motion


@dataclass(frozen=True, eq=False)
class MotionContour(Contour):
    """A `Contour` in the first frame, with the (H, W, 2) ``flow`` from which it was found."""

    flow: Floats = field(repr=False)


def segment_motion(
    frame1: ArrayLike,
    frame2: ArrayLike,
    init: ArrayLike,
    *,
    features: Literal["flow", "flow+grey"] = "flow",
    flow: ArrayLike | None = None,
    remove_camera_motion: bool = True,
    snap: bool = True,
    smoothness: float = 1.0,
    n_bins: int | None = None,
    bandwidth: float | None = None,
    max_iter: int | None = None,
    tol: float = 0.03,
    callback: Callback | None = None,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
) -> MotionContour:
    """Outline what moves unlike its surroundings, by `active_contour` on optical flow.

    Flow spills over outlines, so the first frame's regions and colours then mend the contour.

    Parameters
    ----------
    frame1, frame2 : (H, W) or (H, W, C) array_like
        Two frames of one size. The result lies in the first.
    init : (H, W) array_like of bool
        True inside the first contour.
    features : {"flow", "flow+grey"}
        What moves the contour: the flow, or the first frame's grey levels too.
    flow : (H, W, 2) array_like, optional
        From `frame1` to `frame2`, in pixels, with its two components in either order. By default
        it is found as by `optical_flow`, which needs the ``flow`` extra, and more coarsely for a
        large object in frames of over a megapixel. Pixels where it is masked, or
        above 1e9 as in ``.flo`` files, are masked out.
    remove_camera_motion : bool
        Subtract the affine motion that most of the outside of `init` shares: pan, zoom and roll.
    snap : bool
        Mend the contour once it has ended. It is left as it is where it explains the second
        frame far better, as for an object that differs by motion alone. This uses the photo model.
    smoothness, n_bins, bandwidth, max_iter, tol, callback
        As in `active_contour`. The callback's last call has the mended contour.
    channel_axis, mask, value_range
        As in `hierseg.segment`, for both frames.

    Returns
    -------
    contour : MotionContour
        With ``mask``, ``converged``, ``n_iter``, ``status`` and ``flow``.

    Examples
    --------
    >>> from hierseg.methods.active_contour import box_mask
    >>> frame1 = np.kron(np.random.default_rng(0).random((40, 40)), np.ones((3, 3)))
    >>> frame2 = frame1.copy()
    >>> frame2[30:90, 33:93] = frame1[30:90, 30:90]
    >>> contour = segment_motion(frame1, frame2, box_mask(frame1.shape, (45, 45, 100, 100)))
    >>> contour.mask[40, 40], contour.mask[100, 60]
    (np.True_, np.False_)
    """
    check_choice(features, "features", ("flow", "flow+grey"))
    reading = ImageOptions(channel_axis=channel_axis, mask=mask, value_range=value_range)
    frames = Frames(frame1, frame2, reading)
    start = as_start(init, frames.shape, frames.valid)  # fail before the slow part
    is_estimated = flow is None
    if flow is None:
        flow = dense_inverse_search(frames, int(np.count_nonzero(start)))
    planes, valid = as_flow(flow, frames)
    start = as_start(init, frames.shape, valid)

    camera = shared_motion(planes, ~start if valid is None else ~start & valid)
    if is_estimated and remove_camera_motion and _is_still(frames, planes, camera, start):
        # A contour would chase the errors of the flow.
        contour = Contour(level_set_of(start), "indistinct", 0, 1.0, valid)
    else:
        bands = planes - camera if remove_camera_motion else planes
        if features == "flow+grey":
            bands = np.stack([*bands, frames.greys[0]])
        ranges = tight_ranges(Sample.of(bands, valid, name="features"))
        ranges[:2] += np.maximum(_MIN_FLOW_RANGE - np.diff(ranges[:2]), 0) * [-0.5, 0.5]
        contour = active_contour(
            bands,
            start,
            smoothness=smoothness,
            n_bins=n_bins,
            bandwidth=bandwidth,
            max_iter=max_iter,
            tol=tol,
            callback=_while_running(callback) if callable(callback) else callback,
            channel_axis=0,
            mask=valid,
            value_range=ranges,
        )
    if snap and contour.status in ("converged", "max_iter"):
        contour = snapped(contour, frames, planes, camera, start, valid)
    if callback is not None and contour.status != "stopped":
        with contextlib.suppress(StopIteration):
            callback(contour)
    return MotionContour(
        contour.level_set,
        contour.status,
        contour.n_iter,
        contour.overlap,
        valid,
        np.stack(list(planes), axis=-1),
    )


def _is_still(frames: Frames, flow: Floats, camera: Floats, start: Bools) -> bool:
    """Whether the camera's motion explains the second frame as well as the whole flow does."""
    pixels = some_pixels(start)
    gains = frames.mismatches(pixels, camera) - frames.mismatches(pixels, flow)
    return bool(gains.mean() < _MIN_GAIN)


def _while_running(callback: Callback) -> Callback:
    return lambda contour: callback(contour) if contour.status == "running" else None
