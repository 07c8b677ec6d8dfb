"""The one input check: any array that users call an image becomes a `Picture`."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._checks import as_count, as_mask, as_real_array, check_size
from hierseg._threads import in_threads
from hierseg._types import Bools, Doubles, Floats
from hierseg.io.geo import GeoImage

MAX_BANDS = 512

_MIN_ROW = 32
_FULL_SCALES = (1, 255, 4095, 65535)
_OVERSHOOT = 0.1  # of full scale, as resampling or colour conversion leaves it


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
    bands : (C, H, W) ndarray of float32
        Values in [0, 1]. A masked pixel holds the value of the nearest valid one.
    mask : (H, W) ndarray of bool, or None
        True on the pixels to segment; None if that is all of them.
    """

    bands: Floats
    mask: Bools | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.bands.shape[1], self.bands.shape[2]

    @property
    def is_narrow(self) -> bool:
        """Whether its rows leave the vector lanes so empty that it is best `transposed`."""
        return self.shape[1] < min(self.shape[0], _MIN_ROW)

    def crop(self, rows: slice, columns: slice) -> "Picture":
        """Copy a part of the picture."""
        mask = None if self.mask is None else self.mask[rows, columns]
        return Picture(np.ascontiguousarray(self.bands[:, rows, columns]), mask)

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
        The values that stand for black and white. By default, see `default_value_range`.
    name : str
        What error messages call the image.

    Examples
    --------
    >>> as_picture(np.array([[0, 51, 255]], dtype=np.uint8)).bands
    array([[[0. , 0.2, 1. ]]], dtype=float32)
    """
    stored, valid = stored_bands(image, channel_axis=channel_axis, mask=mask, name=name)
    extremes = band_extremes(stored, valid, name=name)
    if value_range is None:
        ranges = default_value_range(extremes)
    else:
        ranges = _as_ranges(value_range, len(stored))
    bands = np.empty(stored.shape, np.float32)
    # Small integers are exact in float32; other values may need more digits until centred.
    exact = np.float32 if stored.dtype.itemsize <= 2 else np.float64

    def convert(index: int) -> None:
        values, (low, high) = stored[index], ranges[index].astype(exact)
        with np.errstate(over="ignore", invalid="ignore"):  # masked values may be anything
            np.divide(values - low if low else values, high - low, out=bands[index], dtype=exact)

    list(in_threads(convert, range(len(bands)), size=bands[0].size))
    if (extremes[:, 0] < ranges[:, 0]).any() or (extremes[:, 1] > ranges[:, 1]).any():
        np.clip(bands, 0, 1, out=bands)
    if valid is not None:
        _core.labels.fill_masked(bands, valid)
    return Picture(bands[:1] if len(bands) == 3 and _are_equal(bands) else bands, valid)


def stored_bands(
    image: ArrayLike,
    *,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    name: str = "image",
) -> tuple[NDArray[Any], Bools | None]:
    """Check an image; return a (C, H, W) view of its values as they are, and its valid pixels."""
    array = as_real_array(image, name, ndim=(2,) if channel_axis is None else (2, 3))
    axis = as_count(channel_axis or 0, "channel_axis", minimum=-3, maximum=2)

    def bands_first(values: NDArray[Any]) -> NDArray[Any]:
        return values[None] if values.ndim == 2 else np.moveaxis(values, axis, 0)

    bands = bands_first(array)
    count, height, width = bands.shape
    check_size(name, height, width)
    looks_transposed = axis == -1 and height <= 4 and min(count, width) > 16
    if count > MAX_BANDS or looks_transposed:
        raise ValueError(
            f"{name} of shape {array.shape} would have {count} bands of {height} x {width} pixels "
            f"(at most {MAX_BANDS} are allowed); set channel_axis to 0 or 2, the axis of its bands"
        )
    valid = None if mask is None else as_mask(mask, "mask", (height, width))
    if isinstance(image, np.ma.MaskedArray):
        unmasked = np.asarray(~bands_first(np.ma.getmaskarray(image)).any(axis=0))
        valid = unmasked if valid is None else valid & unmasked
    return bands, None if valid is None or valid.all() else valid


def place_of(image: object) -> dict[str, Any]:
    """Return the `crs` and `transform` that `hierseg.read_image` gives a georeferenced image."""
    return {"crs": image.crs, "transform": image.transform} if isinstance(image, GeoImage) else {}


def band_extremes(bands: NDArray[Any], valid: Bools | None, *, name: str = "image") -> Doubles:
    """Return the (C, 2) least and greatest valid values, after checking that they are finite."""
    if valid is not None and not valid.any():
        return np.zeros((len(bands), 2))
    # One band at a time is copied, because NumPy reduces strided values many times slower.
    samples = (band.ravel() if valid is None else band[valid] for band in bands)
    extremes = np.array([(values.min(), values.max()) for values in samples], np.float64)
    if not np.isfinite(extremes).all():
        raise ValueError(
            f"{name} holds NaN or infinity; leave those pixels out with mask=, "
            f"or pass np.ma.masked_invalid({name})"
        )
    return extremes


def default_value_range(extremes: Doubles) -> Doubles:
    """Choose the values that stand for black and white, from each band's extremes.

    The choice ignores the dtype. It is 0 to the first of 1, 255, 4095 and 65535 that holds the
    data, narrowed if the data would fill less than half of it. Data that fit none of these get
    their own extremes. The first three bands share one range, so that colours keep their hue.

    Examples
    --------
    >>> default_value_range(np.array([[3.0, 4000.0], [-20.0, 40.0]])).tolist()
    [[0.0, 4095.0], [-20.0, 40.0]]
    """
    pooled = extremes.copy()
    if len(pooled) >= 3:
        pooled[:3] = pooled[:3, 0].min(), pooled[:3, 1].max()
    return np.array([_window(low, high) for low, high in pooled], np.float64)


def full_scale(low: float, high: float) -> int | None:
    """Return the first of 1, 255, 4095 and 65535 that holds the values, if they start from 0."""
    if low < -high * _OVERSHOOT:
        return None
    return next((scale for scale in _FULL_SCALES if high <= scale * (1 + _OVERSHOOT)), None)


def _window(low: float, high: float) -> tuple[float, float]:
    if low == high:
        return low, low + max(1.0, abs(low))
    if (full := full_scale(low, high)) is None:
        return low, high
    width = 2 * (high - low)
    if width >= full:
        return 0, full
    # More gain would turn the rounding steps of an 8-bit picture, however stored, into contours.
    levels = np.array([low, high]) * 255 / full
    rounding = 0.5 * 255 / full if full > 255 else 1e-4
    if np.abs(levels - levels.round()).max() <= rounding:
        width = max(width, full / 4)
    start = min(max((low + high - width) / 2, min(low, 0)), max(high, full) - width)
    return start, start + width


def _as_ranges(value_range: ArrayLike, n_bands: int) -> Doubles:
    ranges = as_real_array(value_range, "value_range", ndim=(1, 2)).astype(np.float64)
    is_shaped = ranges.shape in ((2,), (n_bands, 2))
    if not (is_shaped and np.isfinite(ranges).all() and (np.diff(ranges) > 0).all()):
        raise ValueError(
            f"value_range must be (low, high) with low < high, or one such pair for each of the "
            f"{n_bands} bands, not {ranges.tolist()}"
        )
    return np.broadcast_to(ranges, (n_bands, 2))


def _are_equal(bands: Floats) -> bool:
    middle = bands[:, bands.shape[1] // 2]  # settles nearly every colour image at once
    return bool((middle == middle[0]).all() and (bands[1:] == bands[0]).all())
