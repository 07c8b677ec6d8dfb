"""Fit a decoder to a frozen encoder.

The encoder costs far more than a step of the decoder. So it sees each of a fixed number of
augmented views once, and the decoder learns from crops of their features.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hierseg.model import Network
from hierseg.model.encoder import Encoding
from hierseg.training.descent import descend, in_low_precision
from hierseg.training.layers import TorchNetwork

_RATE = 6e-3
_N_CROPS = 8
_CELL = 16  # crops start on the coarsest features' grid

Loss = Callable[[dict[str, Tensor], list[Tensor], np.random.Generator], Tensor]


class View(NamedTuple):
    """An image and what belongs to it. All are (C, h, w) planes that span it, at any resolution."""

    image: Tensor  # around 0, with sides in multiples of 32
    features: list[Tensor]
    targets: list[Tensor]


def view_of(
    encoding: Encoding, image: Tensor, targets: Sequence[Tensor]
) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """Encode an image, and return the parts of its `View`, packed for keeping."""

    def packed(planes: Tensor) -> Tensor:
        return planes.permute(1, 2, 0).contiguous().permute(2, 0, 1)

    features = [packed(one.bfloat16()) for one in encoding(image.numpy())]
    return packed(image.half()), features, list(targets)


def fit_decoder(
    network: TorchNetwork,
    views: Sequence[View],
    loss: Loss,
    *,
    side: int,
    dropout: float,
    steps: int,
    on_step: Callable[[float], object],
    checkpoint: Path | None = None,
) -> Network:
    """Fit a new network to crops of `side` pixels. Only 1 x 1 layers may read the features.

    Each crop loses the share `dropout` of their channels, lest the views be learnt by heart.
    """
    sample = zip(*(view.features for view in views[:: -(-len(views) // 100)]), strict=True)
    columns = (torch.cat([one[:, ::3, ::3].flatten(1) for one in level], 1) for level in sample)
    moments = [torch.std_mean(values.float(), 1) for values in columns]

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng(step)
        image, *rest = random_crops(
            [views[i] for i in rng.integers(len(views), size=_N_CROPS)], side, rng
        )
        inputs = [image.float()]
        for planes, (spread, mean) in zip(rest, moments, strict=False):
            kept = torch.from_numpy(rng.random(planes.shape[:2]) >= dropout)
            gain = (kept / (1 - dropout) / spread)[..., None, None]
            planes.sub_(mean.to(planes)[:, None, None]).mul_(gain.to(planes))
            inputs.append(planes)
        with in_low_precision():
            is_low = torch.is_autocast_enabled("cpu")
            outputs = network(*(planes if is_low else planes.float() for planes in inputs))
        return loss(outputs, rest[len(moments) :], rng)

    descend(network, loss_at, steps=steps, rate=_RATE, on_step=on_step, checkpoint=checkpoint)
    return _unstandardised(network.export(), moments)


def random_crops(views: Sequence[View], side: int, rng: np.random.Generator) -> list[Tensor]:
    """Cut the same square from all the planes of each view, and stack them."""

    def crop(view: View) -> list[Tensor]:
        height, width = view.image.shape[1:]
        top, left = _CELL * rng.integers((np.array([height, width]) - side) // _CELL + 1)
        parts = []
        for planes in (view.image, *view.features, *view.targets):
            cell = height // planes.shape[1]
            parts.append(
                planes[:, top // cell :, left // cell :][:, : side // cell, : side // cell]
            )
        return parts

    stacks = list(zip(*map(crop, views), strict=True))
    n_inputs = 1 + len(views[0].features)
    inputs = [torch.stack([p.permute(1, 2, 0) for p in parts]) for parts in stacks[:n_inputs]]
    return [one.permute(0, 3, 1, 2) for one in inputs] + list(map(torch.stack, stacks[n_inputs:]))


def _unstandardised(network: Network, moments: Sequence[tuple[Tensor, Tensor]]) -> Network:
    """Fold the features' standardisation into the layers that read them."""
    weights = dict(network.weights)
    for given, (spread, mean) in zip(network.architecture.inputs[1:], moments, strict=True):
        for name in (x.name for x in network.architecture.layers if x.source == given.name):
            weights[f"{name}.kernel"] /= spread.numpy()[:, None]
            weights[f"{name}.bias"] -= mean.numpy() @ weights[f"{name}.kernel"][0, 0]
    return Network(network.architecture, weights)
