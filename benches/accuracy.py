"""The figures of docs/accuracy.md.

Name the parts to run, or none for all: bsds, large, objects, enlarged, approximations, pixels.
"""

import contextlib
import functools
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
from PIL import Image

import hierseg
from harness import DATA, print_table
from hierseg import cues, spectral, textons
from hierseg.benchmark import load_ground_truth
from hierseg.color import to_grey
from hierseg.io import read_values
from hierseg.methods import gpb, learned
from hierseg.training.published import PUBLISHED

BSDS = DATA / "bsds500"
MEASURES = ("ods", "ois", "ap", "covering", "pri", "vi")
HEADER = ("", "ODS", "OIS", "AP", "covering", "PRI", "VI")


@functools.cache
def validation():
    paths = sorted((BSDS / "images" / "val").glob("*.jpg"))
    truths = [load_ground_truth(BSDS / "groundTruth" / "val" / f"{p.stem}.mat") for p in paths]
    return [hierseg.read_image(path) for path in paths], truths, [path.stem for path in paths]


def row(name, segment, part=slice(None), **options):
    images, truths, _ = validation()
    return scored(name, [segment(image, **options) for image in images[part]], truths[part])


def scored(name, results, truths):
    scores = hierseg.evaluate(results, truths)
    return name, *(f"{getattr(scores, measure):.3f}" for measure in MEASURES)


def berkeley_row(part=slice(None)):
    _, truths, names = validation()
    paths = [BSDS / "berkeley_ucm2" / "val" / f"{name}.mat" for name in names[part]]
    return scored("Berkeley's gPb-owt-ucm", paths, truths[part])


def in_grey(image, **options):
    return hierseg.segment(to_grey(np.float32(np.moveaxis(image, -1, 0))), model="photo", **options)


def contours_alone(image):
    with mock.patch.object(learned.detector, "rescored", lambda stage, _: stage.graph):
        return hierseg.segment(image, model="photo")


def bsds():
    published = {f"gpb.color.{name}": array for name, array in PUBLISHED["color"].items()}
    model = replace(hierseg.Model.shipped(), arrays={**hierseg.Model.shipped().arrays, **published})
    rows = [
        row("default", hierseg.segment),
        row("photo", hierseg.segment, model="photo"),
        row("learned, without the learned merge order", contours_alone),
        row("learned, grey", in_grey),
        row("gpb", hierseg.segment, method="gpb"),
        row("gpb, published weights", hierseg.segment, method="gpb", model=model),
        row("gpb, grey", in_grey, method="gpb"),
        berkeley_row(),
    ]
    print_table(HEADER, rows)


def large():
    print_table(HEADER, [row("photo-large", hierseg.segment, model="photo-large")])


def approximations():
    finer = tuple(cue._replace(halvings=max(cue.halvings - 1, 0)) for cue in cues.COLOR_CUES)
    whole_bank = textons.FilterBank.approximating(textons.gpb_filters(), energy=0.9999)
    undone = {
        "discs on cells half as wide": [(cues, "COLOR_CUES", finer)],
        "the whole filter bank; 64 textons on 15,000 pixels, 10 iterations": [
            (gpb, "gpb_bank", lambda: whole_bank),
            (gpb, "N_SAMPLES", 15_000),
            (gpb, "fit_textons", functools.partial(textons.fit_textons, n_textons=64)),
            (textons, "_N_ITER", 10),
        ],
        "every pair of pixels in the affinity": [(spectral, "_PAIR_SPACING", 1)],
        "exact eigenvectors": [(spectral, "_ROUGH", spectral._EXACT)],
        "basins of unsmoothed mPb": [(spectral, "_BASIN_SIGMA", 0.1)],
    }

    def rows():
        for name, patches in undone.items():
            with contextlib.ExitStack() as stack:
                for patch in patches:
                    stack.enter_context(mock.patch.object(*patch))
                yield row(name, hierseg.segment, method="gpb")
        yield row("the paper's affinity", hierseg.segment, method="gpb", affinity="exponential")

    print_table(HEADER, list(rows()))


