"""The one input check: any array that users call an image becomes a `Picture`."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_count, as_mask, as_real_array, check_size
from hierseg._base.types import Bools, Doubles, Floats
from hierseg._space import Place, bands_of, place_of
from hierseg.ranges import RangeRule, Sample, as_ranges, image_ranges
from hierseg.ranges.scales import as_stored

MAX_BANDS = 512

_MIN_PLANE = 16  # pixels a side
_FLAT_STACK = 1.5  # times that a plane's sides exceed the number of planes


class ImageOptions(TypedDict, total=False):
    """The keywords with which every method reads its image; see `as_picture`."""

    channel_axis: int | None
    mask: ArrayLike | None
    value_range: ArrayLike | None


@dataclass(frozen=True)
class Picture:
    """An image as the methods take it.

    Attributes
    ----------
    bands : (C, H, W) or, of a volume, (C, D, H, W) ndarray of float32
        Values in [0, 1]. A masked pixel holds the value of the nearest valid one.
    mask : (H, W) or (D, H, W) ndarray of bool, or None
        True on the pixels to segment; None if that is all of them.
    """

    bands: Floats
    mask: Bools | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bands.shape[1:]

    @property
    def is_volume(self) -> bool:
        return self.bands.ndim == 4

    def crop(self, *spans: slice) -> "Picture":
        """Copy a part of the picture."""
        mask = None if self.mask is None else self.mask[spans]
        part = self.bands[:, *spans]
        return Picture(
            np.ascontiguousarray(part) if self.is_volume else _core.image.copy(part), mask
        )

    def transposed(self) -> "Picture":
        """Copy the picture with rows and columns swapped."""
        return Picture(self.bands.swapaxes(1, 2).copy(), None if self.mask is None else self.mask.T)

    def band_groups(self) -> list[Floats]:
        """Split the bands into the colour and grey images in which contours are sought.

        Each three in turn are one colour image. The one or two that are left are grey images.
        """
        n_grouped = len(self.bands) // 3 * 3
        triples = [self.bands[first : first + 3] for first in range(0, n_grouped, 3)]
        singles = [band[None] for band in self.bands[n_grouped:]]
        return triples + singles


def as_picture(
    image: ArrayLike,
    *,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
    rule: RangeRule = image_ranges,
    name: str = "image",
) -> Picture:
    """Check an image and bring its values into [0, 1].

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        Any real dtype. A masked array's pixel is masked if any of its bands is.
    channel_axis : int or None
        The axis of the bands, if there are three axes.
    mask : (H, W) array_like of bool, optional
        True on the pixels to segment. The values elsewhere have no effect.
    value_range : (2,) or (C, 2) array_like, optional
        The values that stand for black and white. By default, see `hierseg.ranges`.
    rule : callable
        What chooses them if they are not given.
    name : str
        What error messages call the image.

    Examples
    --------
    >>> as_picture(np.array([[0, 51, 255]], dtype=np.uint8)).bands
    array([[[0. , 0.2, 1. ]]], dtype=float32)
    """
    stored, valid = stored_bands(image, channel_axis=channel_axis, mask=mask, name=name)
    sample = Sample.of(stored, valid, name=name)
    bands = scaled(stored, value_ranges(image, sample, value_range, rule))
    if valid is not None:
        _core.partition.fill_masked(bands, valid)
    return Picture(bands[:1] if len(bands) == 3 and _are_equal(bands) else bands, valid)


def value_ranges(
    image: object, sample: Sample, value_range: ArrayLike | None, rule: RangeRule = image_ranges
) -> Doubles:
    """Return the (C, 2) values for black and white: the user's, or those that suit the image."""
    if value_range is not None:
        return as_ranges(value_range, len(sample.extremes))
    known = bands_of(image)
    return rule(sample, are_colors=None if known is None else known.are_colors)


def scaled(stored: NDArray[Any], ranges: Doubles) -> Floats:
    """Bring (C, H, W) values from their (C, 2) ranges into [0, 1]."""
    rows = stored.swapaxes(1, 2) if stored.shape[2] == 1 else stored  # the core works by rows
    return _core.image.scale(as_stored(rows), np.asarray(ranges, np.float64)).reshape(stored.shape)


def stored_bands(
    image: ArrayLike,
    *,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    name: str = "image",
) -> tuple[NDArray[Any], Bools | None]:
    """Check an image; return a (C, H, W) view of its values as they are, and its valid pixels."""
    array = as_real_array(image, name, ndim=(2, 3))
    if array.ndim == 3 and (channel_axis is None or getattr(image, "is_volume", False)):
        raise ValueError(f"{name} must have 2 axes, but is a volume of shape {array.shape}")
    axis = as_count(channel_axis or 0, "channel_axis", minimum=-3, maximum=2)

    def bands_first(values: NDArray[Any]) -> NDArray[Any]:
        return values[None] if values.ndim == 2 else np.moveaxis(values, axis, 0)

    bands = bands_first(array)
    _, height, width = bands.shape
    check_size(name, height, width)
    check_band_axis(name, array.shape, bands.shape, 2 if bands_of(image) else channel_axis)
    check_same_place(place_of(mask), "mask", place_of(image))
    valid = None if mask is None else as_mask(mask, "mask", (height, width))
    if isinstance(image, np.ma.MaskedArray):
        unmasked = np.asarray(~bands_first(np.ma.getmaskarray(image)).any(axis=0))
        valid = unmasked if valid is None else valid & unmasked
    return bands, None if valid is None or valid.all() else valid


def check_band_axis(
    name: str, shape: tuple[int, ...], taken_as: tuple[int, ...], channel_axis: int | None
) -> None:
    """Refuse too many bands, or what looks like a stack of planes, in a (C, H, W) reading."""
    count, height, width = taken_as
    has_planes = count == width or min(count, width) > _FLAT_STACK * height
    if count > MAX_BANDS:
        cause = f"at most {MAX_BANDS} are allowed"
    elif channel_axis == -1 and min(count, width) > _MIN_PLANE and has_planes:
        cause = "it looks like a stack of planes"
    else:
        return
    raise ValueError(
        f"{name} of shape {shape} would have {count} bands of {height} x {width} pixels, but "
        f"{cause}; pass it as a volume with channel_axis=None (--volume), or one plane at a time "
        "(--channel-axis none), or set channel_axis to 0 or 2, the axis of its bands"
    )


def check_same_place(layer: Place, name: str, image: Place) -> None:
    """Check that a layer lies on the image's grid, if both are georeferenced."""
    if not image.shares_grid(layer):
        raise ValueError(
            f"{name} has the transform {layer.transform}, but the image has {image.transform}; "
            "resample it to the image's grid"
        )


def _are_equal(bands: Floats) -> bool:
    middle = bands[:, bands.shape[1] // 2]  # settles nearly every colour image at once
    return bool((middle == middle[0]).all() and (bands[1:] == bands[0]).all())
