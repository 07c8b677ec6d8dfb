"""Fit a perceptron to shares. It is so small that this takes less time than importing PyTorch."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Floats
from hierseg._threads import serial_blas
from hierseg.hierarchy.pick.scorers import Perceptron

Rows = tuple[Floats, Floats, Floats]  # features, shares and weights

_BATCH = 512
_LEARNING_RATE = 8e-3
_WARM_UP = 100  # steps, which also stand in for Adam's correction of its first moments


def stacked(rows: Sequence[tuple[NDArray[Any], ...]]) -> Rows:
    """Join batches of features, shares and weights."""
    features, shares, weights = (
        np.concatenate(x, dtype=np.float32) for x in zip(*rows, strict=True)
    )
    return features, shares, weights


def fit_perceptron(
    features: Floats,
    shares: Floats,
    weights: Floats,
    *,
    hidden: tuple[int, ...],
    steps: int,
    decay: float,
    rng: np.random.Generator,
) -> Perceptron:
    """Minimise the weighted cross-entropy over (N, F) features, by AdamW."""
    features = np.ascontiguousarray(features)
    sample = features[:: len(features) // 20_000 + 1]
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(1e-2)
    layers = [
        rng.standard_normal((outputs, inputs + 1), np.float32) / (2 * inputs) ** 0.5
        for inputs, outputs in itertools.pairwise((len(mean), *hidden, 1))
    ]
    moments = [np.full((2, *layer.shape), 1e-12, np.float32) for layer in layers]
    odds = weights.astype(np.float64)
    draws = np.arange(len(shares)).repeat(rng.multinomial(steps * _BATCH, odds / odds.sum()))
    with serial_blas:
        for step, batch in enumerate(rng.permutation(draws).reshape(steps, _BATCH)):
            inputs = ((features.take(batch, axis=0) - mean) / spread).T
            rate = _LEARNING_RATE * min((step + 1) / _WARM_UP, 1 - step / steps)
            gradients = _gradients(layers, inputs, shares[batch])
            for layer, (first, second), gradient in zip(layers, moments, gradients, strict=True):
                first += 0.1 * (gradient + 1e-12 - first)  # never denormal, which would be slow
                second += 0.01 * (gradient**2 + 1e-16 - second)
                layer -= rate * (first / np.sqrt(second) + decay * layer)
    # Fold the standardisation into the first layer.
    layers[0][:, :-1] /= spread
    layers[0][:, -1] -= layers[0][:, :-1] @ mean
    return Perceptron(tuple(np.where(np.abs(layer) < 1e-6, 0, layer) for layer in layers))


def _gradients(layers: list[Floats], inputs: Floats, shares: Floats) -> list[Floats]:
    values = [inputs]
    for layer in layers[:-1]:
        values.append(np.maximum(layer[:, :-1] @ values[-1] + layer[:, -1:], 0))
    logits = layers[-1][:, :-1] @ values[-1] + layers[-1][:, -1:]
    errors, gradients = ((1 + np.tanh(logits / 2)) / 2 - shares) / len(shares), []
    for layer, given in zip(layers[::-1], values[::-1], strict=True):
        gradients.append(np.column_stack([errors @ given.T, errors.sum(axis=1)]))
        if given is not inputs:
            errors = layer[:, :-1].T @ errors * (given > 0)
    return gradients[::-1]
