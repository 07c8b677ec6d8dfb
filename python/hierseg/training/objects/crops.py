"""Random crops of labelled images, zoomed, recoloured and spoilt as other instruments would."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.methods.objects.stretch import Stretch
from hierseg.picture import Picture
from hierseg.training.labels.lesson import UNKNOWN, median_diameter

_USUAL_DIAMETER = 23  # pixels, in a crop
_OUTSIDE = -3
_MIN_LEVEL = 16  # pixels on a side


@dataclass(frozen=True)
class Source:
    """A labelled image, ready to be cropped at any zoom.

    Attributes
    ----------
    pyramid : tuple of (H, W, 3) ndarray
        Stretched contrast, at full size and at each half of the last.
    labels : (H, W) ndarray
        As those of a `Lesson`.
    diameter : float
        The median of the objects, in pixels.
    inversion : float
        How often a crop has light and dark swapped.
    keeps_colors : bool
        Whether hues only drift, since they may be what tells objects from the rest.
    """

    pyramid: tuple[Floats, ...]
    labels: Ints
    diameter: float
    inversion: float
    keeps_colors: bool = False

    @classmethod
    def prepare(cls, image: Floats, labels: Ints, *, inversion: float = 0.25) -> Self:
        """Take an (H, W) or (H, W, 3) image."""
        picture = Picture(np.moveaxis(np.atleast_3d(image), -1, 0).astype(np.float32))
        return cls.of(picture, labels, inversion)

    @classmethod
    def of(
        cls, picture: Picture, labels: Ints, inversion: float, *, keeps_colors: bool = False
    ) -> Self:
        contrast = np.broadcast_to(Stretch.measure([picture]).apply(picture), (3, *labels.shape))
        pyramid = [np.ascontiguousarray(np.moveaxis(contrast, 0, -1))]
        while min(pyramid[-1].shape[:2]) >= 2 * _MIN_LEVEL:
            half = cv2.resize(pyramid[-1], None, None, 0.5, 0.5, cv2.INTER_AREA)
            pyramid.append(np.asarray(half, np.float32))
        diameter = median_diameter(labels) or _USUAL_DIAMETER
        return cls(tuple(pyramid), labels.astype(np.int32), diameter, inversion, keeps_colors)

    def random_zoom(self, rng: Generator) -> float:
        """Mostly show the objects near the working size, and at times as the size search does."""
        choice = rng.random()
        if choice < 0.2:
            diameter = math.exp(rng.uniform(math.log(2.5), math.log(160)))
        elif choice < 0.45 and self.diameter < 50:
            diameter = self.diameter * math.exp(rng.normal(0, 0.15))
        else:
            diameter = _USUAL_DIAMETER * math.exp(rng.normal(0, 0.35))
        return min(max(diameter / self.diameter, 0.08), 3.5)

    def crop(
        self, rng: Generator, side: int, zoom: float, showing: Doubles | None = None
    ) -> tuple[Floats, Ints]:
        """Return (side, side, 3) contrast and its labels, from anywhere or `showing` a pixel."""
        to_source = self._placement(rng, side, zoom)
        if showing is not None:
            to_source[:, 2] = showing[::-1] - to_source[:, :2] @ rng.uniform(0.15, 0.85, 2) * side
        level = min(max(math.floor(0.45 - math.log2(zoom)), 0), len(self.pyramid) - 1)
        to_level = to_source / 2**level
        to_level[:, 2] += 0.5 / 2**level - 0.5
        # A source that is too small is either mirrored, or padded as a small image will be.
        is_mirrored = zoom * min(self.labels.shape) < side * rng.uniform(0.3, 1)
        border = cv2.BORDER_REFLECT if is_mirrored else cv2.BORDER_CONSTANT
        image = _warp(self.pyramid[level], to_level, side, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
        numbers = self.labels.astype(np.float32)
        labels = _warp(numbers, to_source, side, cv2.INTER_NEAREST, border).astype(np.int32)
        image = _spoil(_recolor(image, rng, self.inversion, self.keeps_colors), rng)
        image[labels == _OUTSIDE] = 0
        if is_mirrored:  # each copy of an object is one of its own
            copies = _core.partition.connected_components(np.maximum(labels, 0))
            labels = np.where(labels > 0, copies, labels)
        return image, np.where(labels == _OUTSIDE, UNKNOWN, labels)

    def _placement(self, rng: Generator, side: int, zoom: float) -> Floats:
        """Return an affine map from a crop to the source, which stays inside it if it can."""
        extent = np.array(self.labels.shape[::-1]) - 1
        is_roomy = side / zoom * 1.35 < extent.min()
        turns = rng.uniform(0, 4) if is_roomy and rng.random() < 0.7 else rng.integers(4)
        cos, sin = math.cos(turns * math.pi / 2), math.sin(turns * math.pi / 2)
        squeeze = math.exp(rng.normal(0, 0.1))
        linear = np.array([[cos, -sin], [sin, cos]]) * [squeeze, rng.choice([-1, 1]) / squeeze]
        linear /= zoom
        reach = np.abs(linear).sum(axis=1) * (side - 1) / 2
        for _ in range(3):  # sparse images would otherwise give mostly empty crops
            centre = reach + rng.random(2) * (extent - 2 * reach)
            middle = np.maximum([centre - reach / 2, centre + reach / 2], 0)
            (left, top), (right, bottom) = middle.astype(int)
            if self.labels[top:bottom:4, left:right:4].any():
                break
        return np.column_stack([linear, centre - linear.sum(axis=1) * (side - 1) / 2])


def _warp(image: Floats, to_source: Floats, side: int, blend: int, border: int) -> Floats:
    flags = blend | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(image, to_source, (side, side), None, flags, border, [_OUTSIDE])
    return np.asarray(warped, np.float32)


def _recolor(image: Floats, rng: Generator, inversion: float, keeps_colors: bool) -> Floats:
    mixing, choice = np.eye(3), rng.uniform(0.35 * keeps_colors, 1)
    if choice < 0.12:
        mixing = np.tile(rng.dirichlet([3, 3, 3]), (3, 1))
    elif choice < 0.2:  # one dye, shown in a colour
        tint = rng.random(3) ** 2
        mixing = np.outer(tint / tint.max(), [1 / 3] * 3)
    elif choice < 0.35:
        mixing = mixing[rng.permutation(3)]
    elif choice < 0.7:
        drift = rng.normal(0, 0.18, (3, 3))
        mixing += drift - drift.mean(axis=1, keepdims=True)
        mixing *= np.exp(rng.normal(0, 0.12, (3, 1)) * (choice < 0.5))
    gain = math.exp(rng.normal(0, 0.3)) * (rng.uniform(0.25, 1) if rng.random() < 0.12 else 1)
    if rng.random() < inversion:
        gain = -gain
    if rng.random() < 0.4:  # like a gamma: more contrast on one side of the median
        image = image * (1 + np.float32(rng.uniform(-0.5, 0.5)) * image / (0.5 + np.abs(image)))
    offset = rng.normal(0, 0.05, (1, 1)).repeat(3, axis=0)
    return np.asarray(cv2.transform(image, np.hstack([gain * mixing, offset])), np.float32)


def _spoil(image: Floats, rng: Generator) -> Floats:
    side, choice = len(image), rng.random()
    if choice < 0.15:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.3)), np.float32)
    elif choice < 0.35:
        image += 0.8 * (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 2)))
    if rng.random() < 0.3:
        shade = cv2.resize(rng.normal(0, 0.08, (2, 2)).astype(np.float32), (side, side))
        image += cv2.merge([shade] * 3)
    if rng.random() < 0.35:
        noise = rng.standard_normal((side, side), np.float32) * np.float32(rng.exponential(0.03))
        planes = [noise] * 3 if rng.random() < 0.7 else [noise, noise.T.copy(), noise[::-1].copy()]
        image += cv2.merge(planes)
    return image
