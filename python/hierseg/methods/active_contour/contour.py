"""The state of an active contour."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Floats

Status = Literal["running", "converged", "max_iter", "stopped", "vanished", "filled", "indistinct"]


@dataclass(frozen=True, eq=False)
class Contour:
    """An active contour, at its end or on its way.

    Attributes
    ----------
    mask : (H, W) ndarray of bool
        True inside the contour, except on masked pixels.
    level_set : (H, W) ndarray of float32
        The signed distance to the contour, negative inside, up to 4 pixels. Its zero level
        places the outline between pixels.
    status : str
        "converged" if the contour came to rest, "max_iter" if it was still moving, "stopped" if
        the callback ended it, "vanished" or "filled" if no pixel is left inside or outside, and
        "indistinct" if both sides have the same distribution. A callback sees "running"
        until its last call.
    n_iter : int
    overlap : float
        The Bhattacharyya coefficient of the two sides: 0 if they share no feature value, and 1
        if they are alike or one is empty.
    """

    level_set: Floats = field(repr=False)
    status: Status
    n_iter: int
    overlap: float
    _valid: Bools | None = field(repr=False)

    @cached_property
    def mask(self) -> Bools:
        inside = self.level_set < 0
        return inside if self._valid is None else inside & self._valid

    @property
    def converged(self) -> bool:
        """Whether the contour came to rest with pixels on both sides."""
        return self.status == "converged"


Callback = Callable[[Contour], object]


def level_set_of(inside: Bools) -> Floats:
    """Return the `Contour.level_set` that outlines a mask."""
    return _core.methods.active_contour.LevelSet(inside, np.ones(inside.shape, np.int32), 1).phi()
