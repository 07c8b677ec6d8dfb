"""The clicks and the box with which a person points at an object."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_real_array
from hierseg._base.types import Doubles
from hierseg.hierarchy.basins import Basins
from hierseg.tree.nodes import as_pixels
from hierseg.tree.spans import Indices

MAX_CLICKS = 256  # of each kind


class Clicks(NamedTuple):
    pixels: Indices  # (N, axes)
    leaves: Indices

    def take(self, indices: list[int]) -> "Clicks":
        return Clicks(self.pixels[indices], self.leaves[indices])

    def plus(self, more: "Clicks") -> "Clicks":
        return Clicks(np.vstack([self.pixels, more.pixels]), np.append(self.leaves, more.leaves))


class Prompt(NamedTuple):
    """Checked clicks, and a box within the image that holds those inside the object."""

    inside: Clicks
    outside: Clicks
    box: Indices | None  # the first index along each axis, then one past the last

    @classmethod
    def checked(
        cls, basins: Basins, inside: ArrayLike, outside: ArrayLike, box: ArrayLike | None
    ) -> Self:
        within, without = (
            _as_clicks(basins, inside, "inside"),
            _as_clicks(basins, outside, "outside"),
        )
        if box is None and not len(within.pixels):
            raise ValueError("select needs a click inside the object, or a box around it")
        if (within.leaves < 0).any():
            pixel = tuple(within.pixels[within.leaves.argmin()].tolist())
            raise ValueError(f"the click at {pixel} is on a pixel that is masked out")
        if both := set(map(tuple, within.pixels.tolist())) & set(
            map(tuple, without.pixels.tolist())
        ):
            raise ValueError(f"the pixel {min(both)} cannot be both inside and outside")
        without = Clicks(*(column[without.leaves >= 0] for column in without))
        corners = None if box is None else _as_box(box, basins.labels.shape, within.pixels)
        return cls(within, without, corners)


def _as_clicks(basins: Basins, clicks: ArrayLike, name: str) -> Clicks:
    shape = basins.labels.shape
    if not np.size(clicks):
        return Clicks(np.zeros((0, len(shape)), np.intp), np.zeros(0, np.intp))
    pixels = as_pixels(clicks, name, shape).reshape(-1, len(shape))
    if len(pixels) > MAX_CLICKS:
        raise ValueError(f"{name} has over {MAX_CLICKS} clicks; for strokes, use propagate")
    return Clicks(pixels, basins.at(pixels).astype(np.intp) - 1)


def _as_box(box: ArrayLike, shape: tuple[int, ...], inside: Indices) -> Indices:
    corners = as_real_array(box, "box", ndim=(1, 2)).ravel()
    if len(corners) == 2 * len(shape) and np.isfinite(corners).all():
        starts, stops = np.clip(corners.reshape(2, -1), 0, shape)
        if (starts < stops).all():
            starts = np.vstack([np.floor(starts), inside]).min(axis=0)
            stops = np.vstack([np.ceil(stops), inside + 1]).max(axis=0)
            return np.concatenate([starts, stops]).astype(np.intp)
    raise ValueError(
        f"box must be the first row and column, then one past the last, and overlap the shape "
        f"{shape}; not {box!r}"
    )


def box_overlaps(boxes: NDArray[Any], box: NDArray[Any]) -> tuple[Doubles, Doubles]:
    """Return the share of each of (N, 2 x axes) boxes that lies in another, and their IoU."""
    axes = len(box) // 2
    sides = np.minimum(boxes[:, axes:], box[axes:]) - np.maximum(boxes[:, :axes], box[:axes])
    shared = np.maximum(sides, 0).prod(axis=1, dtype=np.float64)
    own = (boxes[:, axes:] - boxes[:, :axes]).prod(axis=1)
    return shared / own, shared / (own + (box[axes:] - box[:axes]).prod() - shared)
