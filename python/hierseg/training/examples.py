"""Images with their segmentations, as the photo models learn from them."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from hierseg._base.types import Floats, Ints
from hierseg.benchmark.truth import TruthKind
from hierseg.color import to_grey
from hierseg.model import Palette
from hierseg.picture import Picture
from hierseg.training.labels.lesson import UNLABELLED, Lesson, even_slices, spread
from hierseg.training.labels.reading import Reader

_HELD_OUT = 8  # one example in this many is kept from the network
_PIECE_SIDE = 512
_RIM = 2  # pixels around an outlined object, which are known not to be part of it


class Example(NamedTuple):
    """An image, and how each of P people parted it."""

    bands: Floats  # (C, H, W) in [0, 1]
    labels: Ints  # (P, H, W) from 1; 0 where nothing is known

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        """Take the background, with the rims of outlined objects, as one region."""
        from scipy.ndimage import binary_dilation

        labels = lesson.labels
        if lesson.is_partial:
            is_near = binary_dilation(labels[0] > 0, iterations=_RIM)
            labels = np.where(is_near & (labels == UNLABELLED), np.int32(0), labels)
        return cls(lesson.picture.bands, np.maximum(labels + 1, 0))

    @property
    def has_boundary(self) -> bool:
        known = self.labels[:, self.labels[0] > 0]
        return bool((known != known[:, :1]).any())

    @property
    def picture(self) -> Picture:
        known = self.labels[0] > 0
        return Picture(self.bands, None if known.all() else known)

    def flipped(self, axis: int) -> "Example":
        return Example(np.flip(self.bands, axis).copy(), np.flip(self.labels, axis).copy())

    def in_palette(self, palette: Palette) -> "Example":
        """Make a colour example grey, or a grey one colour."""
        if palette == "color":
            bands = self.bands if len(self.bands) >= 3 else self.bands[[0, 0, 0]]
        else:
            bands = to_grey(self.bands[:3])[None] if len(self.bands) >= 3 else self.bands
        return Example(bands, self.labels)


def load_examples(images: Any, ground_truth: Any, truth_kind: TruthKind) -> list[Example]:
    """Read two folders, or two sequences or mappings of paths or arrays."""
    return list(map(Example.of, Reader(truth_kind=truth_kind).lessons(images, ground_truth)))


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Part the examples into those that the network sees, and those on which it is judged."""
    return [e for i, e in enumerate(examples) if i % _HELD_OUT], list(examples[::_HELD_OUT])


def pieces(examples: Sequence[Example], limit: int) -> list[Example]:
    """Cut examples to about a photograph's size, and pick at most `limit`, spread evenly."""
    cut = (
        Example(bands[:, rows, columns], labels[:, rows, columns])
        for bands, labels in examples
        for rows, columns in itertools.product(
            *(even_slices(length, _PIECE_SIDE) for length in labels.shape[1:])
        )
    )
    found = [piece for piece in cut if piece.has_boundary]
    return [Example(bands.copy(), labels.copy()) for bands, labels in spread(found, limit)]
