"""One contour on its way: the steps, and the rule that ends them."""

import math

import numpy as np

from hierseg import _core
from hierseg._checks import as_number
from hierseg._types import Bools, Ints
from hierseg.histogram import JointHistogram
from hierseg.methods.active_contour.contour import Status
from hierseg.methods.active_contour.densities import Densities, Kernel

_STEPS_PER_ITERATION = 12
_FORCE_BLURS = 2  # a Gaussian of one pixel, without which single pixels of a texture pin the front
_ITERATIONS_PER_CHECK = 10


class Evolution:
    """A level set, with the densities of its two sides."""

    def __init__(self, histogram: JointHistogram, start: Bools, bandwidth: float | None) -> None:
        self._counts = counts = histogram.counts
        self.level_set = _core.active_contour.LevelSet(start, histogram.cells, counts.size)
        self.n_iter = 0
        self._moved = math.inf
        if bandwidth is None:
            inside = int(self._inside().sum())
            # Steeper than Scott's rule: large objects have narrow modes, which it would blur.
            bandwidth = 0.06 * (counts.ndim + 1) * min(inside, counts.sum() - inside) ** -0.25
        bandwidth = as_number(bandwidth, "bandwidth", minimum=0.0001, maximum=1)
        self._kernel = Kernel(len(counts), bandwidth * len(counts))
        self._densities = self._estimate()

    @property
    def overlap(self) -> float:
        return 1.0 if self._densities is None else self._densities.overlap

    def status(self, max_iter: int, tol: float) -> Status:
        if self._densities is None:
            return "filled" if self._inside().any() else "vanished"
        if self._densities.are_alike:
            return "indistinct"
        if self._moved <= tol:
            return "converged"
        return "running" if self.n_iter < max_iter else "max_iter"

    def advance(self, smoothness: float) -> None:
        assert self._densities is not None, "a contour with an empty side has ended"
        forces = np.concatenate([np.zeros(1, np.float32), self._densities.forces().ravel()])
        self.level_set.advance(forces, smoothness, _FORCE_BLURS, _STEPS_PER_ITERATION)
        self._densities = self._estimate()
        self.n_iter += 1
        if self.n_iter % _ITERATIONS_PER_CHECK == 0:
            self._moved = self.level_set.checkpoint() / max(self.level_set.length(), 1)

    def _inside(self) -> Ints:
        return self.level_set.inside_counts()[1:].reshape(self._counts.shape)

    def _estimate(self) -> Densities | None:
        inside = self._inside()
        outside = self._counts - inside
        return Densities(inside, outside, self._kernel) if inside.any() and outside.any() else None
