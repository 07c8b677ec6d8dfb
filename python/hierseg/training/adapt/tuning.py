"""Fit a network to a course, on any device."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hierseg.model import Model, Network
from hierseg.model.encoder import Encoding
from hierseg.model.photo import PHOTO_NETWORK
from hierseg.training.adapt.course import Course, Stage
from hierseg.training.decoder import View, random_crops, view_of
from hierseg.training.descent import WEIGHT_DECAY, descend, in_low_precision
from hierseg.training.layers import TorchNetwork
from hierseg.training.network import new_contour_network

_NEW_RATE, _RATE, _DECODER_RATE = 6e-3, 4e-3, 2e-3
_STEPS_A_VIEW, _MAX_VIEWS = 3, 600


def tuned_network(
    base: Model | None,
    course: Course,
    *,
    steps: int,
    seed: int,
    device: str,
    checkpoint: Path,
    stage: Stage,
) -> Network:
    """Go on fitting the base's network, but not its encoder; without a base, fit a new one."""
    views = []
    if base is None:
        network, rate = new_contour_network(PHOTO_NETWORK, seed), _NEW_RATE
    else:
        network, rate = TorchNetwork.resuming(base.networks["network"]), _RATE
        if encoding := Encoding.of(base, device):
            views, rate = _views(encoding, course, steps, seed, stage), _DECODER_RATE

    def loss_at(step: int) -> Tensor:
        return batch_loss(network, course, views, np.random.default_rng([seed, step]), device)

    with stage("network") as advance:
        descend(
            network.to(device),
            loss_at,
            steps=steps,
            rate=rate,
            on_step=lambda _: advance(1 / steps),
            checkpoint=checkpoint,
            decay=WEIGHT_DECAY if base is None else 0,
        )
    return network.export()


def _views(encoding: Encoding, course: Course, steps: int, seed: int, stage: Stage) -> list[View]:
    """Encode some crops. That costs so much that each must serve many steps."""
    count, rng = min(math.ceil(steps / _STEPS_A_VIEW), _MAX_VIEWS), np.random.default_rng(seed)
    views = []
    with stage("encoder") as advance:
        for _ in range(count):
            views.append(View(*view_of(encoding, *course.crop(rng, course.view_side))))
            advance(1 / count)
    return views


def batch_loss(
    network: TorchNetwork, course: Course, views: Sequence[View], rng: Generator, device: str
) -> Tensor:
    """Return the loss on new crops, or on parts of some `views` if there are any."""
    count, side = course.batch
    if views:
        planes = random_crops([views[i] for i in rng.integers(len(views), size=count)], side, rng)
    else:
        crops = (course.crop(rng, side) for _ in range(count))
        planes = list(map(torch.stack, zip(*((x.image, *x.targets) for x in crops), strict=True)))
        planes[0] = planes[0].contiguous(memory_format=torch.channels_last)
    planes = [one.to(device).float() for one in planes]
    n_inputs = len(network.architecture.inputs)
    with in_low_precision():
        outputs = network(*planes[:n_inputs])
    return course.loss(outputs, planes[n_inputs:], rng)
