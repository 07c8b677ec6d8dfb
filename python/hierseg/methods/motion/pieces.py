"""Mending a contour of motion with the first frame's regions and colours.

Flow spills over outlines, and misses parts that stand still for a moment. The frame's basins do
neither, but cannot see an object that differs by motion alone. So the contour cuts the basins into
*pieces*, which can follow either. A logistic regression gives each piece the odds of being object,
a second one looks again in the light of the first, and a minimum cut settles them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Floats
from hierseg.color import to_lab
from hierseg.methods.segment import segment
from hierseg.picture import Picture

_LEVELS = 0.05, 0.15, 0.4  # of the cuts within whose regions pieces vote
_MIN_SPEED = 0.25  # pixels; less is within the errors of the flow
_COLOR_CELLS = 2.5  # of a histogram, for each deviation
_PATCH_CELLS = 2.0  # for each radius of the start, and each deviation of lightness
_DOUBT = 0.03  # the share of either side's density that counts for both
_BOND_HEIGHT = 8.0  # how fast the bond between two pieces fades with their height,
_BOND_COLOR = 0.5  # and with their contrast,
_BOND_FLOOR = 0.02  # down to this
_DISTANCE_PIXELS = 30_000


class Settings(NamedTuple):
    """The weights of the `Pieces.cues` in each round, and that of the outline's length."""

    weights: Sequence[Sequence[float]]
    stiffness: float


class Pieces:
    """The basins of a picture, divided by a contour that has pixels on both sides."""

    def __init__(self, picture: Picture, motion: Floats, start: Bools, moving: Bools) -> None:
        """Take the (2, H, W) `motion` against the camera's, and the contour's start and end."""
        hierarchy = segment(
            picture.bands, model="photo", channel_axis=0, mask=picture.mask, value_range=(0, 1)
        )
        halves = hierarchy.basins * 2 - moving
        self.labels, half_of_piece, _ = _core.partition.pieces(np.maximum(halves, 0))
        leaves = (half_of_piece - 1) // 2
        regions = _core.partition.measure(self.labels)
        self.areas = regions.areas.astype(np.float64)
        self._cuts = [hierarchy.cut_table(threshold=level)[leaves + 1] for level in _LEVELS]

        self._started = self.means(start[None])[:, 0]
        radius = np.sqrt((self.areas * self._started).sum() / np.pi)
        self._places = regions.centroids / radius
        self._colors = _standardised_lab(self.means(picture.bands))
        distances = _distances(start | moving, regions.centroids)
        self._nearness = np.exp(-distances)
        speeds = np.hypot(*self.means(motion).T)
        usual_speed = max(np.average(speeds, weights=self.areas * self._started), _MIN_SPEED)
        self._fixed_cues = (
            np.ones(len(leaves)),
            half_of_piece % 2,  # within the contour
            self.means(hierarchy.select(box=_box_of(start))[None])[:, 0],
            np.log1p(4 * distances),
            np.log(np.minimum(speeds / usual_speed + 0.1, 2)),
        )

        borders = _core.partition.Borders(self.labels)
        self._pairs = borders.pairs()
        heights = hierarchy.tree.meeting_heights(*leaves[self._pairs].T)
        contrasts = np.linalg.norm(np.subtract(*self._colors[self._pairs.T]), axis=1)
        contrasts /= contrasts.sum() / max(len(contrasts), 1) + 1e-3
        likeness = np.exp(-_BOND_HEIGHT * heights - _BOND_COLOR * contrasts)
        self._bonds = radius * borders.lengths() * (likeness + _BOND_FLOOR)

    def means(self, planes: Floats | Bools) -> Doubles:
        """Average (C, H, W) planes over each piece."""
        sums = _core.partition.label_sums(self.labels, np.asarray(planes, np.float32), 1)
        return sums / self.areas[:, None]

    def cues(self, weights: Sequence[Sequence[float]]) -> Doubles:
        """Describe each piece, in the light of the rounds that have these `weights`."""
        from scipy.special import expit

        belief = expit(self._odds(weights)) if len(weights) else self._started
        inside, outside = self.areas * belief, self.areas * (1 - belief)
        votes = [
            np.bincount(cut, inside)[cut] / np.bincount(cut, self.areas)[cut] for cut in self._cuts
        ]
        patches = np.column_stack([self._places, self._colors[:, 0]])
        return np.column_stack(
            [
                *self._fixed_cues,
                belief,
                np.mean(votes, axis=0),
                _log_ratio(_COLOR_CELLS * self._colors, inside, outside * self._nearness),
                _log_ratio(_PATCH_CELLS * patches, inside, outside),
            ]
        )

    def choose(self, settings: Settings) -> Bools:
        """Mark the pieces of the object."""
        gains = self.areas * self._odds(settings.weights)
        return _core.tree.min_cut(self._pairs, settings.stiffness * self._bonds, gains)

    def paint(self, chosen: Bools) -> Bools:
        return _core.partition.relabel(self.labels, np.append(False, chosen).astype(np.int32)) > 0

    def _odds(self, weights: Sequence[Sequence[float]]) -> Doubles:
        return np.asarray((self.cues(weights[:-1]) * weights[-1]).sum(axis=1))


def _standardised_lab(colors: Doubles) -> Doubles:
    """Turn (N, 3) or (N, 1) colours into three coordinates of like spread."""
    planes = np.broadcast_to(colors.T, (3, len(colors)))[:, None]
    lab = to_lab(np.ascontiguousarray(planes, np.float32))[:, 0].T.astype(np.float64)
    spreads = lab.std(axis=0)
    return np.ascontiguousarray(lab / (spreads + 0.3 * spreads.max() + 1e-3))


def _box_of(region: Bools) -> tuple[int, ...]:
    rows, columns = (np.flatnonzero(region.any(axis)) for axis in (1, 0))
    return rows[0], columns[0], rows[-1] + 1, columns[-1] + 1


def _distances(region: Bools, points: Doubles) -> Doubles:
    """Return how far (N, 2) points lie from a region, in radii of a disc of its area."""
    from scipy import ndimage

    step = int(np.sqrt(region.size / _DISTANCE_PIXELS)) + 1
    coarse = region
    for axis in (0, 1):
        coarse = np.logical_or.reduceat(coarse, np.arange(0, region.shape[axis], step), axis)
    rows, columns = (points // step).astype(np.intp).T
    pixels = step * ndimage.distance_transform_edt(~coarse)[rows, columns]
    return np.asarray(pixels / np.sqrt(np.count_nonzero(region) / np.pi))


def _log_ratio(cells: Doubles, inside: Doubles, outside: Doubles) -> Doubles:
    """Compare, at each of (N, 3) points, their densities under two weightings."""
    one_class = np.zeros(len(cells), np.int32)
    first, second = (
        _core.tree.color_density(cells, one_class, side / (side.sum() + 1e-9), one_class[:, None])
        for side in (inside, outside)
    )
    floor = _DOUBT * (first + second) + 1e-9
    return np.asarray(np.log((first + floor) / (second + floor))[:, 0])
