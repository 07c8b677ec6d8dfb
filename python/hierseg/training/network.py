"""The losses of a contour network."""

from types import EllipsisType

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierseg.model import Architecture
from hierseg.training.augment import Batch
from hierseg.training.layers import TorchNetwork

BOUNDARY_WEIGHT = 4.0  # boundary pixels are rare
_FIRST_LOGIT = -2.0  # likewise
PAIR_WEIGHT = 0.3
_PAIR_REACH = 16  # in cells of the embedding, which are 4 pixels wide
_PAIR_OFFSETS = 6

Cells = tuple[EllipsisType, slice, slice]


def boundary_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy against the share of people who drew a boundary at each pixel."""
    return functional.binary_cross_entropy_with_logits(
        logits, batch.boundary, weight=batch.known, pos_weight=torch.tensor(BOUNDARY_WEIGHT)
    )


def apart_logits(embedding: Tensor, here: Cells, there: Cells) -> Tensor:
    """Return the log-odds that two cells lie in different regions, which their distance tells."""
    return 2 * torch.log((embedding[here] - embedding[there]).square().sum(1) + 0.1)


def random_pairs(side: int, rng: np.random.Generator) -> list[tuple[Cells, Cells]]:
    """Pair each cell of a square with the cell at each of some offsets."""

    def cells(y: int, x: int) -> Cells:
        return ..., slice(max(y, 0), side + min(y, 0)), slice(max(x, 0), side + min(x, 0))

    offsets = rng.integers(-_PAIR_REACH, _PAIR_REACH + 1, (_PAIR_OFFSETS, 2))
    return [(cells(down, right), cells(-down, -right)) for down, right in offsets]


def pair_loss(embedding: Tensor, batch: Batch, rng: np.random.Generator) -> Tensor:
    """Make the distance between two cells tell how many people put them in different regions."""
    labels, known = batch.labels, batch.known[..., 2::4, 2::4]
    losses = [
        functional.binary_cross_entropy_with_logits(
            apart_logits(embedding, here, there),
            (labels[here] != labels[there]).float().mean(1),
            weight=known[here] * known[there],
        )
        for here, there in random_pairs(embedding.shape[-1], rng)
    ]
    return torch.stack(losses).mean()


def contour_loss(outputs: dict[str, Tensor], batch: Batch, rng: np.random.Generator) -> Tensor:
    loss = boundary_loss(outputs["boundary"][:, 0], batch)
    return loss + PAIR_WEIGHT * pair_loss(outputs["embedding"], batch, rng)


def new_contour_network(architecture: Architecture, seed: int) -> TorchNetwork:
    network = TorchNetwork.seeded(architecture, seed)
    torch.nn.init.constant_(network.convolutions["boundary"].get_parameter("bias"), _FIRST_LOGIT)
    return network
