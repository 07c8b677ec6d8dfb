"""Snapping coarse masks to a hierarchy.

python benches/snap.py            times
python benches/snap.py accuracy   scores on the GrabCut images
"""

import sys
from importlib.resources import files

import numpy as np
from PIL import Image
from skimage.segmentation import random_walker

import hierseg
from harness import DATA, print_table, race
from hierseg.benchmark import pair_files
from hierseg.methods.registry import photo_model

FACTORS = (8, 16, 32)


def coarsened(mask, factor):
    size = mask.shape[1] // factor, mask.shape[0] // factor
    return np.asarray(Image.fromarray(np.float32(mask)).resize(size, Image.Resampling.BOX))


def enlarged(coarse, shape):
    return np.asarray(Image.fromarray(coarse).resize(shape[::-1], Image.Resampling.BILINEAR))


def accuracy():
    """Score every second image; the constants of `snap` were chosen on the others."""
    pairs = list(pair_files(DATA / "grabcut/images", DATA / "grabcut/masks").values())[1::2]
    overlaps = []
    for image_path, mask_path in pairs:
        image, grey = hierseg.read_image(image_path), np.asarray(Image.open(mask_path).convert("L"))
        hierarchies = [
            hierseg.segment(image, method=method, model=photo_model(method))
            for method in ("swa", "learned")
        ]
        truth, is_pure = grey == 255, grey != 128
        for factor in FACTORS:
            coarse = coarsened(grey / 255, factor)
            snapped = [hierarchy.snap(coarse).mask for hierarchy in hierarchies]
            for mask in (enlarged(coarse, truth.shape) > 0.5, *snapped):
                overlaps.append((mask & truth).sum() / ((mask | truth) & is_pure).sum())
    means = np.reshape(overlaps, (len(pairs), len(FACTORS), 3)).mean(axis=0)
    rows = [
        [factor, *map("{:.3f}".format, row)] for factor, row in zip(FACTORS, means, strict=True)
    ]
    print_table(["mask reduced by", "enlarged", "snapped to swa", "snapped to learned"], rows)


def speed(size):
    image = np.asarray(Image.open(files("hierseg") / "samples/coffee.png").resize(size))
    hierarchy = hierseg.segment(image)
    coarse = coarsened(hierarchy.cut(n_regions=5) == 1, 16)
    markers = np.array([1, 0, 2])[np.digitize(enlarged(coarse, hierarchy.shape), [0.02, 0.98])]
    calls = {
        "snap": lambda: hierarchy.snap(coarse),
        "segment": lambda: hierseg.segment(image),
        "walker": lambda: random_walker(image, markers, channel_axis=-1),
    }
    seconds = race(calls, 2)
    ratios = (f"{seconds['snap'] / seconds[name]:.3f}" for name in ("segment", "walker"))
    return [size, f"{1e3 * seconds['snap']:.1f}", *ratios]


if __name__ == "__main__":
    if sys.argv[1:] == ["accuracy"]:
        accuracy()
    else:
        header = ["image", "snap, ms", "time / segment's", "time / random_walker's"]
        print_table(header, map(speed, [(481, 321), (1200, 800)]))
