"""Photographs with labelled objects. Each set yields a name, an image and its label images."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from scipy.io import loadmat

from harness import DATA


def _rgb(path):
    return np.asarray(Image.open(path).convert("RGB"))


def _grey(path):
    return np.asarray(Image.open(path).convert("L"))


def coco(split):
    folder = DATA / "photos_coco" / split
    for path in sorted((folder / "images").iterdir()):
        yield path.stem, _rgb(path), [np.int32(Image.open(folder / "labels" / f"{path.stem}.png"))]


def davis():
    for path in sorted(DATA.glob("davis2016_pairs/*/*.jpg")):
        truth = _grey(path.with_name(f"{path.stem}_mask.png")) > 127
        yield f"{path.parent.name}/{path.stem}", _rgb(path), [np.int32(truth)]


def grabcut():
    """The 30 images that are not in the BSDS. Mixed pixels are -1."""
    for path in sorted((DATA / "grabcut/images").iterdir()):
        if not path.stem.isdigit():
            mask = _grey(DATA / "grabcut/masks" / f"{path.stem}.png")
            yield path.stem, _rgb(path), [np.select([mask == 255, mask == 0], [1, 0], -1)]


def horses():
    for path in sorted((DATA / "weizmann_horses/rgb").iterdir())[::3]:
        image, mask = _rgb(path), Image.open(DATA / "weizmann_horses/masks" / f"{path.stem}.png")
        mask = mask.convert("L").resize(image.shape[1::-1], Image.Resampling.BILINEAR)
        yield path.stem, image, [np.int32(np.asarray(mask) > 127)]


def _figures(segments):
    areas = np.bincount(segments.ravel())
    rim = np.concatenate([segments[0], segments[-1], segments[:, 0], segments[:, -1]])
    is_figure = np.bincount(rim, minlength=len(areas)) < 0.6 * np.sqrt(areas)
    return ndimage.label(is_figure[segments])[0]


def bsds(objects_of=_figures):
    """The training images. An object is a connected group of segments that avoid the frame."""
    for path in sorted((DATA / "bsds500/images/train").glob("*.jpg")):
        people = loadmat(DATA / "bsds500/groundTruth/train" / f"{path.stem}.mat")["groundTruth"]
        yield path.stem, _rgb(path), [objects_of(x["Segmentation"][0, 0]) for x in people[0, :3]]


def drawn(count=30):
    """Plain shapes on a plain ground, as in diagrams and pictures of products."""
    rng = np.random.default_rng(0)
    for index in range(count):
        side, cells = rng.integers(80, 300), rng.integers(1, 6)
        canvas = Image.new("I", (side, side))
        for number, cell in enumerate(np.ndindex(cells, cells), 1):
            if number == 1 or rng.random() < 0.6:
                corners = np.add(cell, [rng.uniform(0.06, 0.3, 2), rng.uniform(0.7, 0.94, 2)])
                shape = rng.choice(["ellipse", "ellipse", "rectangle"])
                getattr(ImageDraw.Draw(canvas), shape)(
                    (corners * side / cells).ravel().tolist(), number
                )
        labels = np.asarray(canvas)
        ground = rng.uniform(0, 255, rng.choice([1, 3]))
        colors = (ground + rng.uniform(60, 195, (rng.choice([1, 25]), len(ground)))) % 255
        image = np.where(labels[..., None] > 0, colors[labels % len(colors)], ground) * np.ones(3)
        blurred = Image.fromarray(np.uint8(image)).filter(ImageFilter.GaussianBlur(rng.random()))
        noise = rng.normal(0, rng.choice([0, 3, 10]), (side, side, 1))
        yield f"drawn {index}", np.uint8(np.clip(blurred + noise, 0, 255)), [labels]
