"""Object F1 after adapting to a few labels, beside scikit-image's trainable segmentation.

The 50 objects are a random choice from two images, with six background strokes, or none for the
cornea. "All images" is 1,500 steps on the whole train split. The limit of five steps for each
outline was set with val in view.
"""

import argparse
import json
import math
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import draw, feature, segmentation
from sklearn.ensemble import RandomForestClassifier

import hierseg
from harness import print_table
from hierseg.io import read_values
from object_sets import PARTIAL, files

SETS = ("nuclei_monuseg", "cells_cornea", "cells_phase_deepcell", "bacteria_deepcell")
N_OUTLINED, N_STROKES, STROKE_RADIUS = 50, 6, 3
WHOLE_STEPS = 1500
# The cornea leaves no gap to close, and the bacteria have only two training images.
WITH_GAP = ("nuclei_monuseg", "cells_phase_deepcell")


def read(name, split):
    return [(hierseg.read_image(x), read_values(labels)) for x, labels in files(name, split)]


def two_of(cases):
    """The first image, and that in the middle."""
    return [cases[0], cases[len(cases) // 2]]


def diameter(labels):
    areas = np.bincount(labels.ravel())[1:]
    return 2 * np.sqrt(np.median(areas[areas > 0]) / np.pi)


def outlined(truth, n_objects, n_strokes, rng):
    """Keep random objects, and draw straight strokes, four objects long, on the background."""
    labels = truth * np.isin(truth, rng.permutation(np.unique(truth[truth > 0]))[:n_objects])
    ground = ndimage.binary_erosion(truth == 0, iterations=2)
    strokes = np.zeros(truth.shape, bool)
    for middle in rng.choice(np.argwhere(ground), n_strokes):
        angle = rng.uniform(0, np.pi)
        reach = 2 * diameter(truth) * np.array([np.cos(angle), np.sin(angle)])
        ends = np.clip([middle - reach, middle + reach], 0, np.subtract(truth.shape, 1))
        strokes[draw.line(*ends.astype(int).ravel())] = True
    return labels, ndimage.binary_dilation(strokes, iterations=STROKE_RADIUS) & ground


def few_labels(name, cases, n_objects):
    """Share objects and strokes between two images. Where 0 is unlabelled, there are no strokes."""
    n_strokes = 0 if name in PARTIAL else N_STROKES // 2
    return [
        (image, *outlined(truth, n_objects // 2, n_strokes, np.random.default_rng(index)))
        for index, (image, truth) in enumerate(two_of(cases))
    ]


def all_labels(name, cases):
    return [(image, truth, (truth == 0) & (name not in PARTIAL)) for image, truth in cases]


def adapted(lessons, partial, **options):
    images, labels, strokes = map(list, zip(*lessons, strict=True))
    if partial and any(marks.any() for marks in strokes):
        options["background"] = strokes
    model = hierseg.train(images, labels, base="objects", partial=partial, **options)
    return lambda image: hierseg.segment(image, model=model).objects()


def forest(lessons):
    """Class pixels as background, inside or outline, and flood the last two from the insides.

    It is told the objects' size, by which it sets its filters and its smallest seed.
    """
    size = np.mean([diameter(labels) for _, labels, _ in lessons])

    def features(image):
        image = np.atleast_3d(np.asarray(image, np.float32))
        image = (image - image.mean()) / image.std()
        sigma = 2 ** round(math.log2(size / 3))
        return feature.multiscale_basic_features(image, sigma_max=sigma, channel_axis=-1, workers=1)

    rows, classes, rng = [], [], np.random.default_rng(0)
    for image, labels, strokes in lessons:
        marks = np.where(segmentation.find_boundaries(labels), 3, np.where(labels, 2, strokes))
        chosen = rng.permutation(np.flatnonzero(marks))[:20_000]
        rows.append(features(image).reshape(labels.size, -1)[chosen])
        classes.append(marks.ravel()[chosen])
    trees = RandomForestClassifier(
        50, max_depth=12, max_samples=0.25, class_weight="balanced", random_state=0
    )
    trees.fit(np.vstack(rows), np.hstack(classes))

    def objects(image):
        planes = features(image)
        chances = np.zeros((4, *planes.shape[:2]))
        found = trees.predict_proba(planes.reshape(-1, planes.shape[2]))
        chances[trees.classes_] = found.T.reshape(-1, *planes.shape[:2])
        _, ground, inside, outline = ndimage.gaussian_filter(chances, (0, 1, 1))
        seeds = ndimage.label(inside > 0.5)[0]
        seeds[(np.bincount(seeds.ravel()) < 0.1 * size**2)[seeds]] = 0
        seeds[ground > 0.5] = (last := seeds.max() + 1)
        labels = segmentation.watershed(outline, seeds)
        return labels * (labels != last)

    return objects


def methods(name):
    """Name the ways to learn from a set's training split; each returns image -> objects."""
    cases, partial = read(name, "train"), name in PARTIAL
    two, few = all_labels(name, two_of(cases)), few_labels(name, cases, N_OUTLINED)
    whole = {"All images": lambda: adapted(all_labels(name, cases), partial, steps=WHOLE_STEPS)}
    return {
        "Shipped": lambda: lambda image: hierseg.segment(image, model="objects").objects(),
        f"{N_OUTLINED} objects": lambda: adapted(few, True),
        "Two images": lambda: adapted(two, partial),
        **(whole if name in WITH_GAP else {}),
        f"Forest, {N_OUTLINED} objects": lambda: forest(few),
        "Forest, two images": lambda: forest(two),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, metavar="SET")
    parser.add_argument("--results", type=Path, help="a JSON file that keeps what is finished")
    options = parser.parse_args()
    path = options.results
    results = json.loads(path.read_text()) if path and path.exists() else {}
    for name in options.sets:
        images, truths = zip(*read(name, "val"), strict=True)
        for method, learn in methods(name).items():
            if method not in results.setdefault(name, {}):
                start = time.process_time()
                objects = learn()
                seconds = time.process_time() - start
                found = list(map(objects, images))
                f1 = hierseg.evaluate_objects(found, truths, partial=name in PARTIAL).f1
                results[name][method] = f1, seconds
                if path:
                    path.write_text(json.dumps(results, indent=1))
    columns = list(dict.fromkeys(method for name in options.sets for method in results[name]))
    cells = {
        name: {method: f"{f1:.3f} ({seconds:.0f} s)" for method, (f1, seconds) in row.items()}
        for name, row in results.items()
    }
    rows = ((name, *(cells[name].get(method, "") for method in columns)) for name in options.sets)
    print_table(("F1 on val (CPU time to learn)", *columns), rows)


if __name__ == "__main__":
    main()
