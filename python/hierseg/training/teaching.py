"""Fit the small contour network to a large model's maps, as well as to people's segmentations."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierseg._base.types import Floats
from hierseg.methods.learned.detector import contour_network
from hierseg.model import Network
from hierseg.model.encoder import ImageNetwork
from hierseg.model.photo import EMBEDDING, PHOTO_NETWORK
from hierseg.training.augment import CropSampler, random_grid, recoloured, warped
from hierseg.training.descent import descend, in_low_precision
from hierseg.training.examples import Example
from hierseg.training.network import (
    BOUNDARY_WEIGHT,
    PAIR_WEIGHT,
    apart_logits,
    contour_loss,
    new_contour_network,
    random_pairs,
)

_RATE = 5e-3
_FREEZE = 0.25
_SIDE = 192
_N_DRAWN, _N_TAUGHT = 2, 4  # crops in a batch, labelled by people and by the teacher


class Taught(NamedTuple):
    """A photograph with the teacher's maps of it, or a stack of crops of such."""

    rgb: Tensor
    boundary: Tensor  # the share of people who would draw one beside each pixel
    embedding: Tensor

    @classmethod
    def of(cls, teacher: ImageNetwork, rgb: Floats) -> Self:
        # Whole cells make the three span the same ground.
        height, width = (side - side % EMBEDDING.cell for side in rgb.shape[1:])
        rgb = rgb[:, :height, :width]
        logits, embedding = map(torch.tensor, contour_network(teacher, rgb))
        # The teacher's loss inflated its odds by the weight of boundary pixels.
        shares = torch.sigmoid(logits - np.log(BOUNDARY_WEIGHT))
        return cls(torch.tensor(rgb), shares[None], embedding)

    def crop(self, rng: np.random.Generator) -> "Taught":
        grid = random_grid(rng, self.rgb.shape[1:], (_SIDE, _SIDE))
        cells = functional.avg_pool2d(grid.movedim(-1, 1), EMBEDDING.cell).movedim(1, -1)
        return Taught(
            recoloured(warped(self.rgb, grid, "bicubic"), rng),
            warped(self.boundary, grid, "bilinear"),
            warped(self.embedding, cells, "bilinear"),
        )


def taught_loss(outputs: dict[str, Tensor], crops: Taught, rng: np.random.Generator) -> Tensor:
    """Like `contour_loss`, with the teacher's chances for the shares of people."""
    entropy = functional.binary_cross_entropy_with_logits
    boundary = entropy(
        outputs["boundary"], crops.boundary, pos_weight=torch.tensor(BOUNDARY_WEIGHT)
    )
    pairs = [
        entropy(
            apart_logits(outputs["embedding"], *pair),
            apart_logits(crops.embedding, *pair).sigmoid(),
        )
        for pair in random_pairs(crops.embedding.shape[-1], rng)
    ]
    return boundary + PAIR_WEIGHT * torch.stack(pairs).mean()


def fit_pupil(
    examples: Sequence[Example],
    photos: Sequence[Taught],
    *,
    steps: int,
    on_step: Callable[[float], object],
    checkpoint: Path | None = None,
) -> Network:
    """Fit the contour network from scratch, reporting each step's loss, and export it."""
    network = new_contour_network(PHOTO_NETWORK, seed=0)

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng(step)
        drawn = CropSampler(examples, rng).draw(_N_DRAWN, _SIDE)
        crops = [photos[index].crop(rng) for index in rng.integers(len(photos), size=_N_TAUGHT)]
        taught = Taught(*map(torch.stack, zip(*crops, strict=True)))
        rgb = torch.cat([drawn.rgb, taught.rgb]).contiguous(memory_format=torch.channels_last)
        with in_low_precision():
            outputs = network(rgb - 0.5).items()
        by_people = contour_loss({k: v[:_N_DRAWN] for k, v in outputs}, drawn, rng)
        by_teacher = taught_loss({k: v[_N_DRAWN:] for k, v in outputs}, taught, rng)
        return (_N_DRAWN * by_people + _N_TAUGHT * by_teacher) / len(rgb)

    descend(
        network,
        loss_at,
        steps=steps,
        rate=_RATE,
        on_step=on_step,
        checkpoint=checkpoint,
        freeze=_FREEZE,
    )
    return network.export()
