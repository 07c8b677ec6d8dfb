"""Drawn micrographs for training."""

import numpy as np
from skimage.draw import disk


def nuclei(seed=0, side=168):
    """Bright discs on a jittered grid, and as many dim ones; the labels of each kind."""
    rng = np.random.default_rng(seed)
    labels, centres = np.zeros((2, side, side), np.int32), np.arange(14, side, 28)
    for index, (row, column) in enumerate(np.ndindex(len(centres), len(centres))):
        centre = centres[[row, column]] + rng.uniform(-2, 2, 2)
        labels[(row + column) % 2][disk(centre, rng.uniform(9, 11))] = index + 1
    image = 30 + 190 * (labels[0] > 0) + 70 * (labels[1] > 0) + rng.normal(0, 5, (side, side))
    return np.uint8(image.clip(0, 255)), *labels


def some_of(labels, count):
    ids = np.random.default_rng(0).permutation(np.unique(labels)[1:])
    return labels * np.isin(labels, ids[:count])
