"""The default method: contours from a small convolutional network."""

import functools
from dataclasses import dataclass

import numpy as np

from hierseg._types import Floats
from hierseg.filters import gaussian
from hierseg.model import Model, Palette
from hierseg.network import contour_network
from hierseg.picture import Picture
from hierseg.watershed import RegionGraph, oriented_watershed
from hierseg.windows import blend_windows


@dataclass(frozen=True, eq=False)
class Learned:
    """The detector."""

    model: Model
    palette: Palette

    @property
    def default_threshold(self) -> float:
        return float(self.model.arrays[f"learned.{self.palette}.threshold"])

    def region_graph(self, picture: Picture) -> RegionGraph:
        """Return the basins and their borders' strengths, before `calibrate`."""
        (strength,) = blend_windows(self._window, picture)
        return oriented_watershed(strength[..., None], mask=picture.mask)

    def calibrate(self, strength: Floats) -> Floats:
        """Turn strength into the share of people who would draw the boundary."""
        shares = self.model.arrays[f"learned.{self.palette}.shares"]
        return np.interp(strength, np.linspace(0, 1, len(shares)), shares).astype(np.float32)

    def _window(self, picture: Picture) -> Floats:
        weights = self.model.part("network")
        each = (contour_network(weights, bands)[0] for bands in picture.band_groups())
        logits = functools.reduce(np.maximum, each)
        return gaussian(0.5 + 0.5 * np.tanh(0.5 * logits), 1)[None]
