"""Rebuild the shipped weights behind `select`, `proposals` and a photograph's `objects`."""

import itertools

import numpy as np

import hierseg
import pick_sets
from hierseg.hierarchy.pick.scorers import WEIGHTS
from hierseg.training.pick import Photo, fit_scorers
from hierseg.tree import Tree


def photos_of(examples, weight, *, scale=None, is_ground=False):
    """A reduced copy is mirrored too. Every tenth loses its colours, as an edge map has none."""
    step = -1 if scale else 1
    for number, (_, image, labels) in enumerate(examples, 1):
        hierarchy = hierseg.segment(image[:, ::step], model="photo", scale=scale)
        if number % 10 == 0:
            tree = Tree(hierarchy.n_basins, hierarchy.tree.joins, hierarchy.tree.join_heights)
            hierarchy = hierseg.Hierarchy(hierarchy.basins, tree, hierarchy.provenance)
        yield Photo(hierarchy, [np.int16(one[:, ::step]) for one in labels], weight, is_ground)


def training_photos():
    bsds, coco = list(pick_sets.bsds()), list(pick_sets.coco("train"))
    segments = itertools.islice(pick_sets.bsds(np.asarray), 60)
    return [
        *photos_of(coco, 4),
        *photos_of(coco, 3, scale=0.6),
        *photos_of(bsds, 0.6),
        *photos_of(bsds, 0.8, scale=0.6),
        *photos_of(pick_sets.horses(), 0.7),
        *photos_of(pick_sets.drawn(), 1.5),
        *photos_of(segments, 0.15, scale=0.6, is_ground=True),
    ]


if __name__ == "__main__":
    fit_scorers(training_photos()).save(WEIGHTS)
