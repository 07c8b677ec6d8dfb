"""Fit the perceptrons behind `Hierarchy.select`, `proposals` and a photograph's `objects`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, find_objects

from hierseg._base.types import Bools, Doubles, Floats, Ints
from hierseg.hierarchy import BasinsInMemory, Hierarchy
from hierseg.hierarchy.pick.clicking import passes, settled
from hierseg.hierarchy.pick.cues import Cues
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.objectness import node_features
from hierseg.hierarchy.pick.prompt import Prompt
from hierseg.hierarchy.pick.scorers import Judge, Perceptron, Scorers
from hierseg.hierarchy.pick.unions import Parts
from hierseg.training.perceptron import fit_perceptron

Rows = tuple[Floats, Floats, Floats]  # features, shares and weights

_ROUNDS = (40, 120, 300, 500, 700)  # objects clicked on, each time with the perceptrons so far
_ROWS_A_PASS = 40
_SMALLEST_CLICKED = 0.003  # of the image
_BOX_SHARE = 0.25


@dataclass(frozen=True)
class Photo:
    """A hierarchy, and each person's label image of its objects, in which 0 is background.

    With `is_ground`, the labels are of such things as sky, which people select but do not count.
    """

    hierarchy: Hierarchy
    labels: Sequence[Ints]
    weight: float = 1
    is_ground: bool = False

    @cached_property
    def overlaps(self) -> list[NDArray[np.int64]]:
        """For each person, the pixels that each basin shares with each object."""
        basins, count = self.hierarchy.basins.ravel() - 1, self.hierarchy.n_basins
        return [
            np.bincount(basins * n + drawn.ravel(), minlength=count * n).reshape(-1, n)[:, 1:]
            for drawn in self.labels
            for n in [int(drawn.max()) + 1]
        ]

    def best_ious(self, unions: NDArray[np.integer]) -> Floats:
        """Return the best IoU of each row of disjoint nodes, padded with -1; the mean of people."""
        areas, best = np.append(self.hierarchy.areas, 0)[unions].sum(axis=1)[:, None], []
        for overlaps in self.overlaps:
            held = np.pad(self.hierarchy.tree.accumulate(overlaps), [(0, 1), (0, 0)])
            shared = sum(held[part] for part in unions.T)
            best.append((shared / (areas + overlaps.sum(axis=0) - shared)).max(axis=1, initial=0))
        return np.asarray(np.mean(best, axis=0), np.float32)


def fit_scorers(photos: Sequence[Photo], *, seed: int = 0) -> Scorers:
    """Fit the perceptrons, each to what those before it give."""
    rngs = np.random.default_rng(seed).spawn(3)
    with_objects = [photo for photo in photos if not photo.is_ground]
    node = fit_node_scorer(with_objects, rngs[0])
    union = fit_union_scorer(with_objects, node, rngs[1])
    return Scorers(node, union, fit_basin_scorer(photos, node, rngs[2]))


def fit_node_scorer(photos: Sequence[Photo], rng: np.random.Generator) -> Perceptron:
    rows = []
    for photo in photos:
        nodes, features = node_features(photo.hierarchy)
        sizes = photo.hierarchy.areas[nodes] / math.prod(photo.hierarchy.shape)
        rows.append((features.T, photo.best_ious(nodes[:, None]), photo.weight * sizes**0.35))
    return fit_perceptron(*_stacked(rows), hidden=(48, 16), steps=2500, rng=rng, decay=0.3)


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
        ious = photo.best_ious(np.append(parts.nodes, -1)[unions])
        weights = np.where(unions[:, 1] == len(parts.nodes), photo.weight, 1)
        rows.append((parts.features(unions).T, ious, weights))
    return fit_perceptron(*_stacked(rows), hidden=(32,), steps=2000, rng=rng, decay=0.5)


def _mean_of_parts(features: Floats) -> Floats:
    return np.asarray(features[-1])


def fit_basin_scorer(
    photos: Sequence[Photo], node: Perceptron, rng: np.random.Generator
) -> Perceptron:
    """Fit to the mistakes that the perceptron makes as it learns."""
    cues = [Cues(Layout(photo.hierarchy, node)) for photo in photos]
    targets, odds = zip(*_clickable(photos), strict=True)
    judge: Judge = _undecided
    rounds: list[Rows] = []
    for count in _ROUNDS:
        rows: list[Rows] = []
        for target in rng.choice(len(targets), count, p=np.array(odds) / sum(odds)):
            index, person, label = targets[target]
            rows += _session(photos[index], person, label, cues[index], judge, rng)
        rounds = [*rounds[-2:], _stacked(rows)]
        judge = scorer = fit_perceptron(
            *_stacked(rounds), hidden=(64, 32), steps=15 * count, decay=0.1, rng=rng
        )
    return scorer


def _undecided(features: Floats) -> Floats:
    return np.asarray(0.1 + 0.7 * features[0])


def _clickable(photos: Sequence[Photo]) -> Iterator[tuple[tuple[int, int, int], float]]:
    """Yield each object that is large enough, with its odds of being drawn."""
    for index, photo in enumerate(photos):
        for person, overlaps in enumerate(photo.overlaps):
            sizes = overlaps.sum(axis=0) / math.prod(photo.hierarchy.shape)
            for label in np.flatnonzero(sizes >= _SMALLEST_CLICKED).tolist():
                odds = photo.weight * min(sizes[label], 0.1) ** 0.7 / len(photo.labels)
                yield (index, person, label + 1), odds


def _session(
    photo: Photo,
    person: int,
    label: int,
    cues: Cues,
    judge: Judge,
    rng: np.random.Generator,
) -> Iterator[Rows]:
    """Click on the errors in one object, and sample the basins after each click."""
    hierarchy, truth = photo.hierarchy, photo.labels[person] == label
    basins, areas = BasinsInMemory(hierarchy.basins), hierarchy.areas[: hierarchy.n_basins]
    shares = photo.overlaps[person][:, label - 1] / areas
    step = max(round(math.sqrt(truth.sum()) / 40), 2)
    leaves, wanted = hierarchy.basins[::step, ::step] - 1, truth[::step, ::step]
    box = _loose_box(truth, rng) if rng.random() < _BOX_SHARE else None
    clicks: dict[bool, list[Ints]] = {True: [], False: []}
    found, state, is_inside = np.zeros_like(wanted), None, True
    for _ in range(rng.choice([1, 2, 3, 5, 8, 12])):
        if state is not None or box is None:
            if (wanted == found).all():
                return
            pixel = next_click(wanted, found, rng if rng.random() < 0.4 else None)
            clicks[is_inside := bool(wanted[*pixel])].append(step * pixel)
        prompt = Prompt.checked(basins, clicks[True], clicks[False], box)
        for features, chances in passes(cues, judge, prompt, state, is_inside):
            # A pixel counts as it would in the IoU. Doubtful ones are sampled more, and weigh less.
            interest = 0.01 + np.abs(chances - shares) + 0.1 * shares
            bounds = np.cumsum(areas * interest)
            drawn = np.searchsorted(bounds, rng.random(_ROWS_A_PASS) * bounds[-1])
            weights = bounds[-1] / interest[drawn] / (np.maximum(chances, shares) @ areas)
            yield features.T[drawn], shares[drawn], weights
        state = settled(cues, chances, prompt, state, is_inside)
        is_clicked = np.zeros(len(areas), np.bool_)
        is_clicked[prompt.inside.leaves] = is_clicked[prompt.outside.leaves] = True
        found = np.where(is_clicked[leaves], wanted, state.chosen[leaves])


def next_click(truth: Bools, found: Bools, rng: np.random.Generator | None = None) -> Ints:
    """Return the pixel that lies deepest in an error; with `rng`, any that lies fairly deep."""
    depths = np.zeros(truth.shape)
    errors = (truth & ~found) + 2 * (found & ~truth).astype(np.int8)
    for kind, window in enumerate(find_objects(errors), 1):
        if window is not None:
            depths[window] += distance_transform_edt(np.pad(errors[window] == kind, 1))[1:-1, 1:-1]
    deep = np.argwhere(depths >= depths.max() * (1 if rng is None else 0.6))
    return np.asarray(deep[0] if rng is None else rng.choice(deep))


def _loose_box(truth: Bools, rng: np.random.Generator) -> Doubles:
    ((rows, columns),) = find_objects(truth.astype(np.int8))
    sides = np.tile([rows.stop - rows.start, columns.stop - columns.start], 2)
    margins = rng.choice([0.02, 0.1, 0.25]) * rng.uniform(-0.1, 1, 4) * sides * [-1, -1, 1, 1]
    return np.asarray(margins + np.array([rows.start, columns.start, rows.stop, columns.stop]))


def _stacked(rows: Sequence[tuple[NDArray[Any], ...]]) -> Rows:
    features, shares, weights = (
        np.concatenate(x, dtype=np.float32) for x in zip(*rows, strict=True)
    )
    return features, shares, weights
