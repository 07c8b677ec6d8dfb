"""The labelled sets of the object benchmark. Needs no hierseg, so that peers can import it."""

import functools
import time

from skimage.io import imread
from skimage.segmentation import felzenszwalb

from harness import DATA, print_table, race

FITTED = (
    "nuclei_dsb2018",
    "cells_phase_usiigaci",
    "cells_axons",
    "particles_emps",
    "grains_metal_tbm",
    "grains_gravel",
)
UNSEEN = (
    "nuclei_monuseg",
    "cells_cornea",
    "cells_phase_deepcell",
    "bacteria_deepcell",
    "fields_denmark",
)
SETS = FITTED + UNSEEN
PARTIAL = ("cells_cornea", "fields_denmark")  # label 0 is unlabelled, not background
TIMED = {
    "grey, 98 nuclei": DATA / "nuclei_dsb2018/val/images/fluo_98a463483f.png",
    "colour, 151 nuclei": DATA / "nuclei_monuseg/val/images/TCGA-A6-6782.png",
    "small stones, seen at twice the size": DATA / "free_photos/gravel.png",
}


def files(name, split):
    """Return the (image, labels) paths of one split of a set."""
    folder = DATA / name / split
    labels = {path.stem: path for path in (folder / "labels").iterdir()}
    return [(path, labels[path.stem]) for path in sorted((folder / "images").iterdir())]


def print_times(method, objects, clock=time.process_time):
    """Time a function from an image to its objects beside felzenszwalb."""
    rows, peer = [], functools.partial(felzenszwalb, scale=100)
    for name, path in TIMED.items():
        calls = {call: functools.partial(call, imread(path)) for call in (objects, peer)}
        ours, theirs = race(calls, repeats=11, clock=clock).values()
        rows.append((name, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"{ours / theirs:.2f}"))
    print_table(("512 x 512", f"{method}, ms", "felzenszwalb, ms", "Ratio"), rows)
