"""The image encoder of SAM 2.1 (Ravi et al. 2024), a Hiera (Ryali et al. 2023), in PyTorch.

Tokens are (H, W, C). Each stage halves the grid of the one before, and doubles its channels.

The layers are written out, and tested against those of ``transformers``, to spare each process that
library's slow import and a good part of the encoder's time.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from hierseg.model.device import choose_device

_PREFIX = "vision_encoder."  # of its weights' names in the published file

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's colours
_HEAD = 96  # channels
_EPSILON = 1e-6
# For each block of each stage, the side of the windows in which tokens attend; None is everywhere.
_WINDOWS = ((8,), (8, 4), (4, 14, None, 14, None, 14, None), (14, 7))


class Hiera(NamedTuple):
    """The tiny encoder, given its weights, all of one type and on one device."""

    weights: Mapping[str, Tensor]

    def features(self, rgb: Tensor) -> list[Tensor]:
        """Map (3, H, W) colours in [0, 1], with sides in multiples of 32, to three grids of tokens.

        They are the first two stages, and the blend of the last two from which SAM draws its masks.
        """
        first, second, third, fourth = self._stages(rgb)
        context = self._linear("neck.convs.0", fourth).repeat_interleave(2, 0)
        return [
            first,
            second,
            self._linear("neck.convs.1", third) + context.repeat_interleave(2, 1),
        ]

    def _stages(self, rgb: Tensor) -> list[Tensor]:
        tokens, stages, index = self._embed(rgb), [], 0
        for windows in _WINDOWS:
            for window in windows:
                tokens = self._block(f"backbone.blocks.{index}", tokens, window)
                index += 1
            stages.append(tokens)
        return stages

    def _embed(self, rgb: Tensor) -> Tensor:
        kernel, bias = self._pair("backbone.patch_embed.projection")
        mean, spread = (rgb.new_tensor(values)[:, None, None] for values in (_MEAN, _SPREAD))
        colors = ((rgb - mean) / spread).to(kernel)[None]
        patches = functional.conv2d(colors, kernel, bias, stride=4, padding=3)
        height, width = patches.shape[2:]
        coarse, fine = (self.weights[f"backbone.pos_embed{part}"] for part in ("", "_window"))
        places = functional.interpolate(coarse.float(), (height, width), mode="bicubic")
        places += fine.tile(height // fine.shape[2], width // fine.shape[3])
        return (patches + places)[0].permute(1, 2, 0).to(kernel).contiguous()

    def _block(self, name: str, tokens: Tensor, window: int | None) -> Tensor:
        normal = self._normalise(f"{name}.layer_norm1", tokens)
        halves = f"{name}.proj.weight" in self.weights
        if halves:
            tokens = _pooled(self._linear(f"{name}.proj", normal))
        height, width, _ = tokens.shape
        mixed = self._attend(f"{name}.attn.qkv", normal, window, halves)[:height, :width]
        tokens = tokens + self._linear(f"{name}.attn.proj", mixed.contiguous())
        hidden = self._linear(f"{name}.mlp.proj_in", self._normalise(f"{name}.layer_norm2", tokens))
        return tokens + self._linear(f"{name}.mlp.proj_out", functional.gelu(hidden))

    def _attend(self, name: str, tokens: Tensor, window: int | None, halves: bool) -> Tensor:
        """Return what each token, or each four if it `halves`, draws from its window."""
        height, width, _ = tokens.shape
        tall, wide = (window, window) if window else (height, width)
        down, across = -(-height // tall), -(-width // wide)
        triples = self._linear(name, tokens)
        if height % tall or width % wide:
            # Windows are filled up with tokens of zeros, which the layer would map to its bias.
            filled = self._pair(name)[1].repeat(down * tall, across * wide, 1)
            filled[:height, :width] = triples
            triples = filled
        queries, keys, values = triples.chunk(3, dim=-1)
        if halves:
            queries = _pooled(queries)
        height, width, channels = queries.shape

        def by_window(part: Tensor) -> Tensor:
            windows = part.reshape(down, len(part) // down, across, -1, channels).transpose(1, 2)
            return windows.reshape(down * across, -1, channels // _HEAD, _HEAD).transpose(1, 2)

        queries, keys, values = map(by_window, (queries, keys, values))
        mixed = functional.scaled_dot_product_attention(queries, keys, values)
        windows = mixed.transpose(1, 2).reshape(down, across, height // down, -1, channels)
        return windows.transpose(1, 2).reshape(height, width, channels)

    def _linear(self, name: str, tokens: Tensor) -> Tensor:
        matrix, bias = self._pair(name)
        return functional.linear(tokens, matrix.flatten(1), bias)

    def _normalise(self, name: str, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *self._pair(name), eps=_EPSILON)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


@functools.cache
def load_hiera(path: Path, device: str | None) -> Hiera:
    """Put the published weights on a device; by default on a GPU, if there is one."""
    chosen = choose_device(device)
    # Where a processor has bfloat16, that takes under half the time.
    is_low = chosen.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    dtype = torch.bfloat16 if is_low else torch.float32
    with safe_open(path, "pt") as file:
        names = [name for name in file.offset_keys() if name.startswith(_PREFIX)]
        weights = {name: file.get_tensor(name).to(chosen, dtype) for name in names}
    return Hiera({name.removeprefix(_PREFIX): tensor for name, tensor in weights.items()})


def _pooled(tokens: Tensor) -> Tensor:
    rows = torch.maximum(tokens[::2], tokens[1::2])
    return torch.maximum(rows[:, ::2], rows[:, 1::2])
