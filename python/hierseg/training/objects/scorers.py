"""Fit the small networks that score borders and nodes, on what the object network finds."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from scipy import sparse
from torch.nn import functional

from hierseg._base.types import Floats, Ints
from hierseg.methods.detector import Findings
from hierseg.methods.objects.merging import STAGE_LEVELS, Regions, border_strengths
from hierseg.methods.objects.nodes import node_features
from hierseg.methods.scoring import predict
from hierseg.model import Architecture, Network
from hierseg.model.network import sigmoid
from hierseg.model.objects import BORDER_SCORER, NODE_SCORER
from hierseg.training.layers import TorchNetwork
from hierseg.tree import Tree
from hierseg.tree.selection import best_disjoint

_BATCH = 512
_LEARNING_RATE = 6e-3
_F1_SLACK = 0.005
_THRESHOLDS = np.arange(0.15, 0.61, 0.025)


class Case(NamedTuple):
    """The basins of one labelled image."""

    basins: Regions
    overlaps: sparse.csr_array  # pixels of each basin in the background, and in each true object

    @classmethod
    def of(cls, found: Findings, labels: Ints) -> Self:
        basins, pairs, contours, lengths = found.graph
        known = basins > 0
        _, numbers = np.unique(np.append(labels[known], 0), return_inverse=True)
        overlaps = sparse.csr_array((np.ones(known.sum()), (basins[known] - 1, numbers[:-1])))
        sums = found.sums(basins, (0, 0))
        return cls(Regions(pairs, contours, lengths, sums, scale=1), overlaps)


def fit_border_scorers(cases: Sequence[Case], rng: Generator, steps: int) -> list[Network]:
    """Fit each stage to the regions that the stages before it leave."""
    scorers = []
    for level in (*STAGE_LEVELS, None):
        cases = [case for case in cases if len(case.basins.pairs)]
        if not cases:
            raise ValueError("the network finds no outlines to learn from; fit it for more steps")
        features = [case.basins.features() for case in cases]
        weights = [np.sqrt(case.basins.lengths) for case in cases]
        parted = [_parted(case) for case in cases]
        scorers.append(_fit(features, parted, weights, BORDER_SCORER, rng, steps))
        if level is not None:
            scores = (predict(scorers[-1], columns) for columns in features)
            cases = [_merged(case, one, level) for case, one in zip(cases, scores, strict=True)]
    return scorers


def _parted(case: Case) -> Floats:
    """Return for each border whether its sides lie mostly in different objects, or one in none."""
    shares = case.overlaps.toarray().astype(np.float32) ** 3
    shares /= shares.sum(axis=1, keepdims=True)
    first, second = case.basins.pairs.T
    return np.asarray(np.clip(1 - np.einsum("ij,ij->i", shares[first], shares[second]), 0, 1))


def _merged(case: Case, scores: Floats, level: float) -> Case:
    regions, table = case.basins.merged(scores, level)
    members = sparse.csr_array((np.ones(len(table)), (table, np.arange(len(table)))))
    return Case(regions, members @ case.overlaps)


def fit_node_scorer(
    cases: Sequence[Case], border_scorers: Sequence[Network], rng: Generator, steps: int
) -> tuple[Network, float]:
    """Return the scorer, and the threshold on it that gives the images about the best F1."""
    trees = [basins.tree(border_strengths(basins, border_scorers)) for basins, _ in cases]
    features = [node_features(tree, case.basins) for tree, case in zip(trees, cases, strict=True)]
    fits = [_best_iou(tree, case) for tree, case in zip(trees, cases, strict=True)]
    # A node counts once it matches an object, and the more the better it does.
    merits = [sigmoid((iou - 0.5) / 0.03) * (0.3 + 0.7 * iou) for iou in fits]
    areas = (
        tree.accumulate(case.basins.sums[:, 0]) for tree, case in zip(trees, cases, strict=True)
    )
    weights = [np.minimum(area / 30, 1, dtype=np.float32) for area in areas]
    network = _fit(features, merits, weights, NODE_SCORER, rng, steps)

    matched, counted = np.zeros((2, len(_THRESHOLDS)))
    for tree, case, columns, iou in zip(trees, cases, features, fits, strict=True):
        scores, n_true = predict(network, columns), case.overlaps.shape[1] - 1
        chosen = [best_disjoint(tree, scores - level).nodes for level in _THRESHOLDS]
        matched += np.array([(iou[nodes] > 0.5).sum() for nodes in chosen]) / (n_true + 20)
        counted += np.array([len(nodes) + n_true for nodes in chosen]) / (n_true + 20)
    # The network is less sure of new images than of these, so lean towards a low threshold.
    f1 = 2 * matched / np.maximum(counted, 1)
    return network, float(_THRESHOLDS[np.argmax(f1 >= f1.max() - _F1_SLACK)])


def _best_iou(tree: Tree, case: Case) -> Floats:
    leaves = case.overlaps.toarray()
    shared = tree.accumulate(leaves)
    unions = shared.sum(axis=1, keepdims=True) + leaves.sum(axis=0) - shared
    return np.asarray((shared / unions)[:, 1:].max(axis=1, initial=0), np.float32)


def _fit(
    features: Sequence[Floats],
    wanted: Sequence[Floats],
    weights: Sequence[Floats],
    architecture: Architecture,
    rng: Generator,
    steps: int,
) -> Network:
    """Fit a scorer to each image's columns of features. A crowded image counts for little more."""
    inputs = np.hstack(features)
    mean, spread = inputs.mean(axis=1), inputs.std(axis=1) + np.float32(1e-3)
    rows = torch.from_numpy(np.ascontiguousarray((inputs.T - mean) / spread))
    targets = torch.from_numpy(np.hstack(wanted).astype(np.float32))
    chances = np.hstack([one / np.sqrt(one.sum() + 200) for one in weights]).astype(np.float64)

    shapes = architecture.weight_shapes.items()
    start = {name: rng.normal(0, 0.15, shape).astype(np.float32) for name, shape in shapes}
    network = TorchNetwork.starting_from(Network(architecture, start))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    for step, batch in enumerate(rng.choice(len(rows), (steps, _BATCH), p=chances / chances.sum())):
        logits = network(rows[batch][None, None].movedim(-1, 1))["score"].ravel()
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        optimiser.step()
    # Fold the standardisation into the first layer.
    fitted = dict(network.export().weights)
    fitted["first.kernel"] /= spread[:, None]
    fitted["first.bias"] -= mean @ fitted["first.kernel"][0, 0]
    return Network(architecture, fitted)
