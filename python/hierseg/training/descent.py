"""Gradient descent on a network, which can be interrupted and taken up again."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from hierseg._base.files import atomic_path
from hierseg._base.signals import uninterrupted
from hierseg.training.layers import TorchNetwork

WEIGHT_DECAY = 0.1
_WARM_UP = 30  # steps
_MAX_GRADIENT = 2
_CHECKPOINT_STEPS = 250


def in_low_precision() -> torch.autocast:
    """Compute in bfloat16 if the processor can. Emulated, it is far slower than float32.

    What runs on a GPU stays in float32.
    """
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def descend(
    network: TorchNetwork,
    loss_at: Callable[[int], Tensor],
    *,
    steps: int,
    rate: float,
    on_step: Callable[[float], object],
    checkpoint: Path | None = None,
    freeze: float = 1,
    decay: float = WEIGHT_DECAY,
) -> None:
    """Lower the loss of each step's batch, by Muon at a `rate` that falls to 0.

    The `checkpoint` is written now and then, and on Ctrl-C. If a step's loss depends on nothing but
    its number, resuming changes nothing in the result. After the share `freeze` of the steps, batch
    normalisation is fixed: the statistics of a few crops are noisy, and nothing like them exists in
    use.
    """
    matrices = [p for p in network.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if p.ndim != 2]
    optimisers = (
        torch.optim.Muon(matrices, rate, decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    )
    parts: list[torch.nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    done = 0
    if checkpoint and checkpoint.exists():
        done, states = torch.load(checkpoint, "cpu")
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in range(done, steps):
        with uninterrupted() as interruptions:
            network.train(step < freeze * steps).zero_grad()
            (loss := loss_at(step)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT, foreach=True)
            share = min((step + 1) / _WARM_UP, 1 - step / steps)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate * share
                optimiser.step()
            on_step(loss.item())
            if checkpoint and (interruptions or (steps - step - 1) % _CHECKPOINT_STEPS == 0):
                with atomic_path(checkpoint) as draft:
                    torch.save((step + 1, [part.state_dict() for part in parts]), draft)
