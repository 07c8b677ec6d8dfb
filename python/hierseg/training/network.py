"""Fit the contour network with PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierseg.model import Architecture, Network
from hierseg.model.photo import CONTOUR_NETWORK
from hierseg.training.augment import Batch, CropSampler
from hierseg.training.descent import descend, in_low_precision
from hierseg.training.examples import Example
from hierseg.training.layers import TorchNetwork

_LEARNING_RATE = 6e-3
_BOUNDARY_WEIGHT = 4.0  # boundary pixels are rare
_FIRST_LOGIT = -2.0  # likewise
_PAIR_WEIGHT = 0.3
_PAIR_REACH = 16  # in cells of the embedding, which are 4 pixels wide
_PAIR_OFFSETS = 6


def boundary_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy against the share of people who drew a boundary at each pixel."""
    return functional.binary_cross_entropy_with_logits(
        logits, batch.boundary, weight=batch.known, pos_weight=torch.tensor(_BOUNDARY_WEIGHT)
    )


def pair_loss(embedding: Tensor, batch: Batch, rng: np.random.Generator) -> Tensor:
    """Make the distance between two cells tell how many people put them in different regions."""
    labels, known = batch.labels, batch.known[..., 2::4, 2::4]
    side = embedding.shape[-1]
    loss = torch.zeros(())
    for down, right in rng.integers(-_PAIR_REACH, _PAIR_REACH + 1, (_PAIR_OFFSETS, 2)):
        here, there = (
            (..., slice(max(y, 0), side + min(y, 0)), slice(max(x, 0), side + min(x, 0)))
            for y, x in ((down, right), (-down, -right))
        )
        distance = (embedding[here] - embedding[there]).square().sum(1)
        apart = (labels[here] != labels[there]).float().mean(1)
        loss = loss + functional.binary_cross_entropy_with_logits(
            2 * torch.log(distance + 0.1), apart, weight=known[here] * known[there]
        )
    return loss / _PAIR_OFFSETS


def contour_loss(outputs: dict[str, Tensor], batch: Batch, rng: np.random.Generator) -> Tensor:
    loss = boundary_loss(outputs["boundary"][:, 0], batch)
    return loss + _PAIR_WEIGHT * pair_loss(outputs["embedding"], batch, rng)


def loss_on_crops(network: TorchNetwork, crops: CropSampler, rng: np.random.Generator) -> Tensor:
    batch = crops.draw()
    with in_low_precision():
        outputs = network(batch.rgb - 0.5)
    return contour_loss(outputs, batch, rng)


def new_contour_network(architecture: Architecture, seed: int) -> TorchNetwork:
    network = TorchNetwork.seeded(architecture, seed)
    torch.nn.init.constant_(network.convolutions["boundary"].get_parameter("bias"), _FIRST_LOGIT)
    return network


def fit_network(
    examples: Sequence[Example], *, steps: int, seed: int, on_step: Callable[[float], object]
) -> Network:
    """Fit the contour network from scratch, reporting each step's loss, and export it."""
    rng = np.random.default_rng(seed)
    network, crops = new_contour_network(CONTOUR_NETWORK, seed), CropSampler(examples, rng)
    descend(
        network,
        lambda _: loss_on_crops(network, crops, rng),
        steps=steps,
        rate=_LEARNING_RATE,
        on_step=on_step,
    )
    return network.export()
