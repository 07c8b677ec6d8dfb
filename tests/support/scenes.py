"""Pictures and measures that the tests of the main methods share."""

import functools
from pathlib import Path

import numpy as np
from skimage.measure import label

import hierseg

PHOTO = Path(hierseg.__file__).with_name("samples") / "coffee.png"


@functools.cache
def _photo():
    return hierseg.read_image(PHOTO)


def photo(step=4):
    """The bundled photograph, with every `step`-th pixel."""
    return _photo()[::step, ::step].copy()


def disc(shape, radius, centre=None):
    y, x = np.indices(shape)
    row, column = centre or np.divide(shape, 2)
    return np.hypot(y - row, x - column) < radius


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def best_iou(hierarchy, target):
    """The best overlap of any node with a mask."""
    inside = np.bincount(hierarchy.basins[target], minlength=hierarchy.n_basins + 1)[1:]
    inside = hierarchy.tree.accumulate(inside)
    return (inside / (hierarchy.areas + target.sum() - inside)).max()


def are_connected(labels):
    """Whether labels run from 1 without gaps, and each is one 4-connected region."""
    return label(labels, connectivity=1).max() == labels.max() == len(np.unique(labels[labels > 0]))


def content(hierarchy):
    """Every byte that a hierarchy's cuts depend on."""
    tree = hierarchy.tree
    return hierarchy.basins.tobytes() + tree.joins.tobytes() + tree.join_heights.tobytes()
