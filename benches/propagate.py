"""Accuracy and speed of `Hierarchy.propagate` on the GrabCut set, beside two peers.

The peers take minutes, so their scores are kept in propagate_peers.json. Delete that file to
measure them again.

Every method gets the same marks and no box, and mixed pixels are not scored. `propagate`'s
constants were tuned on other images: Weizmann horses, DAVIS frames and drawn cells.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
from PIL import Image

import hierseg
from harness import DATA, print_table, race

FOLDER = DATA / "grabcut"
PEER_SCORES = Path(__file__).with_name("propagate_peers.json")
SETS = ("scribbles_1", "scribbles_2")
OBJECT, BACKGROUND = 1, 2


def cases():
    """Yield each image's name, pixels, true mask and scribbles by set."""
    for path in sorted((FOLDER / "images").iterdir()):
        name = f"{path.stem}.png"
        truth = np.asarray(Image.open(FOLDER / "masks" / name).convert("L"))
        marks = {folder: np.asarray(Image.open(FOLDER / folder / name)) for folder in SETS}
        yield path.stem, np.asarray(Image.open(path).convert("RGB")), truth, marks


def iou(found, truth):
    """Leave out the mixed pixels, which are neither 0 nor 255."""
    inside = truth == 255
    return float((found & inside).sum() / (inside | found & (truth == 0)).sum())


def grabcut(image, marks):
    import cv2

    cv2.setRNGSeed(0)
    state = np.uint8([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD])[marks]
    cv2.grabCut(image, state, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return np.isin(state, (cv2.GC_FGD, cv2.GC_PR_FGD))


def random_walker(image, marks):
    from skimage.segmentation import random_walker

    return random_walker(image, marks, mode="bf", channel_axis=-1) == OBJECT


def nearest_in_the_ultrametric(hierarchy, marks):
    """The paper's rule. A basin follows the most marks under its lowest marked ancestor."""
    counts = [
        np.bincount(hierarchy.basins[marks == mark] - 1, minlength=hierarchy.n_basins)
        for mark in (OBJECT, BACKGROUND)
    ]
    votes = hierarchy.tree.accumulate(np.column_stack(counts))
    for node in np.flatnonzero(~votes.any(axis=1))[::-1]:
        votes[node] = votes[hierarchy.parents[node]]
    return (votes[:, 0] > votes[:, 1])[hierarchy.basins - 1]


PEERS = {"OpenCV grabCut": grabcut, "scikit-image random_walker": random_walker}


def peer_scores():
    """Return ``scores[peer][set][image]``."""
    if not PEER_SCORES.exists():
        scores = {peer: {folder: {} for folder in SETS} for peer in PEERS}
        for name, image, truth, marks in cases():
            for peer, solve in PEERS.items():
                for folder in SETS:
                    scores[peer][folder][name] = round(iou(solve(image, marks[folder]), truth), 4)
        PEER_SCORES.write_text(json.dumps(scores) + "\n")
    return json.loads(PEER_SCORES.read_text())


def mean_scores(by_set):
    """Average over all images, then over those that are not in BSDS, which have no number."""
    return [
        f"{statistics.mean(s for name, s in by_set[folder].items() if keeps(name)):.3f}"
        for keeps in (bool, lambda name: not name.isdigit())
        for folder in SETS
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="learned")
    method = parser.parse_args().method
    ours, papers = ({folder: {} for folder in SETS} for _ in range(2))
    seconds = []
    for name, image, truth, marks in cases():
        hierarchy = hierseg.segment(image, method=method, model="photo")
        for folder in SETS:
            start = time.process_time()
            labels = hierarchy.propagate(marks[folder])
            seconds.append(time.process_time() - start)
            ours[folder][name] = iou(labels == OBJECT, truth)
            papers[folder][name] = iou(nearest_in_the_ultrametric(hierarchy, marks[folder]), truth)
    scores = {f"propagate ({method})": ours, "the paper's rule": papers, **peer_scores()}
    print_table(
        ["Mean IoU", "Set 1", "Set 2", "Set 1, not in BSDS", "Set 2, not in BSDS"],
        [[name, *mean_scores(by_set)] for name, by_set in scores.items()],
    )
    print(f"\npropagate: median {1e3 * np.median(seconds):.1f} ms of CPU time,", end=" ")
    print(f"slowest {1e3 * max(seconds):.1f} ms\n")

    _, image, _, marks = next(cases())
    marks, hierarchy = marks[SETS[0]], hierseg.segment(image, method=method, model="photo")
    calls = {
        "propagate": lambda: hierarchy.propagate(marks),
        "segment, then propagate": lambda: hierseg.segment(
            image, method=method, model="photo"
        ).propagate(marks),
        **{peer: lambda solve=solve: solve(image, marks) for peer, solve in PEERS.items()},
    }
    times = race(calls, repeats=1)
    print_table(
        ["First image", "ms", "Ratio"],
        [[name, f"{1e3 * s:.1f}", f"{s / times['propagate']:.0f}"] for name, s in times.items()],
    )


if __name__ == "__main__":
    main()
