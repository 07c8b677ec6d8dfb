"""The detector of a photo model, for volumes that are full of regions, as tissue is of cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Floats
from hierseg.methods.detector import Findings, Summary
from hierseg.methods.learned import Learned
from hierseg.methods.learned.detector import contour_maps
from hierseg.methods.learned.merging import Stage, rescored
from hierseg.methods.volumes.detector import VolumeDetector
from hierseg.methods.volumes.linking import linked
from hierseg.methods.volumes.views import Views, resampled
from hierseg.model import Model, palette_of
from hierseg.model.encoder import image_network
from hierseg.model.photo import EMBEDDING, stage_names
from hierseg.picture import Picture
from hierseg.watershed import RegionGraph

# Of a learned border. Below even odds, since a false merge costs more than a few false splits.
_CHANCE = 0.4
# The mean contour that parts solids, for a network that was trained on such images or on photos.
_MEMBRANE, _OUTLINE = 0.65, 0.3
_LINK_LEVEL = 0.4  # the strength of contour that parts the regions of a plane
# Less blur than an image gets keeps thin regions open, but leaves slivers that only stages remove.
_SHARP = 0.4


@dataclass(frozen=True, eq=False)
class VolumeContours(VolumeDetector):
    """Floods the contours that the `views` show.

    A model that was trained on such volumes scores the borders in stages, as in an image. Any
    other merges by the mean contour, and has the heights of its detector for images.
    """

    flat: Learned

    @classmethod
    def of(
        cls,
        model: Model,
        sample: Sequence[Picture],
        spacing: Sequence[float],
        scale: float | None = None,
        device: str | None = None,
    ) -> Self:
        """Adapt to a volume, given it or some blocks of it."""
        views = Views.of(spacing, scale or 1, sample)
        return cls(Learned(model, palette_of(len(sample[0].bands)), device), views=views)

    @property
    def stage_names(self) -> list[str]:
        return stage_names("volume" if self.views.is_resolved else "planes")

    @property
    def default_threshold(self) -> float:
        if self._has_stages:
            return _CHANCE
        if not self.views.is_resolved:
            return self.flat.default_threshold
        level = _MEMBRANE if self.flat.model.scale_rule == "native" else _OUTLINE
        return float(self.calibrate(np.array([level], np.float32))[0])

    def calibrate(self, strength: Floats) -> Floats:
        return strength if self._has_stages else self.flat.calibrate(strength)

    def examine(self, picture: Picture) -> Findings:
        contours = self._contours(picture, is_sharp=self._has_stages)
        graph = self.views.flooded(contours, 0, picture.mask)
        is_across, level = self._is_across(graph), _LINK_LEVEL
        if self._has_stages and not is_across.all():
            first = self._stage(graph, ~is_across, contours, picture)
            stages = [self.flat.model.networks[name] for name in self.stage_names]
            strengths, level = np.zeros_like(graph.strengths), _CHANCE
            strengths[~is_across] = rescored(first, stages).strengths
            graph = graph._replace(strengths=strengths)
        if not is_across.any():
            return Findings(graph)
        face_area = self.views.face_areas[self.views.axes[0]]
        areas = _core.partition.measure(graph.basins).areas * face_area
        borders = Summary(*graph[1:], np.zeros(0))
        return Findings(graph._replace(strengths=linked(borders, is_across, areas, level)))

    def first_stage(self, picture: Picture) -> Stage:
        """Return the basins with the borders that are scored: all that the views show."""
        contours = self._contours(picture, is_sharp=True)
        graph = self.views.flooded(contours, 0, picture.mask)
        return self._stage(graph, ~self._is_across(graph), contours, picture)

    @property
    def _has_stages(self) -> bool:
        return self.stage_names[0] in self.flat.model.architectures

    def _is_across(self, graph: RegionGraph) -> Bools:
        """Mark the borders between two planes, if no view shows those."""
        if self.views.is_resolved:
            return np.zeros(len(graph.pairs), np.bool_)
        planes = _core.partition.measure(graph.basins).boxes[:, self.views.axes[0]]
        return np.asarray(np.not_equal(*planes[graph.pairs.T]))

    def _stage(self, graph: RegionGraph, kept: Bools, contours: Floats, picture: Picture) -> Stage:
        """Each view has an embedding of its own, so further bands take the place of that."""
        stacks = [(contours[None], 1), (picture.bands[: 3 + EMBEDDING.channels], 1)]
        sums = _core.partition.areas_and_sums(graph.basins, stacks) * math.prod(self.views.steps)
        sums = np.pad(sums, [(0, 0), (0, 5 + EMBEDDING.channels - sums.shape[1])])
        basins, pairs, strengths, lengths = graph
        return Stage.first(RegionGraph(basins, pairs[kept], strengths[kept], lengths[kept]), sums)

    def _contours(self, volume: Picture, *, is_sharp: bool) -> Floats:
        """A membrane that lies in a slab does not show in it, so views count by their 4th power."""
        views, grid = self.views, self.views.grid(volume.shape)
        network = image_network(self.flat.model, self.flat.device)

        def see(slab: Picture) -> list[Floats]:
            if not views.is_resolved:
                return [contour_maps(network, slab)[0]]
            found = contour_maps(network, slab, _SHARP) if is_sharp else contour_maps(network, slab)
            return [np.square(np.square(found[0]))]

        contours = np.zeros(grid, np.float32)
        for axis in views.axes:
            views.look(volume, axis, see, [[contours]])
        if views.is_resolved:
            contours /= 3
            np.sqrt(np.sqrt(contours, out=contours), out=contours)
        return resampled(contours, volume.shape)
