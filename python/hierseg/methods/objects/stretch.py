"""What the network sees: contrast about the image's usual colour, whatever its exposure."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.picture import Picture

_SAMPLE = 30_000  # pixels
_TAIL = 0.001
_MIN_SPREAD = 1e-5


class Stretch(NamedTuple):
    """A linear map from any bands to one or three, which span about 1 and have a median of 0.

    Attributes
    ----------
    mixing : (3, C) ndarray, or None
        None leaves grey or RGB as it is.
    medians : (1,) or (3,) ndarray
    spread : float
        That of the widest band, without its tails.
    """

    mixing: Floats | None
    medians: Floats
    spread: float

    @classmethod
    def measure(cls, pictures: Sequence[Picture]) -> Self:
        """Take an image, or some parts of it."""
        pixels = np.hstack([_some_pixels(one, _SAMPLE // len(pictures)) for one in pictures])
        if not pixels.size:
            pixels = np.zeros((len(pixels), 1), np.float32)
        mixing = _mixing(pixels)
        ranked = np.sort(pixels if mixing is None else _mixed(mixing, pixels), axis=1)
        count = ranked.shape[1]
        tail = int(count * _TAIL)
        spread = float(np.max(ranked[:, -1 - tail] - ranked[:, tail]))
        if spread < _MIN_SPREAD:  # what objects there are hide in the tails
            spread = max(float(np.ptp(one.bands, axis=(1, 2)).max()) for one in pictures)
        return cls(mixing, ranked[:, count // 2].copy(), spread if spread >= _MIN_SPREAD else 1)

    def apply(self, picture: Picture) -> Floats:
        """Return the contrast of each pixel, which is 0 where the picture is masked."""
        bands = picture.bands if self.mixing is None else _mixed(self.mixing, picture.bands)
        contrast = _core.image.shift(bands, self.medians, 1 / self.spread)
        if picture.mask is not None:
            contrast *= picture.mask
        return contrast


def _some_pixels(picture: Picture, count: int) -> Floats:
    pixels = picture.bands.reshape(len(picture.bands), -1)
    if picture.mask is None:
        return pixels[:, :: pixels.shape[1] // count | 1]  # an odd step favours no column
    valid = np.flatnonzero(picture.mask)
    return pixels[:, valid[:: len(valid) // count | 1]]


def _mixing(pixels: Floats) -> Floats | None:
    """Show two bands as red and green, and of many the first three principal components."""
    if len(pixels) in (1, 3):
        return None
    if len(pixels) == 2:
        return np.eye(3, 2, dtype=np.float32)
    centred = pixels - pixels.mean(axis=1, keepdims=True, dtype=np.float64)
    components = np.linalg.eigh(np.einsum("ip,jp->ij", centred, centred))[1][:, :-4:-1].T
    components *= np.where(components.sum(axis=1, keepdims=True) < 0, -1, 1)
    # The first is shown as brightness, and the other two as hue.
    colors = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
    return np.asarray(colors.T @ components, np.float32)


def _mixed(mixing: Floats, bands: Floats) -> Floats:
    # Unlike a matrix product, this adds in the same order on any number of threads.
    return np.asarray(np.einsum("ij,j...->i...", mixing, bands))


def compress(contrast: Floats) -> Floats:
    """Shrink strong contrast by a square root, so that dim objects show beside bright ones."""
    values = np.asarray(contrast, np.float32)
    # The core works by rows, and training keeps the bands last.
    rows = values.reshape(1, len(values), -1) if values.shape[-1] <= 3 else values
    return _core.methods.objects.compress(rows).reshape(values.shape)
