"""A contour of motion, mended by the first frame's looks unless the second frame objects."""

from dataclasses import replace

import numpy as np

from hierseg._base.types import Bools, Floats
from hierseg.methods.active_contour.contour import Contour, level_set_of
from hierseg.methods.motion.flow import Frames, shared_motion, some_pixels
from hierseg.methods.motion.pieces import Pieces, Settings
from hierseg.picture import Picture

# From benches/motion.py, which fits them to 13 videos of DAVIS 2016 (Perazzi et al.).
FITTED = Settings(
    weights=(
        (-1.58, 0.98, 2.08, -1.42, 1.18, -0.99, 1.09, 0.6, -0.02),
        (-2.46, 1.07, 1.12, -0.73, 0.63, -1.04, 2.29, 0.51, 0.46),
    ),
    stiffness=0.3,
)

_SURE_VOTE = 0.03  # the difference in grey level
_VETO = 0.65  # the contour's lead among the votes; spilt flow seldom has half


def snapped(
    contour: Contour,
    frames: Frames,
    flow: Floats,
    camera: Floats,
    start: Bools,
    valid: Bools | None,
) -> Contour:
    """Mend a contour with pixels on both sides, given the (2, H, W) flow and the camera's."""
    pieces = Pieces(Picture(frames.colors[0], valid), flow - camera, start, contour.mask)
    chosen = pieces.choose(FITTED)
    if chosen.all() or not chosen.any():
        return contour
    mended = pieces.paint(chosen)
    if _lead(contour.mask, mended, frames, shared_motion(flow, contour.mask), camera) > _VETO:
        return contour
    return replace(contour, level_set=level_set_of(mended))


def _lead(mask: Bools, rival: Bools, frames: Frames, own: Floats, camera: Floats) -> float:
    """Return how much better a mask explains the second frame than its rival, from -1 to 1.

    Each pixel on which they differ votes for the motion that finds its grey level again: the
    object's `own`, or the camera's. An object that differs by motion alone wins nearly all.
    """
    pixels, leads = some_pixels(mask != rival), []
    for order in (1, -1):  # a user's flow may have its components either way round
        as_object, as_ground = (frames.mismatches(pixels, way[::order]) for way in (own, camera))
        votes = np.tanh((as_ground - as_object) / _SURE_VOTE)
        leads.append(np.where(mask[pixels], votes, -votes).sum() / (abs(votes).sum() + 1))
    return float(max(leads))
