"""Draw the pictures of docs/training.md, and print its scores. This takes about two minutes."""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import hierseg
from hierseg.cli import main
from hierseg.draw import draw_regions
from hierseg.export import write_rois
from hierseg.io import read_values, write_picture

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"
sys.path.append(str(PROJECT / "benches"))

import adapt  # noqa: E402
from object_sets import files  # noqa: E402

N_OUTLINED = 20
TISSUE = "nuclei_monuseg"
COMMANDS = (
    "objects smears -o first",
    "train smears/a.png a_rois.zip --partial -o nuclei.npz",
    "objects smears -o second --model nuclei.npz",
)


def smears():
    """The three bright-field images of the split, first that in which nuclei are outlined."""
    pairs = [pair for pair in files("nuclei_dsb2018", "val") if pair[0].stem.startswith("bright")]
    return [(hierseg.read_image(image), read_values(labels)) for image, labels in pairs[::-1]]


def outlines(truth, count):
    return adapt.outlined(truth, count, 0, np.random.default_rng(0))


def f1(objects, cases):
    images, truths = zip(*cases, strict=True)
    return hierseg.evaluate_objects(list(map(objects, images)), truths).f1


def shipped(image):
    return hierseg.segment(image, model="objects").objects()


def walk_through(cases):
    """Run the page's commands, draw their results, and return the new model's score."""
    Path("smears").mkdir()
    for name, (image, _) in zip("abc", cases, strict=True):
        write_picture(f"smears/{name}.png", image)
    write_rois("a_rois.zip", labels := outlines(cases[0][1], N_OUTLINED)[0])
    for command in COMMANDS:
        main(command.split(), standalone_mode=False)
    panels = [hierseg.read_image(f"{run}/pictures/b.png") for run in ("first", "second")]
    panels.insert(1, draw_regions(cases[0][0], labels))
    strip = np.hstack([np.pad(panel, ((0, 0), (3, 3), (0, 0))) for panel in panels])[:, 3:-3]
    Image.fromarray(strip).save(IMAGES / "training.jpg", quality=80, subsampling=0)
    return f1(lambda image: hierseg.segment(image, model="nuclei.npz").objects(), cases[1:])


def plot(curves):
    figure, axes = plt.subplots(figsize=(5.6, 3.2), layout="constrained")
    for name, curve in curves.items():
        print(name, {count: round(score, 3) for count, score in curve.items()})
        axes.plot(*zip(*sorted(curve.items()), strict=True), "o-", label=name)
    axes.set_xscale("symlog", linthresh=5, linscale=0.4)
    ticks = sorted({count for curve in curves.values() for count in curve})
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(xlabel="Outlined objects", ylabel="F1 on other images", xlim=(-0.6, 1.15 * ticks[-1]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(IMAGES / "training-curve.png", dpi=100)


if __name__ == "__main__":
    (image, truth), *others = cases = smears()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        smear = {0: f1(shipped, others), N_OUTLINED: walk_through(cases)}
    for count in (5, 10, 30):
        smear[count] = f1(adapt.adapted([(image, *outlines(truth, count))], True), others)
    train, val = (adapt.read(TISSUE, split) for split in ("train", "val"))
    tissue = {0: f1(shipped, val)}
    for count in (10, 20, 50, 200):
        tissue[count] = f1(adapt.adapted(adapt.few_labels(TISSUE, train, count), True), val)
    plot({"The smears": smear, "Nuclei in H&E, with six strokes": tissue})
