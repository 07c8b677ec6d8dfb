"""Fit the object network with PyTorch."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierseg.methods.objects.stretch import compress
from hierseg.model import Network
from hierseg.model.objects import OBJECT_NETWORK
from hierseg.training.descent import descend, in_low_precision
from hierseg.training.layers import TorchNetwork
from hierseg.training.objects.sources import Supply
from hierseg.training.objects.targets import targets

_LEARNING_RATE = 5e-3
_FREEZE = 0.6
_BATCHES = ((11, 128), (11, 128), (11, 128), (5, 192))  # crops, and pixels on a side, in turn
LOSS_WEIGHTS = (2, 1, 1.2, 0.5, 0.3)


def losses(outputs: dict[str, Tensor], wanted: list[Tensor]) -> Tensor:
    """Return the losses of boundary, foreground, centre, size and trust, for packed `Targets`."""
    (boundary, foreground, known), cells = wanted[0].float().unbind(1), wanted[1].float()
    centre, size, weight = cells[:, :2], cells[:, 2], cells[:, 3]
    masks, votes = outputs["masks"].contiguous(), outputs["votes"].contiguous()
    entropy = functional.binary_cross_entropy_with_logits
    miss = ((votes[:, :2] - centre).square().sum(1) + 0.01).sqrt()
    size_miss = (votes[:, 2] - size).abs()
    # The network learns to tell where its own votes are right.
    is_right = torch.sigmoid(10 * (0.55 - miss - size_miss / 2)).detach() * (weight > 0)
    return torch.stack(
        [
            entropy(masks[:, 0], boundary, known * (1 + boundary)),
            entropy(masks[:, 1], foreground, known),
            (miss * weight).mean(),
            (size_miss * weight).mean(),
            entropy(votes[:, 3], is_right, known[:, ::2, ::2]),
        ]
    )


def object_loss(outputs: dict[str, Tensor], wanted: list[Tensor]) -> Tensor:
    parts = losses(outputs, wanted)
    return parts @ parts.new_tensor(LOSS_WEIGHTS)


def fit_object_network(
    supply: Supply,
    *,
    steps: int,
    seed: int,
    on_step: Callable[[float], object],
    checkpoint: Path | None = None,
) -> Network:
    """Fit the object network from scratch, reporting each step's loss, and export it."""
    network = TorchNetwork.seeded(OBJECT_NETWORK, seed)

    def loss_at(step: int) -> Tensor:
        images, wanted = batch_of(supply, *_BATCHES[step % len(_BATCHES)])
        with in_low_precision():
            outputs = network(images)
        return object_loss(outputs, wanted)

    descend(
        network,
        loss_at,
        steps=steps,
        rate=_LEARNING_RATE,
        on_step=on_step,
        checkpoint=checkpoint,
        freeze=_FREEZE,
    )
    return network.export()


def batch_of(supply: Supply, count: int, side: int) -> tuple[Tensor, list[Tensor]]:
    """Draw crops as the network sees them, and their packed `Targets`."""
    sources = [supply.pick() for _ in range(count)]
    crops = [one.crop(supply.rng, side, one.random_zoom(supply.rng)) for one in sources]
    images = np.stack([compress(contrast) for contrast, _ in crops])
    planes = zip(*(targets(labels).packed() for _, labels in crops), strict=True)
    return torch.from_numpy(images).permute(0, 3, 1, 2), [
        torch.from_numpy(np.stack(p)) for p in planes
    ]
