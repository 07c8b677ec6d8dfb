"""Fit gPb's weights by gradient ascent on the boundary F-measure, then its output sigmoid."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import least_squares

from hierseg import _core
from hierseg._base.types import Doubles, Floats
from hierseg._threads import serial_blas
from hierseg.benchmark import evaluate
from hierseg.cues import N_ORIENTATIONS, weighted_cues
from hierseg.hierarchy import Hierarchy
from hierseg.methods.gpb import Gpb, rising_sigmoid, thin_mpb
from hierseg.model import Model, Palette
from hierseg.spectral import SpectralStep
from hierseg.training.calibration import best_threshold, drawn_shares, truth_of
from hierseg.training.examples import Example, pieces
from hierseg.training.published import PUBLISHED
from hierseg.training.targets import count_overlaps, parted_share
from hierseg.watershed import RegionGraph, oriented_watershed

_MAX_PIECES = 200
_FINER = np.array([2, 1, 0.2], np.float32)  # factors for the three radii
_LINE_STEPS = (0.3, 0.6)
_MAX_PASSES = 3 + 6 * len(_LINE_STEPS)
_ROUNDS = 4
_STEPS = 40
_SOFTNESS = 0.12  # of the threshold


class _Sample(NamedTuple):
    """An image's basins, with the cues and the truth along each border."""

    graph: RegionGraph
    cues: Floats  # (borders, N)
    shares: Floats  # (borders,): of people who drew it


class _Search:
    """The best weights so far, by the benchmark's own scores on the training images."""

    def __init__(
        self, examples: Sequence[Example], palette: Palette, on_pass: Callable[[], object]
    ) -> None:
        self._examples, self._palette, self._on_pass = examples, palette, on_pass
        self.truths = list(map(truth_of, examples))
        self.weights, self._score = PUBLISHED[palette], -1.0
        self.hierarchies: list[Hierarchy] = []
        self._improves(self.weights)

    def samples(self, row: int) -> list[_Sample]:
        """Describe the borders of mPb (row 0) or gPb (row 1)."""
        cues = self.weights["cues"]
        mpb, mix = (
            (cues[0], np.append(cues[1], self.weights["spectral"])) if row else (None, cues[0])
        )
        self._on_pass()
        return [
            _sample(e, _cue_planes(e, gpb, mpb), mix) for e, gpb in self._detectors(self.weights)
        ]

    def move_towards(self, **goal: Floats) -> None:
        """Step along the line to `goal`, for as long as the score rises."""
        start = self.weights
        for step in _LINE_STEPS:
            moved = {name: start[name] + step * (goal[name] - start[name]) for name in goal}
            if not self._improves(start | moved):
                return

    def _improves(self, weights: dict[str, Floats]) -> bool:
        graphs = (gpb.region_graph(example.picture) for example, gpb in self._detectors(weights))
        hierarchies = [Hierarchy(graph.basins, graph.merge_tree(np.square)) for graph in graphs]
        scores = evaluate(hierarchies, self.truths, n_thresholds=49)
        self._on_pass()
        # ODS alone is noisy in the third digit, and blind to a gap that merges two large regions.
        score = np.dot((2, 1, 1), np.array([scores.ods, scores.ois, scores.covering], float))
        if score <= self._score:
            return False
        self.weights, self._score, self.hierarchies = weights, score, hierarchies
        return True

    def _detectors(self, weights: dict[str, Floats]) -> Iterator[tuple[Example, Gpb]]:
        model = Model({f"gpb.{self._palette}.{name}": array for name, array in weights.items()})
        for example in self._examples:
            yield example, Gpb.for_pictures([example.picture], model, SpectralStep())


def fit_gpb(
    examples: Sequence[Example], palette: Palette, advance: Callable[[float], object]
) -> dict[str, Floats]:
    """Return one palette's weights, sigmoid and default cut; `advance` sums to at most 1.

    A smooth F-measure on fixed basins gives each direction. It cannot see the basins move, and
    overshoots, so the true scores of the whole method choose the length of the step.
    """
    search = _Search(pieces(examples, _MAX_PIECES), palette, lambda: advance(1 / _MAX_PASSES))
    mpb, gpb = search.weights["cues"]
    search.move_towards(cues=np.array([_ascend(search.samples(0), mpb), gpb]))
    # Small discs sharpen the contours that the spectral step starts from, which mPb's own
    # F-measure does not reward.
    mpb = search.weights["cues"][0]
    search.move_towards(cues=np.array([mpb * np.resize(_FINER, len(mpb)), gpb]))
    # Nor does it see mPb's scale, which sets how firmly a contour parts pixels.
    mpb = search.weights["cues"][0]
    search.move_towards(cues=np.array([2 * mpb, gpb]), spectral=0.6 * search.weights["spectral"])
    mpb = search.weights["cues"][0]
    goal = _ascend(search.samples(1), np.append(gpb, search.weights["spectral"]))
    search.move_towards(cues=np.array([mpb, goal[:-1]]))
    # sPb shapes the basins most of all, so its weight is searched in both directions.
    for factor in (2, 0.2):
        search.move_towards(spectral=factor * search.weights["spectral"])

    strengths, shares, pixels = drawn_shares(search.hierarchies, search.truths, 20)

    def misfit(sigmoid: Doubles) -> Doubles:
        return np.asarray(
            (rising_sigmoid(strengths.astype(np.float32), *sigmoid) - shares) * pixels**0.25
        )

    start = search.weights["sigmoid"].astype(np.float64)
    fit = least_squares(misfit, start, bounds=([1, -20], [100, 20]), diff_step=[1e-3, 1e-3])
    sigmoid = fit.x.astype(np.float32)
    level = best_threshold(search.hierarchies, search.truths)
    return search.weights | {"sigmoid": sigmoid, "threshold": rising_sigmoid(level, *sigmoid)}


