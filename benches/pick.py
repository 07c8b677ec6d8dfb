"""Accuracy and speed of `select`, `propagate` with clicks, `proposals` and the corrections.

Each click lands on the pixel that is deepest in an error. The peers have scripts of their own:
selective_search_peer.py and sam_peer.py.
"""

import argparse
import functools
import itertools
import json
import time
from pathlib import Path

import numpy as np
from PIL import Image

import hierseg
import pick_sets
from harness import PROJECT, print_table
from hierseg.training.pick.clicks import next_click

CLICK_SETS = {
    "DAVIS": pick_sets.davis,
    "GrabCut": pick_sets.grabcut,
    "GrabCut-10": lambda: itertools.islice(pick_sets.grabcut(), 0, None, 3),
}
CLICKS = (1, 3, 5, 10)
COUNTS = (1, 10, 30, 100, 300, 1000)


def iou(found, truth):
    """Leave out the mixed pixels, which are -1."""
    return (found & (truth > 0)).sum() / ((truth > 0) | found & (truth == 0)).sum()


def box_of(mask):
    pixels = np.argwhere(mask)
    return np.concatenate([pixels.min(axis=0), pixels.max(axis=0) + 1])


def clicked(select, truth):
    """Return the IoU and the seconds after each click."""
    clicks, found, results = {True: [], False: []}, np.zeros(truth.shape, bool), []
    for _ in range(max(CLICKS)):
        pixel = tuple(next_click(truth > 0, found & (truth >= 0)))
        clicks[bool(truth[pixel] > 0)].append(pixel)
        start = time.process_time()
        found = select(clicks[True], clicks[False])
        seconds = time.process_time() - start
        results.append((iou(found, truth), seconds))
    return results


def click_row(results, box_ious=None):
    """Sum up `clicked` over images."""
    ious, seconds = np.moveaxis(results, -1, 0)
    return [
        *(f"{ious[:, count - 1].mean():.3f}" for count in CLICKS),
        f"{(np.diff(ious) < -0.1).sum()} of {np.diff(ious).size}",
        f"{np.mean(box_ious):.3f}" if box_ious else "",
        f"{1e3 * seconds.mean():.1f}",
    ]


def by_propagate(hierarchy, results, inside, outside):
    """Pass on the last of the `results`, and add the new one; unless they are None."""
    marks = np.zeros(hierarchy.shape, np.int32)
    for label, pixels in enumerate([inside, outside], 1):
        for pixel in pixels:
            marks[pixel] = label
    labels = hierarchy.propagate(marks, previous=results[-1] if results else None)
    if results is not None:
        results.append(labels)
    return labels == 1


def click_rows(examples, model):
    selected, continued, propagated, boxed, unaided = [], [], [], [], []
    for _, image, (truth,) in examples:
        hierarchy = hierseg.segment(image, model=model)
        selected.append(clicked(hierarchy.select, truth))
        continued.append(clicked(functools.partial(by_propagate, hierarchy, []), truth))
        propagated.append(clicked(functools.partial(by_propagate, hierarchy, None), truth))
        boxed.append(iou(hierarchy.select(box=box_of(truth > 0)), truth))
        objects = hierarchy.objects()
        ious = [iou(objects == label, truth) for label in range(1, objects.max() + 1)]
        unaided.append((max(ious, default=0), len(ious)))
    best, count = np.mean(unaided, axis=0)
    print(f"objects() finds {count:.1f} an image, of which the best has an IoU of {best:.3f}\n")
    return [
        ["select", *click_row(selected, boxed)],
        ["propagate, previous", *click_row(continued)],
        ["propagate", *click_row(propagated)],
    ]


def mean_best(ious):
    """Average over objects, given each one's IoU with the proposals in their order."""
    return [f"{np.mean([row[:count].max() for row in ious]):.3f}" for count in COUNTS]


def box_ious(boxes, box):
    sides = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    shared = sides.clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return shared / (areas + (box[2:] - box[:2]).prod() - shared)


def proposal_rows(model, peer_boxes):
    masks, boxes, peers, seconds, ceilings = [], [], [], [], []
    for name, image, (truth,) in pick_sets.coco("val"):
        hierarchy = hierseg.segment(image, model=model)
        start = time.process_time()
        hierarchy.proposals(100)
        seconds.append(time.process_time() - start)
        proposals = hierarchy.proposals(max(COUNTS))
        for label in np.unique(truth)[1:]:
            mask = truth == label
            held = np.bincount(hierarchy.basins[mask] - 1, minlength=hierarchy.n_basins)
            held = hierarchy.tree.accumulate(held)
            ceilings.append((held / (hierarchy.areas + mask.sum() - held)).max())
            shared = np.array([sum(held[node.index] for node in p.nodes) for p in proposals])
            masks.append(shared / ([p.area for p in proposals] + mask.sum() - shared))
            boxes.append(box_ious(np.array([p.box for p in proposals]), box_of(mask)))
            if peer_boxes:
                peers.append(box_ious(np.array(peer_boxes[name]), box_of(mask)))
    print(f"The best of all the nodes has a mean IoU of {np.mean(ceilings):.3f}")
    print(f"{len(masks)} objects; proposals(100) takes {1e3 * np.median(seconds):.0f} ms\n")
    rows = {"proposals, masks": masks, "proposals, boxes": boxes, "selective search, boxes": peers}
    return [[name, *mean_best(ious)] for name, ious in rows.items() if ious]


def correction_rows():
    """Time each correction on a fresh hierarchy of 4 megapixels, and on one that has had one."""
    photo = Image.open(PROJECT / "python/hierseg/samples/coffee.png").resize((2450, 1633))
    whole = hierseg.segment(np.asarray(photo), model="photo")
    column = np.flatnonzero(np.diff(whole.cut()[800]))[2]
    here, there = (800, column), (800, column + 1)
    calls = {
        "merge": lambda h: h.merge(here, there),
        "split": lambda h: h.split(here, there),
        "split a basin": lambda h: h.split(here, (800, column - 1)),
        "discard": lambda h: h.discard(here),
    }
    for name, call in calls.items():
        seconds = []
        for _ in range(3):
            hierarchy = hierseg.Hierarchy(whole.basins, whole.tree, whole.provenance)
            for _ in range(2):
                start = time.process_time()
                call(hierarchy)
                seconds.append(time.process_time() - start)
        yield name, *(f"{1e3 * np.median(seconds[turn::2]):.0f}" for turn in range(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="photo", help="such as photo-large")
    parser.add_argument("--parts", nargs="+", default=[*CLICK_SETS, "COCO", "corrections"])
    parser.add_argument("--selective-search", type=Path, help="what the peer's script wrote")
    options = parser.parse_args()
    for name in [part for part in options.parts if part in CLICK_SETS]:
        header = [name, *CLICKS, "Cost over 0.1", "Box", "ms a click"]
        print_table(header, click_rows(CLICK_SETS[name](), options.model))
        print()
    if "COCO" in options.parts:
        peer = options.selective_search and json.loads(options.selective_search.read_text())
        print_table(["COCO", *COUNTS], proposal_rows(options.model, peer))
    if "corrections" in options.parts:
        print_table(["4 megapixels", "ms the first time", "ms later"], correction_rows())


if __name__ == "__main__":
    main()
