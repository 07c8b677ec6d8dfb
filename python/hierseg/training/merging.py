"""Fit the networks of `hierseg.methods.learned.merging`, one stage after another."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from hierseg._base.types import Floats
from hierseg.methods.learned.merging import N_STAGES, Stage
from hierseg.training.targets import Overlaps, parted_share

_HIDDEN = 32
_STEPS = 1500
_BATCH = 1024
_LEARNING_RATE = 1e-2


def fit_stages(
    stages: Sequence[Stage], overlaps: Sequence[Overlaps], rng: np.random.Generator
) -> dict[str, Floats]:
    """Fit each stage to the regions that the stages before it leave in the training images."""
    weights: dict[str, Floats] = {}
    for index in range(N_STAGES):
        rows = [_describe(*pair) for pair in zip(stages, overlaps, strict=True)]
        # If the stages so far merge everything, this one learns from what the last one saw.
        if any(rows):
            columns = [np.concatenate(parts) for parts in zip(*filter(None, rows), strict=True)]
        features, shares, lengths = columns
        for name, array in _fit(features, shares, lengths, rng).items():
            weights[f"stage.{index}.{name}"] = array
        stages = [stage.advance(weights) for stage in stages]
    return weights


def _describe(stage: Stage, overlaps: Overlaps) -> tuple[Floats, ...]:
    live, pooled, sides = stage.borders()
    if not len(live):
        return ()
    lengths = np.bincount(pooled, stage.graph.lengths[live]).astype(np.float32)
    shares = parted_share(overlaps, stage.regions, sides)
    return stage.features(live, pooled, sides).T, shares, lengths


def _fit(
    features: Floats, shares: Floats, lengths: Floats, rng: np.random.Generator
) -> dict[str, Floats]:
    mean, spread = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    inputs, targets = torch.from_numpy((features - mean) / spread), torch.from_numpy(shares)
    hidden, hidden_bias, score, score_bias = parameters = [
        torch.tensor(rng.normal(0, 0.2, shape), dtype=torch.float32, requires_grad=True)
        for shape in ((len(mean), _HIDDEN), _HIDDEN, _HIDDEN, 1)
    ]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.05, fused=True)
    by_length = lengths.astype(np.float64) / lengths.sum(dtype=np.float64)
    for step, batch in enumerate(rng.choice(len(shares), (_STEPS, _BATCH), p=by_length)):
        logits = (inputs[batch] @ hidden + hidden_bias).relu() @ score + score_bias
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
        optimiser.step()
    kernel = hidden.detach().numpy() / spread[:, None]
    return {
        "hidden.kernel": kernel[None, None],
        "hidden.bias": hidden_bias.detach().numpy() - mean @ kernel,
        "score.kernel": score.detach().numpy()[None, None, :, None],
        "score.bias": score_bias.detach().numpy(),
    }
