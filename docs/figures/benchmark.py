"""Draws docs/images/precision_recall.png from the validation split of the BSDS500."""

import os
from pathlib import Path

import numpy as np
from scipy import ndimage

import hierseg
from hierseg.benchmark import plot_curves

DOCS = Path(__file__).resolve().parents[1]
BSDS = Path(os.environ["HIERSEG_DATA"]) / "bsds500"


def gradient(path):
    magnitude = ndimage.gaussian_gradient_magnitude(hierseg.read_image(path).mean(axis=2), 2)
    return np.float32(magnitude / magnitude.max())


truth = BSDS / "groundTruth/val"
gradients = {path.stem: gradient(path) for path in (BSDS / "images/val").glob("*.jpg")}
methods = {
    "Berkeley's gPb-owt-ucm": hierseg.evaluate(BSDS / "berkeley_ucm2/val", truth),
    "Gaussian gradient": hierseg.evaluate(gradients, truth, nms=True),
}
figure = plot_curves(methods).figure
figure.savefig(DOCS / "images/precision_recall.png", dpi=85, bbox_inches="tight")
