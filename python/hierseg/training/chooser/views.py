"""Thumbnails of random parts of the training images, in random colours."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hierseg._base.types import Bytes, Floats
from hierseg.picture.overview import thumbnail_lines

_GREY_SHARE = 0.2


def photo_view(rng: Generator, image: Bytes) -> Floats:
    """Show most of an (H, W, 3) photograph: upright and in its own colours, as a rule."""
    planes = _window(rng, image, rng.uniform(0.5, 1.15))
    if rng.random() < 0.15:
        planes = np.rot90(planes, int(rng.integers(4)), axes=(1, 2))
    mixing = np.eye(3)[rng.permutation(3)] if rng.random() < 0.1 else np.eye(3)
    return _recoloured(rng, planes, mixing, drift=0.08)


def objects_view(rng: Generator, image: Bytes) -> Floats:
    """Show a part of an (H, W, 3) field of objects, or a wider field of its mirror images."""
    extent = rng.uniform(1, 4) if rng.random() < 0.25 else rng.uniform(0.45, 1.15)
    planes = np.rot90(
        _window(rng, image, extent, can_mirror=True), int(rng.integers(4)), axes=(1, 2)
    )
    mixing, choice = np.eye(3), rng.random()
    if choice < 0.12:  # one dye, shown in a colour
        mixing = np.outer(rng.random(3) ** 2 + 0.02, [1 / 3] * 3)
    elif choice < 0.2:
        mixing = mixing[rng.permutation(3)]
    return _recoloured(rng, 1 - planes if rng.random() < 0.1 else planes, mixing, drift=0.1)


def _window(rng: Generator, image: Bytes, extent: float, *, can_mirror: bool = False) -> Floats:
    """Take the thumbnail of a window whose sides are about `extent` times the image's."""

    def lines(length: int) -> NDArray[np.intp]:
        span = max(round(length * extent * rng.uniform(0.8, 1.2)), 2)
        span = span if can_mirror and extent > 1.15 else min(span, length)
        places = (thumbnail_lines(span) + rng.integers(abs(length - span) + 1)) % (2 * length)
        return np.asarray(np.minimum(places, 2 * length - 1 - places))

    rows, columns = map(lines, image.shape[:2])
    picked = image.take(rows, axis=0).take(columns[:: rng.choice([-1, 1])], axis=1)
    return np.moveaxis(picked, 2, 0).astype(np.float32, order="C") / np.float32(255)


def _recoloured(
    rng: Generator, planes: Floats, mixing: NDArray[np.float64], *, drift: float
) -> Floats:
    if rng.random() < _GREY_SHARE:
        mixing = np.tile(rng.dirichlet([6, 12, 3]), (3, 1))
    elif rng.random() < 0.7:
        grey = np.full((3, 3), 1 / 3)
        mixing = (grey + (np.eye(3) - grey) * np.exp(rng.normal(0, 0.3))) @ mixing
        mixing *= np.exp(rng.normal(0, drift, (3, 1)))
    if rng.random() < 0.4:  # like a gamma
        planes = planes * (1 + np.float32(rng.uniform(-0.8, 0.8)) * (1 - planes))
    mixed = np.tensordot(mixing.astype(np.float32), planes, axes=1)
    if rng.random() < 0.15:
        mixed += (
            rng.standard_normal(mixed.shape[1:], np.float32) * mixed.std() * rng.uniform(0, 0.2)
        )
    return mixed
