"""Telling a photograph from a field of objects, by its thumbnail.

The first layers of the photo network, and some statistics of colour and grain, describe the
thumbnail. A kernel machine then weighs its likeness to examples of either kind.
"""

import functools
from dataclasses import dataclass

import numpy as np

from hierseg._base.archive import Arrays, read_archive, write_archive
from hierseg._base.types import Floats, PathLike
from hierseg._threads import serial_blas
from hierseg.model.layers import Architecture, Input, Output
from hierseg.model.model import WEIGHTS
from hierseg.model.network import Network, Weights
from hierseg.model.photo import u_net

CHOOSER_FILE = WEIGHTS / "chooser.npz"
ENCODER = Architecture(
    (Input("image", 3),),
    tuple(u_net(encoder=((32, 2), (48, 2), (64, 3)), decoder=())),
    tuple(Output(name, name) for name in ("encoder.0.1", "encoder.1.1", "encoder.2.2")),
)

_CONTRAST = 0.3  # about that of the photographs which the encoder was fitted to
_N_OCTAVES = 6
_TINY = 1e-4
N_STATISTICS = 14 + 7 * _N_OCTAVES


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
            return Chooser(encoder_from(arrays), *(arrays[n].astype(np.float32) for n in names))

    def score(self, thumbnail: Floats) -> float:
        """Rate (C, 256, 256) bands, from about -1 for a photograph to 1 for objects."""
        with serial_blas:
            features = (describe(self.encoder, thumbnail) - self.offsets) * self.gains
            return float((likeness(features[None], self.examples) @ self.votes)[0])

    def save(self, path: PathLike) -> None:
        """Write the numbers. The `examples` must be exact in half precision."""
        own = {"offsets": self.offsets, "gains": self.gains, "votes": self.votes}
        arrays: Arrays = {
            **self.encoder.weights,
            **own,
            "examples": self.examples.astype(np.float16),
        }
        write_archive(path, "chooser", 1, {}, arrays)


def encoder_from(weights: Weights) -> Network:
    return Network(ENCODER, {name: weights[name] for name in ENCODER.weight_shapes})


def likeness(features: Floats, examples: Floats) -> Floats:
    """Return a Gaussian of the distance between each row of `features` and each example."""
    lengths = [np.einsum("ij,ij->i", rows, rows) for rows in (features, examples)]
    return np.asarray(np.exp(2 * features @ examples.T - lengths[0][:, None] - lengths[1]))


def describe(encoder: Network, thumbnail: Floats) -> Floats:
    """Return the encoder's mean and deviation in each channel, then `N_STATISTICS` more."""
    planes = _standardised(thumbnail[:3][np.arange(3) % len(thumbnail)])
    half = _halved(planes)
    # A few bright specks should not drown all else.
    half /= np.sqrt(1 + np.abs(half))
    pooled = []
    for responses in encoder(half * np.float32(_CONTRAST)).values():
        rows = responses.reshape(len(responses), -1)
        mean, power = rows.mean(axis=1), np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
        pooled += [np.sqrt(mean), np.maximum(power - mean**2, 0) ** 0.25]
    grain = _grain(_standardised(planes.sum(axis=0)))
    return np.hstack([*pooled, _colours(half), grain], dtype=np.float32)


def _colours(planes: Floats) -> list[float]:
    """Tell how far colours stray from one hue and from grey, and how brightness is spread."""
    pixels = planes.reshape(3, -1)[:, ::7]
    cast = pixels.mean(axis=1) - pixels.mean()
    hues = np.maximum(np.linalg.eigvalsh(np.cov(pixels))[:2], 0)
    is_grey = cast.std() + hues[1] < 10 * _TINY
    tones = _quantiles(pixels.mean(axis=0), [0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995])
    return [*np.log(hues + _TINY), *cast, np.log(cast.std() + 0.01), is_grey, *tones]


def _grain(grey: Floats) -> list[float]:
    """Measure the steps between neighbours in each octave: down, across and on the diagonal."""
    statistics = []
    for octave in range(_N_OCTAVES):
        stride = max(8 >> octave, 1)
        here, below = grey[:-1:stride], grey[1::stride]
        steps = below - here, here[:, 1:] - here[:, :-1], below[:, 1:] - here[:, :-1]
        means = np.log([np.abs(step).mean() + 0.01 for step in steps])
        spread = np.log(_quantiles(np.abs(steps[2]), [0.15, 0.5, 0.95]) + 0.01)
        statistics += [*means, *spread, abs(means[0] - means[1])]
        grey = _halved(grey)
    return statistics


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    return np.sort(values, axis=None)[[int(share * values.size) for share in shares]]


def _standardised(planes: Floats) -> Floats:
    sample = planes[..., ::3, :]
    return np.asarray((planes - sample.mean()) / max(sample.std(), np.float32(_TINY)))


def _halved(planes: Floats) -> Floats:
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) / 4)
