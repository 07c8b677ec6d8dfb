"""Textures, light and lenses, with which all the scenes are painted."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from hierseg._base.types import Bools, Floats, Ints

SIDE = 256
ROWS, COLUMNS = np.indices((SIDE, SIDE), np.float32)

Scene = tuple[Floats, Ints]  # an (H, W) or (H, W, 3) image, and labels with 0 for background


def between(rng: Generator, low: float, high: float) -> float:
    """Draw a size: each doubling is as likely as the next."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def sometimes(rng: Generator, chance: float, low: float, high: float) -> float:
    """Draw the strength of an effect that is absent from the other scenes."""
    return rng.uniform(low, high) if rng.random() < chance else 0.0


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)


def blur(image: Floats | Bools, sigma: float) -> Floats:
    return floats(cv2.GaussianBlur(floats(image), (0, 0), max(sigma, 0.1)))


def ramp(values: Floats, start: float, stop: float) -> Floats:
    """Go from 0 at `start` to 1 at `stop`."""
    return np.clip((values - start) / (stop - start), 0, 1)


def mix(under: ArrayLike, over: ArrayLike, cover: Floats | Bools) -> Floats:
    """Lay one colour, or colour image, over another."""
    return floats(under) + (floats(over) - floats(under)) * cover[..., None]


def noise(rng: Generator, size: float, *, length: float = 1) -> Floats:
    """Return mottling of about unit variance, in spots `size` wide and `length` times as long."""
    if size <= 1 and length == 1:
        return rng.standard_normal((SIDE, SIDE), np.float32)
    count = min(int(1.5 * SIDE / size) + 4, 160)
    angle = rng.uniform(0, math.pi)
    cos, sin = math.cos(angle) / size, math.sin(angle) / size
    turn = np.array([[cos / length, sin / length, 0.5], [-sin, cos, 0.5]])
    spots = rng.standard_normal((count, count), np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if size > 4:  # a small copy, enlarged smoothly, hides the corners of linear interpolation
        small = int(2.5 * SIDE / size) + 2
        turn[:, :2] *= SIDE / small
        coarse = cv2.warpAffine(spots, turn, (small, small), None, flags, cv2.BORDER_WRAP)
        return floats(1.5 * cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))
    return floats(1.5 * cv2.warpAffine(spots, turn, (SIDE, SIDE), None, flags, cv2.BORDER_WRAP))


def clouds(rng: Generator, smallest: float, largest: float) -> Floats:
    """Return mottling of about unit variance, with spots of all sizes in a range."""
    weights = rng.dirichlet([2, 2, 2]) ** 0.5
    sizes = np.geomspace(smallest, largest, 3)
    return floats(sum(float(w) * noise(rng, size) for w, size in zip(weights, sizes, strict=True)))


def warped(
    rng: Generator, image: Floats, size: float, amount: float, *, exact: bool = False
) -> Floats:
    """Bend an image by `amount` pixels, in waves of a `size`. `exact` never blends two values."""
    across, down = (axis + amount * noise(rng, size) for axis in (COLUMNS, ROWS))
    blend = cv2.INTER_NEAREST if exact else cv2.INTER_LINEAR
    return floats(cv2.remap(image, across, down, blend, borderMode=cv2.BORDER_REFLECT))


def fibres(rng: Generator, width: float) -> Floats:
    return warped(rng, noise(rng, width, length=rng.uniform(3, 12)), 60, rng.uniform(2, 12))


def specks(rng: Generator, density: float, sigma: float) -> Floats:
    """Return dots up to about 1 high, `density` to a pixel."""
    dots = np.zeros(SIDE * SIDE, np.float32)
    count = rng.poisson(density * dots.size)
    dots[rng.integers(dots.size, size=count)] = rng.uniform(0.3, 1, count)
    return blur(dots.reshape(SIDE, SIDE), sigma) * (2 * math.pi * sigma**2)


def each(labels: Ints, rng: Generator, spread: float = 1) -> Floats:
    """Give every object a normally distributed number of its own."""
    return floats(rng.normal(0, spread, labels.max() + 1)).take(labels)


