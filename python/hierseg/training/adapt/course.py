"""What adapting asks of each kind of model."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hierseg.hierarchy import Hierarchy
from hierseg.methods.segment import segment
from hierseg.model import Model
from hierseg.training.labels.lesson import Lesson

LEAST_STEPS = 200

_PRESENCE_WEIGHT = 0.9  # at 1, nothing would keep the chances on the outlined objects high

# Given a title, shows a part's progress. What it yields takes shares that sum to at most 1.
Stage = Callable[[str], AbstractContextManager[Callable[[float], object]]]


class Crop(NamedTuple):
    image: Tensor  # (3, S, S), as the network sees it
    targets: list[Tensor]  # each (C, h, w), at any resolution


class Course(Protocol):
    """Some lessons, parted into those that teach and those that judge, ready for one model."""

    measure: str  # what `score` returns
    batch: tuple[int, int]  # crops, and pixels on a side
    view_side: int  # of the larger crops that an encoder sees

    @property
    def steps(self) -> int:
        """About as many as the lessons can use."""

    def crop(self, rng: Generator, side: int) -> Crop: ...

    def loss(self, outputs: dict[str, Tensor], targets: list[Tensor], rng: Generator) -> Tensor: ...

    def completed(self, model: Model, device: str, stage: Stage) -> Model:
        """Fit what follows a model's new network."""

    def score(self, model: Model, device: str) -> float:
        """Judge a model on the held-out lessons, from 0 to 1."""


def presence_loss(logits: Tensor, unlabelled: Tensor, n_outlined: Tensor) -> Tensor:
    """Keep a network from calling everything an object, when nothing says that anything is not.

    If the outlined pixels are a random sample of those of their kind, their likelihood is their
    chances over the sum of all chances. This is the denominator's part, as in presence-only
    models of ecology (Phillips, Anderson and Schapire 2006). It hardly moves a pixel of which the
    network is sure, and all unlabelled pixels together never outweigh the outlined ones.
    """
    total = n_outlined + (logits.sigmoid() * unlabelled).mean()
    return _PRESENCE_WEIGHT * n_outlined * torch.log(total + 1e-6)


def hierarchies(model: Model, lessons: Sequence[Lesson], device: str) -> list[Hierarchy]:
    """Segment the lessons' images as a user of the model would."""
    return [
        segment(
            np.moveaxis(lesson.picture.bands, 0, -1),
            model=model,
            device=device,
            channel_axis=2,
            mask=lesson.picture.mask,
            value_range=(0, 1),
        )
        for lesson in lessons
    ]
