"""The object network's answer for a picture, at one scale."""

import math
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.checks import check_size
from hierseg._base.types import Floats
from hierseg.methods.objects.stretch import compress
from hierseg.model.encoder import ImageNetwork
from hierseg.model.network import sigmoid
from hierseg.picture import Picture
from hierseg.picture.windows import blend_windows

_WINDOW_SIDE = 1024
_ENCODED_SIDE = 512  # an encoder's attention costs the square of a window's area
_MIN_SIDE = 8  # pixels; in a narrower picture, any dash would pass for an object cut by the frame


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

    @property
    def sizes(self) -> Floats:
        """The logarithm of each vote's radius in the copy's pixels, over `UNIT_RADIUS`."""
        return np.asarray(self.votes[2] + np.float32(math.log(self.scale)))


def resized(planes: Floats, shape: tuple[int, ...]) -> Floats:
    """Interpolate (C, H, W) planes linearly, or average them where they shrink."""
    return planes if planes.shape[1:] == shape else _core.methods.objects.resize(planes, shape)


def maps_at(network: ImageNetwork, contrast: Floats, scale: float) -> Maps:
    """Run the network on a resized copy of one or three stretched bands."""
    shape = contrast.shape[1:]
    if scale != 1:
        shape = tuple(2 * math.ceil(side * scale / 2) for side in shape)
        check_size(f"the image at scale {scale:.3g}", *shape)

    def run(window: Picture) -> tuple[Floats, Floats]:
        (height, width), multiple = window.shape, network.architecture.alignment
        # Zeros look like the network's own padding. A mirror would complete the cut objects.
        planes = np.zeros((3, height + -height % multiple, width + -width % multiple), np.float32)
        planes[:, :height, :width] = compress(window.bands)
        outputs = network(planes)
        votes = outputs["votes"][:, : (height + 1) // 2, : (width + 1) // 2]
        votes[2] -= math.log(scale)
        votes[3] = sigmoid(votes[3])
        masks = sigmoid(outputs["masks"][:, :height, :width])
        if not window.bands.any():  # the padding would draw faint lines along the frame
            masks[:] = 0
        return masks, votes

    side = _ENCODED_SIDE if network.architecture.inputs[1:] else _WINDOW_SIDE
    masks, votes = blend_windows(run, Picture(resized(contrast, shape)), (1, 2), side)
    if min(contrast.shape[1:]) < _MIN_SIDE:
        masks[1] = votes[3] = 0
    return Maps(masks, votes, scale)
