"""Scores a dataset: pairs results with ground truth, loads ahead, and pools the counts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.checks import as_count, check_choice
from hierseg._base.types import Bools, Doubles, Floats
from hierseg.benchmark.datasets import Pair, each_image, pair_up
from hierseg.benchmark.masks import in_all, kept_joins, kept_labels, without_rim
from hierseg.benchmark.pixels import TOLERANCE, as_tolerance, boundaries_within
from hierseg.benchmark.results import RESULT_KINDS, Graded, Partitions, ResultKind, load_result
from hierseg.benchmark.scores import BoundaryScores, RegionScores, Scores
from hierseg.benchmark.truth import TRUTH_KINDS, GroundTruth, TruthKind, load_ground_truth

Measures = Literal["auto", "both", "boundaries", "regions"]
MEASURES = get_args(Measures)
MAX_THRESHOLDS = 10_000


def evaluate(
    results: Any,
    ground_truth: Any,
    *,
    n_thresholds: int = 99,
    measures: Measures = "auto",
    tolerance: float = TOLERANCE,
    nms: bool = False,
    kind: ResultKind = "auto",
    truth_kind: TruthKind = "auto",
    progress: bool = False,
) -> Scores:
    """Score results against people's segmentations, as the BSDS benchmark does.

    Pixels that either side masks out are not scored.

    Parameters
    ----------
    results : folder, mapping, sequence, or one result
        For each image a `Hierarchy`, a ``ucm2`` array, an edge map, a label image, a list of
        label images, or a file that holds one of these. All must have the same form.
    ground_truth : folder, mapping, sequence, or one image's ground truth
        For each image, anything that `load_ground_truth` takes or returns. Folders and mappings
        are paired by stem or key, and sequences by position.
    n_thresholds : int
        Hierarchies and edge maps are cut at ``k / (n_thresholds + 1)``.
    measures : {"auto", "both", "boundaries", "regions"}
        ``"auto"`` scores boundaries, and also regions if both sides have them.
    tolerance : float
        How far apart matched pixels may lie, as a share of the image's diagonal.
    nms : bool
        Suppress the non-maxima of edge maps first, as is usual for a network's thick ones.
    kind : {"auto", "edges", "labels"}
        What a result that is an image holds. ``"auto"`` raises a ValueError when in doubt.
    truth_kind : {"auto", "labels", "boundaries", "membranes"}
        The same for ground truth; see `load_ground_truth`. ``"auto"`` refuses one of one value.
    progress : bool
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    scores : Scores
        With ``ods``, ``ois``, ``ap``, ``covering``, ``pri``, ``vi``, curves and each image's
        figures.

    Examples
    --------
    >>> halves = np.repeat([[1, 2]], 50, axis=1).repeat(100, axis=0)
    >>> thirds = halves + (np.arange(100) >= 75)
    >>> scores = evaluate([thirds], [halves])
    >>> round(scores.ods, 3), scores.covering
    (0.667, 0.75)
    """
    n_thresholds = as_count(n_thresholds, "n_thresholds", maximum=MAX_THRESHOLDS)
    thresholds = np.arange(1, n_thresholds + 1) / (n_thresholds + 1)
    tolerance = as_tolerance(tolerance)
    check_choice(measures, "measures", MEASURES)
    check_choice(kind, "kind", RESULT_KINDS)
    check_choice(truth_kind, "truth_kind", TRUTH_KINDS)
    pairs = pair_up(results, ground_truth, is_one=getattr(results, "ndim", None) == 2)

    def load(pair: Pair) -> _Case:
        truth = load_ground_truth(pair.truth, kind=truth_kind, name=pair.truth_name)
        if truth_kind == "auto" and truth is not pair.truth:
            _refuse_one_region(truth, pair.truth_name)
        regions = measures != "boundaries" and bool(truth.labels)
        result = load_result(
            pair.result, pair.name, truth.shape, kind=kind, nms=nms, regions=regions
        )
        pair.check_shapes(result.shapes, truth.shape)
        mask = in_all(result.mask, truth.mask)
        if mask is not None and not mask.any():
            raise ValueError(f"every pixel is masked out in {pair.name} or {pair.truth_name}")
        return _Case(result, pair.name, truth, pair.truth_name, mask)

    counts, overlaps, forms = [], [], _Forms()
    for case in each_image(load, pairs, progress=progress):
        case.check(measures)
        forms.admit(case)
        if measures != "regions":
            counts.append(_count_boundaries(case, thresholds, tolerance))
        if measures != "boundaries" and case.has_regions:
            overlaps.append(_score_regions(case, thresholds))

    if forms.n_partitions:
        thresholds = np.arange(1.0, forms.n_partitions + 1)
    boundaries = BoundaryScores(thresholds, _stack(counts, len(thresholds))) if counts else None
    regions = None
    if len(overlaps) == len(pairs):
        tables, best_coverings, weights = zip(*overlaps, strict=True)
        covers, reverse, rand, variation = np.moveaxis(_stack(tables, len(thresholds)), 2, 0)
        best, weight = np.array(best_coverings), np.array(weights)
        regions = RegionScores(thresholds, covers, reverse, rand, variation, best, weight)
    return Scores(tuple(pair.key for pair in pairs), boundaries, regions)


@dataclass(frozen=True)
class _Case:
    """One image's result and ground truth, with their names for error messages."""

    result: Graded | Partitions
    name: str
    truth: GroundTruth
    truth_name: str
    mask: Bools | None

    @property
    def has_regions(self) -> bool:
        is_edge_map = isinstance(self.result, Graded) and self.result.hierarchy is None
        return bool(self.truth.labels) and not is_edge_map

    def check(self, measures: Measures) -> None:
        if measures in ("both", "regions") and not self.has_regions:
            raise ValueError(
                f"{self.name} is an edge map, which has no regions; hierseg.from_edges makes them"
                if self.truth.labels
                else f"{self.truth_name} has no regions; if its lines enclose regions, set "
                "truth_kind (--truth-kind) to 'membranes'"
            )


