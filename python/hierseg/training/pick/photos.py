"""The photographs that the perceptrons learn from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from hierseg._base.types import Bytes, Floats
from hierseg.benchmark import load_ground_truth
from hierseg.draw import as_rgb
from hierseg.hierarchy import Hierarchy
from hierseg.io import read_image, read_values
from hierseg.methods.segment import segment
from hierseg.model import Model
from hierseg.tree import Tree

Labels = NDArray[np.integer[Any]]

_N_PEOPLE = 3  # of those who parted each image of the BSDS


@dataclass(frozen=True)
class Photo:
    """A hierarchy, and each person's label image of its objects, in which 0 is background.

    `parts` are the same people's label images of the objects' parts, which are worth proposing.
    With `is_ground`, the labels are of such things as sky, which people select but do not count.
    """

    hierarchy: Hierarchy
    labels: Sequence[Labels]
    weight: float = 1
    is_ground: bool = False
    parts: Sequence[Labels] = ()

    @cached_property
    def overlaps(self) -> list[NDArray[np.int64]]:
        """For each person, the pixels that each basin shares with each object."""
        basins, count = self.hierarchy.basins.ravel() - 1, self.hierarchy.n_basins
        return [
            np.bincount(basins * n + drawn.ravel(), minlength=count * n).reshape(-1, n)[:, 1:]
            for drawn in self.labels
            for n in [int(drawn.max()) + 1]
        ]

    def best_ious(self, unions: NDArray[np.integer]) -> Floats:
        """Return the best IoU of each row of disjoint nodes, padded with -1; the mean of people."""
        areas, best = np.append(self.hierarchy.areas, 0)[unions].sum(axis=1)[:, None], []
        for overlaps in self.overlaps:
            held = np.pad(self.hierarchy.tree.accumulate(overlaps), [(0, 1), (0, 0)])
            shared = sum(held[part] for part in unions.T)
            best.append((shared / (areas + overlaps.sum(axis=0) - shared)).max(axis=1, initial=0))
        return np.asarray(np.mean(best, axis=0), np.float32)


class _Labelled(NamedTuple):
    image: Bytes
    labels: Sequence[Labels]
    parts: Sequence[Labels] = ()


def training_photos(data: Path, model: Model) -> list[Photo]:
    """Segment the training splits of COCO and the BSDS, and some drawings.

    The photo model has seen those photographs, and finds their outlines too well. Copies of other
    sizes are more like new ones.
    """

    def photos(
        examples: Iterable[_Labelled],
        weight: float,
        scale: float | None = None,
        *,
        is_ground: bool = False,
    ) -> Iterator[Photo]:
        step = -1 if scale else 1
        for number, (image, *drawn) in enumerate(examples, 1):
            hierarchy = segment(image[:, ::step], model=model, scale=scale)
            if number % 10 == 0:  # an edge map's hierarchy has no colours
                tree = Tree(hierarchy.n_basins, hierarchy.tree.joins, hierarchy.tree.join_heights)
                hierarchy = Hierarchy(hierarchy.basins, tree, hierarchy.provenance)
            labels, parts = ([one[:, ::step].astype(np.int16) for one in some] for some in drawn)
            yield Photo(hierarchy, labels, weight, is_ground, parts)

    coco, segments = list(_coco(data)), list(_bsds(data))
    figures = [_figures(example) for example in segments]
    return [
        *photos(coco, 3),
        *photos(coco, 3, 0.6),
        *photos(coco, 1.5, 0.45),
        *photos(figures, 0.6),
        *photos(figures, 0.9, 0.7),
        *photos(_drawings(30), 1.5),
        *photos(segments[:60], 0.15, 0.6, is_ground=True),
    ]


def _coco(data: Path) -> Iterator[_Labelled]:
    for path in sorted((data / "photos_coco/train/images").iterdir()):
        labels = read_values(data / f"photos_coco/train/labels/{path.stem}.png")
        yield _Labelled(as_rgb(read_image(path)), [np.asarray(labels)])


def _bsds(data: Path) -> Iterator[_Labelled]:
    for path in sorted((data / "bsds500/images/train").glob("*.jpg")):
        people = load_ground_truth(data / f"bsds500/groundTruth/train/{path.stem}.mat")
        yield _Labelled(as_rgb(read_image(path)), [one + 1 for one in people.labels[:_N_PEOPLE]])


def _figures(example: _Labelled) -> _Labelled:
    """Take the segments that avoid the frame as parts, and their connected groups as objects."""
    parts = []
    for segments in example.labels:
        areas = np.bincount(segments.ravel())
        rim = np.concatenate([segments[0], segments[-1], segments[:, 0], segments[:, -1]])
        is_part = np.bincount(rim, minlength=len(areas)) < 0.6 * np.sqrt(areas)
        parts.append(segments * is_part[segments])
    return _Labelled(example.image, [ndimage.label(one)[0] for one in parts], parts)


def _drawings(count: int) -> Iterator[_Labelled]:
    """Plain shapes on a plain ground, as in diagrams and pictures of products."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        side, cells = int(rng.integers(80, 300)), int(rng.integers(1, 6))
        canvas = Image.new("I", (side, side))
        for number, cell in enumerate(np.ndindex(cells, cells), 1):
            if number == 1 or rng.random() < 0.6:
                corners = np.add(cell, [rng.uniform(0.06, 0.3, 2), rng.uniform(0.7, 0.94, 2)])
                shape = rng.choice(["ellipse", "ellipse", "rectangle"])
                getattr(ImageDraw.Draw(canvas), shape)(
                    (corners * side / cells).ravel().tolist(), number
                )
        labels = np.asarray(canvas)
        ground = rng.uniform(0, 255, rng.choice([1, 3]))
        colors = (ground + rng.uniform(60, 195, (rng.choice([1, 25]), len(ground)))) % 255
        image = np.where(labels[..., None] > 0, colors[labels % len(colors)], ground) * np.ones(3)
        blurred = Image.fromarray(image.astype(np.uint8)).filter(
            ImageFilter.GaussianBlur(rng.random())
        )
        noise = rng.normal(0, rng.choice([0, 3, 10]), (side, side, 1))
        yield _Labelled(np.clip(np.asarray(blurred) + noise, 0, 255).astype(np.uint8), [labels])
