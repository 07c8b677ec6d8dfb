"""The BSDS benchmark beside pyEdgeEval (``pip install pyEdgeEval``), and on unusual inputs."""

import argparse
import time

import numpy as np
from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts
from scipy import ndimage

import hierseg
from harness import DATA, print_table
from hierseg.benchmark import BoundaryScores, GroundTruth, label_boundaries, load_ground_truth
from hierseg.berkeley import read_ucm2

RESULTS, TRUTH = DATA / "bsds500/berkeley_ucm2/val", DATA / "bsds500/groundTruth/val"


def timed(call, *arguments, **options):
    """Return a call's value, and its CPU seconds on all threads: the peer uses one core."""
    start = time.process_time()
    return call(*arguments, **options), time.process_time() - start


def peer_scores(edge_maps, truths, thresholds):
    counts = [
        evaluate_boundaries_threshold_multiple_gts(thresholds, edges, np.uint8(truth.boundaries))
        for edges, truth in zip(edge_maps, truths, strict=True)
    ]
    return BoundaryScores(thresholds, np.int64(counts).swapaxes(1, 2))


def compare_with_peer(paths, n_thresholds):
    edge_maps = [np.float64(read_ucm2(path).boundaries()) for path in paths]
    truths = [load_ground_truth(TRUTH / path.name) for path in paths]
    scores, ours = timed(hierseg.evaluate, edge_maps, truths, n_thresholds=n_thresholds)
    peer, theirs = timed(peer_scores, edge_maps, truths, scores.boundaries.thresholds)
    print(f"\nBoundaries of {len(paths)} images at {n_thresholds} thresholds\n")
    print_table(
        ["scorer", "ODS", "CPU s", "ratio"],
        [
            [name, f"{figures.ods.f:.4f}", f"{seconds:.3f}", f"{seconds / ours:.0f}"]
            for name, figures, seconds in [
                ("hierseg", scores.boundaries, ours),
                ("pyEdgeEval", peer, theirs),
            ]
        ],
    )


def score_whole_split():
    start = time.perf_counter()
    scores, seconds = timed(hierseg.evaluate, RESULTS, TRUTH)
    print(f"{scores}\n{time.perf_counter() - start:.1f} s, or {seconds:.1f} CPU s, from the files")


def unusual_inputs(path):
    hierarchy, truth = read_ucm2(path), load_ground_truth(TRUTH / path.name)
    edges, shape = hierarchy.boundaries(), hierarchy.shape
    noise = np.random.default_rng(0).random(shape)

    def changed(change):
        return change(edges), GroundTruth(tuple(map(change, truth.boundaries)))

    def enlarged(factor):
        def enlarge(labels):
            return labels.repeat(factor, axis=0).repeat(factor, axis=1)

        people = tuple(label_boundaries(enlarge(labels)) for labels in truth.labels)
        larger = hierseg.Hierarchy(enlarge(hierarchy.basins), hierarchy.tree)
        return larger.boundaries(), GroundTruth(people)

    cases = {
        "contours": (edges, truth),
        "thick contours": (ndimage.gaussian_filter(edges, 2) ** 0.5, truth),
        "noise": (noise, truth),
        "ramp": (np.broadcast_to(np.linspace(0, 1, shape[1]), shape), truth),
        "checkerboard": (noise * (np.indices(shape).sum(axis=0) % 2), truth),
        "64 x 64": changed(lambda image: image[128:192, 128:192]),
        "enlarged 3 times": enlarged(3),
        "enlarged 9 times": enlarged(9),
        "tiled 3 x 3": changed(lambda image: np.tile(image, (3, 3))),
        "one row": changed(lambda image: image.reshape(1, -1)),
        "one column": changed(lambda image: image.reshape(-1, 1)),
    }
    seconds = {
        name: timed(hierseg.evaluate, *case, kind="edges")[1] for name, case in cases.items()
    }
    print("\nBoundaries of one image at 99 thresholds\n")
    print_table(
        ["input", "pixels", "CPU s", "ratio"],
        [
            [name, cases[name][0].size, f"{cost:.3f}", f"{cost / seconds['contours']:.1f}"]
            for name, cost in seconds.items()
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=3, help="how many the peer scores")
    parser.add_argument("--thresholds", type=int, default=9, help="and at how many thresholds")
    arguments = parser.parse_args()
    files = sorted(RESULTS.glob("*.mat"))
    score_whole_split()
    compare_with_peer(files[: arguments.images], arguments.thresholds)
    unusual_inputs(files[0])
