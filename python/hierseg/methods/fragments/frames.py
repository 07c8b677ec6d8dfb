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
        self._values, self._outside = np.ascontiguousarray(values), outside

    @property
    def shape(self) -> Shape:
        return self._values.shape[1:]

    @classmethod
    def of_picture(cls, picture: Picture) -> "Planes":
        """Hold a picture's brightness and colour; NaN, which has no edges, lies around it."""
        return cls(opponent_channels(picture.bands, color_gain=COLOR_GAIN), outside=np.nan)

    def shrink(self, factor: int) -> None:
        """Average blocks of `factor` pixels each way, to save memory."""
        reduced = [Image.fromarray(plane).reduce(factor) for plane in self._values]
        self._values = np.array(reduced, np.float32)

    def view(self, pose: Pose, frame: Frame) -> Floats:
        """Resample the planes into a frame around `pose`."""
        step = pose.radius / frame.radius
        rows, top, bottom = _overlap(pose.row, step, frame.shape[0], self.shape[0])
        columns, left, right = _overlap(pose.column, step, frame.shape[1], self.shape[1])
        values = _core.image.zeros(len(self._values), frame.shape)
        values[:] = self._outside
        inside = values[:, rows, columns]
        if inside.size:
            corners = (top, left), (bottom, right)
            inside[:] = _core.image.resize_box(self._values, corners, inside.shape[1:])
        return mirror(values) if pose.mirrored else values


def mirror(values: Floats) -> Floats:
    """Swap left and right."""
    return np.ascontiguousarray(values[..., ::-1])


def edge_cells(channels: Floats) -> Floats:
    """Describe a view as (rows, columns, 8) histograms of edge directions."""
    return _core.methods.fragments.edge_cells(channels, FAINT)


def mirrored_cells(cells: Floats) -> Floats:
    """Return the `edge_cells` of the `mirror` of a view that is a whole number of cells wide."""
    return cells[:, ::-1].take(-np.arange(N_DIRECTIONS), axis=2)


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
