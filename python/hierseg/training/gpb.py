"""Fit gPb's weights by gradient ascent on the boundary F-measure, then its output sigmoid."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from hierseg import _core
from hierseg._threads import serial_blas
from hierseg._types import Floats
from hierseg.cues import N_ORIENTATIONS, weighted_cues
from hierseg.hierarchy import Hierarchy
from hierseg.methods.gpb import Gpb, rising_sigmoid, thin_mpb
from hierseg.model import Model, Palette
from hierseg.spectral import SpectralStep
from hierseg.training.calibration import best_threshold, drawn_shares, truth_of
from hierseg.training.examples import Example, pieces
from hierseg.training.published import PUBLISHED
from hierseg.training.targets import count_overlaps, parted_share
from hierseg.watershed import RegionGraph, oriented_cracks, oriented_watershed

_Item = TypeVar("_Item")

_MAX_PIECES = 200
_ROUNDS = 4
_STEPS = 40
_SOFTNESS = 0.12  # of the threshold


class _Sample(NamedTuple):
    """An image's basins, with the cues and the truth along each border."""

    graph: RegionGraph
    cues: Floats  # (borders, N)
    shares: Floats  # (borders,): of people who drew it


def fit_gpb(
    examples: Sequence[Example], palette: Palette, advance: Callable[[float], object]
) -> dict[str, Floats]:
    """Return one palette's weights, sigmoid and default cut; `advance` sums to 1."""
    from scipy.optimize import curve_fit

    chosen = pieces(examples, _MAX_PIECES)
    weights = {name: array.copy() for name, array in PUBLISHED[palette].items()}

    def each(measure: Callable[[Example, Gpb], _Item]) -> list[_Item]:
        model = Model({f"gpb.{palette}.{name}": array for name, array in weights.items()})
        found = []
        for example in chosen:
            found.append(
                measure(example, Gpb.for_pictures([example.picture], model, SpectralStep()))
            )
            advance(1 / (3 * len(chosen)))
        return found

    cues = weights["cues"]
    cues[0] = _ascend(each(lambda e, gpb: _sample(e, _cue_planes(e, gpb), cues[0])), cues[0])
    start = np.append(cues[1], weights["spectral"])
    fitted = _ascend(each(lambda e, gpb: _sample(e, _cue_planes(e, gpb, cues[0]), start)), start)
    cues[1], weights["spectral"] = fitted[:-1], fitted[-1]

    graphs = each(lambda example, gpb: gpb.region_graph(example.picture))
    truths = list(map(truth_of, chosen))
    raw = [Hierarchy(graph.basins, graph.merge_tree()) for graph in graphs]
    strengths, shares, pixels = drawn_shares(raw, truths, 20)
    sigmoid, _ = curve_fit(
        rising_sigmoid, strengths, shares, weights["sigmoid"], pixels**-0.25,
        bounds=([1, -20], [100, 20]), diff_step=1e-3,
    )  # fmt: skip
    level = best_threshold(raw, truths)
    return weights | {"sigmoid": sigmoid, "threshold": rising_sigmoid(level, *sigmoid)}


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
    borders = _core.borders.Borders(graph.basins)
    first, second = oriented_cracks(borders, oriented.shape)
    crests = np.where(oriented.take(first) >= oriented.take(second), first, second)
    cues = np.column_stack([borders.average(plane.take(crests)) for plane in flat])
    basins = np.arange(borders.n_basins, dtype=np.int32)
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
    columns = (1, sample.shares, sample.shares > 0, *sample.cues.T)
    return np.array([np.bincount(merges, graph.lengths * c) for c in columns], np.float32).T