class _Forms:
    """Checks that all images are scored alike."""

    def __init__(self) -> None:
        self._first_results: dict[str, str] = {}
        self._first_truths: dict[str, str] = {}
        self.n_partitions: int | None = None

    def admit(self, case: _Case) -> None:
        result, truth = case.result, case.truth
        if result.form:
            self.n_partitions = len(result.levels) if isinstance(result, Partitions) else None
            self._note(self._first_results, result.form, case.name, "kind (--kind)")
        if any(lines.any() for lines in truth.boundaries):
            form = "regions" if truth.labels else "boundaries alone"
            self._note(self._first_truths, form, case.truth_name, "truth_kind (--truth-kind)")

    @staticmethod
    def _note(firsts: dict[str, str], form: str, name: str, option: str) -> None:
        firsts.setdefault(form, name)
        if len(firsts) > 1:
            found = ", but ".join(f"{name} holds {form}" for form, name in firsts.items())
            raise ValueError(f"{found}; score them apart, or set {option} if one was misread")


class _Overlaps(NamedTuple):
    table: Doubles
    best_covering: float
    weight: float


def _refuse_one_region(truth: GroundTruth, name: str) -> None:
    if not any(lines.any() for lines in truth.boundaries):
        beside = "" if truth.mask is None else " beside its masked pixels"
        raise ValueError(
            f"{name} has one value{beside}, so it reads as one region; save the labels as "
            "numbers or colours, or if it is meant so, set truth_kind (--truth-kind)"
        )


def _count_boundaries(case: _Case, thresholds: Doubles, tolerance: float) -> NDArray[np.int64]:
    result, truth, mask = case.result, case.truth, case.mask
    radius = tolerance * math.hypot(*truth.shape)
    if mask is not None and truth.labels:  # drawn anew, so that both sides are thinned alike
        people = [boundaries_within(labels, mask) for labels in truth.labels]
    else:
        people = [without_rim(lines, mask) for lines in truth.boundaries]
    if isinstance(result, Graded):
        strength, levels = without_rim(result.strength, mask), _least_strengths(thresholds)
        return _core.benchmark.boundary_counts(strength, levels, people, radius)
    maps = (boundaries_within(labels, mask).astype(np.float32) for labels in result.levels)
    one = np.ones(1, np.float32)
    return np.vstack(
        [_core.benchmark.boundary_counts(lines, one, people, radius) for lines in maps]
    )


def _least_strengths(thresholds: Doubles) -> Floats:
    """Settle ties, such as 85 / 255 against 1 / 3, as the rounding of MATLAB's linspace does."""
    first, n_steps = thresholds[0], len(thresholds) - 1
    in_matlab = first + np.arange(n_steps + 1) * (1 - first - first) / max(n_steps, 1)
    in_matlab[-1] = 1 - first
    levels = thresholds.astype(np.float32)
    return np.where(in_matlab > thresholds, np.nextafter(levels, np.float32(1)), levels)


def _score_regions(case: _Case, thresholds: Doubles) -> _Overlaps:
    result, mask = case.result, case.mask
    people = [kept_labels(labels, mask) for labels in case.truth.labels]
    if isinstance(result, Partitions):
        no_joins = np.empty((0, 2), np.int32)
        levels = (kept_labels(labels, mask) for labels in result.levels)
        parts = [_core.benchmark.region_scores(level, no_joins, [0], people) for level in levels]
    else:
        assert result.hierarchy is not None
        basins, tree = np.asarray(result.hierarchy.basins), result.hierarchy.tree
        joins, is_kept = kept_joins(tree, basins, mask)
        heights = thresholds.astype(np.float32)  # as `Hierarchy.cut` compares them
        cuts = np.searchsorted(tree.join_heights[is_kept], heights, side="right").tolist()
        parts = [_core.benchmark.region_scores(kept_labels(basins, mask), joins, cuts, people)]
    tables, best_covers = zip(*parts, strict=True)
    weight = len(people) * people[0].size
    return _Overlaps(np.vstack(tables), np.max(best_covers, axis=0).sum(), weight)


def _stack(tables: Iterable[NDArray[Any]], n_levels: int) -> NDArray[Any]:
    """Stack the images' tables. A blank result has one row, which stands for every level."""
    return np.stack([np.broadcast_to(table, (n_levels, 4)) for table in tables])
