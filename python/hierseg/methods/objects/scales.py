"""Objects of any size: the network sees the picture at each octave, and a gate blends its answers.

Seen too large, an object's texture passes for smaller objects. Seen too small, a clump passes for
one. So at each place the gate weighs a level against all coarser ones, from what they say there
and from how well each does over the whole image.
"""

from collections.abc import Sequence

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.objects.maps import Maps, resized
from hierseg.model import Network
from hierseg.model.network import sigmoid
from hierseg.model.objects import UNIT_RADIUS

OCTAVES = (1, 1 / 2, 1 / 4, 1 / 8)

_SIZE_SPREAD = 0.8  # of the logarithms of the sizes that the network is at its best with
_MAX_LAG = 1.25  # in the logarithm of how much a level finds
_MIN_SIDE = 24  # pixels, of a level
_TINY, _THIN = 20, 0.24  # a diameter in pixels, and the share of an object that is its outline


def octaves(side: int) -> list[float]:
    """Return the scales at which to see a picture whose shorter side is this long."""
    return [scale for scale in OCTAVES if scale == 1 or side * scale >= _MIN_SIDE]


def are_tiny(parts: Sequence[Maps], standings: Floats) -> bool:
    """Tell whether most objects are small or thin enough to be worth seeing at twice the size."""
    # Beside large objects that a coarse level finds well, what looks tiny is the ground's grain.
    if standings[0, 0] < standings[:, 0].max() - _MAX_LAG:
        return False
    totals = np.zeros(3)
    for masks, votes, _ in parts:
        sizes, trust = votes[2:, ::2, ::2]
        boundary = resized(masks[:1], sizes.shape)[0]
        # Each of these samples stands for 16 pixels, and so for this share of one object.
        shares = np.square(trust) * np.exp(-2 * sizes) * (16 / (np.pi * UNIT_RADIUS**2))
        totals += [shares.sum(), (shares * sizes).sum(), (shares * boundary).sum()]
    count, size, boundary = totals
    if count <= 1:
        return False
    return bool(2 * UNIT_RADIUS * np.exp(size / count) < _TINY or boundary / count > _THIN)


def standing(levels: Sequence[Maps]) -> Floats:
    """Sum up one scale of some pictures: how much it finds, and how sure it is of that."""
    trust = np.concatenate([maps.votes[3] for maps in levels], axis=None)
    sizes = np.concatenate([maps.sizes for maps in levels], axis=None)
    squares = np.square(trust) * np.exp(-0.5 * np.square(sizes / _SIZE_SPREAD))
    found = float((squares * trust).mean())
    return np.array([np.log(found + 1e-4), found / (squares.mean() + 1e-4)], np.float32)


def contexts(standings: Floats) -> Floats:
    """Given a `standing` for each level from the finest, compare each with the best coarser one."""
    rivals = [index + 1 + standings[index + 1 :, 0].argmax() for index in range(len(standings) - 1)]
    relative = standings - np.array([standings[:, 0].max(), 0], np.float32)
    return np.hstack([relative[:-1], relative[rivals]])


def _gate_planes(maps: Maps, scale: float, shape: tuple[int, ...]) -> Floats:
    """Return what the gate of a level at `scale` sees of some maps."""
    sizes, trust = resized(maps.votes[2:], shape)
    return np.array([*resized(maps.masks, shape), sizes + np.float32(np.log(scale)), trust])


def fused(gate: Network, levels: Sequence[Maps], standings: Floats) -> Maps:
    """Blend levels, each half as large as the last, into maps of the first one's resolution."""
    coarse = levels[-1]
    for fine, context in zip(levels[-2::-1], contexts(standings)[::-1], strict=True):
        shape = coarse.votes.shape[1:]
        seen = [_gate_planes(maps, fine.scale, shape) for maps in (fine, coarse)]
        seen.append(np.broadcast_to(context[:, None, None], (len(context), *shape)))
        share = sigmoid(gate(np.concatenate(seen))["share"])
        masks = _core.methods.objects.blend(fine.masks, coarse.masks, share)
        coarse = Maps(
            masks, _core.methods.objects.blend(fine.votes, coarse.votes, share), fine.scale
        )
    return coarse
