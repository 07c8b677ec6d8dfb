"""The course for a model of objects. Its gate and its scorers stay as they are."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hierseg._base.types import Doubles, Ints
from hierseg.benchmark import ObjectScores
from hierseg.benchmark.matching import Matches, match_objects
from hierseg.methods.objects.scales import OCTAVES
from hierseg.methods.objects.stretch import compress
from hierseg.model import Model
from hierseg.model.objects import WORKING_DIAMETER
from hierseg.training.adapt.course import LEAST_STEPS, Crop, Stage, hierarchies, presence_loss
from hierseg.training.labels import lesson
from hierseg.training.labels.lesson import UNKNOWN, UNLABELLED, Lesson
from hierseg.training.objects.crops import Source
from hierseg.training.objects.network import LOSS_WEIGHTS, object_loss
from hierseg.training.objects.targets import targets

_PIECE_SIDE, _PIECE_DIAMETERS = 1024, 16  # whichever is more
_MAX_JUDGED = 12  # pieces
_STEPS = 150  # and one more for each object
# With more, a network learns a few outlined objects by heart, and drops the unlabelled ones.
_STEPS_AN_OUTLINE = 5
_OBJECTS_A_GROUND_SPOT = 3
_MAX_ZOOM = 2  # the detector enlarges no further
_ODD_ZOOMS = 0.15  # the share of crops that keep the network fit for the search among sizes
_OVERCONFIDENCE = 0.2  # a network that knows few objects is surer than the scorers expect
_TRUSTED = 0.7  # about the share of an object's pixels whose votes are right


class ObjectCourse:
    """See `Course`."""

    batch, view_side = (6, 128), 160

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        pieces = []
        for one in (one.as_objects() for one in lessons):
            diameter = lesson.median_diameter(one.labels[0])
            pieces += one.pieces(max(_PIECE_SIDE, round(_PIECE_DIAMETERS * diameter)))
        seen, held = lesson.hold_out(pieces, by_objects=True)
        self._held = lesson.spread(held, _MAX_JUDGED)
        n_held = sum(len(lesson.areas(one.labels[0])) for one in self._held)
        self.measure = f"F1 on {n_held} held-out object{'s' * (n_held > 1)}"
        self._n_objects = sum(len(lesson.areas(one.labels[0])) for one in seen)
        self._is_partial = any(one.is_partial for one in seen)
        if not (self._n_objects and held):
            raise ValueError("the labels hold fewer than two objects; outline a few dozen")
        sources = [Source.of(x.picture, x.labels[0], 0, keeps_colors=True) for x in seen]
        usual = float(np.median([one.diameter for one in sources if one.labels.max() > 0]))
        sources = [x if x.labels.max() > 0 else replace(x, diameter=usual) for x in sources]
        self._spots = [(one, spot) for one in sources for spot in _spots(one.labels)]

    @property
    def steps(self) -> int:
        steps = max(_STEPS + self._n_objects, LEAST_STEPS)
        return min(steps, _STEPS_AN_OUTLINE * self._n_objects) if self._is_partial else steps

    def crop(self, rng: Generator, side: int) -> Crop:
        source, spot = self._spots[rng.integers(len(self._spots))]
        zoom = min(max(WORKING_DIAMETER / source.diameter, OCTAVES[-1]), _MAX_ZOOM)
        is_odd = rng.random() < _ODD_ZOOMS
        zoom = source.random_zoom(rng) if is_odd else zoom * math.exp(rng.normal(0, 0.3))
        contrast, labels = source.crop(rng, side, zoom, spot)
        wanted = targets(labels)
        unlabelled = ((labels == UNLABELLED) > wanted.known)[None].astype(np.float32)
        image = torch.from_numpy(compress(contrast)).permute(2, 0, 1)
        return Crop(image, list(map(torch.from_numpy, [*wanted.packed(), unlabelled])))

    def loss(self, outputs: dict[str, Tensor], targets: list[Tensor], rng: Generator) -> Tensor:
        wanted, unlabelled = targets[:2], targets[2][:, 0]
        boundary, foreground, _ = wanted[0].unbind(1)
        share, trust = foreground.mean(), outputs["votes"][:, 3]
        return (
            object_loss(outputs, wanted)
            + LOSS_WEIGHTS[0] * presence_loss(outputs["masks"][:, 0], unlabelled, boundary.mean())
            + LOSS_WEIGHTS[1] * presence_loss(outputs["masks"][:, 1], unlabelled, share)
            + LOSS_WEIGHTS[4] * presence_loss(trust, unlabelled[:, ::2, ::2], _TRUSTED * share)
        )

    def completed(self, model: Model, device: str, stage: Stage) -> Model:
        if model.base is not None:  # it was adapted before
            return model
        threshold = model.arrays["threshold"]
        raised = threshold + _OVERCONFIDENCE * (1 - threshold)
        return replace(model, arrays={**model.arrays, "threshold": raised})

    def score(self, model: Model, device: str) -> float:
        found = (hierarchy.objects() for hierarchy in hierarchies(model, self._held, device))
        matches = tuple(map(_matches, found, (one.labels[0] for one in self._held)))
        return ObjectScores(tuple(one.name for one in self._held), matches).f1


def _spots(labels: Ints) -> Doubles:
    """List the pixels that crops are to show: each object's centre, and some of the background."""
    centres, ground = lesson.centroids(labels), np.argwhere(labels == 0)
    count = (len(centres) // _OBJECTS_A_GROUND_SPOT + 1) * bool(len(ground))
    return np.vstack([centres, np.random.default_rng(0).choice(ground, count)])


def _matches(found: Ints, labels: Ints) -> Matches:
    """Match objects, of which those that lie mostly on unlabelled pixels do not count."""
    numbers = found.ravel()
    counts = 2 * np.bincount(numbers, labels.ravel() >= 0) >= np.bincount(numbers)
    true = np.maximum(labels, 0)
    return match_objects(found * counts[found], true, labels == UNKNOWN, partial=False)
