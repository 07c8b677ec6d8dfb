"""The inputs of wide.py, each at any size, and what the calls on them take."""

import math
import pickle
import tempfile
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import hierseg
from hierseg.io import write_labels

SIZES = [(64, 64), (300, 400), (949, 1265), (3000, 4000)]
ORDINARY = SIZES[1]

_CELL = 30  # pixels from one object to the next


@cache
def _collage():
    """Four pictures to which nothing was fitted, together of the `ORDINARY` size."""
    pictures = data.astronaut(), data.rocket(), data.chelsea(), data.immunohistochemistry()
    a, b, c, d = (picture[100:250, 150:350] for picture in pictures)
    return np.vstack([np.hstack([a, b]), np.hstack([c, d])])


def enlarged(shape):
    """One photograph, whose contours stay as few at any size."""
    return np.asarray(Image.fromarray(data.astronaut()[:384]).resize(shape[::-1]))


def mosaic(shape):
    """As much detail for each pixel at any size. Grain keeps the copies from being equal."""
    padding = [(0, max(side - own, 0)) for side, own in zip(shape, ORDINARY, strict=True)]
    copies = np.pad(_collage(), [*padding, (0, 0)], "symmetric")[: shape[0], : shape[1]]
    return copies.clip(0, 253) + np.random.default_rng(0).integers(3, size=copies.shape, dtype="u1")


