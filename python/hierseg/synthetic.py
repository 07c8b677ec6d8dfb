"""A drawn class of objects, for trying `hierseg.FragmentModel` without a dataset."""

import numpy as np
from PIL import Image, ImageDraw

from hierseg._base.types import Bools, Bytes, Doubles, Seed

SHAPE = (150, 200)


def clutter(rng: Seed = None, *, shape: tuple[int, int] = SHAPE) -> Bytes:
    """Draw an RGB scene of blotches, discs, boxes and rods.

    Examples
    --------
    >>> clutter(0).shape
    (150, 200, 3)
    """
    generator = np.random.default_rng(rng)
    scene = _blotches(generator, shape, contrast=30)
    pen = ImageDraw.Draw(scene)
    for _ in range(shape[0] * shape[1] // 2000):
        centre, half = generator.uniform(0, shape[::-1]), generator.uniform(4, 30, 2)
        color = tuple(generator.integers(40, 216, 3).tolist())
        if (kind := generator.integers(3)) == 0:
            half *= generator.choice([-2, 2], 2)
            pen.line([*centre - half, *centre + half], color, int(generator.integers(2, 7)))
        else:
            (pen.ellipse if kind == 1 else pen.rectangle)([*centre - half, *centre + half], color)
    return _with_noise(np.asarray(scene), generator)


def teapot(
    rng: Seed = None, *, shape: tuple[int, int] = SHAPE, size: float = 1.0
) -> tuple[Bytes, Bools]:
    """Draw a teapot of random build, colours and direction somewhere in `clutter`.

    Parameters
    ----------
    rng : int or numpy.random.Generator
    shape : (int, int)
        That of the image.
    size : float
        At 1 the teapot is about 130 pixels wide.

    Returns
    -------
    image : (H, W, 3) ndarray of uint8
    mask : (H, W) ndarray of bool

    Examples
    --------
    >>> image, mask = teapot(0)
    >>> bool(0.1 < mask.mean() < 0.3)
    True
    """
    generator = np.random.default_rng(rng)
    unit = 36 * size * generator.uniform(0.9, 1.1)
    room = np.maximum(np.divide(shape, 2) - unit * np.array([1.4, 2.1]), 0)
    centre = np.divide(shape, 2) + room * generator.uniform(-1, 1, 2)
    down, across = (np.indices(shape) - centre[:, None, None]) / unit
    mask = _teapot_shape(down, across * generator.choice([-1, 1]), generator)

    glaze = np.array(_blotches(generator, shape, contrast=15))
    band = np.abs(down - generator.uniform(-0.4, 0.4)) < generator.uniform(0.05, 0.2)
    glaze[band] = generator.integers(0, 256, 3)
    scene = clutter(generator, shape=shape)
    return np.where(mask[..., None], _with_noise(glaze, generator), scene), mask


def _teapot_shape(y: Doubles, x: Doubles, rng: np.random.Generator) -> Bools:
    width, height, loop, rise = rng.uniform([0.95, 0.75, 0.4, 0.8], [1.2, 0.95, 0.55, 1.3])
    body = (np.hypot(x / width, y / height) < 1) & (y < 0.85 * height)
    knob = np.hypot(x, y + height + 0.12) < 0.2
    handle = np.abs(np.hypot(x - width - 0.1, y + 0.05) - loop) < 0.1
    out = np.maximum(-x - 0.7 * width, 0)
    spout = (out > 0) & (out < 1.05) & (np.abs(y - 0.3 + rise * out**1.5) < 0.33 - 0.14 * out)
    mask: Bools = body | knob | handle | spout
    return mask


def _blotches(rng: np.random.Generator, shape: tuple[int, int], contrast: float) -> Image.Image:
    knots = rng.normal(
        rng.uniform(30, 225, 3), contrast, (shape[0] // 25 + 2, shape[1] // 25 + 2, 3)
    )
    return Image.fromarray(knots.clip(0, 255).astype(np.uint8)).resize(shape[::-1])


def _with_noise(image: Bytes, rng: np.random.Generator) -> Bytes:
    return rng.normal(image, 5).clip(0, 255).astype(np.uint8)
