"""Weighted aggregation beside scikit-image's felzenszwalb.

python benches/swa.py            CPU time on one thread
python benches/swa.py accuracy   scores on the BSDS500 validation images
"""

import sys
from importlib.resources import files

import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb

import hierseg
from harness import DATA, print_table, race
from hierseg.benchmark import format_table, pair_files

PHOTO = Image.open(files("hierseg") / "samples/coffee.png").convert("RGB")


def swa(image):
    return hierseg.segment(image, method="swa", scale=1)


def accuracy():
    pairs = pair_files(DATA / "bsds500/images/val", DATA / "bsds500/groundTruth/val").values()
    hierarchies = [swa(hierseg.read_image(image)) for image, _ in pairs]
    print(format_table({"swa": hierseg.evaluate(hierarchies, [truth for _, truth in pairs])}))


def speed():
    rows = []
    for size, repeats in [((64, 64), 9), ((481, 321), 5), ((1520, 1015), 1)]:
        image = np.asarray(PHOTO.resize(size))
        seconds = race(
            {"swa": lambda x=image: swa(x), "peer": lambda x=image: felzenszwalb(x, 100, 0.8, 50)},
            repeats,
        )
        each = 1e9 * seconds["swa"] / (size[0] * size[1])
        rows.append([size, f"{each:.0f}", f"{seconds['swa'] / seconds['peer']:.2f}"])
    print_table(["image", "ns a pixel", "time / felzenszwalb's"], rows)

    rng, (down, across) = np.random.default_rng(0), np.indices((400, 400))
    images = {
        "photo": np.asarray(PHOTO.resize((400, 400))),
        "noise": rng.random((400, 400, 3)),
        "flat": np.ones((400, 400)),
        "ramp": down + across,
        "checkerboard": (down + across) % 2,
        "line art": (down % 7 == 0) | (across % 9 == 0),
        "strip": rng.random((1, 160_000)),
        "32 bands": rng.random((400, 400, 32), np.float32),
    }
    seconds = race({name: lambda x=image: swa(x) for name, image in images.items()}, 2)
    ratios = [[name, f"{time / seconds['photo']:.2f}"] for name, time in seconds.items()]
    print_table(["input", "time / a photo's"], ratios)


if __name__ == "__main__":
    with hierseg.limit_threads(1):
        accuracy() if sys.argv[1:] == ["accuracy"] else speed()
