"""The feature densities of the two sides, and the force that moves them apart."""

import math

import numpy as np

from hierseg._base.types import Floats, Ints
from hierseg._threads import serial_blas

# The share of each density that is spread over all cells, so that ratios stay finite.
_FLOOR = 1e-3
_GAIN = 2.0
_MAX_FORCE = 2.0
_ALIKE = 1e-5  # how close to 1 float32 sums can tell an overlap


class Kernel:
    """A Gaussian over a histogram. Mirrored at the ends, it keeps mass and is symmetric."""

    def __init__(self, n_bins: int, sigma: float) -> None:
        from scipy import ndimage

        self._matrix = ndimage.gaussian_filter1d(np.eye(n_bins, dtype=np.float32), sigma)

    def smooth(self, values: Floats) -> Floats:
        with serial_blas:
            # Each product smooths the first axis and moves it to the end.
            for _ in range(values.ndim):
                lines = values.reshape(len(self._matrix), -1).T
                values = (lines @ self._matrix).reshape(values.shape)
        return values


class Densities:
    """Kernel estimates from the histograms of the inside and the outside, neither one empty.

    Attributes
    ----------
    overlap : float
        The Bhattacharyya coefficient B.
    """

    def __init__(self, inside: Ints, outside: Ints, kernel: Kernel) -> None:
        self._kernel = kernel
        self._areas = int(inside.sum()), int(outside.sum())
        self._shares = [
            np.divide(counts, area, dtype=np.float32)
            for counts, area in zip((inside, outside), self._areas, strict=True)
        ]
        floor = _FLOOR / inside.size
        self._roots = [np.sqrt(kernel.smooth(shares) + floor) for shares in self._shares]
        self.overlap = min(float((self._roots[0] * self._roots[1]).sum()) / (1 + _FLOOR), 1.0)

    @property
    def are_alike(self) -> bool:
        return self.overlap > 1 - _ALIKE

    def gains(self) -> Floats:
        """Return, for each cell, how much B falls if one of its pixels moves inside."""
        inside, outside = self._areas
        ratios = self._roots[0] / self._roots[1]
        own_cell = self._kernel.smooth(ratios / outside - 1 / (ratios * inside))
        return 0.5 * (self.overlap * (1 / inside - 1 / outside) + own_cell)

    def forces(self) -> Floats:
        """Return `gains` on a scale that suits one smoothness, whatever the image."""
        inside, outside = self._areas
        # Gains shrink as the areas grow, and as the overlap nears either 0 or 1.
        scale = inside * outside / (inside + outside) / (self.overlap * math.sqrt(1 - self.overlap))
        forces = np.clip(self.gains() * (_GAIN * scale), -_MAX_FORCE, _MAX_FORCE)
        # Adding more of its own texture hardly changes a small side's density, so it would not
        # grow. Where the densities overlap, centring gives both sides the same mean pull.
        centre = sum(float((forces * shares).sum()) for shares in self._shares) / 2
        return np.asarray(forces - self.overlap * centre, np.float32)
