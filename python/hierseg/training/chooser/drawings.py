"""Drawn images. A flat partition wants the photo model, and spots or cells the objects model."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from hierseg._base.types import Bytes
from hierseg.draw import as_rgb
from hierseg.training.objects.scenes import KINDS

_SIDE = 192


def draw_shapes(rng: Generator) -> Bytes:
    """Draw a few large boxes, bands and wedges."""
    canvas, palette = _canvas(rng)
    pen = ImageDraw.Draw(canvas)
    for index in range(rng.integers(1, 7)):
        fill, kind = tuple(palette[index + 1]), rng.random()
        centre, reach = rng.uniform(0.2, 0.8, 2) * _SIDE, rng.uniform(0.2, 0.4, 2) * _SIDE
        if kind < 0.4:
            pen.rectangle([*(centre - reach), *(centre + reach)], fill)
        elif kind < 0.8:
            far = rng.choice([-1, 1], 2) * _SIDE
            corners = np.sort([centre - far * (rng.random(2) < 0.4), centre + far], axis=0)
            pen.rectangle(corners.ravel().tolist(), fill)
        else:
            pen.polygon((centre + rng.normal(0, _SIDE, (3, 2))).ravel().tolist(), fill)
    return _finished(rng, canvas)


def draw_spots(rng: Generator) -> Bytes:
    """Draw three discs or many more."""
    canvas, palette = _canvas(rng)
    pen, count = ImageDraw.Draw(canvas), round(np.exp(rng.uniform(np.log(3), np.log(150))))
    usual = _SIDE * np.sqrt(rng.uniform(0.01, 0.3) / count / np.pi)
    spread, are_alike = rng.choice([0.05, 0.2, 0.6]), rng.random() < 0.7
    rows = int(np.ceil(np.sqrt(count)))
    on_grid = (np.indices((rows, rows)).reshape(2, -1).T[:count] + 0.5) / rows
    centres = on_grid if rng.random() < 0.4 else rng.uniform(0.05, 0.95, (count, 2))
    for centre in centres * _SIDE:
        reach = usual * np.exp(rng.normal(0, spread) + rng.normal(0, 0.07, 2))
        fill = palette[1 if are_alike else rng.integers(1, len(palette))]
        pen.ellipse([*(centre - reach), *(centre + reach)], tuple(fill))
    return _finished(rng, canvas)


def draw_field(rng: Generator) -> Bytes:
    """Draw one of the objects model's scenes, often as a patchwork, as tissue and land are."""
    weights = np.array([kind.weight for kind in KINDS]) ** 1.5
    kind = KINDS[rng.choice(len(KINDS), p=weights / weights.sum())]
    field = as_rgb(kind.draw(rng)[0])
    if rng.random() < 0.5:
        return field
    blank = np.quantile(field[::4, ::4], rng.choice([0.02, 0.5, 0.995, 0.995]), axis=(0, 1))
    for patch, share in ((as_rgb(kind.draw(rng)[0]), 0.5), (blank, rng.uniform(-0.1, 0.3))):
        bumps = rng.random((rng.integers(2, 9),) * 2, np.float32)
        heights = np.asarray(Image.fromarray(bumps).resize(field.shape[1::-1]))
        cover = np.clip((share - heights) * rng.uniform(5, 60), 0, 1)[..., None]
        field = (field * (1 - cover) + patch * cover).astype(np.uint8)
    return field


def _canvas(rng: Generator) -> tuple[Image.Image, list[list[int]]]:
    palette = rng.integers(0, 256, (8, 3))
    if rng.random() < 0.6:
        palette[0] = rng.choice([rng.integers(40), rng.integers(215, 256)])
    return Image.new("RGB", (_SIDE, _SIDE), tuple(palette[0].tolist())), palette.tolist()


def _finished(rng: Generator, canvas: Image.Image) -> Bytes:
    blurred = canvas.filter(ImageFilter.GaussianBlur(rng.choice([0, 0, 0.7, 1.5]).item()))
    side = rng.choice([64, 128, _SIDE, _SIDE]).item()
    pixels = np.asarray(blurred.resize((side, side), Image.Resampling.NEAREST))
    noise = rng.normal(0, rng.choice([0, 0, 3, 10]), (side, side, rng.choice([1, 3])))
    return np.asarray(np.clip(pixels + noise, 0, 255), np.uint8)
