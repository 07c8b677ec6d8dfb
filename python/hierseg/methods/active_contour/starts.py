"""Shapes from which a contour can start."""

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_count, as_real_array, check_size
from hierseg._base.types import Bools, Doubles


def box_mask(shape: tuple[int, ...], box: ArrayLike) -> Bools:
    """Return a mask that is true in a box.

    Parameters
    ----------
    shape : tuple of int
        The image's shape; only its height and width are read.
    box : (4,) array_like
        ``(top, left, bottom, right)``, as in ``image[top:bottom, left:right]``. It may reach
        beyond the image.

    Examples
    --------
    >>> box_mask((2, 4), (0, 1, 1, 3)).astype(int)
    array([[0, 1, 1, 0],
           [0, 0, 0, 0]])
    """
    rows, columns = _box_coordinates(shape, box)
    return (np.abs(rows) <= 1) & (np.abs(columns) <= 1)


def ellipse_mask(shape: tuple[int, ...], box: ArrayLike) -> Bools:
    """Return a mask that is true in the ellipse that fits a box, given as for `box_mask`.

    Examples
    --------
    >>> ellipse_mask((4, 6), (0, 0, 4, 6)).sum(axis=1)
    array([4, 6, 6, 4])
    """
    rows, columns = _box_coordinates(shape, box)
    return rows**2 <= 1 - columns**2


def _box_coordinates(shape: tuple[int, ...], box: ArrayLike) -> tuple[Doubles, Doubles]:
    """Return a column and a row of pixel centres, scaled to run from -1 to 1 across the box."""
    if len(shape) < 2:
        raise ValueError(f"shape must start with a height and a width, not {shape!r}")
    height, width = (as_count(length, "shape") for length in shape[:2])
    check_size("shape", height, width)
    sides = as_real_array(box, "box", ndim=(1,)).astype(np.float64)
    if len(sides) != 4 or not (np.isfinite(sides).all() and (sides[:2] < sides[2:]).all()):
        raise ValueError(
            "box must be (top, left, bottom, right) with top < bottom and left < right, "
            f"not {sides.tolist()}"
        )
    top, left, bottom, right = sides
    rows = (2 * np.arange(height) + 1 - top - bottom) / (bottom - top)
    columns = (2 * np.arange(width) + 1 - left - right) / (right - left)
    return rows[:, None], columns
