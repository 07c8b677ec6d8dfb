"""The fragment model, alone and with each hierarchy.

python benches/fragments.py            times, on drawn teapots
python benches/fragments.py teapots    scores on drawn teapots
python benches/fragments.py horses     scores on the Weizmann horses, in colour
python benches/fragments.py grey       the same on their grey images
"""

import sys
import time

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import hierseg
from harness import DATA, print_table, race
from hierseg.draw import outlines
from hierseg.synthetic import clutter, teapot

HORSES = DATA / "weizmann_horses"
SAME_PHOTOGRAPH = {146: 4, 219: 71, 171: 118, 205: 175, 203: 180, 274: 240, 264: 263}
# BSDS500 images that show horses or mules.
NOT_NEGATIVE = {"113009", "113016", "113044", "187003", "216041", "28075"}


def horse_halves(mode):
    """Deal the horses alternately to the fitting half and the scored half; twins stay together."""
    numbers = sorted(int(path.stem[5:]) for path in (HORSES / "masks").glob("*.png"))
    originals = [number for number in numbers if number not in SAME_PHOTOGRAPH]
    halves = [], []
    for number in numbers:
        mask = np.asarray(Image.open(HORSES / f"masks/horse{number:03}.png")) > 0
        image = Image.open(HORSES / ("rgb" if mode == "RGB" else "gray") / f"horse{number:03}.jpg")
        image = np.asarray(image.convert(mode).resize(mask.shape[::-1], Image.Resampling.LANCZOS))
        halves[originals.index(SAME_PHOTOGRAPH.get(number, number)) % 2].append((image, mask))
    return halves


def scenes(split, mode):
    paths = sorted((DATA / "bsds500/images" / split).glob("*.jpg"))
    return [np.asarray(Image.open(p).convert(mode)) for p in paths if p.stem not in NOT_NEGATIVE]


def pasted(image, mask, scene, rng):
    """Mirror an example, rescale it by 0.5 to 2, and put it anywhere in a larger scene."""
    size = np.rint(np.multiply(mask.shape[::-1], 2 ** rng.uniform(-1, 1))).astype(int)
    whole = np.maximum([480, 360], size * 1.4).astype(int)
    corner = tuple(rng.integers(0, whole - size).tolist())
    results = Image.fromarray(scene).resize(tuple(whole)), Image.new("L", tuple(whole))
    for result, part in zip(results, (image, mask * np.uint8(255)), strict=True):
        result.paste(Image.fromarray(part[:, ::-1]).resize(tuple(size)), corner)
    return np.asarray(results[0]), np.asarray(results[1]) > 127


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def outline_distance(mask, truth):
    """The mean distance from each outline to the other, in pixels."""
    ours, true = outlines(mask), outlines(truth)
    ways = (ours, true), (true, ours)
    return np.mean([ndimage.distance_transform_edt(~to)[start].mean() for start, to in ways])


def score_row(name, results, truths):
    pairs = [(result.mask, truth) for result, truth in zip(results, truths, strict=True)]
    right = np.concatenate([(mask == truth).ravel() for mask, truth in pairs])
    confidence = np.concatenate([result.confidence.ravel() for result in results])
    return [
        name,
        f"{np.mean([(mask == truth).mean() for mask, truth in pairs]):.1%}",
        f"{np.mean([iou(*pair) for pair in pairs]):.3f}",
        f"{np.mean([outline_distance(*pair) for pair in pairs if pair[0].any()]):.2f}",
        f"{roc_auc_score(right[::7], confidence[::7]):.3f}",
    ]


def accuracy(fitting, scored, negatives, unseen):
    start = time.process_time()
    model = hierseg.FragmentModel.fit(*zip(*fitting, strict=True), negatives)
    print(f"{len(fitting)} examples fitted in {time.process_time() - start:.0f} s of CPU time")
    images, truths = zip(*scored, strict=True)
    rows = []
    for bottom_up in (None, "swa", "learned"):
        start = time.process_time()
        results = [model.segment(image, bottom_up=bottom_up) for image in images]
        seconds = (time.process_time() - start) / len(images)
        rows.append([*score_row(bottom_up, results, truths), f"{seconds:.2f}"])
    print_table(["bottom_up", "pixels right", "IoU", "outline distance", "AUC", "CPU s"], rows)
    print(f"missed: {sum(not result.mask.any() for result in results)} of {len(results)}")

    rng = np.random.default_rng(0)
    moved = (pasted(*pair, unseen[index % len(unseen)], rng) for index, pair in enumerate(scored))
    overlaps = [iou(model.segment(image).mask, truth) for image, truth in moved]
    print(f"IoU when mirrored, rescaled and pasted: {np.mean(overlaps):.3f}")
    n_empty = sum(model.detect(scene).pose is None for scene in unseen)
    print(f"empty masks on unseen scenes: {n_empty} of {len(unseen)}")


def teapots(first, count):
    return [teapot(seed) for seed in range(first, first + count)]


def clutters(first, count):
    return [clutter(seed) for seed in range(first, first + count)]


def speed():
    examples = zip(*teapots(0, 20), strict=True)
    model = hierseg.FragmentModel.fit(*examples, clutters(100, 20), progress=False)
    rows = []
    for shape, repeats in [((150, 200), 3), ((480, 640), 2), ((1500, 2000), 1)]:
        image = teapot(50, shape=shape)[0]
        calls = {"detect": model.detect, "segment": hierseg.segment}
        seconds = race({name: lambda f=f, x=image: f(x) for name, f in calls.items()}, repeats)
        ratio = seconds["detect"] / seconds["segment"]
        rows.append([shape, f"{seconds['detect']:.2f}", f"{ratio:.1f}"])
    print_table(["image", "detect, s", "time / hierseg.segment's"], rows)

    rng, (down, across) = np.random.default_rng(0), np.indices((200, 200))
    images = {
        "teapot": teapot(50, shape=(200, 200))[0],
        "noise": rng.random((200, 200, 3)),
        "flat": np.ones((200, 200)),
        "checkerboard": (down // 4 + across // 4) % 2,
        "strip": rng.random((25, 1600)),
        "32 bands": rng.random((200, 200, 32), np.float32),
    }
    seconds = race({name: lambda x=image: model.detect(x) for name, image in images.items()}, 1)
    ratios = [[name, f"{each / seconds['teapot']:.2f}"] for name, each in seconds.items()]
    print_table(["input", "time / a teapot's"], ratios)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["teapots"]:
            accuracy(teapots(0, 30), teapots(1000, 40), clutters(100, 30), clutters(2000, 40))
        case [("horses" | "grey") as choice]:
            mode = "RGB" if choice == "horses" else "L"
            accuracy(*horse_halves(mode), scenes("train", mode)[:100], scenes("val", mode))
        case _:
            speed()
