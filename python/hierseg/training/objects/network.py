"""Fit the object network with PyTorch."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hierseg._base.files import atomic_path
from hierseg.methods.objects.stretch import compress
from hierseg.model.objects import OBJECT_NETWORK
from hierseg.training.layers import TorchNetwork
from hierseg.training.objects.sources import Supply
from hierseg.training.objects.targets import targets

_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.05
_WARM_UP = 40  # steps
_DECAY = 0.8  # the share of the fit, at its end, over which the learning rate falls to 0
# Statistics of a few crops of unlike kinds are noisy, and nothing like them exists in use.
_FREEZE = 0.6  # the progress at which batch normalisation is fixed
_BATCHES = ((11, 128), (11, 128), (11, 128), (5, 192))  # crops, and pixels on a side, in turn
_LOSS_WEIGHTS = (2, 1, 1.2, 0.5, 0.3)


def losses(outputs: dict[str, Tensor], wanted: list[Tensor]) -> Tensor:
    """Return the losses of boundary, foreground, centre, size and trust, for stacked `Targets`."""
    boundary, foreground, known, centre, size, weight = wanted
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


class NetworkFit:
    """A fit in progress, which can be saved and taken up again."""

    def __init__(self, seed: int) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = TorchNetwork(OBJECT_NETWORK)
        for module in self.network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.02
        matrices = [p for p in self.network.parameters() if p.ndim == 2]
        others = [p for p in self.network.parameters() if p.ndim != 2]
        self.optimisers = (
            torch.optim.Muon(
                matrices,
                _LEARNING_RATE,
                _WEIGHT_DECAY,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(others, _LEARNING_RATE, weight_decay=0, fused=True),
        )
        self.steps = 0

    def step(self, supply: Supply, progress: float) -> Tensor:
        """Learn from one batch, at a `progress` from 0 to 1, and return its `losses`."""
        images, wanted = _batch(supply, *_BATCHES[self.steps % len(_BATCHES)])
        self.network.train(progress < _FREEZE)
        # Emulated bfloat16 is far slower than float32.
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            outputs = self.network(images)
        parts = losses(outputs, wanted)
        self.network.zero_grad()
        (parts @ torch.tensor(_LOSS_WEIGHTS)).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2, foreach=True)
        self.steps += 1
        rate = _LEARNING_RATE * min(self.steps / _WARM_UP, 1, (1 - progress) / _DECAY)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        return parts.detach()

    def save(self, path: Path) -> None:
        states = [optimiser.state_dict() for optimiser in self.optimisers]
        with atomic_path(path) as draft:
            torch.save((self.steps, [self.network.state_dict(), *states]), draft)

    def load(self, path: Path) -> None:
        self.steps, (weights, *states) = torch.load(path)
        self.network.load_state_dict(weights)
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def _batch(supply: Supply, count: int, side: int) -> tuple[Tensor, list[Tensor]]:
    sources = [supply.pick() for _ in range(count)]
    crops = [one.crop(supply.rng, side, one.random_zoom(supply.rng)) for one in sources]
    images = np.stack([compress(contrast) for contrast, _ in crops])
    planes = zip(*(targets(labels) for _, labels in crops), strict=True)
    return torch.from_numpy(images).permute(0, 3, 1, 2), [
        torch.from_numpy(np.stack(p)) for p in planes
    ]
