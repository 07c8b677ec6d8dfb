"""Fit what `method="learned"` does after its contour network.

From scratch, the contour network learns from seven images in eight. The merge networks learn from
the eighth, and from the others upside down, and the eighth alone gives the calibration and the
default cut.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hierseg._base.types import Floats
from hierseg.hierarchy import Hierarchy
from hierseg.methods.learned import first_stage, to_shares
from hierseg.methods.learned.merging import rescored
from hierseg.model import Model, Palette
from hierseg.model.encoder import ImageNetwork
from hierseg.model.network import Weights
from hierseg.model.photo import BORDER_NETWORK, stage_names
from hierseg.training.calibration import best_threshold, fit_shares, truth_of
from hierseg.training.examples import Example, pieces
from hierseg.training.merging import fit_stages
from hierseg.training.targets import count_overlaps, parted_share


def fit_merging(
    network: ImageNetwork,
    seen: Sequence[Example],
    unseen: Sequence[Example],
    rng: np.random.Generator,
    advance: Callable[[float], object],
) -> dict[str, Floats]:
    """Return the stages, calibration and default cut for one palette; `advance` sums to 1.

    The network is too sure of itself on the examples that it has `seen`. So only the others
    calibrate.
    """
    judged = pieces(unseen, 50)
    judged += [example.flipped(2) for example in judged]
    examples = judged + pieces(seen, 200)
    stages, judges = [], []
    for example in examples:
        stages.append(first_stage(network, example.picture))
        overlaps = count_overlaps(stages[-1].graph.basins, example.labels)
        judges.append(functools.partial(parted_share, overlaps))
        advance(0.5 / len(examples))
    scorers = fit_stages(stages, judges, rng)
    graphs = [rescored(stage, scorers) for stage in stages[: len(judged)]]
    truths = list(map(truth_of, judged))
    shares = fit_shares([Hierarchy(graph.basins, graph.merge_tree()) for graph in graphs], truths)
    trees = (graph.merge_tree(lambda heights: to_shares(heights, shares)) for graph in graphs)
    calibrated = [Hierarchy(graph.basins, tree) for graph, tree in zip(graphs, trees, strict=True)]
    advance(0.5)
    weights = {
        f"stage.{index}.{name}": array
        for index, scorer in enumerate(scorers)
        for name, array in scorer.weights.items()
    }
    return weights | {"shares": shares, "threshold": best_threshold(calibrated, truths)}


def with_fitted_merging(model: Model, palette: Palette, fitted: Weights) -> Model:
    """Give a model what `fit_merging` returned."""
    model = model.with_parts({f"learned.{palette}": fitted})
    stages = dict.fromkeys(stage_names(palette), BORDER_NETWORK)
    return replace(model, architectures={**model.architectures, **stages})
