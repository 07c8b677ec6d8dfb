"""Draw the pictures of the README and docs/index.md, and the calibration plot."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import hierseg
from hierseg.benchmark import load_ground_truth, pair_files
from hierseg.draw import as_rgb, draw_regions
from hierseg.training.calibration import drawn_shares

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"


def draw_coffee():
    image = hierseg.read_image(PROJECT / "python/hierseg/samples/coffee.png")
    hierarchy = hierseg.segment(image)
    strength = as_rgb(1 - np.sqrt(hierarchy.boundaries()), value_range=(0, 1))
    panels = [image, strength, draw_regions(image, hierarchy.cut())]
    Image.fromarray(np.hstack(panels)).save(IMAGES / "coffee.jpg", quality=85, subsampling=0)


def draw_first_try(data):
    photo = hierseg.read_image(PROJECT / "python/hierseg/samples/coffee.png")
    nuclei = hierseg.read_image(data / "nuclei_dsb2018/val/images/fluo_98a463483f.png")[56:456]
    panels = [
        draw_regions(photo, hierseg.segment(photo).cut()),
        np.full((400, 8, 3), 255, np.uint8),
        draw_regions(nuclei, hierseg.segment(nuclei).objects()),
    ]
    Image.fromarray(np.hstack(panels)).save(IMAGES / "first-try.jpg", quality=88, subsampling=0)


def draw_calibration(bsds):
    pairs = pair_files(bsds / "images" / "val", bsds / "groundTruth" / "val").values()
    images = [hierseg.read_image(image) for image, _ in pairs]
    truths = [load_ground_truth(truth) for _, truth in pairs]
    figure, axes = plt.subplots(figsize=(4.2, 4), layout="constrained")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    for method in ("learned", "gpb"):
        hierarchies = [hierseg.segment(image, method=method, model="photo") for image in images]
        heights, shares, pixels = drawn_shares(hierarchies, truths, 10)
        axes.plot(heights, shares, "o-", label=method)
        print(method, "mean gap:", np.average(abs(heights - shares), weights=pixels).round(3))
    axes.set(xlabel="height", ylabel="share of people who drew it", xlim=(0, 1), ylim=(0, 1))
    axes.legend()
    figure.savefig(IMAGES / "calibration.png", dpi=100)


if __name__ == "__main__":
    draw_coffee()
    draw_first_try(Path(os.environ["HIERSEG_DATA"]))
    draw_calibration(Path(os.environ["HIERSEG_DATA"]) / "bsds500")
