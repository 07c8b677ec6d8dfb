"""Learning how much a node, or a union of nodes, is like an object."""

import math
from collections.abc import Sequence

import numpy as np

from hierseg._base.types import Floats
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.objectness import node_features
from hierseg.hierarchy.pick.scorers import Perceptron
from hierseg.hierarchy.pick.unions import Parts
from hierseg.training.perceptron import fit_perceptron, stacked
from hierseg.training.pick.photos import Photo


def fit_node_scorer(photos: Sequence[Photo], rng: np.random.Generator) -> Perceptron:
    rows = []
    for photo in photos:
        nodes, features = node_features(photo.hierarchy)
        sizes = photo.hierarchy.areas[nodes] / math.prod(photo.hierarchy.shape)
        rows.append((features.T, photo.best_ious(nodes[:, None]), photo.weight * sizes**0.35))
    return fit_perceptron(*stacked(rows), hidden=(48, 16), steps=2500, rng=rng, decay=0.3)


def fit_union_scorer(
    photos: Sequence[Photo], node: Perceptron, rng: np.random.Generator
) -> Perceptron:
    """Fit to the unions that grow from those whose parts score best."""
    rows = []
    for photo in photos:
        parts = Parts(photo.hierarchy, Layout(photo.hierarchy, node))
        unions = np.vstack([grown for grown, _ in parts.scored_unions(_mean_of_parts)])
        is_single = unions[:, 1] == len(parts.nodes)
        unions = unions[is_single | (rng.random(len(unions)) < 400 * photo.weight / len(unions))]
        nodes = np.append(parts.nodes, -1)[unions]
        ious = photo.best_ious(nodes)
        if photo.parts:
            ious = np.maximum(ious, Photo(photo.hierarchy, photo.parts).best_ious(nodes))
        weights = np.where(unions[:, 1] == len(parts.nodes), photo.weight, 1)
        rows.append((parts.features(unions).T, ious, weights))
    return fit_perceptron(*stacked(rows), hidden=(32,), steps=2000, rng=rng, decay=0.5)


def _mean_of_parts(features: Floats) -> Floats:
    return np.asarray(features[-1])
