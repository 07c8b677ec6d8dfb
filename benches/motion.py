"""Fit the settings of `segment_motion`, and score it on videos that they were not fitted to.

Each video of DAVIS gives its pair of frames in both directions. It is scored with weights and a
stiffness that are fitted to the other videos alone. The choice of cues, the second frame's veto
and the defaults of the contour itself were settled with all videos in view. The last line is the
fit to all videos, for `hierseg.methods.motion.snapping`.

    python benches/motion.py [PICTURE.png]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from scipy.special import expit

import hierseg
from harness import DATA, PROJECT, print_table
from hierseg.methods.motion.flow import shared_motion
from hierseg.methods.motion.pieces import Pieces, Settings
from hierseg.picture import as_picture

sys.path.append(str(PROJECT / "tests" / "support"))
from contour_scenes import iou

# How much each kind of start counts. With one kind, the fit would lean on its shape.
STARTS = {"ellipse in the true box": 2, "that box": 1, "shifted ellipse": 1, "small ellipse": 0.2}
STIFFNESSES = 0, 0.1, 0.3, 1
N_ROUNDS = 2
MISS_COST = 2  # against a false pixel's
RIDGE = 2e-4


class Case(NamedTuple):
    video: str
    kind: str
    pieces: Pieces | None  # None if the contour has failed
    shares: np.ndarray  # of each piece, in the object
    truth: np.ndarray
    start: np.ndarray
    moving: np.ndarray  # within the contour, before it is snapped
    run: Callable

    def score_of_pieces(self, settings):
        chosen, areas = self.pieces.choose(settings), self.pieces.areas
        return (areas * self.shares)[chosen].sum() / (areas * np.maximum(chosen, self.shares)).sum()

    def result(self, settings):
        with patch("hierseg.methods.motion.snapping.FITTED", settings):
            return self.run().mask


def starts(truth, rng):
    (rows, columns), shape = ndimage.find_objects(np.uint8(truth))[0], truth.shape
    box = np.array([rows.start, columns.start, rows.stop, columns.stop])
    sides = np.tile(box[2:] - box[:2], 2)
    depths = ndimage.distance_transform_cdt(np.pad(truth, 1))[1:-1, 1:-1]
    heart = np.tile(np.unravel_index(depths.argmax(), shape), 2)
    shift = np.tile(rng.uniform(-0.2, 0.2, 2), 2) + rng.uniform(-0.1, 0.1, 4)
    yield hierseg.ellipse_mask(shape, box)
    yield hierseg.box_mask(shape, box.clip(8, np.tile(shape, 2) - 8))
    yield hierseg.ellipse_mask(shape, box + sides * shift)
    yield hierseg.ellipse_mask(shape, heart + sides * [-0.2, -0.2, 0.2, 0.2])


def cases_of(folder, rng):
    for names in ("00020", "00021"), ("00021", "00020"):
        frames = [hierseg.read_image(folder / f"{name}.jpg") for name in names]
        truth = hierseg.read_image(folder / f"{names[0]}_mask.png") > 0
        flow = hierseg.optical_flow(*frames)
        planes = np.moveaxis(flow, 2, 0).copy()
        for kind, start in zip(STARTS, starts(truth, rng), strict=True):
            run = partial(hierseg.segment_motion, *frames, start, flow=flow)
            contour = run(snap=False)
            pieces = shares = None
            if contour.status in ("converged", "max_iter"):
                motion = planes - shared_motion(planes, ~start)
                pieces = Pieces(as_picture(frames[0]), motion, start, contour.mask)
                shares = pieces.means(truth[None])[:, 0]
            yield Case(folder.name, kind, pieces, shares, truth, start, contour.mask, run)


def logistic_regression(cues, shares, counts):
    weights, counts = np.zeros(cues.shape[1]), counts / counts.sum()
    for _ in range(8):  # Newton's steps
        chances = expit(cues @ weights)
        curvature = cues.T * (counts * chances * (1 - chances)) @ cues + RIDGE * np.eye(
            len(weights)
        )
        weights -= np.linalg.solve(curvature, counts * (chances - shares) @ cues + RIDGE * weights)
    return tuple(weights.round(2).tolist())


def fit(cases):
    cases = [case for case in cases if case.pieces is not None]
    shares = np.concatenate([case.shares for case in cases])
    counts = np.concatenate(
        [STARTS[c.kind] * c.pieces.areas / (c.pieces.areas @ c.shares) for c in cases]
    )
    counts *= 1 + (MISS_COST - 1) * shares
    weights = ()
    for _ in range(N_ROUNDS):
        cues = np.vstack([case.pieces.cues(weights) for case in cases])
        weights += (logistic_regression(cues, shares, counts),)
    return max(
        (Settings(weights, stiffness) for stiffness in STIFFNESSES),
        key=lambda settings: sum(
            STARTS[case.kind] * case.score_of_pieces(settings) for case in cases
        ),
    )


def draw(path, cases, held_out):
    """Outline the contour of each video in red, and the held-out result in green."""
    pictures = []
    for case in cases:
        views = case.run.args[0], case.moving, case.result(held_out[case.video])
        frame, moving, found = (view[::2, ::2] for view in views)
        frame = hierseg.draw.draw_regions(frame, moving, color=(255, 0, 0))
        pictures.append(hierseg.draw.draw_regions(frame, found, color=(0, 255, 0)))
    pictures += [0 * pictures[0]] * (-len(pictures) % 4)
    rows = [np.hstack(pictures[first : first + 4]) for first in range(0, len(pictures), 4)]
    hierseg.io.write_picture(path, np.vstack(rows))


if __name__ == "__main__":
    rng, folders = np.random.default_rng(0), sorted((DATA / "davis2016_pairs").glob("*/"))
    cases = [case for folder in folders for case in cases_of(folder, rng)]
    held_out = {f.name: fit([case for case in cases if case.video != f.name]) for f in folders}
    scores = np.array(
        [[iou(m, c.truth) for m in (c.start, c.moving, c.result(held_out[c.video]))] for c in cases]
    )
    by_video = scores.reshape(len(folders), 2, len(STARTS), -1).mean(axis=1)
    rows = [
        *zip(held_out, by_video[:, 0], strict=True),
        *zip(STARTS, by_video.mean(axis=0), strict=True),
    ]
    print_table(
        ("IoU", "start", "contour", "snapped, held out"),
        [(name, *(f"{score:.3f}" for score in row)) for name, row in rows],
    )
    if sys.argv[1:]:
        draw(sys.argv[1], cases[:: 2 * len(STARTS)], held_out)
    print(fit(cases))
