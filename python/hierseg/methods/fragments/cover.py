"""The cover: matched fragments that agree, and the figure-ground map that they paint."""

import math
from collections.abc import Sequence

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.fragments.bank import Bank, Matches
from hierseg.methods.fragments.frames import Shape, to_image
from hierseg.methods.fragments.search import Sighting

NEUTRAL = 0.65  # the consistency at which two fragments neither help nor harm each other
COUPLING = 0.1  # the weight of consistency against the match itself
PRIOR = 2.0  # the merit of the mean mask, which decides where no fragment lies
RELIABILITY_POWER = 0.25
STRENGTH_POWER = 3
SCORE_SCALE = 0.125  # a pose that scores this much below the best has 1/e of its say
MIN_SAY = 0.15


def figure_map(banks: Sequence[Bank], sightings: Sequence[Sighting], shape: Shape) -> Floats:
    """Return for each pixel the share of the cover over it that says figure.

    The first of the sightings is the best. Those of the same object that come close to it have
    a say too, which evens out the steps between the sizes that are tried.
    """
    best = sightings[0]
    figure, total = np.zeros((2, *shape), np.float32)
    for score, pose, all_matches in sightings:
        say = math.exp((score - best.score) / SCORE_SCALE)
        is_near = math.dist(pose[:2], best.pose[:2]) < best.pose.radius / 2
        if say > MIN_SAY and is_near and pose.mirrored == best.pose.mirrored:
            for bank, matches in zip(banks, all_matches, strict=True):
                for_figure, for_either = _paint(bank, matches)
                figure += to_image(say * for_figure, pose, bank.frame, shape, outside=0)
                total += to_image(say * for_either, pose, bank.frame, shape, outside=say * PRIOR)
    shares: Floats = np.clip(figure / total, 0, 1)
    return shares


def _paint(bank: Bank, matches: Matches) -> Floats:
    """Add up over the frame the merit of the chosen fragments: for figure, and in all."""
    found = np.flatnonzero(matches.strengths > 1)
    masks, corners = bank.masks[found], matches.corners[found]
    merits = bank.reliabilities[found] ** RELIABILITY_POWER
    merits *= matches.strengths[found] ** STRENGTH_POWER
    chosen = _core.methods.fragments.choose_cover(masks > 127, corners, merits, NEUTRAL, COUPLING)
    sums = np.full((2, *bank.frame.shape), PRIOR, np.float32)
    sums[0] *= bank.mean_mask / np.float32(255)
    _core.methods.fragments.paint(sums, masks[chosen], corners[chosen], merits[chosen])
    return sums
