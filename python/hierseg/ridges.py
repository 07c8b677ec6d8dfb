"""The direction and crest of the ridges in a map of boundary strength."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_floats, as_number, check_shape
from hierseg._base.types import Floats
from hierseg.picture.filters import gaussian, gaussian_reach, in_tiles

_ANGLE_STEPS = 256


def ridge_orientation(strength: ArrayLike, *, sigma: float = 2.0) -> Floats:
    """Return the angle t in [0, pi] at which a ridge runs, along (cos t, sin t), at each pixel.

    Examples
    --------
    >>> np.degrees(ridge_orientation(np.eye(15))[7, 7]).round()
    np.float32(45.0)
    """
    plane = as_floats(strength, "strength")
    cosine, sine, _ = structure_tensor(plane, as_number(sigma, "sigma", minimum=0.5, maximum=100))
    return np.asarray((np.arctan2(-sine, -cosine) + np.pi) / 2, np.float32)


def structure_tensor(plane: Floats, sigma: float) -> Sequence[Floats]:
    """Return ``(c cos 2t, c sin 2t, e)``: slopes have energy e, of which c lies across angle t.

    Unlike curvature, this tells the direction on a ridge's flanks as well as on its crest.
    """

    def of_tile(tile: Floats) -> Sequence[Floats]:
        down, across = (gaussian(tile, sigma / 2, order=order) for order in ((1, 0), (0, 1)))
        dd, aa, da = (gaussian(product, sigma) for product in (down**2, across**2, down * across))
        return aa - dd, -2 * da, aa + dd

    reach = gaussian_reach(sigma / 2) + gaussian_reach(sigma)
    return in_tiles(of_tile, plane, reach=reach, count=3)


def suppress_non_maxima(strength: ArrayLike, orientation: ArrayLike | None = None) -> Floats:
    """Thin boundaries to their crests, setting their flanks to 0.

    Parameters
    ----------
    strength : (H, W) array_like
    orientation : (H, W) array_like, optional
        The angle at which the boundary runs, in radians. By default, `ridge_orientation`.

    Examples
    --------
    >>> suppress_non_maxima([[1, 2, 3, 2, 0]] * 2)
    array([[0., 0., 3., 0., 0.],
           [0., 0., 3., 0., 0.]], dtype=float32)
    """
    plane = as_floats(strength, "strength")
    angle = ridge_orientation(plane) if orientation is None else orientation
    angle = as_floats(angle, "orientation")
    check_shape(angle, "orientation", plane.shape)
    steps = np.rint(angle * np.float32(_ANGLE_STEPS / np.pi)).astype(np.int32).astype(np.uint8)
    return _core.contours.suppress_non_maxima(plane, steps, _ANGLE_STEPS)
