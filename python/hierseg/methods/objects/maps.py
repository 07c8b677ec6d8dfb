"""The object network's answer for a picture, at one scale."""

import math
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.checks import check_size
from hierseg._base.types import Floats
from hierseg.model.encoder import ImageNetwork
from hierseg.model.network import sigmoid
from hierseg.picture import Picture
from hierseg.picture.filters import gaussian, resized
from hierseg.picture.scale import is_strip
from hierseg.picture.windows import blend_windows

_WINDOW_SIDE = 1024
_ENCODED_SIDE = 512  # an encoder's attention costs the square of a window's area
_STEP_SIGMA = 1
_CLEAR_STEP = 0.1  # in contrast from one pixel to the next, which is as likely an outline as not


class Maps(NamedTuple):
    """Planes that span a picture, at some resolution.

    Attributes
    ----------
    masks : (2, H, W) ndarray
        The chance that a pixel lies on an outline, and that it lies in an object.
    votes : (4, H / 2, W / 2) ndarray
        The way down and right to the object's centroid, in radii; the logarithm of that radius in
        the picture's own pixels, over `UNIT_RADIUS`; and the trust, or chance that these are right.
    scale : float
        The size of the copy that the network saw, relative to the picture's.
    """

    masks: Floats
    votes: Floats
    scale: float

    def reduced(self, shape: tuple[int, ...]) -> "Maps":
        """Return the maps at the resolution of a picture's own pixels."""
        half = tuple((side + 1) // 2 for side in shape)
        return Maps(resized(self.masks, shape), resized(self.votes, half), self.scale)


def maps_at(network: ImageNetwork, contrast: Floats, scale: float) -> Maps:
    """Run the network on a resized copy of one or three stretched bands."""
    shape = contrast.shape[1:]
    if is_strip(shape):  # any dash in it would pass for an object cut by the frame
        return _steps(contrast, scale)
    if scale != 1:
        shape = tuple(2 * math.ceil(side * scale / 2) for side in shape)
        check_size(f"the image at scale {scale:.3g}", *shape)

    def run(window: Picture) -> tuple[Floats, Floats]:
        (height, width), multiple = window.shape, network.architecture.alignment
        planes, is_blank = _core.methods.objects.network_input(window.bands, multiple)
        outputs = network(planes)
        masks = sigmoid(outputs["masks"][:, :height, :width])
        if is_blank:  # the padding would draw faint lines along the frame
            masks[:] = 0
        votes = outputs["votes"][:, : (height + 1) // 2, : (width + 1) // 2]
        return masks, _core.methods.objects.picture_votes(votes, scale)

    side = _ENCODED_SIDE if network.architecture.inputs[1:] else _WINDOW_SIDE
    masks, votes = blend_windows(run, Picture(resized(contrast, shape)), (1, 2), side)
    return Maps(masks, votes, scale)


def _steps(contrast: Floats, scale: float) -> Maps:
    """Take the steps in a thin strip as outlines."""
    smooth = np.array([gaussian(band, _STEP_SIGMA) for band in contrast])
    squares = np.zeros(smooth.shape[1:], np.float32)
    squares[1:] += np.square(np.diff(smooth, axis=1)).max(axis=0)
    squares[:, 1:] += np.square(np.diff(smooth, axis=2)).max(axis=0)
    masks = np.array([squares / (squares + np.float32(_CLEAR_STEP**2)), np.zeros_like(squares)])
    return Maps(masks, _core.image.zeros(4, [(n + 1) // 2 for n in contrast.shape[1:]]), scale)
