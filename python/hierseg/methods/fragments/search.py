"""Finding the object: large fragments vote for its pose, then all fragments check the best."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.fragments.bank import Bank, Matches
from hierseg.methods.fragments.frames import (
    CELL,
    MIN_RADIUS,
    Frame,
    Planes,
    Pose,
    edge_cells,
    mirrored_cells,
)

SIZES_PER_OCTAVE = 4
N_VOTERS = 48
VOTE_REACH = 1
N_PROPOSALS = 16
N_FINALISTS = 5
MIN_ROOM = 1.5  # the image's shorter side, in radii, below which an object is not sought


class Sighting(NamedTuple):
    """A pose, and how well the fragments of each bank match there."""

    score: float
    pose: Pose
    matches: tuple[Matches, ...]


def find(banks: Sequence[Bank], planes: Planes, smallest: float, largest: float) -> list[Sighting]:
    """List the best poses with a radius in the given range, from the best; none if none fits."""
    proposals = sorted(_proposals(banks[0], planes, smallest, largest), reverse=True)
    rough = _best_first(sight(banks[:1], planes, pose) for _, pose in proposals[:N_PROPOSALS])
    return _best_first(sight(banks, planes, sighting.pose) for sighting in rough[:N_FINALISTS])


def _best_first(sightings: Iterable[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda sighting: -sighting.score)


def sight(banks: Sequence[Bank], planes: Planes, pose: Pose) -> Sighting:
    """Match all fragments at one pose."""
    matches = tuple(bank.match(planes, pose) for bank in banks)
    return Sighting(support(banks, [match.strengths for match in matches]), pose, matches)


def support(banks: Sequence[Bank], strengths: Sequence[Floats]) -> float:
    """Average by reliability the best match in each small zone. NaN leaves a fragment out.

    Fragments of one zone are alternatives, such as a raised leg and a straight one.
    """
    best, weights = [], []
    for bank, values in zip(banks, strengths, strict=True):
        order, starts = bank.zones
        best.append(np.fmax.reduceat(values[order], starts))
        weights.append(np.add.reduceat(bank.reliabilities[order], starts))
    scores = np.concatenate(best)
    known = np.concatenate(weights) * ~np.isnan(scores)
    return float(np.nansum(known * scores) / max(known.sum(), 1e-9))


def _proposals(
    bank: Bank, planes: Planes, smallest: float, largest: float
) -> Iterator[tuple[float, Pose]]:
    """Yield the peaks of the votes for each size and direction, with their heights."""
    smallest, largest = max(smallest, MIN_RADIUS), min(largest, min(planes.shape) / MIN_ROOM)
    if smallest > largest:
        return
    voters = slice(N_VOTERS)
    weights = (bank.reliabilities / (bank.thresholds - bank.baselines))[voters]
    n_sizes = round(SIZES_PER_OCTAVE * math.log2(largest / smallest)) + 1
    for radius in np.geomspace(smallest, largest, n_sizes).tolist():
        step = CELL * radius / bank.frame.radius
        # The object's centre may be anywhere in the image, so the view has half a frame around it.
        n_rows, n_columns = (round(side / step) for side in planes.shape)
        shape = bank.frame.shape[0] + CELL * n_rows, bank.frame.shape[1] + CELL * n_columns
        centre = Pose(planes.shape[0] / 2, planes.shape[1] / 2, radius)
        seen = edge_cells(planes.view(centre, Frame(shape, bank.frame.radius)))
        for mirrored in (False, True):
            cells = mirrored_cells(seen) if mirrored else seen
            votes = _core.methods.fragments.vote(
                cells, bank.templates[voters], bank.homes[voters], weights, VOTE_REACH
            )[: n_rows + 1, : n_columns + 1]
            for row, column in _peaks(votes):
                down, across = step * (row - n_rows / 2), step * (column - n_columns / 2)
                across = -across if mirrored else across
                pose = Pose(centre.row + down, centre.column + across, radius, mirrored)
                yield float(votes[row, column]), pose


def _peaks(votes: Floats) -> list[list[int]]:
    """List the highest entries that no neighbour exceeds."""
    padded = np.pad(votes, 1, mode="edge")
    rows = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
    is_peak = votes == np.maximum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]])
    highest = np.argsort(-votes[is_peak], kind="stable")[:N_PROPOSALS]
    peaks: list[list[int]] = np.argwhere(is_peak)[highest].tolist()
    return peaks
