"""Record the figures of StarDist's own matching, which the tests hold `evaluate_objects` to.

Needs stardist, but not TensorFlow. The tests need neither.
"""

import numpy as np
from scipy import ndimage
from skimage.io import imread
from stardist.matching import matching_dataset

from harness import PROJECT
from object_sets import SETS, files

rng = np.random.default_rng(0)


def figures(found, true):
    levels = matching_dataset(true, found, np.arange(10, 20) / 20, show_progress=False)
    names = ("f1", "panoptic_quality", "precision", "recall", "n_true", "n_pred", "tp")
    return [getattr(levels[0], name) for name in names] + [level.accuracy for level in levels]


def scene():
    """Cells, and the same moved, shrunk, merged and split. Small ones often tie at a threshold."""
    shape = [(4, 12, 12), (12, 48), (24, 24)][rng.integers(3)]
    n_cells, radius = rng.integers(2, 40), rng.uniform(1, 6)
    centres = rng.integers(shape, size=(n_cells, len(shape)))

    def cells(centres, radius):
        seeds = np.zeros(shape, np.uint8)
        seeds[tuple(centres.T)] = np.arange(1, len(centres) + 1)
        distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
        return seeds[tuple(nearest)] * (distance <= radius)

    moved = (centres + rng.choice([-1, 0, 0, 0, 0, 1], centres.shape)) % shape
    extra = rng.integers(shape, size=(rng.integers(3), len(shape)))
    found = cells(np.vstack([extra, moved[rng.integers(2) :]]), radius * rng.uniform(0.8, 1.2))
    return found, cells(centres, radius)


if __name__ == "__main__":
    scenes = [scene() for _ in range(200)]
    record = {
        "labels": np.array([[labels.ravel() for labels in pair] for pair in scenes]),
        "each": [figures([found], [true]) for found, true in scenes],
        "pooled": figures(*zip(*scenes, strict=True)),
    }
    for name in SETS:
        true = [imread(path) for _, path in files(name, "val")]
        record[name] = figures([np.roll(labels, (2, 3), (0, 1)) for labels in true], true)
    np.savez_compressed(PROJECT / "tests" / "data" / "stardist_matching.npz", **record)
