"""An image with all that is known about it, and the ways to part it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Ints
from hierseg.picture import Picture
from hierseg.picture.overview import Overview

Item = TypeVar("Item")

UNKNOWN = -1  # masked or held out: an object that ends here may go on
UNLABELLED = -2  # left blank: an object that ends here ends

_HELD_OUT_LESSONS = 8  # one in this many, if there are that many
_HELD_OUT_SHARE = 0.2  # of each of fewer
_CRUMB, _CRUMB_SHARE = 16, 0.1  # in pixels, and of the usual object


@dataclass(frozen=True, eq=False)
class Block:
    """A part of a volume, with the index and the (H, W) labels of some slices through it."""

    picture: Picture
    spacing: tuple[float, ...]
    slices: list[tuple[tuple[slice | int, ...], Ints]]


@dataclass(frozen=True)
class Lesson:
    """A labelled image.

    Attributes
    ----------
    picture : Picture
    labels : (P, H, W) ndarray
        For each of P people: objects or regions from 1, 0 for background, `UNKNOWN` and
        `UNLABELLED`.
    name : str
    overview : Overview
        Of the whole image, of which this may be a piece.
    may_be_partial : bool
        Whether nobody has said that 0 is background.
    blocks : tuple of Block
        Of the volume, if this is a slice of one.
    """

    picture: Picture
    labels: Ints
    name: str
    overview: Overview
    may_be_partial: bool = False
    blocks: tuple[Block, ...] = ()

    @property
    def is_partial(self) -> bool:
        return bool((self.labels[0] == UNLABELLED).any())

    @property
    def has_ground(self) -> bool:
        """Whether it shows objects on a background, and not regions of which one is numbered 0."""
        labels = self.labels[0]
        if self.is_partial or not (labels == 0).any():
            return self.is_partial
        n_patches = _core.partition.connected_components((labels == 0).astype(np.int32)).max()
        return bool(n_patches > 1 or (labels == 0).sum() > 2 * areas(labels).max(initial=0))

    def as_objects(self) -> Self:
        """Number each of the first person's connected patches, since colours are often reused.

        Crumbs, as soft brushes and overlaps leave them, are no objects.
        """
        labels = self.labels[0]
        patches = _core.partition.connected_components(np.maximum(labels, 0))
        sizes = np.sort(areas(patches))
        # Most labelled pixels lie in patches of at least this size, however many crumbs there are.
        usual = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)] if len(sizes) else 0
        is_kept = np.bincount(patches.ravel()) >= min(_CRUMB, _CRUMB_SHARE * usual)
        numbers = np.where(is_kept, np.insert(is_kept[1:].cumsum(), 0, 0), UNKNOWN)
        return replace(
            self, labels=np.where(labels > 0, numbers[patches], labels).astype(np.int32)[None]
        )

    def pieces(self, side: int) -> list[Self]:
        """Cut it into pieces of about this size, and keep those in which anything is labelled."""
        windows = itertools.product(*(even_slices(length, side) for length in self.picture.shape))
        return [
            replace(self, picture=self.picture.crop(*window), labels=self.labels[:, *window].copy())
            for window in windows
            if (self.labels[0][window] >= 0).any()
        ]

    def within(self, area: Bools) -> Self:
        return replace(self, labels=np.where(area, self.labels, np.int32(UNKNOWN)))


def areas(labels: Ints) -> Ints:
    """Return the areas of the objects, in the order of their numbers."""
    counts = np.bincount(labels[labels > 0])
    return counts[counts > 0].astype(np.int32)


def centroids(labels: Ints) -> Doubles:
    """Return the (N, 2) centres of the objects, in the order of their numbers."""
    pixels = np.nonzero(labels > 0)
    _, numbers = np.unique(labels[pixels], return_inverse=True)
    return np.column_stack([np.bincount(numbers, axis) / areas(labels) for axis in pixels])


def median_diameter(labels: Ints) -> float:
    """Return that of a disc as large as the median object, or 0 if there is none."""
    found = areas(labels)
    return 2 * math.sqrt(np.median(found) / math.pi) if len(found) else 0


def even_slices(length: int, about: int) -> list[slice]:
    ends = np.linspace(0, length, max(round(length / about), 1) + 1).astype(int)
    return list(map(slice, ends[:-1], ends[1:]))


def spread(items: Sequence[Item], limit: int) -> list[Item]:
    """Pick at most so many items, from all over the sequence."""
    count = min(limit, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def hold_out(lessons: Sequence[Lesson], *, by_objects: bool) -> tuple[list[Lesson], list[Lesson]]:
    """Part lessons into those that teach, and those that judge.

    Of many, whole ones judge. Of a few, a strip of each does, and `by_objects` it cuts no object.
    """
    counts = [len(areas(lesson.labels[0])) for lesson in lessons]
    filled = [index for index, count in enumerate(counts) if count]
    if len(filled) >= _HELD_OUT_LESSONS or (len(filled) > 1 and max(counts) < 3):
        held = filled[::_HELD_OUT_LESSONS]
        return [x for i, x in enumerate(lessons) if i not in held], [lessons[i] for i in held]
    strips = [(lesson, _strip(lesson.labels[0], by_objects)) for lesson in lessons]
    return (
        [lesson.within(~strip) for lesson, strip in strips],
        [lesson.within(strip) for lesson, strip in strips if strip.any()],
    )


def _strip(labels: Ints, by_objects: bool) -> Bools:
    """Mark the end of an image that has a fifth of its objects, or else of its labelled pixels."""
    points = centroids(labels) if by_objects else np.argwhere(labels >= 0)
    if len(points) < 2:
        return np.zeros(labels.shape, np.bool_)
    axis = np.ptp(points, axis=0).argmax()
    positions = np.indices(labels.shape, np.float64)[axis]
    ranked = np.sort(points[:, axis])
    count = math.ceil(_HELD_OUT_SHARE * len(points))
    if by_objects:
        positions[labels > 0] = points[np.unique_inverse(labels[labels > 0])[1], axis]
    return np.asarray(positions > (ranked[-count] + ranked[-count - 1]) / 2)
