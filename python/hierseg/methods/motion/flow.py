"""Two frames, the optical flow between them, and the camera's share of it."""

from functools import cached_property
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_real_array
from hierseg._base.extras import needs_extra
from hierseg._base.types import Bools, Floats
from hierseg._threads import serial_blas
from hierseg.color import to_grey
from hierseg.picture import ImageOptions, as_picture, stored_bands, value_ranges
from hierseg.ranges import Sample, band_extremes

Pixels = tuple[NDArray[np.intp], ...]  # rows and columns

# OpenCV's DIS needs room for a pyramid of patches, and keeps coordinates in 16 bits.
_MIN_FLOW_SIDE = 32
_MAX_FLOW_SIDE = 32766
_ENOUGH_CELLS = 250_000  # of the finest level of its pyramid
_MIN_OBJECT_CELLS = 5_000
_UNKNOWN_FLOW = 1e9  # the mark of .flo files
_FIT_SAMPLES = 2000
_FIT_ROUNDS = 10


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
    return dense_inverse_search(Frames(frame1, frame2, options))


class Frames:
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
    def colors(self) -> list[Floats]:
        """The first three bands of each frame, or its only one."""
        samples = [[Sample.of(bands, self.valid, name=name)] for name, bands in self._bands.items()]
        span = value_ranges(self._frame1, Sample.joined(samples), self._value_range)
        pictures = (
            as_picture(bands, channel_axis=0, mask=self.valid, value_range=span, name=name)
            for name, bands in self._bands.items()
        )
        return [picture.band_groups()[0] for picture in pictures]

    @cached_property
    def greys(self) -> list[Floats]:
        return [to_grey(bands) for bands in self.colors]

    def mismatches(self, pixels: Pixels, motion: Floats) -> Floats:
        """Return how far each pixel's grey level is from that where a (2, H, W) motion takes it."""
        from scipy import ndimage

        before, after = self.greys
        ends = np.add(pixels, motion[:, pixels[0], pixels[1]])
        found: Floats = ndimage.map_coordinates(after, ends, order=1, mode="nearest")
        return np.asarray(np.abs(found - before[pixels]))


def some_pixels(region: Bools, count: int = 20_000) -> Pixels:
    """Take up to so many pixels from all over a region."""
    pixels = np.flatnonzero(region)
    return np.unravel_index(pixels[:: len(pixels) // count + 1], region.shape)


def dense_inverse_search(frames: Frames, area: int = 0) -> Floats:
    """Find the flow; in a large frame, no more finely than an object of this `area` needs."""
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
    level = search.getFinestScale()
    while (
        height * width > _ENOUGH_CELLS * 4**level
        and area > _MIN_OBJECT_CELLS * 4 ** (level + 1)
        and min(height, width) > _MIN_FLOW_SIDE * 2 ** (level + 1)
    ):
        level += 1
    search.setFinestScale(level)
    across_and_down = search.calc(before, after, None)  # type: ignore[call-overload]
    return np.ascontiguousarray(across_and_down[:height, :width, ::-1], np.float32)


def as_flow(flow: ArrayLike, frames: Frames) -> tuple[Floats, Bools | None]:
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


def shared_motion(planes: Floats, region: Bools) -> Floats:
    """Fit an affine flow to the majority of the `region`, by reweighted least squares."""
    pixels = some_pixels(region, _FIT_SAMPLES)
    positions = np.column_stack(pixels)
    centre = positions.mean(axis=0)
    design = np.column_stack([np.ones(len(positions)), positions - centre])
    observed = planes[:, pixels[0], pixels[1]].T.astype(np.float64)
    # Starting from the median keeps a second large motion from tilting the fit.
    model = np.vstack([np.median(observed, axis=0), np.zeros((2, 2))])
    with serial_blas:
        for _ in range(_FIT_ROUNDS):
            errors = np.linalg.norm(design @ model - observed, axis=1, keepdims=True)
            weights = 1 / (1 + (errors / (2 * np.median(errors) + 0.01)) ** 2)
            model = np.linalg.lstsq(design * weights, observed * weights)[0]
    shift, down, across = model[..., None, None]
    rows, columns = np.arange(planes.shape[1])[:, None], np.arange(planes.shape[2])
    by_row, by_column = shift + down * (rows - centre[0]), across * (columns - centre[1])
    return np.asarray(by_row.astype(np.float32) + by_column.astype(np.float32))
