"""A bank: fragments of one size, each with its home in the frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.archive import Arrays, Header
from hierseg._base.checks import as_count, as_number
from hierseg._base.types import Bytes, Floats, Ints
from hierseg.methods.fragments.frames import (
    CELL,
    INSET,
    N_DIRECTIONS,
    SIDE,
    WINDOW,
    Frame,
    Planes,
    Pose,
    edge_cells,
)

FALSE_ALARM_RATE = 0.05
MIN_SPREAD = 0.01  # from a fragment's baseline to its threshold

_ALTERNATIVES = 2  # the side in cells of a zone whose fragments stand for one part
_MAX_FRAGMENTS = 4096
_MAX_FRAME = 1024


class Matches(NamedTuple):
    """Where the fragments of a bank fit a frame best.

    Attributes
    ----------
    strengths : (K,) ndarray of float32
        Correlations, on a scale where a fragment's baseline is 0 and its threshold is 1.
    corners : (K, 2) ndarray of int32
        The frame pixel under the first pixel of each mask.
    """

    strengths: Floats
    corners: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Bank:
    """K fragments, the most useful first.

    Attributes
    ----------
    frame : Frame
        The smaller the object is in it, the more of the object a fragment covers.
    reach : int
        How many cells from its home a fragment is sought.
    templates : (K, 8, 8, 8) ndarray of float32
        What a window of cells is correlated with; each has mean 0 and length 1.
    masks : (K, 32, 32) ndarray of uint8
        How often each pixel under a fragment is figure, out of 255.
    homes : (K, 2) ndarray of int32
        The usual first cell of each window.
    baselines, thresholds : (K,) ndarray of float32
        The best correlation on non-class images: its median, and the value that it exceeds at
        the rate of false alarms.
    hit_rates : (K,) ndarray of float32
        The share of class images in which a fragment passes its threshold with the right mask.
    mean_mask : ndarray of uint8, of the frame's shape
        How often each pixel of the frame is figure, out of 255.
    """

    frame: Frame
    reach: int
    templates: Floats
    masks: Bytes
    homes: Ints
    baselines: Floats
    thresholds: Floats
    hit_rates: Floats
    mean_mask: Bytes

    @cached_property
    def reliabilities(self) -> Floats:
        """Each fragment's rate of hits over its rate of false alarms."""
        return self.hit_rates / np.float32(FALSE_ALARM_RATE)

    @cached_property
    def zones(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The fragments in the order of their zones, and where each zone starts in that order."""
        zones = zones_of(self.homes, _ALTERNATIVES)
        order = np.argsort(zones, kind="stable")
        return order, np.flatnonzero(np.diff(zones[order], prepend=-1))

    def match(self, planes: Planes, pose: Pose) -> Matches:
        """Seek every fragment near its home on an object at `pose`."""
        return self.match_cells(edge_cells(planes.view(pose, self.frame)))

    def match_cells(self, cells: Floats) -> Matches:
        """Seek every fragment near its home in the cells of a frame."""
        scores, places = _core.methods.fragments.best_matches(
            cells, self.templates, self.homes, self.reach
        )
        strengths = (scores - self.baselines) / (self.thresholds - self.baselines)
        return Matches(strengths, np.rint(places * CELL + INSET).astype(np.int32))

    def pack(self) -> tuple[Header, Arrays]:
        """Lay out the bank for `write_archive`."""
        arrays = {name: getattr(self, name) for name in ARRAY_NAMES}
        return {"radius": self.frame.radius, "reach": self.reach}, arrays

    @classmethod
    def unpack(cls, header: Header, arrays: Arrays) -> Self:
        """Undo `pack`, and check all that matching relies on."""
        height, width = (
            as_count(side, "a frame's side", maximum=_MAX_FRAME)
            for side in arrays["mean_mask"].shape
        )
        frame = Frame((height, width), as_number(header["radius"], "radius", minimum=8, maximum=64))
        layout = _layout(as_count(len(arrays["homes"]), "fragments", maximum=_MAX_FRAGMENTS), frame)
        for name, (dtype, shape, low, high) in layout.items():
            array = arrays[name]
            is_laid_out = array.dtype == dtype and array.shape == shape
            if not (is_laid_out and low <= array.min() <= array.max() <= high):
                raise ValueError(f"its {name} have the wrong type, shape or values")
        reach = as_count(header["reach"], "reach", maximum=8)
        bank = cls(frame, reach, **{name: arrays[name] for name in layout})
        if bank.homes.min() < reach or (bank.homes >= np.subtract(frame.n_windows, reach)).any():
            raise ValueError("a fragment lies outside its frame")
        if (bank.thresholds - bank.baselines).min() < MIN_SPREAD / 2:
            raise ValueError("a fragment's threshold is not above its baseline")
        return bank


def zones_of(homes: Ints, side: int) -> NDArray[np.intp]:
    """Number the squares of `side` cells in which the homes lie."""
    return np.unique(homes // side, axis=0, return_inverse=True)[1].ravel()


def _layout(count: int, frame: Frame) -> dict[str, tuple[type, tuple[int, ...], float, float]]:
    """Give the dtype, shape and range of each array of a bank."""
    return {
        "templates": (np.float32, (count, WINDOW, WINDOW, N_DIRECTIONS), -1, 1),
        "masks": (np.uint8, (count, SIDE, SIDE), 0, 255),
        "homes": (np.int32, (count, 2), 0, _MAX_FRAME),
        "baselines": (np.float32, (count,), -2, 2),
        "thresholds": (np.float32, (count,), -2, 2),
        "hit_rates": (np.float32, (count,), 1e-9, 1),
        "mean_mask": (np.uint8, frame.shape, 0, 255),
    }


ARRAY_NAMES = tuple(_layout(0, Frame((0, 0), 0)))
