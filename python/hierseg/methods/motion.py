"""An active contour on optical flow, which finds what moves unlike its surroundings."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_real_array, check_choice
from hierseg._base.extras import needs_extra
from hierseg._base.types import Bools, Floats
from hierseg._threads import serial_blas
from hierseg.color import to_grey
from hierseg.methods.active_contour import Contour, ContourOptions, active_contour
from hierseg.methods.active_contour.features import as_start
from hierseg.picture import ImageOptions, as_picture, stored_bands, value_ranges
from hierseg.ranges import Sample, band_extremes, tight_ranges

# OpenCV's DIS needs room for a pyramid of patches, and keeps coordinates in 16 bits.
_MIN_FLOW_SIDE = 32
_MAX_FLOW_SIDE = 32766
_MIN_FLOW_RANGE = 2.0  # pixels; finer bins would resolve only the errors of the flow
_UNKNOWN_FLOW = 1e9  # the mark of .flo files
_CAMERA_SAMPLES = 2000
_CAMERA_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class MotionContour(Contour):
    """A `Contour` in the first frame, with the (H, W, 2) ``flow`` from which it was found."""

    flow: Floats = field(repr=False)


def optical_flow(frame1: ArrayLike, frame2: ArrayLike, **options: Unpack[ImageOptions]) -> Floats:
    """Estimate where each pixel goes, by OpenCV's dense inverse search. Needs the ``flow`` extra.

    Parameters
    ----------
    frame1, frame2 : (H, W) or (H, W, C) array_like
        Colour is reduced to grey; of more than three bands, the first three are used.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as in `hierseg.segment`, for both frames.

    Returns
    -------
    flow : (H, W, 2) ndarray of float32
        ``(d_row, d_column)``: the pixel at ``p`` in `frame1` is at ``p + flow[p]`` in `frame2`.
        OpenCV and ``.flo`` files have the two in the other order.

    Examples
    --------
    >>> frame = np.kron(np.random.default_rng(0).random((16, 16)), np.ones((6, 6)))
    >>> optical_flow(frame, np.roll(frame, (3, -2), axis=(0, 1)))[48, 48].round()
    array([ 3., -2.], dtype=float32)
    """
    return _dense_inverse_search(_Frames(frame1, frame2, options))


def segment_motion(
    frame1: ArrayLike,
    frame2: ArrayLike,
    init: ArrayLike,
    *,
    features: Literal["flow", "flow+grey"] = "flow",
    flow: ArrayLike | None = None,
    remove_camera_motion: bool = True,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
    **options: Unpack[ContourOptions],
) -> MotionContour:
    """Outline what moves unlike its surroundings, by `active_contour` on optical flow.

    Parameters
    ----------
    frame1, frame2 : (H, W) or (H, W, C) array_like
        Two frames of one size. The result lies in the first.
    init : (H, W) array_like of bool
        True inside the first contour.
    features : {"flow", "flow+grey"}
        Adding the first frame's grey levels sharpens the outline of an object that also looks
        unlike its surroundings.
    flow : (H, W, 2) array_like, optional
        From `frame1` to `frame2`, in pixels, with its two components in either order. By default
        `optical_flow` finds it, which needs the ``flow`` extra. Pixels where it is masked, or
        above 1e9 as in ``.flo`` files, are masked out.
    remove_camera_motion : bool
        Subtract the affine motion that most of the outside of `init` shares: pan, zoom and roll.
    channel_axis, mask, value_range
        As in `hierseg.segment`, for both frames.
    **options
        ``smoothness``, ``max_iter``, ``callback`` and the like, for `active_contour`.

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
    frames = _Frames(frame1, frame2, reading)
    as_start(init, frames.shape, frames.valid)  # fail before the slow part
    if flow is None:
        flow = _dense_inverse_search(frames)
    planes, valid = _as_flow(flow, frames)
    start = as_start(init, frames.shape, valid)

    relative = planes
    if remove_camera_motion:
        relative = planes - _camera_motion(planes, ~start if valid is None else ~start & valid)
    bands = np.stack([*relative, *(frames.greys[:1] if features == "flow+grey" else [])])
    ranges = tight_ranges(Sample.of(bands, valid, name="features"))
    ranges[:2] += np.maximum(_MIN_FLOW_RANGE - np.diff(ranges[:2]), 0) * [-0.5, 0.5]
    contour = active_contour(
        bands, start, channel_axis=0, mask=valid, value_range=ranges, **options
    )
    return MotionContour(
        contour.level_set,
        contour.status,
        contour.n_iter,
        contour.overlap,
        valid,
        np.stack(list(planes), axis=-1),
    )


