"""Learning a bank of fragments from examples and non-class images."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Bytes, Doubles, Floats, Ints
from hierseg._threads import serial_blas
from hierseg.methods.fragments.bank import FALSE_ALARM_RATE, MIN_SPREAD, Bank, zones_of
from hierseg.methods.fragments.examples import Example
from hierseg.methods.fragments.frames import (
    CELL,
    INSET,
    N_DIRECTIONS,
    SIDE,
    WINDOW,
    Frame,
    Planes,
    Pose,
    edge_cells,
)

N_BACKGROUNDS = 200  # views of non-class images, on which thresholds are set
MAX_MEMBERS = 7  # examples that one fragment is the mean of
SURPLUS = 1.5  # candidates for each fragment that is kept
RIDGE = 0.4  # added to the covariance of windows, as a share of their mean variance
HIT_AGREEMENT = 0.8  # the share of a fragment's mask that must be right for a match to be a hit
ZONE = 4  # the side in cells of the zones over which fragments are spread

_WINDOW_SHAPE = (WINDOW, WINDOW, N_DIRECTIONS)
_WINDOWS_PER_VIEW = 50


class Plan(NamedTuple):
    """The size of a bank: the object's radius in its frame, its reach and its fragments."""

    radius: float
    reach: int
    n_fragments: int


class Fitted(NamedTuple):
    """A bank, and its (examples, K) strengths, NaN where the example is part of the fragment."""

    bank: Bank
    held_out: Floats


def fit_bank(
    plan: Plan,
    examples: list[Example],
    extent: Doubles,
    scenes: list[Planes],
    scene_radius: float,
    rng: np.random.Generator,
) -> Fitted:
    """Cut candidates along the examples' outlines, rate them, and keep a well spread choice."""
    half = np.ceil((extent * plan.radius + SIDE / 2) / CELL).astype(int) + plan.reach + 1
    frame = Frame((2 * CELL * int(half[0]), 2 * CELL * int(half[1])), plan.radius)
    figures = np.array([example.figure_in(frame) for example in examples])
    views = [edge_cells(example.image.view(example.pose, frame)) for example in examples]
    backgrounds = [
        _random_view(scenes[index % len(scenes)], scene_radius, frame, rng)
        for index in range(N_BACKGROUNDS)
    ]

    places, members = _recurring_shapes(figures, frame, plan, rng)
    whiten = _whitener(views + backgrounds, frame, rng)
    looks = np.zeros((members.shape[1], math.prod(_WINDOW_SHAPE)), np.float32)
    masks = np.zeros((members.shape[1], SIDE, SIDE), np.float32)
    for cells, figure, place, joins in zip(views, figures, places, members, strict=True):
        looks[joins] += _standardised(_windows(cells, place[joins]))
        masks[joins] += _patches(figure, place[joins] * CELL + INSET)
    n_members = members[:, 0].sum(dtype=np.float32)
    templates = _standardised(whiten(looks / n_members)).reshape(-1, *_WINDOW_SHAPE)
    homes = np.rint(places.mean(axis=0, where=members[..., None])).astype(np.int32)
    homes = homes.clip(plan.reach, np.array(frame.n_windows, np.int32) - plan.reach - 1)

    alarms = [
        _core.methods.fragments.best_matches(cells, templates, homes, plan.reach)[0]
        for cells in backgrounds
    ]
    baselines, thresholds = np.quantile(
        alarms, [0.5, 1 - FALSE_ALARM_RATE], axis=0, method="higher"
    )
    candidates = Bank(
        frame,
        plan.reach,
        templates,
        _to_bytes(masks / n_members),
        homes,
        baselines,
        np.maximum(thresholds, baselines + MIN_SPREAD),
        hit_rates=np.ones_like(baselines),
        mean_mask=_to_bytes(figures.mean(axis=0)),
    )
    return _rate_and_choose(candidates, views, figures, members, plan.n_fragments)


def _random_view(scene: Planes, radius: float, frame: Frame, rng: np.random.Generator) -> Floats:
    """Look at a non-class image as the search would, with the frame mostly inside it."""
    fitting = frame.radius * min(np.divide(scene.shape, frame.shape))
    radius = min(radius, fitting) * 2 ** rng.uniform(-0.7, 0.3)
    room = np.subtract(scene.shape, np.multiply(frame.shape, radius / frame.radius)).clip(0)
    row, column = np.divide(scene.shape, 2) + room * rng.uniform(-0.5, 0.5, 2)
    return edge_cells(scene.view(Pose(row, column, radius, rng.random() < 0.5), frame))


