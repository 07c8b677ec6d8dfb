"""The detector of a photo model, for volumes that are full of regions, as tissue is of cells."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.detector import Findings, Summary, TileRule
from hierseg.methods.learned import Learned
from hierseg.methods.learned.detector import contour_maps
from hierseg.methods.volumes.linking import linked
from hierseg.methods.volumes.views import Views, add_to, resampled
from hierseg.model import Model, palette_of
from hierseg.model.encoder import image_network
from hierseg.picture import Picture

_LINK_LEVEL = 0.4  # the strength of contour that parts the regions of a plane


@dataclass(frozen=True, eq=False)
class VolumeContours(Learned):
    """Averages the contours that the `views` show, and merges by their mean over each border."""

    views: Views = field(kw_only=True)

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
        return cls(model, palette_of(len(sample[0].bands)), device, views=views)

    @property
    def own_scale(self) -> float:
        return self.views.scale

    @property
    def tile_rule(self) -> TileRule:
        return self.views.tile_rule

    @property
    def face_areas(self) -> list[float]:
        return self.views.face_areas

    @property
    def adaptation(self) -> bytes:
        return repr(self.views).encode()

    def examine(self, picture: Picture) -> Findings:
        views, axis = self.views, self.views.axes[0]
        graph = views.flooded(self._contours(picture), 0, picture.mask)
        if views.is_resolved:
            return Findings(graph)
        basins = _core.partition.measure(graph.basins)
        is_across = np.not_equal(*basins.boxes[:, axis][graph.pairs.T])
        borders, areas = Summary(*graph[1:], np.zeros(0)), basins.areas * views.face_areas[axis]
        return Findings(graph._replace(strengths=linked(borders, is_across, areas, _LINK_LEVEL)))

    def _contours(self, volume: Picture) -> Floats:
        views, grid = self.views, self.views.grid(volume.shape)
        see = functools.partial(contour_maps, image_network(self.model, self.device))
        contours = np.zeros(grid, np.float32)
        for axis in views.axes:
            add_to(contours, views.seen(volume, axis, see, [grid])[0][0], 1 / len(views.axes))
        return resampled(contours, volume.shape)
