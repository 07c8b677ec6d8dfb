"""The default method: contours from a small convolutional network, merged in a learned order."""

import functools
from dataclasses import dataclass

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.learned.merging import Stage, rescored
from hierseg.model import Model, Palette
from hierseg.model.network import EMBEDDING_CELL, Weights, contour_network, sigmoid
from hierseg.picture import Picture
from hierseg.picture.filters import gaussian
from hierseg.picture.windows import blend_windows
from hierseg.watershed import RegionGraph, oriented_watershed

_WINDOW_SIDE = 768  # with no spectral step to keep local, larger windows waste less on overlap
_SIGMA = 0.8  # removes the shallow minima of the network's last, interleaved layer


@dataclass(frozen=True, eq=False)
class Learned:
    """The detector."""

    model: Model
    palette: Palette

    @property
    def default_threshold(self) -> float:
        return float(self._weights["threshold"])

    def region_graph(self, picture: Picture) -> RegionGraph:
        """Return the basins and their borders' strengths, before `calibrate`."""
        return rescored(first_stage(self.model.part("network"), picture), self._weights)

    def calibrate(self, strength: Floats) -> Floats:
        """Turn strength into the share of people who would draw the boundary."""
        return to_shares(strength, self._weights["shares"])

    @property
    def _weights(self) -> Weights:
        return self.model.part(f"learned.{self.palette}")


def to_shares(strength: Floats, shares: Floats) -> Floats:
    """Interpolate between the `shares` at evenly spaced strengths from 0 to 1."""
    return np.interp(strength, np.linspace(0, 1, len(shares)), shares).astype(np.float32)


def first_stage(network: Weights, picture: Picture) -> Stage:
    """Find the contours and their basins, and sum over each basin what the merging looks at."""
    detect = functools.partial(_contours, network)
    contours, embeddings = blend_windows(
        detect, picture, cells=(1, EMBEDDING_CELL), side=_WINDOW_SIDE
    )
    graph = oriented_watershed(np.moveaxis(contours, 0, -1), mask=picture.mask)
    sums = functools.partial(_core.partition.label_sums, graph.basins)
    inside, embedded = sums(contours, 1), sums(embeddings, EMBEDDING_CELL)
    colors = [np.broadcast_to(sums(bands, 1), (len(inside), 3)) for bands in picture.band_groups()]
    areas = _core.partition.areas(graph.basins)[:, None]
    return Stage.first(graph, np.hstack([areas, inside, *colors, embedded]))


def _contours(network: Weights, picture: Picture) -> tuple[Floats, Floats]:
    logits, embeddings = zip(
        *(contour_network(network, g) for g in picture.band_groups()), strict=True
    )
    strength = gaussian(sigmoid(functools.reduce(np.maximum, logits)), _SIGMA)
    return strength[None], np.concatenate(embeddings)
