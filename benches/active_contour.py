"""Active contours beside scikit-image's Chan-Vese, which is timed with its defaults.

With --davis it scores all the frame pairs, which takes Chan-Vese a few minutes. The
contours are not snapped; motion.py scores that.
"""

import sys
import time

import numpy as np
from skimage.segmentation import chan_vese

import hierseg
from harness import DATA, PROJECT, print_table, race
from hierseg.methods.motion import optical_flow

sys.path.append(str(PROJECT / "tests" / "support"))
from contour_scenes import ellipse_in_box_of, iou, two_textures


def chan_vese_iou(image, truth, start, by_default):
    """Return the best of the default result's two sides, and of a run from our start."""
    # With its default mu and tol it stops within a few iterations of a start given as a mask.
    started = chan_vese(image, mu=0.05, init_level_set=start - 0.5, tol=1e-4, max_num_iter=200)
    return max(iou(mask, truth) for mask in (by_default, ~by_default, started))


def compare(name, image, truth, start):
    masks = {}
    ours, theirs = race(
        {
            "ours": lambda: masks.update(ours=hierseg.active_contour(image, start).mask),
            "theirs": lambda: masks.update(theirs=chan_vese(image)),
        },
        repeats=3,
    ).values()
    scores = iou(masks["ours"], truth), chan_vese_iou(image, truth, start, masks["theirs"])
    return name, *(f"{s:.3f}" for s in scores), f"{ours * 1e3:.0f}", f"{theirs / ours:.0f}x"


def textures():
    pairs = [("two-peaked", "normal"), ("normal", "two-peaked"), ("skewed", "normal")]
    for inner, outer in [*pairs, ("uniform", "normal")]:
        yield compare(f"{inner} in {outer}", *two_textures(inner, outer, rng=1))
    image, truth, start = two_textures("normal", "normal", rng=1)
    yield compare("means 4 sigmas apart", image + 4 * truth, truth, start)


def score_pair(folder):
    """Return the IoU of the start and of each method, then our time and Chan-Vese's."""
    frames = [hierseg.read_image(folder / name) for name in ("00020.jpg", "00021.jpg")]
    truth = hierseg.read_image(folder / "00020_mask.png") > 0
    start, flow = ellipse_in_box_of(truth), optical_flow(*frames)
    magnitude = np.linalg.norm(flow, axis=2)
    began = time.perf_counter()
    by_default = chan_vese(magnitude)
    between = time.perf_counter()
    contours = [hierseg.segment_motion(*frames, start, flow=flow, snap=False)]
    ended = time.perf_counter()
    contours.append(
        hierseg.segment_motion(*frames, start, flow=flow, features="flow+grey", snap=False)
    )
    contours.append(hierseg.active_contour(frames[0], start))
    baselines = iou(start, truth), chan_vese_iou(magnitude, truth, start, by_default)
    return *baselines, *(iou(c.mask, truth) for c in contours), ended - between, between - began


def davis():
    rows = {path.name: score_pair(path) for path in sorted((DATA / "davis2016_pairs").glob("*/"))}
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    for name, (*scores, ours, theirs) in rows.items():
        yield name, *(f"{s:.3f}" for s in scores), f"{ours * 1e3:.0f}", f"{theirs / ours:.0f}x"


if __name__ == "__main__":
    if "--davis" in sys.argv:
        header = ("pair", "ellipse", "Chan-Vese", "flow", "flow+grey", "colour", "ms", "speed")
        print_table(header, davis())
    else:
        print_table(("scene", "IoU", "Chan-Vese IoU", "ms", "speed"), textures())
