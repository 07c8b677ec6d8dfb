"""Run the fitted networks in the core. `hierseg.training.network` defines and fits them."""

import itertools
from collections.abc import Mapping

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats

Weights = Mapping[str, Floats]

EMBEDDING_SIZE = 16
EMBEDDING_CELL = 4  # pixels on a side of the embedding's cells

_NO_BOUNDARY = -80  # a logit
_COARSEST = 16  # pixels on a side of the deepest layer's cells


def _layer(
    weights: Weights,
    name: str,
    planes: Floats,
    shortcut: Floats | None = None,
    rectify: bool = True,
) -> Floats:
    kernel = weights[f"{name}.kernel"]
    stride = 2 - len(kernel) % 2
    return _core.image.convolve(planes, kernel, weights[f"{name}.bias"], stride, rectify, shortcut)


def contour_network(weights: Weights, bands: Floats) -> tuple[Floats, Floats]:
    """Map RGB or grey planes to (H, W) boundary logits and a quarter-size embedding."""
    _, height, width = bands.shape
    rows, columns = -(-height // EMBEDDING_CELL), -(-width // EMBEDDING_CELL)
    if all(band.min() == band.max() for band in bands):
        # The layers' zero padding would draw faint lines along the frame.
        logits = np.full((height, width), _NO_BOUNDARY, np.float32)
        return logits, np.zeros((EMBEDDING_SIZE, rows, columns), np.float32)
    padding = ((0, 0), (0, -height % _COARSEST), (0, -width % _COARSEST))
    planes = np.pad(bands - np.float32(0.5), padding, "symmetric")
    planes = np.broadcast_to(planes, (3, *planes.shape[1:]))
    encoded = []
    for level in range(4):
        planes = _layer(weights, f"encoder.{level}.0", planes)
        for depth in itertools.count(1):
            if f"encoder.{level}.{depth}.kernel" not in weights:
                break
            planes = _layer(weights, f"encoder.{level}.{depth}", planes, planes)
        encoded.append(planes)
    decoded = {}
    for level in (2, 1, 0):
        lifted = _layer(weights, f"lift.{level}", planes, rectify=False)
        planes = _layer(weights, f"skip.{level}", encoded[level], lifted)
        decoded[level] = planes = _layer(weights, f"blend.{level}", planes)
    phases = _layer(weights, "boundary", decoded[0], rectify=False)
    logits = np.empty((2 * phases.shape[1], 2 * phases.shape[2]), np.float32)
    for phase, (y, x) in zip(phases, np.ndindex(2, 2), strict=True):
        logits[y::2, x::2] = phase
    embedding = _layer(weights, "embedding", decoded[1], rectify=False)
    return logits[:height, :width], embedding[:, :rows, :columns]


def border_network(weights: Weights, stage: int, features: Floats) -> Floats:
    """Map the (F, N) features of borders to the share of people who would keep each."""
    hidden = _layer(weights, f"stage.{stage}.hidden", features[:, None])
    return sigmoid(_layer(weights, f"stage.{stage}.score", hidden, rectify=False).ravel())


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, _NO_BOUNDARY))))
