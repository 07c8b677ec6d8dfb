"""Turns the counts of each image into the benchmark's figures."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Doubles

FIGURES = ("ods", "ois", "ap", "covering", "pri", "vi")

_INTERPOLATION_STEPS = 100
_RECALLS = np.linspace(0, 1, 101)


class Point(NamedTuple):
    """A point on a precision-recall curve."""

    threshold: float
    recall: float
    precision: float
    f: float


class Best(NamedTuple):
    """A region measure at the best common threshold (ODS), and at each image's own (OIS)."""

    threshold: float
    ods: float
    ois: float


@dataclass(frozen=True, eq=False)
class BoundaryScores:
    """Precision and recall of boundaries, for N images at T thresholds.

    Attributes
    ----------
    thresholds : (T,) ndarray
    counts : (N, T, 4) ndarray of int64
        Matched human pixels, all human pixels, matched predicted pixels, all predicted pixels.
    """

    thresholds: Doubles
    counts: NDArray[np.int64]

    @property
    def curve(self) -> Doubles:
        """(T, 3) recall, precision and F of the whole dataset."""
        return _rates(self.counts.sum(axis=0))

    @property
    def ods(self) -> Point:
        """The best point of the curve, which is interpolated between thresholds."""
        return _best_point(self.thresholds, self.curve)

    @property
    def ois(self) -> Point:
        """The counts pooled at each image's best threshold; `threshold` is NaN."""
        last_best = -1 - _rates(self.counts)[:, ::-1, 2].argmax(axis=1)
        pooled = self.counts[np.arange(len(self.counts)), last_best].sum(axis=0)
        return Point(np.nan, *_rates(pooled).tolist())

    @property
    def ap(self) -> float:
        """The area under the curve, over the recall that it reaches."""
        recall, precision, _ = self.curve[::-1].T
        distinct, first = np.unique(recall, return_index=True)
        if len(distinct) < 2:
            return 0.0
        return float(np.interp(_RECALLS, distinct, precision[first], left=0, right=0).sum() / 100)

    @property
    def per_image(self) -> list[Point]:
        """The best point of each image's own curve."""
        return [_best_point(self.thresholds, curve) for curve in _rates(self.counts)]


@dataclass(frozen=True, eq=False)
class RegionScores:
    """Agreement of regions, for N images at T thresholds.

    Attributes
    ----------
    thresholds : (T,) ndarray
    coverings, reverse_coverings : (N, T) ndarray
        How well the result's regions cover people's, and people's the result's.
    rand_indices, variations : (N, T) ndarray
        The Rand index, and the variation of information in bits, averaged over people.
    best_coverings : (N,) ndarray
        The covering with the best region from any threshold.
    weights : (N,) ndarray
        Pixels times people: each image's weight in the dataset's covering.
    """

    thresholds: Doubles
    coverings: Doubles
    reverse_coverings: Doubles
    rand_indices: Doubles
    variations: Doubles
    best_coverings: Doubles
    weights: Doubles

    @property
    def curve(self) -> Doubles:
        """(T, 3) covering, PRI and VI of the whole dataset."""
        covering = np.average(self.coverings, axis=0, weights=self.weights)
        return np.column_stack([covering, self.rand_indices.mean(0), self.variations.mean(0)])

    @property
    def covering(self) -> Best:
        return self._best(self.coverings, self.weights)

    @property
    def pri(self) -> Best:
        return self._best(self.rand_indices)

    @property
    def vi(self) -> Best:
        threshold, ods, ois = self._best(-self.variations)
        return Best(threshold, abs(ods), abs(ois))

    @property
    def best_covering(self) -> float:
        return float(np.average(self.best_coverings, weights=self.weights))

    @property
    def per_image(self) -> Doubles:
        """(N, 3): the threshold of each image's best covering, that covering and its reverse."""
        levels = self.coverings.argmax(axis=1)
        at_best = np.arange(len(levels)), levels
        return np.column_stack(
            [self.thresholds[levels], self.coverings[at_best], self.reverse_coverings[at_best]]
        )

    def _best(self, values: Doubles, weights: Doubles | None = None) -> Best:
        curve = np.average(values, axis=0, weights=weights)
        ois = np.average(values.max(axis=1), weights=weights)
        return Best(float(self.thresholds[curve.argmax()]), float(curve.max()), float(ois))


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """What `evaluate` returns. A figure that was not measured is None.

    Attributes
    ----------
    ods, ois, ap : float or None
        Boundary F at the best common threshold and at each image's best; average precision.
    covering, pri, vi : float or None
        At the best common threshold of each. Lower is better for `vi`.
    names : tuple of str
        The images: stems of files, keys or positions.
    boundaries : BoundaryScores or None
    regions : RegionScores or None
        Curves, best thresholds, figures at OIS, and the counts behind them.
    """

    names: tuple[str, ...]
    boundaries: BoundaryScores | None
    regions: RegionScores | None

    def __repr__(self) -> str:
        figures = {name: getattr(self, name) for name in FIGURES}
        listed = (f"{name}={value:.4f}" for name, value in figures.items() if value is not None)
        return f"<Scores of {len(self.names)} images: {', '.join(listed)}>"

    @property
    def ods(self) -> float | None:
        return self.boundaries.ods.f if self.boundaries else None

    @property
    def ois(self) -> float | None:
        return self.boundaries.ois.f if self.boundaries else None

    @property
    def ap(self) -> float | None:
        return self.boundaries.ap if self.boundaries else None

    @property
    def covering(self) -> float | None:
        return self.regions.covering.ods if self.regions else None

    @property
    def pri(self) -> float | None:
        return self.regions.pri.ods if self.regions else None

    @property
    def vi(self) -> float | None:
        return self.regions.vi.ods if self.regions else None

    @property
    def per_image(self) -> list[dict[str, Any]]:
        """A row for each image, with each measure at its own best; `pandas.DataFrame` takes it."""
        rows: list[dict[str, Any]] = [{"name": name} for name in self.names]
        if self.boundaries:
            for row, point in zip(rows, self.boundaries.per_image, strict=True):
                row.update(point._asdict())
        if regions := self.regions:
            columns = {
                "covering_threshold": regions.per_image[:, 0],
                "covering": regions.coverings.max(axis=1),
                "best_covering": regions.best_coverings,
                "pri": regions.rand_indices.max(axis=1),
                "vi": regions.variations.min(axis=1),
            }
            for index, row in enumerate(rows):
                row.update({key: float(column[index]) for key, column in columns.items()})
        return rows


def _f_measure(recall: Doubles, precision: Doubles) -> Doubles:
    total = recall + precision
    return 2 * recall * precision / np.where(total > 0, total, 1)


def _rates(counts: NDArray[np.int64]) -> Doubles:
    recall, precision = np.moveaxis(counts[..., ::2] / np.maximum(counts[..., 1::2], 1), -1, 0)
    return np.stack([recall, precision, _f_measure(recall, precision)], axis=-1)


def _best_point(thresholds: Doubles, curve: Doubles) -> Point:
    n_levels = len(thresholds)
    between = np.linspace(0, n_levels - 1, (n_levels - 1) * (_INTERPOLATION_STEPS - 1) + 1)
    threshold, recall, precision = (
        np.interp(between, np.arange(n_levels), values) for values in (thresholds, *curve.T[:2])
    )
    points = np.column_stack([threshold, recall, precision, _f_measure(recall, precision)])
    return Point(*points[points[:, 3].argmax()].tolist())
