"""Draw pb-lite's pictures, and print its scores on BSDS500 val."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

import hierseg
from hierseg.benchmark import plot_curves
from hierseg.methods.baselines import canny, sobel

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"
BSDS = Path(os.environ["HIERSEG_DATA"]) / "bsds500"
DETECTORS = {"Sobel": sobel, "Canny": canny, "pb-lite": hierseg.pb_lite}


def draw_edges():
    photo = hierseg.read_image(PROJECT / "python" / "hierseg" / "samples" / "coffee.png")
    maps = (detect(photo) for detect in DETECTORS.values())
    strip = np.hstack([1 - edges / edges.max() for edges in maps])
    Image.fromarray(np.uint8(strip * 255)).quantize(16).save(IMAGES / "pb-lite.png", optimize=True)


def score():
    paths = sorted((BSDS / "images" / "val").glob("*.jpg"))
    methods = DETECTORS | {"gPb-OWT-UCM": lambda image: hierseg.segment(image, method="gpb")}
    scores = {}
    for name, method in methods.items():
        results = {path.stem: method(hierseg.read_image(path)) for path in paths}
        found = hierseg.evaluate(results, BSDS / "groundTruth" / "val", measures="boundaries")
        print(f"| {name} | {found.ods:.3f} | {found.ois:.3f} | {found.ap:.3f} |", flush=True)
        scores[name] = found
    plot_curves(scores).figure.savefig(IMAGES / "pb-lite-curves.png", dpi=80, bbox_inches="tight")


if __name__ == "__main__":
    draw_edges()
    score()
