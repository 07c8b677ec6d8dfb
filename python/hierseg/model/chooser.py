"""Telling a photograph from a field of objects, by its thumbnail.

The first layers of the photo network of release 0.1.0, and some statistics of colour and grain,
describe the thumbnail. A kernel machine then weighs its likeness to examples of either kind.
"""

import functools
from dataclasses import dataclass

import numpy as np

from hierseg import _core
from hierseg._base.archive import Arrays, read_archive, write_archive
from hierseg._base.types import Floats, PathLike
from hierseg.model.layers import Architecture, Input, Output
from hierseg.model.model import WEIGHTS
from hierseg.model.network import Network
from hierseg.model.photo import u_net

CHOOSER_FILE = WEIGHTS / "chooser.npz"
ENCODER = Architecture(
    (Input("image", 3),),
    tuple(u_net(encoder=((32, 2), (48, 2), (64, 3)), decoder=())),
    tuple(Output(name, name) for name in ("encoder.0.1", "encoder.1.1", "encoder.2.2")),
)

N_STATISTICS = 56  # of colour and grain


@dataclass(frozen=True, eq=False)
class Chooser:
    """The fitted numbers. Features are compared as ``(features - offsets) * gains``."""

    encoder: Network
    offsets: Floats
    gains: Floats
    examples: Floats  # (N, features)
    votes: Floats  # (N,)

    @staticmethod
    @functools.cache
    def shipped() -> "Chooser":
        with read_archive(CHOOSER_FILE, "chooser", 1) as (_, arrays):
            names = ("offsets", "gains", "examples", "votes")
            encoder = Network(ENCODER, {name: arrays[name] for name in ENCODER.weight_shapes})
            return Chooser(encoder, *(arrays[n].astype(np.float32) for n in names))

    def score(self, thumbnail: Floats) -> float:
        """Rate (C, 256, 256) bands, from about -1 for a photograph to 1 for objects."""
        features = (describe(self.encoder, thumbnail) - self.offsets) * self.gains
        return float(likeness(features[None], self.examples)[0] @ self.votes)

    def save(self, path: PathLike) -> None:
        """Write the numbers. The `examples` must be exact in half precision."""
        own = {"offsets": self.offsets, "gains": self.gains, "votes": self.votes}
        arrays: Arrays = {
            **self.encoder.weights,
            **own,
            "examples": self.examples.astype(np.float16),
        }
        write_archive(path, "chooser", 1, {}, arrays)


def likeness(features: Floats, examples: Floats) -> Floats:
    """Return a Gaussian of the distance between each row of `features` and each example."""
    # Unlike a matrix product, such short ones wake no threads of BLAS.
    products = np.vecdot(2 * features[:, None], examples)
    own = np.vecdot(features, features)[:, None]
    return np.asarray(np.exp(products - own - np.vecdot(examples, examples)))


def describe(encoder: Network, thumbnail: Floats) -> Floats:
    """Return the encoder's mean and deviation in each channel, then `N_STATISTICS` more."""
    return _core.methods.chooser.describe(thumbnail, encoder.packed)