def each_color(labels: Ints, rng: Generator, light: float, hue: float) -> Floats:
    """Give every object a factor for the three channels."""
    count = labels.max() + 1
    logs = rng.normal(0, light, (count, 1)) + rng.normal(0, hue, (count, 3))
    return floats(np.exp(logs)).take(labels, axis=0)


def each_texture(labels: Ints, rng: Generator, size: float) -> Floats:
    """Give every object one of a few streaked or mottled textures."""
    textures = np.array(
        [noise(rng, size * between(rng, 0.7, 2), length=between(rng, 1, 10)) for _ in range(4)]
    )
    choice = rng.integers(4, size=labels.max() + 1).take(labels)
    return floats(np.take_along_axis(textures, choice[None], 0)[0] * np.exp(each(labels, rng, 0.4)))


def depth(labels: Ints) -> Floats:
    """Return each pixel's distance to the nearest outline, which is a half next to it."""
    values, cross = floats(labels), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    inner = cv2.morphologyEx(values, cv2.MORPH_GRADIENT, cross) == 0
    return floats(
        np.minimum(cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 5), SIDE) + 0.5
    )


def thickness(labels: Ints, depths: Floats) -> Floats:
    """Return the greatest depth of each pixel's object."""
    deepest = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(deepest, labels.ravel(), depths.ravel())
    return deepest.take(labels)


def dome(labels: Ints, depths: Floats) -> Floats:
    """Return a height that rises as a ball does, from 0 at each outline to 1."""
    inward = depths / thickness(labels, depths)
    return floats(np.sqrt(inward * (2 - inward)) * (labels > 0))


def slope(height: Floats, angle: float) -> Floats:
    across, down = (
        cv2.Sobel(height, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))
    )
    return floats(math.cos(angle) * across + math.sin(angle) * down)


def photograph(
    rng: Generator, image: Floats, *, softness: float = 1.1, grain: float = 0.04
) -> Floats:
    """Add the blur, uneven light and noise of a camera; `grain` is relative to the contrast."""
    image = blur(image, rng.uniform(0.45, softness))
    contrast = float(np.ptp(image[::4, ::4], axis=(0, 1)).max())
    flaws = between(rng, grain / 8, grain) * noise(rng, 1 + sometimes(rng, 0.4, 0, 1))
    flaws += sometimes(rng, 0.5, 0, 0.07) * noise(rng, between(rng, 90, 300))
    return image + contrast * (flaws if image.ndim == 2 else flaws[..., None])


def captioned(rng: Generator, image: Floats, labels: Ints) -> Scene:
    """Add a scale bar and lettering, which are no objects."""
    ink, box = np.zeros((2, SIDE, SIDE), np.uint8)
    for _ in range(rng.integers(1, 4)):
        length = rng.choice([1, 2, 5]) * 10 ** rng.integers(3)
        unit, letter = rng.choice(["nm", "um", "mm"]), chr(rng.integers(97, 123))
        text = str(rng.choice([f"{length} {unit}", f"({letter})", letter.upper(), "SE 15kV x800"]))
        font, weight = int(rng.choice([0, 2, 3])), int(rng.integers(1, 3))
        size = between(rng, 0.3, 1.2)
        (width, height), _ = cv2.getTextSize(text, font, size, weight)
        left, bottom = (int(value) for value in rng.integers(0, SIDE - 30, 2))
        cv2.putText(ink, text, (left, bottom), font, size, [255], weight, cv2.LINE_AA)
        if len(text) > 3:
            ink[bottom + 5 : bottom + 7 + rng.integers(6), left : left + rng.integers(25, 90)] = 255
        if rng.random() < 0.3:
            box[max(bottom - height - 4, 0) : bottom + 14, max(left - 4, 0) : left + width + 4] = 1
    paper, color = rng.permutation([image.min(), image.max()])
    image = mix(mix(np.atleast_3d(image), paper, floats(box)), color, floats(ink / 255))
    return image, np.where(box, 0, labels)
