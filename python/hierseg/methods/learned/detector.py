"""The default method: contours from a network, merged in a learned order."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats, Ints
from hierseg.methods.detector import Findings, LocalDetector, TileRule, with_mean_colors
from hierseg.methods.learned.merging import Stage, rescored
from hierseg.model import Model, Palette
from hierseg.model.encoder import ImageNetwork, image_network
from hierseg.model.network import LOWEST_LOGIT, sigmoid
from hierseg.model.photo import EMBEDDING, stage_names
from hierseg.picture import Picture
from hierseg.picture.filters import gaussian
from hierseg.picture.windows import blend_windows
from hierseg.tree import Tree
from hierseg.watershed import RegionGraph, catchment_basins

_WINDOW_SIDE = 768  # with no spectral step to keep local, larger windows waste less on overlap
_MIDDLE_GREY = np.full(3, 0.5, np.float32)
_SIGMA = 0.8  # removes the shallow minima of the network's last, interleaved layer
_USUAL_BREADTH = 64  # pixels
_OBLONG = 4  # an image that is less long for its breadth is merely small


@dataclass(frozen=True, eq=False)
class Learned(LocalDetector):
    """The detector."""

    model: Model
    palette: Palette
    device: str | None = None

    @property
    def default_threshold(self) -> float:
        return float(self._array("threshold"))

    @property
    def tile_rule(self) -> TileRule:
        return TileRule(self.model.halo)

    def examine(self, picture: Picture) -> Findings:
        return Findings(self._rescored(self._first_stage(picture)))

    def basins_first(self, working: Picture) -> tuple[Ints, Callable[[], Tree]]:
        first, n_bands = self._first_stage(working), len(working.bands)

        def merge() -> Tree:
            tree = Tree.from_borders(len(first.sums), *self._rescored(first)[1:], self.calibrate)
            # The basins' colours are at hand, though a grey band stands there three times.
            colors = first.sums[:, 2:5] if n_bands >= 3 else first.sums[:, 2 : 3 * n_bands : 3]
            return with_mean_colors(tree, colors, first.sums[:, 0])

        return first.graph.basins, merge

    def calibrate(self, strength: Floats) -> Floats:
        """Turn strength into the share of people who would draw the boundary."""
        return to_shares(strength, self._array("shares"))

    def _first_stage(self, picture: Picture) -> Stage:
        return first_stage(image_network(self.model, self.device), picture)

    def _rescored(self, first: Stage) -> RegionGraph:
        return rescored(first, [self.model.networks[name] for name in stage_names(self.palette)])

    def _array(self, name: str) -> Floats:
        return self.model.arrays[f"learned.{self.palette}.{name}"]


def to_shares(strength: Floats, shares: Floats) -> Floats:
    """Interpolate between the `shares` at evenly spaced strengths from 0 to 1."""
    return np.interp(strength, np.arange(len(shares)) / (len(shares) - 1), shares).astype(
        np.float32
    )


def first_stage(network: ImageNetwork, picture: Picture) -> Stage:
    """Find the contours and their basins, and sum over each basin what the merging looks at."""
    contours, embeddings = contour_maps(network, picture)
    basins = catchment_basins(contours[0], mask=picture.mask)
    graph = RegionGraph.over(basins, contours[0])
    stacks = [(contours, 1), (picture.bands, 1), (embeddings, EMBEDDING.cell)]
    sums = _core.partition.areas_and_sums(basins, stacks)
    # A grey group has its one band as all three colours.
    repeats = [3 // len(group) for group in picture.band_groups() for _ in group]
    if 3 in repeats:
        sums = sums.repeat([1, 1, *repeats, *[1] * len(embeddings)], axis=1)
    # The merging expects a photograph's sizes, and would take all parts of a thin image for specks.
    widening = min(_USUAL_BREADTH, max(picture.shape) / _OBLONG) / min(picture.shape)
    if widening > 1:
        graph, sums = graph._replace(lengths=widening * graph.lengths), widening * sums
    return Stage.first(graph, sums)


def contour_maps(
    network: ImageNetwork, picture: Picture, sigma: float = _SIGMA
) -> Sequence[Floats]:
    """Return the (1, H, W) strength of contours, and the quarter-size embeddings."""
    detect = functools.partial(_contours, network, sigma)
    return blend_windows(detect, picture, cells=(1, EMBEDDING.cell), side=_WINDOW_SIDE)


def _contours(network: ImageNetwork, sigma: float, picture: Picture) -> tuple[Floats, Floats]:
    logits, embeddings = zip(
        *(contour_network(network, g) for g in picture.band_groups()), strict=True
    )
    (chances,) = sigmoid(functools.reduce(np.maximum, logits)[None])
    embedding = np.concatenate(embeddings) if embeddings[1:] else embeddings[0]
    return gaussian(chances, sigma)[None], embedding


def contour_network(network: ImageNetwork, bands: Floats) -> tuple[Floats, Floats]:
    """Map RGB or grey planes to (H, W) boundary logits and a quarter-size embedding."""
    shape = bands.shape[1:]
    # One row settles nearly every picture.
    if all((part == bands[:, :1, :1]).all() for part in (bands[:, shape[0] // 2, None], bands)):
        # The layers' zero padding would draw faint lines along the frame.
        cells = (-(-side // EMBEDDING.cell) for side in shape)
        embedding = np.zeros((EMBEDDING.channels, *cells), np.float32)
        return np.full(shape, LOWEST_LOGIT, np.float32), embedding
    outputs = network(_core.image.shift(np.broadcast_to(bands, (3, *shape)), _MIDDLE_GREY, 1))
    return outputs["boundary"][0], outputs["embedding"]
