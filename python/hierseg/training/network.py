"""Fit the contour network with PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierseg.model import Network
from hierseg.model.photo import CONTOUR_NETWORK
from hierseg.training.augment import Batch, CropSampler
from hierseg.training.examples import Example
from hierseg.training.layers import TorchNetwork

_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.1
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
    labels, known = batch.labels[..., 2::4, 2::4], batch.known[..., 2::4, 2::4]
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


def fit_network(
    examples: Sequence[Example], *, steps: int, seed: int, on_step: Callable[[float], object]
) -> Network:
    """Fit the contour network from scratch, reporting each step's loss, and export it."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = TorchNetwork(CONTOUR_NETWORK)
    torch.nn.init.constant_(network.convolutions["boundary"].get_parameter("bias"), _FIRST_LOGIT)
    matrices = [p for p in network.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if p.ndim != 2]
    optimisers = (
        torch.optim.Muon(
            matrices, _LEARNING_RATE, _WEIGHT_DECAY, momentum=0.9, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(others, _LEARNING_RATE, weight_decay=0, fused=True),
    )
    crops = CropSampler(examples, rng)
    # Emulated bfloat16 is far slower than float32.
    use_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    for step in range(steps):
        batch = crops.draw()
        with torch.autocast("cpu", torch.bfloat16, enabled=use_bfloat16):
            outputs = network(batch.rgb - 0.5)
        loss = boundary_loss(outputs["boundary"][:, 0], batch)
        loss = loss + _PAIR_WEIGHT * pair_loss(outputs["embedding"], batch, rng)
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(
                (step + 1) / 30, 1 - step / steps
            )
            optimiser.step()
        on_step(loss.item())
    return network.export()
