"""Training images with their segmentations, checked before any long work starts."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from hierseg._base.checks import is_path
from hierseg._base.types import Floats, Ints
from hierseg.benchmark import load_ground_truth, pair_files
from hierseg.benchmark.folders import describe, pair_by_name
from hierseg.benchmark.masks import in_all
from hierseg.benchmark.truth import TruthKind
from hierseg.color import to_grey
from hierseg.io.read import read_whole
from hierseg.io.source import Source, open_source
from hierseg.model import Palette
from hierseg.picture import ImageOptions, Picture, as_picture

MIN_EXAMPLES = 3
MIN_SIDE = 32
MAX_PIXELS = 500_000_000  # in all, since they are held in memory

_HELD_OUT = 8  # one example in this many is kept from the network
_PIECE_SIDE = 512


class Example(NamedTuple):
    """An image, and how each of P people parted it."""

    bands: Floats  # (C, H, W) in [0, 1]
    labels: Ints  # (P, H, W) from 1; 0 where the image is masked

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


def load_examples(
    images: Any,
    ground_truth: Any,
    truth_kind: TruthKind,
    opener: Callable[..., Source] = open_source,
    **options: Unpack[ImageOptions],
) -> list[Example]:
    """Read two folders, or two sequences or mappings of paths or arrays."""
    pairs: Mapping[Any, tuple[Any, Any]]
    if is_path(images) and is_path(ground_truth):
        pairs = pair_files(images, ground_truth, noun="image")
    elif is_path(images) or is_path(ground_truth):
        raise TypeError("images and ground_truth must both be folders, or both be collections")
    else:
        pairs = pair_by_name(_by_name(images), _by_name(ground_truth), "image")
    if len(pairs) < MIN_EXAMPLES:
        raise ValueError(
            f"training needs at least {MIN_EXAMPLES} labelled images, but got {len(pairs)}; "
            "cut a large one into pieces"
        )
    examples, n_pixels, axis = [], 0, options.get("channel_axis", -1)
    options["channel_axis"] = -1 if axis == -1 else 2  # where reading puts the bands
    for key, (image, truth) in pairs.items():
        name = describe(image, key)
        values = read_whole(opener(image, channel_axis=axis, name=name))
        examples.append(_load(values, truth, name, truth_kind, options))
        if (n_pixels := n_pixels + examples[-1].labels[0].size) > MAX_PIXELS:
            raise ValueError(f"the training images hold over {MAX_PIXELS:,} pixels; use fewer")
    if not all(any(map(_has_boundary, part)) for part in hold_out(examples)):
        raise ValueError("too few of the segmentations have more than one region to learn from")
    return examples


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Part the examples into those that the network sees, and those on which it is judged."""
    return [e for i, e in enumerate(examples) if i % _HELD_OUT], list(examples[::_HELD_OUT])


def pieces(examples: Sequence[Example], limit: int) -> list[Example]:
    """Cut examples to about a photograph's size, and pick at most `limit`, spread evenly."""
    cut = (
        Example(bands[:, rows, columns], labels[:, rows, columns])
        for bands, labels in examples
        for rows, columns in itertools.product(*map(_even_slices, labels.shape[1:]))
    )
    found = list(filter(_has_boundary, cut))
    chosen = np.linspace(0, len(found), min(limit, len(found)), endpoint=False).astype(int)
    return [Example(found[index].bands.copy(), found[index].labels.copy()) for index in chosen]


def _even_slices(length: int) -> list[slice]:
    ends = np.linspace(0, length, max(round(length / _PIECE_SIDE), 1) + 1).astype(int)
    return list(map(slice, ends[:-1], ends[1:]))


def _by_name(items: Any) -> Mapping[Any, Any]:
    return items if isinstance(items, Mapping) else {f"item {i}": x for i, x in enumerate(items)}


def _load(image: Any, truth: Any, name: str, kind: TruthKind, options: ImageOptions) -> Example:
    picture = as_picture(image, name=name, **options)
    truth_name = describe(truth, f"the ground truth of {name}")
    drawn = load_ground_truth(truth, kind=kind, name=truth_name)
    if drawn.shape != picture.shape:
        raise ValueError(f"{name} has shape {picture.shape}, but {truth_name} has {drawn.shape}")
    if min(picture.shape) < MIN_SIDE:
        raise ValueError(f"{name} has shape {picture.shape}; both sides must reach {MIN_SIDE}")
    if not drawn.labels:
        raise ValueError(
            f"{truth_name} holds lines, but training needs regions; if the lines enclose them, "
            "set truth_kind (--truth-kind) to 'membranes'"
        )
    # Numbered without gaps, labels stay exact when they are resampled as float32.
    labels = np.array([np.unique(x, return_inverse=True)[1] + 1 for x in drawn.labels], np.int32)
    mask = in_all(picture.mask, drawn.mask)
    return Example(picture.bands, labels if mask is None else labels * mask)


def _has_boundary(example: Example) -> bool:
    known = example.labels[:, example.labels[0] > 0]
    return bool((known != known[:, :1]).any())
