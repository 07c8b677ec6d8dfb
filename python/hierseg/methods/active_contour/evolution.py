"""One contour on its way: the steps, from a coarse grid to the image's own, and their end."""

import math

import numpy as np

from hierseg import _core
from hierseg._base.checks import as_number
from hierseg._base.types import Bools, Floats, Ints
from hierseg.methods._histogram import JointHistogram
from hierseg.methods.active_contour.contour import Status
from hierseg.methods.active_contour.densities import Densities, Kernel

_STEPS_PER_ITERATION = 12
_FORCE_BLURS = 2  # a Gaussian of one pixel, without which single pixels of a texture pin the front
_ITERATIONS_PER_CHECK = 4  # even, so that a pixel that flickers counts as still
_MAX_COARSE_PIXELS = 500_000
_MIN_COARSE_AREA = 5_000  # of each side of the start


class Evolution:
    """A level set, with the densities of its two sides.

    On a large image it first covers the distance on one pixel of each block, and halves the
    blocks whenever it comes to rest. Sampling keeps the distributions, which averaging would not.
    """

    def __init__(
        self, histogram: JointHistogram, start: Bools, *, bandwidth: float | None, tol: float
    ) -> None:
        self._histogram, self._start = histogram, start
        counts = histogram.counts
        inside = np.count_nonzero(start & (histogram.cells > 0))
        area = min(inside, counts.sum() - inside)
        block = 1
        while (
            start.size > _MAX_COARSE_PIXELS * block**2 and area >= _MIN_COARSE_AREA * 4 * block**2
        ):
            block *= 2
        if bandwidth is None:
            # Steeper than Scott's rule: large objects have narrow modes, which it would blur.
            bandwidth = 0.06 * (counts.ndim + 1) * (area / block**2) ** -0.25
        bandwidth = as_number(bandwidth, "bandwidth", minimum=0.0001, maximum=1)
        self._kernel = Kernel(len(counts), bandwidth * len(counts))
        self._tol = tol * block
        self._densities: Densities | None = None
        self.n_iter = 0
        self._begin(start, block)
        self._refine()

    @property
    def overlap(self) -> float:
        return 1.0 if self._densities is None else self._densities.overlap

    @property
    def status(self) -> Status:
        if self._densities is None:
            return "filled" if self._inside().any() else "vanished"
        if self._densities.are_alike:
            return "indistinct"
        return "converged" if self._moved <= self._tol else "running"

    def phi(self) -> Floats:
        """Return the level set at the image's own size."""
        phi = self._level_set.phi()
        if self._block == 1:
            return phi
        height, width = self._start.shape
        return phi.repeat(self._block, axis=1).repeat(self._block, axis=0)[:height, :width]

    def advance(self, smoothness: float) -> None:
        assert self._densities is not None, "a contour with an empty side has ended"
        forces = np.concatenate([np.zeros(1, np.float32), self._densities.forces().ravel()])
        self._level_set.advance(forces, smoothness, _FORCE_BLURS, _STEPS_PER_ITERATION)
        self._densities = self._estimate()
        self.n_iter += 1
        if (self.n_iter - self._began) % _ITERATIONS_PER_CHECK == 0:
            changed, length = self._level_set.checkpoint(), self._level_set.length()
            self._moved = self._block * changed / max(length, 1)
        self._refine()

    def _refine(self) -> None:
        """Leave a coarse grid on which the contour has ended; start afresh if it failed there."""
        while self._block > 1 and self.status != "running":
            inside = self.phi() < 0 if self.status == "converged" else self._start
            self._begin(inside, self._block // 2)

    def _begin(self, inside: Bools, block: int) -> None:
        cells, counts = self._histogram.cells, self._histogram.counts
        if block > 1:
            samples = np.ix_(*(_one_of_each_block(length, block) for length in inside.shape))
            inside, cells = inside[samples], cells[samples]
            counts = _core.methods.cluster_colors.count_cells(cells, counts.size)[1:].reshape(
                counts.shape
            )
        self._level_set = _core.methods.active_contour.LevelSet(inside, cells, counts.size)
        self._counts, self._block = counts, block
        self._began, self._moved = self.n_iter, math.inf
        self._densities = self._estimate()

    def _inside(self) -> Ints:
        return self._level_set.inside_counts()[1:].reshape(self._counts.shape)

    def _estimate(self) -> Densities | None:
        inside = self._inside()
        outside = self._counts - inside
        return Densities(inside, outside, self._kernel) if inside.any() and outside.any() else None


def _one_of_each_block(length: int, block: int) -> Ints:
    """Choose irregular positions, which a periodic texture cannot hide between."""
    starts = np.arange(0, length, block, dtype=np.int32)
    return np.random.default_rng(length).integers(
        starts, np.minimum(starts + block, length), dtype=np.int32
    )
