"""Frames: views of an image in which the object has a standard place, size and direction."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from hierseg import _core
from hierseg._base.types import Bools, Floats
from hierseg.color.opponent import opponent_channels
from hierseg.picture import Picture

CELL = _core.methods.fragments.CELL
WINDOW = _core.methods.fragments.WINDOW
N_DIRECTIONS = _core.methods.fragments.N_DIRECTIONS
SIDE = CELL * WINDOW  # of a fragment, in frame pixels
INSET = CELL // 2  # from the frame's edge to the pixels under its first window

MIN_RADIUS = 8  # of an object in an image; smaller ones have no parts to match

COLOR_GAIN = 2.5
FAINT = 0.04  # edges much weaker than this are not amplified

Shape = tuple[int, ...]


class Pose(NamedTuple):
    """Where an object is in an image.

    Attributes
    ----------
    row, column : float
        Its centre of mass; the first pixel's is at (0.5, 0.5).
    radius : float
        The root mean square distance of its pixels from there.
    mirrored : bool
        Whether it faces the other way from most of the examples.
    """

    row: float
    column: float
    radius: float
    mirrored: bool = False

    @classmethod
    def of_mask(cls, mask: Bools) -> "Pose":
        """Measure a mask that is not empty."""
        rows, columns = np.nonzero(mask)
        radius = math.sqrt(rows.var() + columns.var())
        return cls(float(rows.mean()) + 0.5, float(columns.mean()) + 0.5, radius)


class Frame(NamedTuple):
    """A grid of pixels centred on an object, whose radius there is `radius` pixels."""

    shape: Shape
    radius: float

    @property
    def n_windows(self) -> Shape:
        """The number of places for a window of cells, down and across."""
        return self.shape[0] // CELL - WINDOW, self.shape[1] // CELL - WINDOW


class Planes:
    """(C, H, W) values that can be seen through any frame."""

    def __init__(self, values: Floats, *, outside: float) -> None:
        self.shape: Shape = values.shape[1], values.shape[2]
        self._images = [Image.fromarray(plane) for plane in values]
        self._outside = outside

    @classmethod
    def of_picture(cls, picture: Picture) -> "Planes":
        """Hold a picture's brightness and colour; NaN, which has no edges, lies around it."""
        return cls(opponent_channels(picture.bands, color_gain=COLOR_GAIN), outside=np.nan)

    def shrink(self, factor: int) -> None:
        """Average blocks of `factor` pixels each way, to save memory."""
        self._images = [image.reduce(factor) for image in self._images]
        self.shape = self._images[0].height, self._images[0].width

    def view(self, pose: Pose, frame: Frame) -> Floats:
        """Resample the planes into a frame around `pose`."""
        step = pose.radius / frame.radius
        rows, top, bottom = _overlap(pose.row, step, frame.shape[0], self.shape[0])
        columns, left, right = _overlap(pose.column, step, frame.shape[1], self.shape[1])
        values = np.full((len(self._images), *frame.shape), self._outside, np.float32)
        inside = values[:, rows, columns]
        if inside.size:
            box = left, top, right, bottom
            for plane, image in zip(inside, self._images, strict=True):
                plane[...] = image.resize(plane.shape[::-1], Image.Resampling.BILINEAR, box)
        return mirror(values) if pose.mirrored else values


def mirror(values: Floats) -> Floats:
    """Swap left and right."""
    return np.ascontiguousarray(values[..., ::-1])


def edge_cells(channels: Floats) -> Floats:
    """Describe a view as (rows, columns, 8) histograms of edge directions."""
    return _core.methods.fragments.edge_cells(channels, FAINT)


def to_image(values: Floats, pose: Pose, frame: Frame, shape: Shape, *, outside: float) -> Floats:
    """Undo `Planes.view` for one plane."""
    planes = Planes((mirror(values) if pose.mirrored else values)[None], outside=outside)
    zoom = frame.radius / pose.radius
    row = frame.shape[0] / 2 + (shape[0] / 2 - pose.row) * zoom
    column = frame.shape[1] / 2 + (shape[1] / 2 - pose.column) * zoom
    plane: Floats = planes.view(Pose(row, column, frame.radius), Frame(shape, pose.radius))[0]
    return plane


def _overlap(centre: float, step: float, count: int, length: int) -> tuple[slice, float, float]:
    """Find which of `count` pixels around `centre` lie wholly in ``0..length``, and their span."""
    start = centre - step * count / 2
    first = min(max(math.ceil(-start / step - 1e-6), 0), count)
    last = max(min(math.floor((length - start) / step + 1e-6), count), first)
    return slice(first, last), max(start + first * step, 0), min(start + last * step, length)
