"""Objects of any size: the network sees the picture at each octave, and a gate blends its answers.

Seen too large, an object's texture passes for smaller objects. Seen too small, a clump passes for
one. So at each place the gate weighs a level against all coarser ones, from what they say there
and from how well each does over the whole image.
"""

from collections.abc import Sequence

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg._threads import in_threads
from hierseg.methods.objects.maps import Maps
from hierseg.model import Network
from hierseg.model.network import sigmoid
from hierseg.picture import Picture
from hierseg.picture.filters import resized
from hierseg.picture.windows import blend_windows

OCTAVES = (1, 1 / 2, 1 / 4, 1 / 8)

_MAX_LAG = 1.25  # in the logarithm of how much a level finds
_MIN_SIDE = 24  # pixels, of a level
# By the share of an object that is its outline: 0.24 is that of a disc about 17 pixels across.
_ENLARGEMENTS = {0.36: 2, 0.24: 1.5}


def octaves(side: int) -> list[float]:
    """Return the scales at which to see a picture whose shorter side is this long."""
    return [scale for scale in OCTAVES if scale == 1 or side * scale >= _MIN_SIDE]


def enlargement(parts: Sequence[Maps], standings: Floats) -> float:
    """Return the scale, from 1, at which most objects are no longer too small or too thin."""
    # Beside large objects that a coarse level finds well, what looks tiny is the ground's grain.
    if standings[0, 0] < standings[:, 0].max() - _MAX_LAG:
        return 1
    count, outlines = np.sum(list(in_threads(_outline_shares, parts)), axis=0)
    fitting = (scale for share, scale in _ENLARGEMENTS.items() if outlines > share * count)
    return next(fitting, 1) if count > 1 else 1


def _outline_shares(maps: Maps) -> list[float]:
    boundary = resized(maps.masks[:1], maps.votes[0, ::2, ::2].shape)[0]
    return _core.methods.objects.outline_shares(maps.votes, boundary)


def standing(levels: Sequence[Maps]) -> Floats:
    """Sum up one scale of some pictures: how much it finds, and how sure it is of that."""
    sums = [_core.methods.objects.trust_sums(maps.votes, maps.scale) for maps in levels]
    found, squares = np.sum(sums, axis=0) / sum(maps.votes[0].size for maps in levels)
    return np.array([np.log(found + 1e-4), found / (squares + 1e-4)], np.float32)


def contexts(standings: Floats) -> Floats:
    """Given a `standing` for each level from the finest, compare each with the best coarser one."""
    rivals = [index + 1 + standings[index + 1 :, 0].argmax() for index in range(len(standings) - 1)]
    relative = standings - np.array([standings[:, 0].max(), 0], np.float32)
    return np.hstack([relative[:-1], relative[rivals]])


def fused(gate: Network, levels: Sequence[Maps], standings: Floats) -> Maps:
    """Blend levels, from the finest, into the first. They are overwritten.

    The `standings` may go on past the levels, if the last of those is a blend already.
    """
    if len(levels) > 2 and levels[0].scale > 1:  # as in the survey, which enlarges last
        levels = [levels[0], fused(gate, levels[1:], standings[1:])]

    def shares(seen: Picture) -> list[Floats]:
        return [sigmoid(gate(seen.bands)["share"])]

    coarse = levels[-1]
    for fine, context in reversed(list(zip(levels[:-1], contexts(standings), strict=False))):
        seen = _core.methods.objects.gate_planes(fine[:2], coarse[:2], fine.scale, context.tolist())
        (share,) = blend_windows(shares, Picture(seen))
        _core.methods.objects.blend(fine.masks, coarse.masks, share)
        _core.methods.objects.blend(fine.votes, coarse.votes, share)
        coarse = fine
    return coarse