def pixels():
    part = slice(0, None, 25)
    rows = [
        row(name, hierseg.segment, part, method="gpb", eigenproblem=name)
        for name in ("basins", "pixels")
    ]
    print_table(HEADER, [*rows, berkeley_row(part)])


def through_enlargement(image):
    large = Image.fromarray(image).resize((4 * image.shape[1], 4 * image.shape[0]))
    hierarchy = hierseg.segment(np.asarray(large), model="photo")
    # Each original crack takes the strongest boundary between the centres of its two pixels.
    ucm2 = hierarchy.ucm2()
    reduced = np.zeros((2 * image.shape[0] + 1, 2 * image.shape[1] + 1), np.float32)
    reduced[1::2, 2:-1:2] = ucm2[5::8, 5:-4].reshape(image.shape[0], -1, 8).max(axis=2)
    reduced[2:-1:2, 1::2] = ucm2[5:-4, 5::8].reshape(-1, 8, image.shape[1]).max(axis=1)
    around = (
        reduced[1:-2:2, 2:-1:2],
        reduced[3::2, 2:-1:2],
        reduced[2:-1:2, 1:-2:2],
        reduced[2:-1:2, 3::2],
    )
    reduced[2:-1:2, 2:-1:2] = np.max(around, axis=0)
    return hierseg.berkeley.from_ucm2(np.pad(reduced[1:-1, 1:-1], 1, "edge"))


def enlarged():
    print_table(HEADER, [row("enlarged 4x, segmented, reduced", through_enlargement)])


def best_union(hierarchy, inside, known, count=3):
    """The best IoU of a union of at most `count` nodes, exactly, by Dinkelbach's iteration."""
    tree, n = hierarchy.tree, hierarchy.n_basins
    hits, misses = (
        tree.accumulate(np.bincount(hierarchy.basins[part & known], minlength=n + 1)[1:]).tolist()
        for part in (inside, ~inside)
    )
    iou, size = 0.0, (inside & known).sum()
    while True:
        # For each node and each number of regions under it: (gain, hits, misses).
        alone = [(hit - iou * miss, hit, miss) for hit, miss in zip(hits, misses, strict=True)]
        best = [[(0, 0, 0)] + [max(own, (0, 0, 0))] * count for own in alone]
        for node, (a, b) in enumerate(tree.children.tolist(), n):
            for k in range(1, count + 1):
                for x, y in zip(best[a][: k + 1], best[b][k::-1], strict=True):
                    best[node][k] = max(best[node][k], (x[0] + y[0], x[1] + y[1], x[2] + y[2]))
        _, hit, miss = best[-1][count]
        if hit / (size + miss) <= iou:
            return iou
        iou = hit / (size + miss)


def objects():
    def grabcut():
        for path in sorted((DATA / "grabcut" / "images").iterdir()):
            if not path.stem.isdigit():  # the numbered images are from the BSDS
                yield (
                    hierseg.read_image(path),
                    read_values(DATA / "grabcut" / "masks" / f"{path.stem}.png"),
                )

    def horses():
        for path in sorted((DATA / "weizmann_horses" / "masks").iterdir()):
            mask = read_values(path)
            image = Image.open(DATA / "weizmann_horses" / "rgb" / f"{path.stem}.jpg")
            yield np.asarray(image.convert("RGB").resize(mask.shape[::-1])), mask

    rows = []
    for name, cases in (("GrabCut, 30 images", grabcut), ("Weizmann horses, 224 images", horses)):
        ious = [
            [
                best_union(
                    hierseg.segment(image, method=m, model="photo"), mask == 255, mask != 128
                )
                for m in ("learned", "gpb")
            ]
            for image, mask in cases()
        ]
        rows.append((name, *(f"{iou:.3f}" for iou in np.mean(ious, axis=0))))
    print_table(("", "learned", "gpb"), rows)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (bsds, large, objects, enlarged, approximations, pixels)
    }
    for name in sys.argv[1:] or parts:
        print(f"\n{name}")
        parts[name]()