def _cue_planes(example: Example, gpb: Gpb, mpb_weights: Floats | None = None) -> Floats:
    """Return every cue as (N, 8, H, W), and last the sPb of the given mPb, if any."""
    bands, textons = gpb.texton_maps(example.picture)[0]
    count = PUBLISHED[gpb.palette]["cues"].shape[1]
    mixes = np.eye(count, dtype=np.float32)
    if mpb_weights is None:
        return weighted_cues(bands, textons, mixes)
    planes = weighted_cues(bands, textons, np.vstack([mixes, mpb_weights]))
    contours = thin_mpb(planes[-1])
    planes[-1] = 0
    gpb.spectral.add_to(planes[-1], 1, *contours)
    return planes


def _sample(example: Example, planes: Floats, weights: Floats) -> _Sample:
    flat = planes.reshape(len(planes), -1)
    with serial_blas:
        oriented = np.maximum(weights @ flat, 0).reshape(N_ORIENTATIONS, *planes.shape[2:])
    graph = oriented_watershed(np.moveaxis(oriented, 0, -1), mask=example.picture.mask)
    cracks = _core.partition.Cracks(graph.basins)
    crests = cracks.crests(oriented)
    cues = np.column_stack([cracks.average(plane.take(crests)) for plane in flat])
    basins = np.arange(cracks.borders.n_basins, dtype=np.int32)
    shares = parted_share(count_overlaps(graph.basins, example.labels), basins, graph.pairs.T)
    return _Sample(graph, cues, shares)


def _ascend(samples: Sequence[_Sample], start: Floats) -> Floats:
    """Raise the F-measure of the merges that a soft threshold keeps.

    While the tree is fixed, a merge's height is linear in the weights; between rounds the tree
    is built again. Weights stay non-negative and keep the mean strength of true boundaries.
    """
    cues = np.concatenate([sample.cues for sample in samples])
    drawn = np.concatenate([sample.shares * sample.graph.lengths for sample in samples])
    typical = np.maximum(np.average(cues, axis=0, weights=drawn), 1e-6).astype(np.float32)
    strength = float(typical @ start)
    parts = torch.tensor(start * typical / strength, requires_grad=True)
    threshold = torch.tensor(0.8, requires_grad=True)
    optimiser = torch.optim.Adam([parts, threshold], 3e-3)
    for _ in range(_ROUNDS):
        weights = parts.detach().numpy() / typical
        merges = torch.from_numpy(np.concatenate([_merges(sample, weights) for sample in samples]))
        length, recalled, correct = merges[:, :3].T
        means = merges[:, 3:] / length[:, None] / torch.from_numpy(typical)
        for _ in range(_STEPS):
            height = means @ parts / parts.sum()
            kept = torch.sigmoid((height / threshold - 1) / _SOFTNESS)
            precision, recall = kept @ correct / (kept @ length), kept @ recalled / recalled.sum()
            optimiser.zero_grad()
            (-2 * precision * recall / (precision + recall + 1e-9)).backward()
            optimiser.step()
            with torch.no_grad():
                parts.clamp_(min=0).div_(parts.sum())
    return np.asarray(parts.detach().numpy() * strength / typical)


def _merges(sample: _Sample, weights: Floats) -> Floats:
    """Sum over what each merge removes: length, people's share, whether any drew it, the cues."""
    graph = sample.graph._replace(strengths=np.maximum((sample.cues * weights).sum(axis=1), 0))
    tree = graph.merge_tree()
    merges = _core.tree.meeting_joins(tree.n_leaves, tree.joins, graph.pairs)
    columns = np.vstack(
        [np.ones_like(sample.shares), sample.shares, sample.shares > 0, sample.cues.T]
    )
    return np.array([np.bincount(merges, graph.lengths * c) for c in columns], np.float32).T