class _Frames:
    """Two frames with one mask and value range, so that what is equal in them stays equal."""

    def __init__(self, frame1: ArrayLike, frame2: ArrayLike, options: ImageOptions) -> None:
        axis, mask = options.get("channel_axis", -1), options.get("mask")
        first, valid = stored_bands(frame1, channel_axis=axis, mask=mask, name="frame1")
        if stored_bands(frame2, channel_axis=axis, name="frame2")[0].shape != first.shape:
            raise ValueError(
                "frame1 and frame2 must have one size and number of bands, but their shapes are "
                f"{np.shape(frame1)} and {np.shape(frame2)}"
            )
        second, self.valid = stored_bands(frame2, channel_axis=axis, mask=valid, name="frame2")
        self.shape: tuple[int, ...] = first.shape[1:]
        self._bands = {"frame1": first, "frame2": second}
        self._frame1, self._value_range = frame1, options.get("value_range")

    @cached_property
    def greys(self) -> list[Floats]:
        samples = [[Sample.of(bands, self.valid, name=name)] for name, bands in self._bands.items()]
        span = value_ranges(self._frame1, Sample.joined(samples), self._value_range)
        pictures = (
            as_picture(bands, channel_axis=0, mask=self.valid, value_range=span, name=name)
            for name, bands in self._bands.items()
        )
        return [to_grey(picture.band_groups()[0]) for picture in pictures]


def _dense_inverse_search(frames: _Frames) -> Floats:
    with needs_extra("flow"):
        import cv2

    height, width = frames.shape
    if max(height, width) > _MAX_FLOW_SIDE:
        raise ValueError(
            f"frames of {height} x {width} pixels are over optical flow's limit of "
            f"{_MAX_FLOW_SIDE} a side; crop them, or pass flow="
        )
    padding = [(0, max(_MIN_FLOW_SIDE - side, 0)) for side in frames.shape]
    before, after = (
        np.pad((grey * 255 + 0.5).astype(np.uint8), padding, "edge") for grey in frames.greys
    )
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    across_and_down = search.calc(before, after, None)  # type: ignore[call-overload]
    return np.ascontiguousarray(across_and_down[:height, :width, ::-1], np.float32)


def _as_flow(flow: ArrayLike, frames: _Frames) -> tuple[Floats, Bools | None]:
    """Check a flow; return its (2, H, W) planes, and where it and the frames are both valid."""
    shape = as_real_array(flow, "flow", ndim=(3,)).shape
    if shape != (*frames.shape, 2):
        raise ValueError(f"flow must have the shape {(*frames.shape, 2)}, not {shape}")
    planes, valid = stored_bands(flow, channel_axis=2, mask=frames.valid, name="flow")
    if np.abs(band_extremes(planes, valid, name="flow")).max() > _UNKNOWN_FLOW:
        is_known = (np.abs(planes) <= _UNKNOWN_FLOW).all(axis=0)
        valid = is_known if valid is None else valid & is_known
    known = planes if valid is None else np.where(valid, planes, 0)
    return np.array(known, np.float32, order="C"), valid


def _camera_motion(planes: Floats, background: Bools) -> Floats:
    """Fit an affine flow to the majority of the `background`, by reweighted least squares."""
    pixels = np.flatnonzero(background)
    pixels = pixels[:: len(pixels) // _CAMERA_SAMPLES + 1]
    positions = np.column_stack(np.unravel_index(pixels, background.shape))
    centre = positions.mean(axis=0)
    design = np.column_stack([np.ones(len(pixels)), positions - centre])
    observed = planes.reshape(2, -1)[:, pixels].T.astype(np.float64)
    # Starting from the median keeps a second large motion from tilting the fit.
    model = np.vstack([np.median(observed, axis=0), np.zeros((2, 2))])
    with serial_blas:
        for _ in range(_CAMERA_ROUNDS):
            errors = np.linalg.norm(design @ model - observed, axis=1, keepdims=True)
            weights = 1 / (1 + (errors / (2 * np.median(errors) + 0.01)) ** 2)
            model = np.linalg.lstsq(design * weights, observed * weights)[0]
    shift, down, across = model[..., None, None]
    rows, columns = np.arange(planes.shape[1])[:, None], np.arange(planes.shape[2])
    by_row, by_column = shift + down * (rows - centre[0]), across * (columns - centre[1])
    return np.asarray(by_row.astype(np.float32) + by_column.astype(np.float32))
