"""Object F1 on the labelled sets, beside Otsu's threshold with a watershed and any other peer.

Otsu's threshold is told each image's median diameter and whether its objects are bright or dark. It
smooths, removes shading, fills holes and drops specks, with settings chosen on the train splits.
One rule of the objects model, against enlarging the grain beside large objects, was added after a
val image of particles failed without it.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import feature, filters, segmentation

import hierseg
from harness import print_table
from hierseg.io import read_values
from object_sets import FITTED, PARTIAL, SETS, UNSEEN, files

# In diameters, and the best of a small grid on the train splits.
BLUR, SHADING, DISTANCE_BLUR, SPACING, SMALLEST = 0.05, 4, 0.05, 0.3, 0.55


def otsu_watershed(image, truth, partial):
    """scikit-image's recipe for touching objects, told their median size and their polarity."""
    areas = np.bincount(truth.ravel())[1:]
    diameter = 2 * np.sqrt(np.median(areas[areas > 0]) / np.pi)
    grey = np.atleast_3d(np.asarray(image, np.float32)).mean(axis=2)
    outlines = segmentation.find_boundaries(truth)
    inside = (truth > 0) & ~outlines
    if grey[inside].mean() < grey[outlines if partial else ~inside].mean():
        grey = -grey
    grey = ndimage.gaussian_filter(grey, BLUR * diameter)
    grey -= ndimage.uniform_filter(grey, round(SHADING * diameter))
    mask = ndimage.binary_fill_holes(grey > filters.threshold_otsu(grey))
    distance = ndimage.distance_transform_edt(mask)
    distance = ndimage.gaussian_filter(distance, DISTANCE_BLUR * diameter)
    spacing = max(round(SPACING * diameter), 1)
    peaks = feature.peak_local_max(distance * mask, min_distance=spacing, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, markers, mask=mask)
    is_speck = np.bincount(labels.ravel()) < np.pi / 4 * (SMALLEST * diameter) ** 2
    return np.where(is_speck[labels], 0, labels)


def score_set(name, split, methods):
    """Score each method, which maps a set's name, an image's path and its truth to objects."""
    cases = [(path, read_values(labels)) for path, labels in files(name, split)]
    truths, partial = [truth for _, truth in cases], name in PARTIAL
    return [
        hierseg.evaluate_objects([method(name, *case) for case in cases], truths, partial=partial)
        for method in methods
    ]


def with_means(rows):
    """Yield each set's figures, with the mean of each group that is complete after its last."""
    seen = {}
    for name, figures in rows:
        seen[name] = figures
        yield name, figures
        for title, group in (("fitted", FITTED), ("unseen", UNSEEN)):
            if name == group[-1] and seen.keys() >= set(group):
                yield f"**Mean of the {title} sets**", np.mean([seen[s] for s in group], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="val")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, metavar="SET")
    parser.add_argument("--model", help="a name or a file; by default segment chooses")
    parser.add_argument("--figure", default="f1", help="or ap, panoptic_quality, count_error...")
    parser.add_argument(
        "--peer", action="append", default=[], metavar="NAME=FOLDER", help="FOLDER/SET/IMAGE.png"
    )
    parser.add_argument("--skip", nargs="+", choices=("hierseg", "Otsu"), default=[])
    options = parser.parse_args()

    def objects(image):
        return hierseg.segment(image, model=options.model).objects()

    def otsu(name, path, truth):
        return otsu_watershed(hierseg.read_image(path), truth, name in PARTIAL)

    methods = {"hierseg": lambda _, path, __: objects(hierseg.read_image(path)), "Otsu": otsu}
    for peer, folder in (text.split("=", 1) for text in options.peer):
        methods[peer] = lambda name, path, _, folder=folder: Path(folder, name, f"{path.stem}.png")
    methods = {name: method for name, method in methods.items() if name not in options.skip}

    def figures(name):
        return [
            getattr(s, options.figure) for s in score_set(name, options.split, methods.values())
        ]

    rows = with_means((name, figures(name)) for name in SETS if name in options.sets)
    cells = ((name, *(f"{figure:.3f}" for figure in row)) for name, row in rows)
    print_table((f"{options.figure}, {options.split}", *methods), cells)


if __name__ == "__main__":
    main()