def balls(shape):
    """Label discs or balls of many sizes, one in each cell of a grid."""
    places, grid = np.ogrid[*map(slice, shape)], [math.ceil(side / _CELL) for side in shape]
    numbers = np.ravel_multi_index([place // _CELL for place in places], grid).astype(np.int32)
    radii = np.random.default_rng(0).uniform(0.25, 0.55, math.prod(grid)).astype(np.float32)
    squares = sum(np.float32(place % _CELL / _CELL - 0.5) ** 2 for place in places)
    return np.where(squares < radii[numbers] ** 2, numbers + 1, 0)


def cells(shape):
    labels = balls(shape)
    return np.where(labels, 110 + labels % 7 * 15, 20).astype(np.uint8) + noise(shape) // 12


def noise(shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def _drawn(formula):
    return lambda shape: formula(*np.indices(shape))


def _in_strip(height, width):
    return lambda shape: mosaic(shape).reshape(height, width, 3)


def _with_holes(shape):
    hidden = np.broadcast_to((noise(shape) < 25)[..., None], (*shape, 3))
    return np.ma.MaskedArray(mosaic(shape), hidden)


def _many_bands(shape):
    base = mosaic(shape)
    return np.dstack([base, base[::-1], base[:, ::-1], 255 - base])


def _cube(shape):
    """The shape of a stack with as many voxels as an image has pixels."""
    side = round((2 * math.prod(shape)) ** (1 / 3))
    return round(math.prod(shape) / side**2), side, side


AWKWARD_IMAGES = {
    "noise": lambda shape: noise((*shape, 3)),
    "flat": lambda shape: np.zeros((*shape, 3), np.uint8),
    "ramps": _drawn(lambda y, x: np.dstack([y, x, x + y]) / (x + y).max()),
    "checks": _drawn(lambda y, x: (x + y) % 2),
    "line art": _drawn(lambda y, x: (x % 23 == 0) | ((x + 2 * y) % 31 == 0)),
    "holes": _with_holes,
    "8 rows": _in_strip(8, -1),
    "1 row": _in_strip(1, -1),
    "1 column": _in_strip(-1, 1),
    "12 bands": _many_bands,
}
AWKWARD_VOLUMES = {
    "3D noise": lambda shape: noise(_cube(shape)),
    "3D flat": lambda shape: np.zeros(_cube(shape), np.uint8),
    "3D checks": lambda shape: np.indices(_cube(shape)).sum(axis=0) % 2,
    "2 planes": lambda shape: cells((2, shape[0] // 2, shape[1])),
    "a rod": lambda shape: cells((math.prod(shape) // 64, 8, 8)),
}
VOLUMES = {"3D cells": lambda shape: cells(_cube(shape)), **AWKWARD_VOLUMES}
INPUTS = {"enlarged": enlarged, "mosaic": mosaic, "cells": cells, **AWKWARD_IMAGES, **VOLUMES}


class Scene:
    """An input, and what is derived from it when a call first asks. Use it in a ``with`` block."""

    def __init__(self, name, size):
        self.name, self.image, self.is_volume = name, INPUTS[name](size), name in VOLUMES
        self.shape = self.image.shape[: 2 + self.is_volume]
        self.options = {"channel_axis": None} if self.is_volume else {}
        # An enlarged photograph is the one input whose content does not grow.
        self.n_regions = 200 if name == "enlarged" else math.prod(self.shape) // 600

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        return self

    def __exit__(self, *exception):
        self._folder.cleanup()

    def path(self, name):
        """Name a file in a new, empty folder."""
        return Path(tempfile.mkdtemp(dir=self._folder.name), name)

    @property
    def hierarchy(self):
        """A copy that has cached nothing yet."""
        return pickle.loads(self._pickled_hierarchy)

    @cached_property
    def _pickled_hierarchy(self):
        model = "objects" if "cells" in self.name or self.is_volume else "photo"
        scale = None if self.name == "enlarged" or model == "objects" else 1
        return pickle.dumps(hierseg.segment(self.image, model=model, scale=scale, **self.options))

    @cached_property
    def edges(self):
        """A raw gradient, which is nowhere thin and nearly nowhere 0."""
        grey = self.image if self.image.ndim == len(self.shape) else self.image[..., 0]
        plane = np.asarray(grey, np.float32) / max(grey.max(), 1)
        return abs(plane - np.roll(plane, 1, range(plane.ndim))).clip(0, 1)

    @cached_property
    def labels(self):
        return balls(self.shape)

    @cached_property
    def truth(self):
        """Regions that lie a little beside those of the hierarchy, as a person's would."""
        return np.roll(self.hierarchy.cut(n_regions=max(self.n_regions // 10, 2)), 2, (0, 1))

    @cached_property
    def inside(self):
        return hierseg.ellipse_mask(self.shape, self.box)

    @property
    def box(self):
        return np.multiply([0.2, 0.2, 0.8, 0.8], self.shape * 2)

    @cached_property
    def next_frame(self):
        """The image with what is `inside` moved."""
        frame = self.image.copy()
        frame[self.inside] = np.roll(self.image, 3, 1)[self.inside]
        return frame

    @cached_property
    def clicks(self):
        """Two pixels on either side of a border of a cut, and the last of the image."""
        labels = self.hierarchy.cut(n_regions=self.n_regions).ravel()
        parted = np.flatnonzero((labels[:-1] != labels[1:]) & (labels[:-1] > 0) & (labels[1:] > 0))
        first = parted[len(parted) // 2] if len(parted) else len(labels) // 2
        places = np.unravel_index([first, first + 1, np.flatnonzero(labels)[-1]], self.shape)
        return np.column_stack(places)

    @cached_property
    def scribbles(self):
        """A stroke of each of two labels."""
        scribbles = np.zeros(self.shape, np.int32)
        size, length = scribbles.size, max(self.shape) // 5
        scribbles.flat[:length], scribbles.flat[size // 2 + length : size // 2 + 2 * length] = 1, 2
        return scribbles

    @cached_property
    def image_file(self):
        if self.is_volume:
            np.save(path := self.path("a.npy"), self.image)
        else:
            Image.fromarray(self.image).save(path := self.path("a.jpg"), quality=90)
        return path

    @cached_property
    def next_frame_file(self):
        Image.fromarray(self.next_frame).save(path := self.path("b.jpg"), quality=90)
        return path

    @cached_property
    def hierarchy_file(self):
        self.hierarchy.save(path := self.path("a.npz"))
        return path

    def label_file(self, labels):
        write_labels(path := self.path("a.tif"), labels)
        return path
