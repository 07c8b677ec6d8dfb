"""Where the values of one band lie, but for outliers.

A few bright pixels are the whole subject of a frame that is otherwise empty, and a blemish on one
that is not. So values are counted by the edges on which they lie, as well as by their area: an
outlier is far beyond both the bulk of the pixels and most of the edges.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools, Doubles
from hierseg.ranges.sample import Sample

Span = tuple[float, float]

_MIN_POINTS = 64  # fewer tell nothing of what is usual
_EDGE_WIDTH = 12  # pixels across which a step is sought, so that blurred edges count
_EDGE_NOISES = 4  # the least step, in standard deviations of the noise
_EDGE_SHARE = 0.1  # and as a share of its distance from the ground, since shot noise grows with it
_MIN_NOISY = 0.05  # share of unequal neighbours, below which they are edges and there is no noise

# The shares of the pixels, and of the edges, that are left out at each end of a span.
_CORE_TAILS = 0.1, 0.3
_BULK_TAILS = 0.02, 0.05
_FENCE = 3  # widths of the core, beyond which lie the outliers
_HEADROOM = 0.25  # widths of the bulk
_FILLS = {-999, -9999, -99999, -999999, -32767, -32768, -(2**31)}  # with which people mark gaps


class Spread:
    """The statistics of one band of a `Sample`, each computed when it is first needed."""

    def __init__(self, sample: Sample, band: int) -> None:
        width = sample.valid.shape[1] // 2 * 2
        self.extremes: Span = tuple(sample.extremes[band].tolist())
        self._left, self._right = (sample.values[band, :, start:width:2] for start in (0, 1))
        self._valid = sample.valid[:, 0:width:2] & sample.valid[:, 1:width:2]
        self._reach = max(_EDGE_WIDTH // sample.step, 1)
        self.is_whole = sample.values.dtype.kind != "f"
        # NumPy sorts 32-bit floats with vector instructions.
        self._exact = np.float32 if sample.values.itemsize <= 2 else np.float64
        left: NDArray[Any] = self._left.astype(self._exact)
        self.values: Doubles = left.ravel() if self._valid.all() else left[self._valid]
        self.values.sort()
        self._drop_fill()

    def _drop_fill(self) -> None:
        """Leave out a nodata value that nobody has declared, however many pixels it covers."""
        fill, high = self.extremes
        if fill not in _FILLS:
            return
        rest = self.values[bisect_right(self.values, fill, key=float) :]
        if len(rest) < _MIN_POINTS or rest[0] == rest[-1]:
            return
        if fill < _widened((float(rest[0]), float(rest[-1])), _HEADROOM)[0]:
            self.values, self.extremes = rest, (float(rest[0]), high)
            self._valid &= (self._left != fill) & (self._right != fill)

    @cached_property
    def inliers(self) -> Span:
        """The extremes without the outliers."""
        (low, high), values = self.extremes, self.values
        if len(values) < _MIN_POINTS:
            return low, high
        # The edges can only widen the fence, so most images are settled without them.
        least, most = _widened(_between(values, values, _CORE_TAILS[0]), _FENCE)
        if low < least or high > most:
            least, most = _widened(self._span(values, self._edge_ends, _CORE_TAILS), _FENCE)
        kept = _within(values, (least, most))
        if kept[0] == kept[-1]:
            return low, high
        return float(kept[0]) if low < least else low, float(kept[-1]) if high > most else high

    @cached_property
    def bulk(self) -> Span:
        """The `inliers` without their long, thin tails."""
        low, high = self.inliers
        if len(self.values) < _MIN_POINTS:
            return low, high
        feet, tops = (_within(ends, self.inliers) for ends in self._edge_ends)
        span = self._span(_within(self.values, self.inliers), (feet, tops), _BULK_TAILS)
        least, most = _widened(span, _HEADROOM)
        return (max(low, least), min(high, most)) if most > least else (low, high)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of the noise, from the differences between neighbours."""
        darker, brighter = self._pairs
        steps = (brighter - darker)[self._valid]
        changes = np.sort(steps[steps > 0])
        if len(steps) < _MIN_POINTS or len(changes) < _MIN_NOISY * len(steps):
            return 0
        return float(changes[len(changes) // 2]) / 0.954  # the median of |N(0, 1) - N(0, 1)|

    @cached_property
    def links(self) -> tuple[Doubles, Doubles]:
        """The foot and top of the step between each two points that lie an edge's width apart.

        A step counts only as far as both pixels of each pair take it, which lone pixels do not.
        """
        reach = self._reach
        (dark_here, dark_there), (bright_here, bright_there) = (
            (
                np.append(plane[:-reach], plane[:, :-reach]),
                np.append(plane[reach:], plane[:, reach:]),
            )
            for plane in self._pairs
        )
        return np.minimum(bright_here, bright_there), np.maximum(dark_here, dark_there)

    @cached_property
    def is_edge(self) -> Bools:
        """Which `links` cross an edge."""
        feet, tops = self.links
        if len(self.values) < _MIN_POINTS:
            return np.zeros(len(feet), np.bool_)
        ground = self.values[len(self.values) // 2]
        distances = np.maximum(tops - ground, ground - feet)
        return np.asarray(
            tops - feet > np.maximum(_EDGE_NOISES * self.noise, _EDGE_SHARE * distances)
        )

    @cached_property
    def _pairs(self) -> tuple[Doubles, Doubles]:
        """The lesser and greater value of each pair; NaN where it is masked."""
        left, right = (
            np.where(self._valid, side, self._exact("nan")) for side in (self._left, self._right)
        )
        return np.minimum(left, right), np.maximum(left, right)

    @cached_property
    def _edge_ends(self) -> tuple[Doubles, Doubles]:
        feet, tops = self.links
        return np.sort(feet[self.is_edge]), np.sort(tops[self.is_edge])

    @staticmethod
    def _span(values: Doubles, edges: tuple[Doubles, Doubles], tails: Sequence[float]) -> Span:
        low, high = _between(values, values, tails[0])
        foot, top = _between(*edges, tails[1]) if all(map(len, edges)) else (low, high)
        return min(low, foot), max(high, top)


def _between(lows: Doubles, highs: Doubles, tail: float) -> Span:
    """Return a low quantile of one sorted array, and the matching high one of another."""
    return float(lows[int(tail * len(lows))]), float(highs[-1 - int(tail * len(highs))])


def _widened(span: Span, widths: float) -> Span:
    margin = widths * (span[1] - span[0])
    return span[0] - margin, span[1] + margin


def _within(ordered: Doubles, span: Span) -> Doubles:
    # NumPy's own search would first convert all the values to the type of the ends.
    return ordered[
        bisect_left(ordered, span[0], key=float) : bisect_right(ordered, span[1], key=float)
    ]
