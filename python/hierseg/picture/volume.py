"""The input check for volumes, which reads their planes as one tall image; and their filter."""

import math
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_count, as_mask, as_real_array, check_size
from hierseg._base.types import Bools, Floats
from hierseg._space import GeoImage, bands_of
from hierseg._threads import in_threads
from hierseg.picture.check import Picture, as_picture, stored_bands
from hierseg.picture.filters import gaussian
from hierseg.ranges import RangeRule, image_ranges

_MIN_SIGMA = 0.3  # a narrower Gaussian changes nothing
_MAX_COLORS = 4  # with alpha
_MAX_SHORT_AXIS = 16  # a longer one is taken for the bands only if it is the shortest


class Tall(NamedTuple):
    """A volume's planes, one below the other."""

    image: GeoImage  # (D H, W, C)
    mask: Bools | None  # (D H, W)
    shape: tuple[int, ...]  # (D, H, W)


def is_volume(image: ArrayLike, channel_axis: int | None, spacing: object = None) -> bool:
    """Tell a volume from an image. Three axes are an image with bands, unless told otherwise."""
    shape = np.shape(image)
    if len(shape) != 3:
        return len(shape) == 4
    has_depth = isinstance(spacing, Sized) and len(spacing) == 3 and shape[2] > _MAX_COLORS
    is_known = isinstance(image, GeoImage) and image.is_volume
    return channel_axis is None or is_known or (has_depth and channel_axis == -1)


def as_volume(
    volume: ArrayLike,
    *,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
    rule: RangeRule = image_ranges,
    name: str = "volume",
) -> Picture:
    """Check a volume as `as_picture` does an image; its bands become (C, D, H, W).

    It has bands only if it has four axes. A mask of one plane serves all of them.

    Examples
    --------
    >>> as_volume(np.zeros((4, 5, 6))).bands.shape
    (1, 4, 5, 6)
    """
    image, valid, shape = as_tall(volume, channel_axis, mask, name)
    tall = as_picture(
        image if np.ma.is_masked(image) or image.bands else image.data,
        channel_axis=2,
        mask=valid,
        value_range=value_range,
        rule=rule,
        name=name,
    )
    valid = None if tall.mask is None else tall.mask.reshape(shape)
    return Picture(tall.bands.reshape(-1, *shape), valid)


def stored_voxels(
    volume: ArrayLike,
    *,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    name: str = "volume",
) -> tuple[NDArray[Any], Bools | None]:
    """Check a volume; return its (C, D, H, W) values as they are, and its valid voxels."""
    image, valid, shape = as_tall(volume, channel_axis, mask, name)
    values = image if np.ma.is_masked(image) else image.data
    bands, valid = stored_bands(values, channel_axis=2, mask=valid, name=name)
    return bands.reshape(-1, *shape), None if valid is None else valid.reshape(shape)


def as_tall(volume: ArrayLike, channel_axis: int | None, mask: ArrayLike | None, name: str) -> Tall:
    given = np.shape(volume)
    axis = _band_axis(given, channel_axis, name)
    shape = tuple(side for index, side in enumerate(given) if index != axis)
    check_size(name, *shape)
    values = as_real_array(volume, name, ndim=(3, 4))

    def tall(array: NDArray[Any]) -> NDArray[Any]:
        array = array[..., None] if axis is None else np.moveaxis(array, axis, -1)
        return array.reshape(-1, *array.shape[2:])

    hidden = tall(np.asarray(np.ma.getmask(volume))) if np.ma.is_masked(volume) else np.ma.nomask
    image = GeoImage(tall(values), hidden).described(bands=bands_of(volume))
    if mask is None:
        return Tall(image, None, shape)
    valid = as_mask(mask, "mask", shape[1:] if np.ndim(mask) == 2 else shape)
    return Tall(image, np.broadcast_to(valid, shape).reshape(-1, shape[2]), shape)


def _band_axis(shape: tuple[int, ...], channel_axis: int | None, name: str) -> int | None:
    if len(shape) != 4:
        return None
    is_in_doubt = channel_axis == -1 and shape[3] > max(_MAX_SHORT_AXIS, min(shape))
    if channel_axis is None or is_in_doubt:
        raise ValueError(
            f"{name} of shape {shape} has four axes; set channel_axis (--channel-axis) to that of "
            "its bands, from 0 to 3, or pass one time point"
        )
    return as_count(channel_axis, "channel_axis", minimum=-4, maximum=3) % 4


def smoothed(volume: Floats, across_planes: float, in_planes: float) -> Floats:
    """Return a copy of a (D, H, W) array, blurred by Gaussians with these deviations in voxels."""
    if across_planes < _MIN_SIGMA:
        result = volume.copy()
    else:
        offsets = np.arange(-math.ceil(2.5 * across_planes), math.ceil(2.5 * across_planes) + 1)
        bell = np.exp(-0.5 * np.square(offsets / across_planes), dtype=np.float32)
        lines, spike = volume.reshape(len(volume), -1), (offsets == 0).astype(np.float32)
        result = _core.image.separable(lines, bell / bell.sum(), spike).reshape(volume.shape)

    def blur(plane: Floats) -> None:
        plane[:] = gaussian(plane, in_planes)

    if in_planes >= _MIN_SIGMA:
        list(in_threads(blur, list(result)))
    return result
