"""The labelled sets of the object benchmark. Needs no hierseg, so that peers can import it."""

from harness import DATA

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
