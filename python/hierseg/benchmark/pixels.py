"""The benchmark's steps on binary maps: drawing boundaries, thinning and matching."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_mask, as_number, as_real_array
from hierseg._base.types import Bools, Ints
from hierseg.benchmark.masks import mask_of, without_rim

TOLERANCE = 0.0075
MAX_TOLERANCE = 0.1


def label_boundaries(labels: ArrayLike) -> Bools:
    """Mark the boundaries of a label image as the BSDS does, in lines one pixel wide.

    A masked array has none at its masked pixels.

    Examples
    --------
    >>> label_boundaries([[1, 1, 2, 2]] * 2).astype(int)
    array([[0, 1, 0, 0],
           [0, 1, 0, 0]])
    """
    array = as_real_array(labels, "labels", ndim=(2,))
    padded = np.pad(array, (0, 1), mode="edge")
    marked = (array != padded[1:, :-1]) | (array != padded[:-1, 1:]) | (array != padded[1:, 1:])
    return _core.benchmark.thin(without_rim(marked, mask_of(labels, array.shape)))


def boundaries_within(labels: Ints, mask: Bools | None) -> Bools:
    """Mark the boundaries between the pixels that a mask keeps."""
    return label_boundaries(labels if mask is None else np.ma.array(labels, mask=~mask))


def thin(image: ArrayLike) -> Bools:
    """Thin a binary image to lines one pixel wide, by Guo and Hall's algorithm.

    The result is that of MATLAB's ``bwmorph(image, 'thin', inf)`` and `skimage.morphology.thin`.

    Examples
    --------
    >>> thin(np.ones((3, 5))).astype(int)
    array([[0, 0, 0, 0, 0],
           [0, 1, 1, 1, 0],
           [0, 0, 0, 0, 0]])
    """
    return _core.benchmark.thin(as_real_array(image, "image", ndim=(2,)) != 0)


def match_pixels(predicted: ArrayLike, human: ArrayLike, *, tolerance: float = TOLERANCE) -> Ints:
    """Pair as many pixels of two binary maps as possible, one to one, preferring near pairs.

    Parameters
    ----------
    predicted, human : (H, W) array_like of bool
    tolerance : float
        How far apart a pair may lie, as a share of the image's diagonal.

    Returns
    -------
    pairs : (N, 2, 2) ndarray of int32
        For each pair, (row, column) in `predicted` and then in `human`.

    Examples
    --------
    >>> match_pixels(np.eye(1, 200, 50), np.eye(1, 200, 51)).tolist()
    [[[0, 50], [0, 51]]]
    """
    ours = as_real_array(predicted, "predicted", ndim=(2,)) != 0
    radius = as_tolerance(tolerance) * math.hypot(*ours.shape)
    pairs = _core.benchmark.match_pixels(ours, as_mask(human, "human", ours.shape), radius)
    return pairs.reshape(-1, 2, 2)


def as_tolerance(tolerance: float) -> float:
    """Check a tolerance."""
    name = "tolerance, a share of the image's diagonal,"
    return as_number(tolerance, name, minimum=0, maximum=MAX_TOLERANCE)
