"""Fit the contour network with PyTorch. `hierseg.model.network` runs the result without it."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from hierseg.model.network import EMBEDDING_SIZE
from hierseg.training.augment import Batch, CropSampler
from hierseg.training.examples import Example

ENCODER = ((32, 2), (48, 2), (64, 3), (96, 3))  # (channels, layers) at 1/2, 1/4, 1/8, 1/16 size
DECODER = (16, 32, 64)  # channels at 1/2, 1/4, 1/8 size

_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.1
_BOUNDARY_WEIGHT = 4.0  # boundary pixels are rare
_PAIR_WEIGHT = 0.3
_PAIR_REACH = 16  # in cells of the embedding, which are 4 pixels wide
_PAIR_OFFSETS = 6


class Convolution(nn.Module):
    """Convolution and batch normalisation, with the kernel kept as the matrix that Muon needs."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.matrix = nn.Parameter(torch.empty(outputs, size * size * inputs))
        nn.init.kaiming_uniform_(self.matrix, a=2)
        self.norm = nn.BatchNorm2d(outputs)

    def kernel(self) -> Tensor:
        return self.matrix.view(len(self.matrix), self.size, self.size, -1).permute(0, 3, 1, 2)

    def forward(self, planes: Tensor) -> Tensor:
        padding = (self.size - 1) // 2
        return self.norm.forward(
            functional.conv2d(planes, self.kernel(), None, self.stride, padding)
        )

    def folded(self) -> tuple[Tensor, Tensor]:
        """Return the kernel and bias of the one convolution that does the same."""
        norm = self.norm
        mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
        gain = norm.weight / torch.sqrt(variance + norm.eps)
        return self.kernel() * gain[:, None, None, None], norm.bias - gain * mean


class ContourNetwork(nn.Module):
    """A small U-Net from RGB to boundary logits and a quarter-size embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList()
        inputs = 3
        for width, depth in ENCODER:
            # An even kernel keeps each coarse cell centred on the four cells that it covers.
            halve = Convolution(inputs, width, 4 if inputs == 3 else 2, stride=2)
            rest = [Convolution(width, width) for _ in range(depth - 1)]
            self.encoder.append(nn.Sequential(halve, *rest))
            inputs = width
        widths = [width for width, _ in ENCODER]
        coarser = [*DECODER[1:], widths[-1]]
        self.lift = nn.Sequential(*map(Convolution, coarser, DECODER, [1] * 3))
        self.skip = nn.Sequential(*map(Convolution, widths, DECODER, [1] * 3))
        self.blend = nn.Sequential(*map(Convolution, DECODER, DECODER))
        self.boundary = nn.Conv2d(DECODER[0], 4, 3, padding=1)
        self.embedding = nn.Conv2d(DECODER[1], EMBEDDING_SIZE, 1)
        assert self.boundary.bias is not None
        nn.init.constant_(self.boundary.bias, -2.0)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        planes, encoded = rgb - 0.5, []
        for level_layers in self.encoder:
            halve, *rest = level_layers.children()
            planes = halve(planes).relu_()
            for layer in rest:
                planes = (layer(planes) + planes).relu_()
            encoded.append(planes)
        decoded = {}
        for level in reversed(range(len(DECODER))):
            lifted = functional.interpolate(self.lift[level](planes), scale_factor=2)
            planes = (self.skip[level](encoded[level]) + lifted).relu_()
            decoded[level] = planes = self.blend[level](planes).relu_()
        logits = functional.pixel_shuffle(self.boundary(decoded[0]), 2)
        return logits[:, 0].float(), self.embedding(decoded[1]).float()

    def export(self) -> dict[str, NDArray[np.float32]]:
        """Name each kernel, as (row, column, input, output), and each bias."""
        arrays = {}
        for name, layer in self.named_modules():
            if isinstance(layer, Convolution):
                kernel, bias = layer.folded()
            elif isinstance(layer, nn.Conv2d) and layer.bias is not None:
                kernel, bias = layer.weight, layer.bias
            else:
                continue
            arrays[f"{name}.kernel"] = kernel.permute(2, 3, 1, 0).detach().numpy().copy()
            arrays[f"{name}.bias"] = bias.detach().numpy().copy()
        return arrays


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
) -> dict[str, NDArray[np.float32]]:
    """Fit a `ContourNetwork` from scratch, reporting each step's loss, and export it."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = ContourNetwork()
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
            logits, embedding = network(batch.rgb)
        loss = boundary_loss(logits, batch) + _PAIR_WEIGHT * pair_loss(embedding, batch, rng)
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(
                (step + 1) / 30, 1 - step / steps
            )
            optimiser.step()
        on_step(loss.item())
    return network.export()
