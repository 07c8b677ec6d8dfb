"""Fit the gate that blends the object network's answers at several scales."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from hierseg._base.types import Floats, Ints
from hierseg.methods.objects.maps import Maps, maps_at
from hierseg.methods.objects.scales import OCTAVES, contexts, octaves, standing
from hierseg.model import Network
from hierseg.model.objects import GATE_NETWORK
from hierseg.training.layers import TorchNetwork
from hierseg.training.objects.scenes import MIXED_SIZES, draw_scene
from hierseg.training.objects.sources import Supply
from hierseg.training.objects.targets import targets

_SIDE = 384
_SMALLNESS = 1.4  # a pixel counts as its object's radius to minus this power
_MIXED_SHARE = 0.15
_BATCH = 3
_LEARNING_RATE = 8e-3


class Pyramid(NamedTuple):
    """The network's maps of a labelled crop at each scale, from the finest."""

    levels: list[Maps]
    standings: Floats
    labels: Ints

    @classmethod
    def draw(
        cls, network: Network, supply: Supply, shape: tuple[int, int] = (_SIDE, _SIDE)
    ) -> Self:
        """Take a crop whose objects have any of the sizes that users bring."""
        rng, source = supply.rng, supply.pick()
        zoom = math.exp(rng.normal(0, 0.25) if rng.random() < 0.6 else rng.uniform(-0.7, 1.2))
        if rng.random() < _MIXED_SHARE:
            source, zoom = draw_scene(rng, MIXED_SIZES), rng.uniform(0.9, 1.7)
        elif source.diameter * zoom < rng.uniform(8, 18):  # the detector enlarges such images
            zoom *= 2
        contrast, labels = source.crop(rng, max(shape), zoom)
        contrast, labels = contrast[: shape[0], : shape[1]], labels[: shape[0], : shape[1]]
        bands = np.ascontiguousarray(np.moveaxis(contrast, -1, 0))
        levels = [maps_at(network, bands, scale) for scale in octaves(min(shape))]
        return cls(levels, np.array([standing([maps]) for maps in levels]), labels)


def fit_gate(pyramids: Sequence[Pyramid], rng: Generator, steps: int) -> Network:
    """Make the blend right, with each true or supposed object counting about the same."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(rng.integers(2**31))
        gate = TorchNetwork(GATE_NETWORK, normalise=False)
    optimiser = torch.optim.AdamW(
        gate.parameters(), betas=(0.9, 0.99), weight_decay=0.05, fused=True
    )
    wanted = [_wanted(pyramid) for pyramid in pyramids]
    for step, batch in enumerate(rng.integers(len(pyramids), size=(steps, _BATCH))):
        masks, votes = blended(gate, [pyramids[index] for index in batch])
        parts = zip(*(wanted[index] for index in batch), strict=True)
        truth, centre, weight, inside = (torch.stack(part).float() for part in parts)
        chances = masks[..., ::2, ::2].clamp(1e-3, 1 - 1e-3)
        entropy = functional.binary_cross_entropy(chances, truth, reduction="none")
        miss = ((votes[:, :2] - centre).square().sum(1) + 0.01).sqrt()
        loss = (2 + 2 * truth[:, 0]) * entropy[:, 0] + entropy[:, 1] / 2 + 2 * miss * inside
        optimiser.zero_grad()
        (loss * weight).sum().backward()
        torch.nn.utils.clip_grad_norm_(gate.parameters(), 1)
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 20, 1 - step / steps)
        optimiser.step()
    return gate.export()


def _wanted(pyramid: Pyramid) -> list[Tensor]:
    """Return the true masks and centres, each pixel's weight, and where centres count."""
    true = targets(pyramid.labels)
    inside = true.weight > 0
    smallness = torch.from_numpy(np.exp(-_SMALLNESS * np.maximum(true.size, -1)) * inside)
    finest = pyramid.levels[0].votes
    supposed = torch.from_numpy(finest[3] * np.exp(-_SMALLNESS * np.maximum(finest[2], -1)))
    weight = functional.max_pool2d(torch.maximum(smallness, supposed)[None], 3, 1, 1)[0] + 0.03
    weight *= torch.from_numpy(true.known[::2, ::2])
    weight /= (weight.sum() + 1000) ** 0.7 * 20
    masks = np.array([true.boundary, true.foreground])[:, ::2, ::2]
    return [
        torch.from_numpy(masks).bool(),
        torch.from_numpy(true.centre).half(),
        weight,
        torch.from_numpy(inside),
    ]


def blended(gate: TorchNetwork, pyramids: Sequence[Pyramid]) -> tuple[Tensor, Tensor]:
    """Do as `hierseg.methods.objects.scales.fused` does, to a batch."""

    def level(index: int) -> list[Tensor]:
        masks, votes, _ = zip(*(pyramid.levels[index] for pyramid in pyramids), strict=True)
        return [torch.from_numpy(np.stack(masks)), torch.from_numpy(np.stack(votes))]

    def resized(planes: Tensor, like: Tensor) -> Tensor:
        shrinks = planes.shape[-1] > like.shape[-1]
        return functional.interpolate(planes, like.shape[2:], mode="bilinear", antialias=shrinks)

    context = torch.from_numpy(np.array([contexts(pyramid.standings) for pyramid in pyramids]))
    coarse = level(-1)
    for index in reversed(range(len(OCTAVES) - 1)):
        fine, grid = level(index), coarse[1]
        offset = torch.tensor([math.log(OCTAVES[index]), 0])[:, None, None]
        seen = [
            part
            for masks, votes in (fine, coarse)
            for part in (resized(masks, grid), resized(votes[:, 2:], grid) + offset)
        ]
        seen.append(context[:, index, :, None, None].expand(-1, -1, *grid.shape[2:]))
        planes = torch.cat(seen, 1).contiguous(memory_format=torch.channels_last)
        share = gate(planes)["share"].sigmoid()
        coarse = [
            torch.lerp(resized(old, new), new, resized(share, new))
            for old, new in zip(coarse, fine, strict=True)
        ]
    return coarse[0], coarse[1]
