"""Fit a network to a course, on any device."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hierseg.model import Model, Network
from hierseg.model.encoder import Encoding
from hierseg.model.photo import PHOTO_NETWORK
from hierseg.training.adapt.course import Course
from hierseg.training.decoder import View, random_crops, view_of
from hierseg.training.descent import WEIGHT_DECAY, descend, in_low_precision
from hierseg.training.layers import TorchNetwork
from hierseg.training.network import new_contour_network

_NEW_RATE, _RATE, _DECODER_RATE = 6e-3, 4e-3, 2e-3
_STEPS_A_VIEW, _MAX_VIEWS = 3, 600


def count_views(base: Model | None, steps: int) -> int:
    """Say how many crops the encoder will see. It costs so much that each serves many steps."""
    return (
        0 if base is None or base.encoder is None else min(-(-steps // _STEPS_A_VIEW), _MAX_VIEWS)
    )


def tuned_network(
    base: Model | None,
    course: Course,
    *,
    steps: int,
    seed: int,
    device: str,
    checkpoint: Path,
    on_view: Callable[[], object],
    on_step: Callable[[], object],
) -> Network:
    """Go on fitting the base's network, but not its encoder; without a base, fit a new one."""
    views = []
    if base is not None and (encoding := Encoding.of(base, device)):
        rng = np.random.default_rng(seed)
        for _ in range(count_views(base, steps)):
            views.append(View(*view_of(encoding, *course.crop(rng, course.view_side))))
            on_view()
    if base is None:
        network = new_contour_network(PHOTO_NETWORK, seed)
    else:
        network = TorchNetwork.resuming(base.networks["network"])
    descend(
        network.to(device),
        lambda step: batch_loss(
            network, course, views, np.random.default_rng([seed, step]), device
        ),
        steps=steps,
        rate=_DECODER_RATE if views else _RATE if base else _NEW_RATE,
        on_step=lambda _: on_step(),
        checkpoint=checkpoint,
        decay=WEIGHT_DECAY if base is None else 0,
    )
    return network.export()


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
