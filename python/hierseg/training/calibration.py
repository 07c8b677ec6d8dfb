"""Make heights mean the share of people who would draw a boundary, and choose the default cut."""

from collections.abc import Sequence

import numpy as np

from hierseg._base.types import Doubles, Floats
from hierseg.benchmark import GroundTruth, evaluate, label_boundaries
from hierseg.hierarchy import Hierarchy
from hierseg.model.photo import N_KNOTS
from hierseg.training.examples import Example

_SMOOTHING = 8  # hundredths of height
_TIE_BREAK = 0.05  # share of the identity in the map, so that it keeps the order of all merges


def truth_of(example: Example) -> GroundTruth:
    return GroundTruth(tuple(map(label_boundaries, example.labels)), tuple(example.labels))


def drawn_shares(
    hierarchies: Sequence[Hierarchy], truths: Sequence[GroundTruth], n_bins: int
) -> tuple[Doubles, Doubles, Doubles]:
    """Bin boundary pixels by height; return the bins' centres, shares drawn, and pixel counts.

    A bin's share is the pixels of people's boundaries that it adds to the benchmark's matching,
    for each person and each of its own pixels. The lowest bin is left out, being unbounded.
    """
    scores = evaluate(hierarchies, truths, n_thresholds=n_bins - 1, measures="boundaries")
    assert scores.boundaries is not None
    counts = -np.diff(scores.boundaries.counts, axis=1, append=0)
    n_people = np.array([len(truth.boundaries) for truth in truths])[:, None]
    drawn, pixels = (counts[..., 0] / n_people).sum(axis=0), counts[..., 3].sum(axis=0)
    shares = np.clip(drawn / np.maximum(pixels, 1), 0, 1)
    return (np.arange(1, n_bins) + 0.5) / n_bins, shares, np.maximum(pixels, 1e-3)


def fit_shares(hierarchies: Sequence[Hierarchy], truths: Sequence[GroundTruth]) -> Floats:
    """Return a rising map from heights to shares, at evenly spaced knots from 0 to 1."""
    from scipy.optimize import isotonic_regression

    centres, shares, pixels = drawn_shares(hierarchies, truths, 12)
    rising = isotonic_regression(shares, weights=pixels).x
    knots = np.linspace(0, 1, N_KNOTS)
    mapped = np.interp(knots, [0, *centres, 1], [0, *rising, 1])
    return np.asarray(mapped + _TIE_BREAK * (knots - mapped), np.float32)


def best_threshold(hierarchies: Sequence[Hierarchy], truths: Sequence[GroundTruth]) -> Floats:
    """Return the level at which cuts are nearest to people's, by covering in both directions."""
    from scipy.ndimage import gaussian_filter1d

    regions = evaluate(hierarchies, truths, n_thresholds=99, measures="regions").regions
    assert regions is not None
    both = (regions.coverings + regions.reverse_coverings).mean(axis=0)
    # On a few images, one merge of large regions can make a peak.
    return np.array(regions.thresholds[gaussian_filter1d(both, _SMOOTHING).argmax()], np.float32)
