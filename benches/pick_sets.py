"""Photographs with labelled objects. Each set yields a name, an image and its label images."""

import numpy as np
from PIL import Image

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
