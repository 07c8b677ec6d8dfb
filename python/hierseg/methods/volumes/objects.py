"""The detector of the objects model, for volumes."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.methods.detector import Findings, Summary
from hierseg.methods.objects import Objects
from hierseg.methods.objects.basins import FLOOR
from hierseg.methods.objects.merging import Regions
from hierseg.methods.objects.nodes import LEVEL
from hierseg.methods.objects.stretch import Stretch
from hierseg.methods.volumes.detector import VolumeDetector
from hierseg.methods.volumes.linking import linked, within_planes
from hierseg.methods.volumes.solids import in_working_pixels, mean_places
from hierseg.methods.volumes.views import Views, resampled
from hierseg.model import Model
from hierseg.picture import Picture
from hierseg.watershed import RegionGraph

# Objects span many working pixels, so a slab can average away the noise of its neighbours.
_STRIDE, _BLUR = 2, 2.1
_RIM = 8
_LENIENCY = 0.8  # the mean of three views is less sure than the one that sees an object best
# Slabs differ so much in what each scale finds that a few would choose it by chance.
_MIN_SLABS, _MAX_SLABS, _PLANES_A_SLAB = 6, 24, 4
_MAX_LAG = 1.0  # in the logarithm of how much a level finds; an enlarged one must be the best
_N_LEVELS = 3
_MANY_VOTES = 2**24


@dataclass(frozen=True, eq=False)
class VolumeObjects(VolumeDetector, Objects):
    """Finds separate solids. Its `scales` are relative to the slabs of its `views`."""

    @classmethod
    def of(
        cls,
        model: Model,
        sample: Sequence[Picture],
        spacing: Sequence[float],
        scale: float | None = None,
        device: str | None = None,
    ) -> Self:
        """Adapt to a volume, given it or some blocks of it. A `scale` is the only one used."""

        def views_at(scale: float) -> Views:
            return Views.of(spacing, scale, sample, _STRIDE, _BLUR)

        n_planes = sum(block.shape[views_at(1).axes[0]] for block in sample)
        count = min(max(n_planes // _PLANES_A_SLAB, _MIN_SLABS), _MAX_SLABS)
        flat = Objects.survey(model, views_at(1).some_slabs(sample, count), scale, device)
        found = flat.standings[:, 0]
        lags = np.where(np.greater(flat.scales, 1), 0, _MAX_LAG)
        finest = int(np.argmax(found >= found.max() - lags))
        views, levels = views_at(flat.scales[finest]), slice(finest, finest + _N_LEVELS)
        scales = tuple(scale / flat.scales[finest] for scale in flat.scales[levels])
        stretch = Stretch.measure(views.some_slabs(sample, 2 * count))
        return cls(model, stretch, scales, flat.standings[levels], device, views=views)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (super().__reduce__()[1], self.views)

    def examine(self, picture: Picture) -> Findings:
        masks, votes = self._volume_maps(picture)
        graph = self.views.flooded(masks[0], FLOOR, picture.mask)
        if not self.views.is_resolved:
            graph = _with_caps(graph, masks[1:], self.views.axes[0])

        def sums(labels: Ints, origin: Sequence[int]) -> Doubles:
            over_voxels = _core.methods.objects.solid_sums(labels, masks, votes, tuple(origin))
            return in_working_pixels(over_voxels, np.array(self.views.steps))

        return Findings(graph, sums)

    def weigh(self, summary: Summary) -> Floats:
        if self.views.is_resolved or not len(summary.pairs):
            return super().weigh(summary)
        axis, step = self.views.axes[0], self.views.steps[self.views.axes[0]]
        planes = np.rint(mean_places(summary.sums.T, axis) / step)
        is_across = np.not_equal(*planes[summary.pairs.T])
        strengths = summary.strengths.copy()
        strengths[~is_across] = super().weigh(within_planes(summary, is_across))
        areas = summary.sums[:, 0] / step
        return linked(summary._replace(strengths=strengths), is_across, areas, LEVEL)

    @property
    def _least_score(self) -> float:
        return super()._least_score * (_LENIENCY if self.views.is_resolved else 1)

    @property
    def _parting(self) -> float:
        # Otherwise an object's sections, each a fine object, would outscore it together.
        return 0 if self.views.is_resolved else LEVEL

    def _regions(self, summary: Summary) -> Regions:
        return Regions(*summary, 1, self.views.axes)

    def _volume_maps(self, volume: Picture) -> tuple[Floats, Floats]:
        """Return the masks of `Maps` for each voxel, and its votes with a way along each axis."""
        views, shape = self.views, volume.shape
        masks = np.zeros((2, *views.grid(shape)), np.float32)
        votes = np.zeros((5, *_vote_grid(views, shape)), np.float32)
        for axis in views.axes:
            rows = [votes[row] for row in range(5) if row != axis]
            views.look(volume, axis, self._slab_maps, [list(masks), rows])
        if views.is_resolved:
            masks /= 3
            votes[:3] /= 2
            votes[3:] /= 3
        if masks.shape[1:] == shape:
            return masks, votes
        enlarged = np.empty((2, *shape), np.float32)
        for large, small in zip(enlarged, masks, strict=True):
            large[:] = resampled(small, shape)
        return enlarged, votes

    def _slab_maps(self, slab: Picture) -> tuple[Floats, Floats]:
        """Mirror the rim: most objects that a volume's frame cuts show as slivers in two views."""
        mask = None if slab.mask is None else np.pad(slab.mask, _RIM, "symmetric")
        bands = np.pad(slab.bands, [(0, 0), (_RIM, _RIM), (_RIM, _RIM)], "symmetric")
        masks, votes, _ = self._maps(Picture(bands, mask))
        whole, half = slice(_RIM, -_RIM), slice(_RIM // 2, -_RIM // 2)
        return masks[:, whole, whole], votes[:, half, half]


def _vote_grid(views: Views, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Votes have cells of two working pixels, or larger ones where that would take much memory."""
    grids = (views.grid(shape, cell / 4) for cell in itertools.count(8))
    return next(x for x in grids if math.prod(x) <= max(_MANY_VOTES, math.prod(shape) // 8))


def _restore(arguments: tuple[Any, ...], views: Views) -> VolumeObjects:
    return VolumeObjects(*arguments, views=views)


def _with_caps(graph: RegionGraph, foreground: Floats, axis: int) -> RegionGraph:
    """No view shows where an object ends between two planes, but the foreground ends there too."""
    regions = _core.partition.measure(graph.basins)
    means = _core.partition.label_sums(graph.basins, foreground, 1)[:, 0] / regions.areas
    planes = regions.boxes[:, axis][graph.pairs]
    changes = np.ptp(means[graph.pairs], axis=1) * (planes[:, 0] != planes[:, 1])
    return graph._replace(strengths=np.maximum(graph.strengths, changes, dtype=np.float32))
