"""The small networks that judge regions. `hierseg.training.pick` fits them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hierseg._base.archive import read_archive, write_archive
from hierseg._base.types import Floats, PathLike
from hierseg._threads import serial_blas

WEIGHTS = Path(__file__).with_name("weights.npz")

Judge = Callable[[Floats], Floats]  # a `Perceptron`, or what stands in while it is fitted

_KIND, _VERSION = "scorers", 1
_BLOCK = 4096  # cases whose hidden values stay in cache


@dataclass(frozen=True)
class Perceptron:
    """Layers of (outputs, inputs + 1) weights, whose last column is the bias, with ReLUs."""

    layers: tuple[Floats, ...]

    def __call__(self, features: Floats) -> Floats:
        """Map (F, N) features to N chances."""
        logits = np.empty(features.shape[1], np.float32)
        with serial_blas:
            for start in range(0, len(logits), _BLOCK):
                values = features[:, start : start + _BLOCK]
                for index, layer in enumerate(self.layers):
                    values = layer[:, :-1] @ (np.maximum(values, 0) if index else values)
                    values += layer[:, -1:]
                logits[start : start + _BLOCK] = values[0]
        return np.asarray(1 / (1 + np.exp(-np.clip(logits, -12, 12))))


class Scorers(NamedTuple):
    """What each perceptron predicts."""

    node: Perceptron  # a node's best IoU with an object
    union: Perceptron  # the same for a union of nodes, from its outline too
    basin: Perceptron  # the share of a basin that lies in the object which a person points at

    def save(self, path: PathLike) -> None:
        depths = {name: len(scorer.layers) for name, scorer in self._asdict().items()}
        arrays = {
            f"{name}.{index}": layer
            for name, scorer in self._asdict().items()
            for index, layer in enumerate(scorer.layers)
        }
        write_archive(path, _KIND, _VERSION, {"depths": depths}, arrays)


@functools.cache
def shipped_scorers() -> Scorers:
    with read_archive(WEIGHTS, _KIND, _VERSION) as (header, arrays):
        return Scorers(
            **{
                name: Perceptron(tuple(arrays[f"{name}.{index}"] for index in range(depth)))
                for name, depth in header["depths"].items()
            }
        )
