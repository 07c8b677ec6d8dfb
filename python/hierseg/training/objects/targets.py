"""What the network should answer for a label image."""

from typing import NamedTuple

import numpy as np

from hierseg._base.types import Floats, Ints
from hierseg.model.objects import UNIT_RADIUS
from hierseg.training.labels.lesson import UNKNOWN, UNLABELLED


class Targets(NamedTuple):
    """Planes at full size, then planes at half size. The latter have one value for 2 x 2 pixels."""

    boundary: Floats
    foreground: Floats
    known: Floats
    centre: Floats  # (2, ...): down and right to the object's centroid, in units of its radius
    size: Floats  # the logarithm of the radius over `UNIT_RADIUS`
    weight: Floats  # of `centre` and `size`; small objects count as much as large ones do

    def packed(self) -> list[Floats]:
        """Stack the planes of each size, as `object_loss` takes them."""
        votes = [*self.centre, self.size, self.weight]
        return [np.array(planes, np.float32) for planes in (self[:3], votes)]


def targets(labels: Ints) -> Targets:
    """Take labels with even sides, as a `Lesson` has them."""
    known, objects = labels != UNKNOWN, np.maximum(labels, 0)
    boundary = np.zeros(labels.shape, bool)
    for plane, marks, sure in ((objects, boundary, known), (objects.T, boundary.T, known.T)):
        differ = (plane[1:] != plane[:-1]) & sure[1:] & sure[:-1]
        marks[1:] |= differ
        marks[:-1] |= differ
    known &= (labels != UNLABELLED) | boundary

    flat = objects.ravel().astype(np.intp)
    grid = np.indices(labels.shape, np.float32)
    areas = np.maximum(np.bincount(flat), 1)
    centroids = np.array([np.bincount(flat, axis.ravel()) / areas for axis in grid], np.float32)
    radii = np.sqrt(np.maximum(areas, 6) / np.pi).astype(np.float32)

    cells = objects[::2, ::2]
    agreement = sum((objects[y::2, x::2] == cells).astype(np.float32) for y, x in np.ndindex(2, 2))
    radius = radii.take(cells)
    weight = (cells > 0) * np.square(agreement / 4) * np.clip(UNIT_RADIUS / radius, 0.3, 2)
    centre = (centroids.take(cells, axis=1) - grid[:, ::2, ::2] - 0.5) / radius
    outlines, foreground, labelled = np.array([boundary, labels > 0, known], np.float32)
    return Targets(
        outlines, foreground, labelled, np.asarray(centre), np.log(radius / UNIT_RADIUS), weight
    )
