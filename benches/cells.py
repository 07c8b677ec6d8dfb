"""Train on the ISBI 2012 slices 0 to 13, and score slices 14 to 19 beside a tuned watershed."""

import itertools

import numpy as np
from scipy import ndimage
from skimage.measure import label
from skimage.metrics import variation_of_information
from skimage.morphology import h_minima
from skimage.segmentation import watershed

import hierseg
from harness import DATA, print_table
from hierseg.benchmark import load_ground_truth

FOLDER = DATA / "isbi2012_cells"


def mean_vi(results, truths):
    return np.mean(
        [variation_of_information(*pair).sum() for pair in zip(truths, results, strict=True)]
    )


def flood(image, sigma, depth):
    darkness = ndimage.gaussian_filter(-np.float32(image), sigma)
    return watershed(darkness, label(h_minima(darkness, depth)))


def main():
    images = [hierseg.read_image(path) for path in sorted(FOLDER.glob("images/*.png"))]
    paths = sorted(FOLDER.glob("membranes/*.png"))
    truths = [load_ground_truth(path, kind="membranes").labels[0] for path in paths]
    model = hierseg.train(images[:14], paths[:14], base=None, truth_kind="membranes", progress=True)

    rows = []
    for name, weights in (("trained", model), ("shipped", "photo")):
        hierarchies = [hierseg.segment(image, model=weights) for image in images[14:]]
        default = mean_vi([hierarchy.cut() for hierarchy in hierarchies], truths[14:])
        best = hierseg.evaluate(hierarchies, truths[14:], measures="regions").vi
        rows.append((name, f"{default:.3f}", f"{best:.3f}"))
    settings = min(
        itertools.product((2, 3, 4, 6), (18, 26, 34, 44)),
        key=lambda tried: mean_vi([flood(image, *tried) for image in images[:14]], truths[:14]),
    )
    tuned = mean_vi([flood(image, *settings) for image in images[14:]], truths[14:])
    rows.append(
        ("scikit-image watershed, sigma {} and depth {}".format(*settings), f"{tuned:.3f}", "")
    )
    print_table(("", "VI as it comes", "VI at the best threshold"), rows)


if __name__ == "__main__":
    main()
