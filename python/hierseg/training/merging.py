"""Fit the networks that score borders, one stage after another."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from hierseg._base.types import Floats, Ints
from hierseg.methods.learned.merging import Stage
from hierseg.model import Network
from hierseg.model.photo import BORDER_NETWORK, N_STAGES
from hierseg.training.layers import TorchNetwork

# Given each basin's region and the (2, N) sides of borders: the chance that each border is a true
# one, or NaN where the labels do not say.
Judge = Callable[[Ints, NDArray[np.integer]], Floats]

_STEPS = 1500
_BATCH = 1024
_LEARNING_RATE = 1e-2


def fit_stages(
    stages: Sequence[Stage],
    judges: Sequence[Judge],
    rng: np.random.Generator,
    *,
    steps: int = _STEPS,
    area_power: float = 0.25,
) -> list[Network]:
    """Fit each stage to the regions that the stages before it leave in the training images.

    An error between large regions spoils more of a cut, by the `area_power` of the smaller one.
    """
    networks = []
    for _ in range(N_STAGES):
        rows = [_describe(*pair, area_power) for pair in zip(stages, judges, strict=True)]
        # If the stages so far merge everything, this one learns from what the last one saw.
        if any(rows):
            columns = [np.concatenate(parts) for parts in zip(*filter(None, rows), strict=True)]
        features, shares, stakes = columns
        networks.append(_fit(features, shares, stakes, rng, steps))
        stages = [stage.advance(networks[-1]) for stage in stages]
    return networks


def _describe(stage: Stage, judge: Judge, area_power: float) -> tuple[Floats, ...]:
    pairs, pools, features = stage.borders()
    if not len(pairs):
        return ()
    lengths = np.bincount(pools + 1, stage.graph.lengths)[1:].astype(np.float32)
    smaller = np.bincount(stage.regions, stage.sums[:, 0])[pairs].min(axis=1)
    stakes = lengths * smaller.astype(np.float32) ** area_power
    shares = judge(stage.regions, pairs.T)
    is_known = ~np.isnan(shares)
    return (features.T[is_known], shares[is_known], stakes[is_known]) if is_known.any() else ()


def _fit(
    features: Floats, shares: Floats, stakes: Floats, rng: np.random.Generator, steps: int
) -> Network:
    mean, spread = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    inputs, targets = torch.from_numpy((features - mean) / spread), torch.from_numpy(shares)
    shapes = BORDER_NETWORK.weight_shapes.items()
    start = {name: rng.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes}
    network = TorchNetwork.starting_from(Network(BORDER_NETWORK, start))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    chances = stakes.astype(np.float64) / stakes.sum(dtype=np.float64)
    for step, batch in enumerate(rng.choice(len(shares), (steps, _BATCH), p=chances)):
        logits = network(inputs[batch][None, None].movedim(-1, 1))["score"].ravel()
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        optimiser.step()
    # Fold the standardisation into the first layer.
    weights = dict(network.export().weights)
    weights["hidden.kernel"] /= spread[:, None]
    weights["hidden.bias"] -= mean @ weights["hidden.kernel"][0, 0]
    return Network(BORDER_NETWORK, weights)
