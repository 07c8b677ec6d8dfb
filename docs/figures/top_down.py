"""Draw the pictures of weighted aggregation, snapping and fragments."""

from pathlib import Path

import numpy as np
from PIL import Image

import hierseg
from hierseg.draw import as_rgb, draw_regions
from hierseg.synthetic import clutter, teapot

IMAGES = Path(__file__).parents[1] / "images"
COFFEE = hierseg.read_image(Path(hierseg.__file__).with_name("samples") / "coffee.png")


def save(name, rows, width):
    framed = [[np.pad(p, ((2, 2), (2, 2), (0, 0)), constant_values=255) for p in r] for r in rows]
    figure = Image.fromarray(np.vstack([np.hstack(row) for row in framed]))
    figure.thumbnail((width, width), Image.Resampling.LANCZOS)
    figure.save(IMAGES / name, quality=88)


def grey(shares):
    return as_rgb(shares, value_range=(0, 1))


def draw_swa():
    hierarchy = hierseg.segment(COFFEE, method="swa")
    panels = [
        draw_regions(COFFEE, hierarchy.basins, fill="mean", color=None),
        grey(1 - hierarchy.boundaries()),
        draw_regions(COFFEE, hierarchy.cut()),
    ]
    save("swa.jpg", [panels], 960)


def draw_snap():
    rows, columns = np.indices((10, 15)) * 40 + 20
    guess = np.hypot((rows - 115) / 100, (columns - 290) / 120)
    coarse = np.clip(3 * (1 - guess) + 0.5, 0, 1)
    result = hierseg.segment(COFFEE).snap(coarse)
    blocks = np.kron(coarse, np.ones((40, 40)))[..., None]
    panels = [
        np.uint8(COFFEE * (0.3 + 0.7 * blocks)),
        np.uint8(COFFEE * (0.3 + 0.7 * result.mask[..., None])),
        grey(result.confidence),
    ]
    save("snap.jpg", [panels], 960)


def draw_fragments():
    images, masks = zip(*map(teapot, range(30)), strict=True)
    model = hierseg.FragmentModel.fit(images, masks, map(clutter, range(100, 130)))
    rows = []
    for seed, size in [(53, 1.0), (57, 0.6)]:
        image = teapot(seed, size=size)[0]
        result = model.segment(image)
        soft_mask = model.detect(image).soft_mask
        outlined = draw_regions(image, result.mask + 1)
        rows.append([image, grey(soft_mask), outlined, grey(result.confidence)])
    save("fragments.jpg", rows, 816)
    shapes = np.repeat(model.banks[1].masks[:44, ..., None], 3, axis=3)
    save("fragment-masks.png", (shapes // 2 + 64).reshape(2, 22, 32, 32, 3), 816)


draw_swa()
draw_snap()
draw_fragments()
