"""Learning from simulated clicks which basins belong to the object that a person points at."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt, find_objects

from hierseg._base.types import Bools, Doubles, Floats, Ints
from hierseg.hierarchy import BasinsInMemory
from hierseg.hierarchy.pick.clicking import passes, settled
from hierseg.hierarchy.pick.cues import Cues
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.prompt import Prompt
from hierseg.hierarchy.pick.scorers import Judge, Perceptron
from hierseg.training.perceptron import Rows, fit_perceptron, stacked
from hierseg.training.pick.photos import Photo

_ROUNDS = (40, 120, 400, 600, 800)  # objects clicked on, each time with the perceptrons so far
_ROWS_A_PASS = 40
_SMALLEST_CLICKED = 0.003  # of the image
_BOX_SHARE = 0.25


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
        rounds = [*rounds[-2:], stacked(rows)]
        judge = scorer = fit_perceptron(
            *stacked(rounds), hidden=(64, 32), steps=15 * count, decay=0.3, rng=rng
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