def _recurring_shapes(
    figures: Floats, frame: Frame, plan: Plan, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """Draw K pieces of outline, and find each again in every example's mask.

    Return the (examples, K, 2) places, and for each piece the examples that are most like it.
    """
    grids = [_mask_cells(figure) for figure in figures]
    n_pieces = round(SURPLUS * plan.n_fragments)
    quotas = np.diff(np.arange(len(grids) + 1) * n_pieces // len(grids))
    origins = [
        _on_outline(grid, plan.reach, rng)[:n] for grid, n in zip(grids, quotas, strict=True)
    ]
    pieces = np.concatenate([_windows(*pair) for pair in zip(grids, origins, strict=True)])
    if not len(pieces):
        raise ValueError("masks have no outline to learn from; each must mark one solid object")
    pieces = _standardised(pieces).reshape(-1, *_WINDOW_SHAPE)
    homes = np.concatenate(origins)
    found = [
        _core.methods.fragments.best_matches(grid, pieces, homes, plan.reach) for grid in grids
    ]
    likeness, places = map(np.array, zip(*found, strict=True))
    ranks = np.argsort(-likeness, axis=0, kind="stable").argsort(axis=0)
    return np.rint(places).astype(np.int32), ranks < min(math.isqrt(len(grids)), MAX_MEMBERS)


def _mask_cells(figure: Floats) -> Floats:
    """Lay out a mask like edge cells, with every other pixel of a cell as its eight values."""
    inner = figure[INSET:-INSET, INSET:-INSET]
    blocks = sliding_window_view(inner, (CELL, CELL))[::CELL, ::CELL]
    return np.ascontiguousarray(blocks[..., np.indices((CELL, CELL)).sum(axis=0) % 2 == 0])


def _on_outline(grid: Floats, reach: int, rng: np.random.Generator) -> Ints:
    """List in random order the windows through whose middle the outline runs."""
    windows = sliding_window_view(grid.mean(axis=2), (WINDOW, WINDOW))[reach:-reach, reach:-reach]
    middle = slice(WINDOW // 4, -WINDOW // 4)
    shares = windows[..., middle, middle].mean(axis=(2, 3))
    return rng.permutation(np.argwhere(abs(shares - 0.5) < 0.42) + reach).astype(np.int32)


def _whitener(
    views: list[Floats], frame: Frame, rng: np.random.Generator
) -> Callable[[Floats], Floats]:
    """Return the map from a mean window to the linear discriminant against windows at large.

    It discounts what all images have in common, such as edges that run straight on.
    """
    places = rng.integers(0, frame.n_windows, (len(views), _WINDOWS_PER_VIEW, 2), np.int32)
    samples = _standardised(np.concatenate(list(map(_windows, views, places))))
    mean = samples.mean(axis=0)
    samples -= mean

    def whiten(windows: Floats) -> Floats:
        with serial_blas:
            covariance = samples.T @ samples / len(samples)
            ridge = (RIDGE * covariance.diagonal().mean() + 1e-6) * np.eye(len(mean))
            return np.linalg.solve(covariance + ridge, (windows - mean).T).T.astype(np.float32)

    return whiten


def _rate_and_choose(
    candidates: Bank, views: list[Floats], figures: Floats, members: Bools, count: int
) -> Fitted:
    matches = [candidates.match_cells(cells) for cells in views]
    strengths = np.array([match.strengths for match in matches])
    shapes = candidates.masks > 127
    agreements = [
        (_patches(figure > 0.5, match.corners) == shapes).mean(axis=(1, 2))
        for figure, match in zip(figures, matches, strict=True)
    ]
    hits = (strengths > 1) & (np.array(agreements) > HIT_AGREEMENT)
    # A fragment is sure to find the examples that it was made from, so they do not count.
    hit_rates = ((hits & ~members).sum(axis=0) + 0.5) / ((~members).sum(axis=0) + 1)
    kept = _spread_choice(hits, candidates.homes, count)
    bank = replace(
        candidates,
        templates=candidates.templates[kept],
        masks=candidates.masks[kept],
        homes=candidates.homes[kept],
        baselines=candidates.baselines[kept],
        thresholds=candidates.thresholds[kept],
        hit_rates=hit_rates[kept].astype(np.float32),
    )
    return Fitted(bank, np.where(members, np.nan, strengths)[:, kept])


def _spread_choice(hits: Bools, homes: Ints, count: int) -> list[int]:
    """Choose greedily. A hit is worth less, the more its zone of its example is hit already."""
    zones = zones_of(homes, ZONE)
    covered = np.zeros((zones.max() + 1, len(hits)))
    gains = hits.sum(axis=0, dtype=np.float64)
    chosen = []
    for _ in range(min(count, len(gains))):
        best = int(gains.argmax())
        chosen.append(best)
        gains[best] = -1
        covered[zones[best]] += hits[:, best]
        rivals = (zones == zones[best]) & (gains >= 0)
        gains[rivals] = (hits[:, rivals].T / (1 + covered[zones[best]]) ** 2).sum(axis=1)
    return chosen


def _windows(cells: Floats, corners: Ints) -> Floats:
    windows: Floats = sliding_window_view(cells, _WINDOW_SHAPE)[corners[:, 0], corners[:, 1], 0]
    return windows.reshape(len(corners), math.prod(_WINDOW_SHAPE))


def _patches(plane: NDArray[Any], corners: Ints) -> NDArray[Any]:
    return sliding_window_view(plane, (SIDE, SIDE))[corners[:, 0], corners[:, 1]]


def _standardised(rows: Floats) -> Floats:
    """Give each row a mean of 0 and a length of 1, unless it is flat."""
    centred: Floats = np.subtract(rows, rows.mean(axis=1, keepdims=True), order="C")
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    centred /= np.maximum(lengths, 1e-6)
    return centred


def _to_bytes(shares: Floats) -> Bytes:
    return np.rint(255 * shares).astype(np.uint8)
