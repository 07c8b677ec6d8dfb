"""Catchment basins, and the strength of the borders between them."""

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._checks import as_mask, as_real_array
from hierseg._types import Ints


def catchment_basins(landscape: ArrayLike, *, mask: ArrayLike | None = None) -> Ints:
    """Flood an image or a volume from its minima, leaving no dividing line.

    Parameters
    ----------
    landscape : (H, W) or (D, H, W) array_like
        Heights. A plateau is split by the distance to its outlets. NaN is masked out.
    mask : (H, W) array_like of bool, optional
        True on the pixels of an image to flood.

    Returns
    -------
    basins : ndarray of int32
        One face-connected region for each regional minimum, numbered from 1; 0 is masked out.

    Examples
    --------
    >>> catchment_basins([[0, 1, 5, 2, 0]])
    array([[1, 1, 1, 2, 2]], dtype=int32)
    """
    heights = np.require(as_real_array(landscape, "landscape", ndim=(2, 3)), np.float32, "A")
    if mask is not None:
        heights = np.where(as_mask(mask, "mask", heights.shape), heights, np.float32("nan"))
    volume = heights.reshape(-1, *heights.shape[-2:])
    return _core.watershed.watershed(volume).reshape(heights.shape)
