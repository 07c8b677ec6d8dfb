"""Pictures of regions, as 8-bit RGB arrays."""

from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_labels, check_choice
from hierseg._base.types import Bools, Bytes, Ints
from hierseg.picture import ImageOptions, scaled, stored_bands, value_ranges
from hierseg.ranges import Sample

Color = tuple[int, int, int]

OUTLINE: Color = (255, 255, 0)
MASKED: Color = (128, 128, 128)

_PIXELS_PER_LINE_WIDTH = 1200  # about what a screen shows of a picture's longer side


def as_rgb(image: ArrayLike, **options: Unpack[ImageOptions]) -> Bytes:
    """Turn any image that `hierseg.segment` takes into a new (H, W, 3) picture for the screen.

    It shows the first three bands as `hierseg.segment` sees them, or two as magenta and green.
    An 8-bit photograph keeps its colours. Masked pixels are grey.

    Examples
    --------
    >>> as_rgb(np.array([[0.0, 1.0]])).tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    bands, valid = stored_bands(
        image, channel_axis=options.get("channel_axis", -1), mask=options.get("mask")
    )
    sample = Sample.of(bands, valid)
    ranges = value_ranges(image, sample, options.get("value_range"))[:3]
    shown = bands[:3]
    are_colors = len(ranges) == 3 and (ranges == ranges[0]).all()
    is_blank = (sample.extremes[:, 0] == sample.extremes[:, 1]).all()
    is_ready = bands.dtype == np.uint8 and (are_colors or is_blank)
    if not is_ready or options.get("value_range") is not None:
        shown = scaled(shown, ranges) * 255 + 0.5
    rgb = np.empty((*bands.shape[1:], 3), np.uint8)
    with np.errstate(invalid="ignore"):  # masked values may be NaN
        for channel in range(3):
            rgb[..., channel] = shown[channel % len(shown)]
    if valid is not None:
        rgb[~valid] = MASKED
    return rgb


def draw_regions(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    fill: Literal["image", "mean"] = "image",
    color: Color | None = OUTLINE,
    **options: Unpack[ImageOptions],
) -> Bytes:
    """Draw the outlines of regions over an image.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
    labels : (H, W) array_like of int
        Such as a cut of a hierarchy, or an object's mask.
    fill : {"image", "mean"}
        Show the image itself inside the regions, or each region's mean colour.
    color : (red, green, blue) or None
        Of the outlines, from 0 to 255; None for no outlines.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as for `hierseg.segment`.

    Returns
    -------
    picture : (H, W, 3) ndarray of uint8

    Examples
    --------
    >>> draw_regions(np.zeros((1, 3), np.uint8), [[1, 1, 2]]).tolist()
    [[[0, 0, 0], [255, 255, 0], [0, 0, 0]]]
    """
    check_choice(fill, "fill", ("image", "mean"))
    picture = as_rgb(image, **options)
    labels = as_labels(labels, "labels", picture.shape[:2])
    if fill == "mean":
        picture = _mean_colors(picture, labels)
    if color is not None:
        picture[outlines(labels, width=_line_width(labels))] = color
    return picture


def draw_labels(labels: ArrayLike) -> Bytes:
    """Give each region a colour of its own, for when there is no image. Label 0 is grey.

    Examples
    --------
    >>> draw_labels([[0, 1, 2]]).shape
    (1, 3, 3)
    """
    labels = as_labels(labels, "labels")
    # Multiplying by 2**32 over the golden ratio sends neighbouring numbers far apart.
    hashes = (labels.astype(np.uint32, order="C") * np.uint32(0x9E3779B9))[..., None]
    picture: Bytes = hashes.view(np.uint8)[..., 1:] // 4 * 3 + 48
    picture[labels == 0] = MASKED
    return picture


def outlines(labels: Ints, *, width: int = 1) -> Bools:
    """Mark lines of `width` pixels along the borders between labels.

    Examples
    --------
    >>> outlines(np.array([[1, 1, 2, 2]]), width=2).astype(int)
    array([[0, 1, 1, 0]])
    """
    lines = np.zeros(labels.shape, np.bool_)
    lines[:-1] = labels[:-1] != labels[1:]
    lines[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    for step in range(1, width):
        grown, source = (np.s_[1:], np.s_[:-1]) if step % 2 else (np.s_[:-1], np.s_[1:])
        lines[grown] |= lines[source]
        lines[:, grown] |= lines[:, source]
    return lines


def _line_width(labels: Ints) -> int:
    """Keep lines visible when a large picture is shown whole, unless they would bury it."""
    region_side = np.sqrt(labels.size / max(int(labels.max()), 1))
    return max(1, round(min(max(labels.shape) / _PIXELS_PER_LINE_WIDTH, region_side / 20)))


def _mean_colors(picture: Bytes, labels: Ints) -> Bytes:
    regions = labels.ravel()
    if regions.max() > regions.size:
        regions = np.unique_inverse(regions).inverse_indices.astype(np.int32)
    sums = np.column_stack([np.bincount(regions, band) for band in picture.reshape(-1, 3).T])
    means = sums / np.maximum(np.bincount(regions), 1)[:, None]
    return np.take(means.round().astype(np.uint8), regions, axis=0).reshape(picture.shape)
