"""The course for a photo model, which learns boundaries at the images' own resolution."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from hierseg.benchmark import GroundTruth, evaluate
from hierseg.model import Model, Palette, palette_of
from hierseg.model.encoder import image_network
from hierseg.training import examples
from hierseg.training.adapt.course import LEAST_STEPS, Crop, Stage, hierarchies, presence_loss
from hierseg.training.augment import BATCH_SIZE, CROP_SIZE, Batch, CropSampler
from hierseg.training.calibration import truth_of
from hierseg.training.examples import Example
from hierseg.training.labels.lesson import Lesson, hold_out, spread
from hierseg.training.learned import fit_merging, with_fitted_merging
from hierseg.training.network import BOUNDARY_WEIGHT, contour_loss

_PIECE_SIDE = 1024
_MAX_JUDGED = 12  # pieces
_PIXELS_A_STEP = 3000
_PIXELS_A_STEP_ANEW = 1200  # each pixel is then seen about 170 times
_LEAST_STEPS_ANEW = 1000
# Where regions are thin, a voxel's error in their outlines is much of all the error.
_THIN, _THIN_ZOOM = 40, 2  # the mean length of a region along a row, in pixels


class PhotoCourse:
    """See `Course`. Without a `base`, it is for a new network."""

    measure = "Covering of the held-out labels"
    batch, view_side = (BATCH_SIZE, CROP_SIZE), 320

    def __init__(self, lessons: Sequence[Lesson], base: Model | None) -> None:
        pieces = [piece for lesson in lessons for piece in lesson.pieces(_PIECE_SIDE)]
        seen, held = hold_out(pieces, by_objects=any(piece.is_partial for piece in pieces))
        self._seen, self._held = list(map(Example.of, seen)), held
        if not (any(x.has_boundary for x in self._seen) and held):
            raise ValueError("too few of the segmentations have more than one region to learn from")
        self._base, self._is_partial = base, any(lesson.is_partial for lesson in seen)
        self._zoom = base.zoom if base else 1
        if _are_thin_solids(seen) and not (base and base.encoder):
            self._zoom = _THIN_ZOOM
        self._enlarged = [_enlarged(x, self._zoom) for x in self._seen]
        self._areas = np.array([np.count_nonzero(x.labels[0]) for x in self._seen])
        self._n_people = max(len(example.labels) for example in self._seen)

    @property
    def steps(self) -> int:
        if self._base is None:
            return max(int(self._areas.sum()) // _PIXELS_A_STEP_ANEW, _LEAST_STEPS_ANEW)
        return max(int(self._areas.sum()) // _PIXELS_A_STEP, LEAST_STEPS)

    def crop(self, rng: Generator, side: int) -> Crop:
        example = self._enlarged[rng.choice(len(self._areas), p=self._areas / self._areas.sum())]
        if self._is_partial:
            example = _around_labels(example, rng, 3 * side // 2)
        rgb, labels, boundary, known = CropSampler([example], rng).batch_of([example], (side, side))
        people = np.resize(np.arange(labels.shape[1]), self._n_people)
        return Crop(rgb[0] - 0.5, [labels[0, people], boundary, known])

    def loss(self, outputs: dict[str, Tensor], targets: list[Tensor], rng: Generator) -> Tensor:
        labels, boundary, known = targets
        loss = contour_loss(outputs, Batch(Tensor(), labels, boundary[:, 0], known[:, 0]), rng)
        if not self._is_partial:
            return loss
        share = (boundary * known).mean()
        return loss + BOUNDARY_WEIGHT * presence_loss(outputs["boundary"], 1 - known, share)

    def completed(self, model: Model, device: str, stage: Stage) -> Model:
        model = replace(model, scale_rule="native", zoom=self._zoom)
        if self._base is None:  # which has nothing to fall back on, so the held-out lessons help
            palettes, unseen = get_args(Palette), list(map(Example.of, self._held))
        elif self._is_partial:  # the borders of a few objects are too unlike the rest
            return model
        else:
            palettes = tuple(sorted({palette_of(len(x.bands)) for x in self._seen}))
            unseen = [x.flipped(1) for x in examples.pieces(self._seen, len(self._seen) // 8 + 4)]
        if not any(example.has_boundary for example in unseen):
            unseen = self._seen
        for palette in palettes:
            with stage(f"merging, {palette}") as advance:
                fitted = fit_merging(
                    image_network(model, device),
                    # The network knows these by heart, but has rarely seen them upside down.
                    [example.in_palette(palette).flipped(1) for example in self._seen],
                    [example.in_palette(palette) for example in unseen],
                    np.random.default_rng(0),
                    advance,
                )
            model = with_fitted_merging(model, palette, fitted)
        return model

    def score(self, model: Model, device: str) -> float:
        held = spread(self._held, _MAX_JUDGED)
        cuts = [hierarchy.cut() for hierarchy in hierarchies(model, held, device)]
        covering = evaluate(
            cuts, list(map(_truth, held)), measures="regions", kind="labels"
        ).covering
        return float(covering or 0)


def _are_thin_solids(lessons: Sequence[Lesson]) -> bool:
    """Tell whether the lessons are all slices of volumes, and show narrow regions."""
    if not all(lesson.blocks for lesson in lessons):
        return False
    planes = [lesson.labels[0] for lesson in lessons]
    n_runs = sum(np.count_nonzero((x[:, 1:] > 0) & (x[:, 1:] != x[:, :-1])) for x in planes)
    return bool(sum(np.count_nonzero(x > 0) for x in planes) < _THIN * n_runs)


def _truth(lesson: Lesson) -> GroundTruth:
    example = Example.of(lesson)
    return replace(truth_of(example), mask=example.picture.mask)


def _enlarged(example: Example, zoom: float) -> Example:
    if zoom == 1:
        return example
    shape = [round(zoom * side) for side in example.labels.shape[1:]]
    bands = functional.interpolate(torch.tensor(example.bands)[None], shape, mode="bicubic")
    labels = torch.tensor(example.labels)[None].float()
    labels = functional.interpolate(labels, shape, mode="nearest-exact")
    return Example(bands[0].numpy(), labels[0].int().numpy())


def _around_labels(example: Example, rng: Generator, side: int) -> Example:
    """Cut a square around a labelled pixel."""
    shape = example.labels.shape[1:]
    pixel = np.unravel_index(rng.choice(np.flatnonzero(example.labels[0])), shape)
    top, left = np.clip(np.subtract(pixel, side // 2), 0, np.maximum(np.subtract(shape, side), 0))
    window = np.s_[:, top : top + side, left : left + side]
    return Example(example.bands[window].copy(), example.labels[window].copy())
