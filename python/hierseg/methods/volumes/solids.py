"""Regions of a volume, as the scorers of the objects model can judge them: by their sections.

Seen along an axis, a solid has the moments and votes of its *typical section*, the mean of those
in which its voxels lie. Its sums, with that axis left out, are those of the section times a
thickness.
"""

from dataclasses import dataclass

import numpy as np

from hierseg._base.types import Doubles, Floats
from hierseg.methods.objects.features import Look, look
from hierseg.methods.objects.merging import Regions

# The first rows of the figures in `solid_sums` that have one for each axis, and the other rows.
_PLACE, _SQUARE, _PRODUCT, _W_PLACE, _W_SQUARE, _VOTE, _VOTE_SQUARE, _OUTWARD = (
    1, 4, 7, 14, 17, 20, 23, 26
)  # fmt: skip
_MASKS, _SIZES = slice(10, 14), slice(29, 31)
N_SUMS = 31

# These hold for a ball.
_THICKNESS = 5 / 3 * 5**0.5  # for each deviation along the axis
_FACES = 1.58  # of voxels on the surface, for each side of a pixel around a section and thickness


def in_working_pixels(sums: Doubles, steps: Doubles) -> Doubles:
    """Convert (N, 31) sums over voxels, in place, to those over cubes with a side of 1."""
    factors, volume = np.ones(N_SUMS), steps.prod()
    for first, factor in (
        *((first, steps) for first in (_PLACE, _W_PLACE, _OUTWARD)),
        *((first, steps**2) for first in (_SQUARE, _W_SQUARE)),
        (_PRODUCT, volume / steps),
    ):
        factors[first : first + 3] = factor
    sums *= volume * factors
    sums[:, _SQUARE : _SQUARE + 3] += sums[:, :1] * (np.maximum(steps, 1) ** 2 - 1) / 12
    return sums


@dataclass(frozen=True)
class Solids(Regions):
    """Regions with (31, regions) sums, and borders whose lengths are areas, in working pixels.

    Attributes
    ----------
    axes : tuple of int
        Those along which the network has looked.
    """

    axes: tuple[int, ...] = (0, 1, 2)

    def look(self, sums: Doubles) -> tuple[Look, Doubles, Doubles]:
        looks, seen, radii = zip(
            *(look(_section(sums, axis), 1) for axis in self.axes), strict=True
        )
        centres, counts = np.zeros((3, sums.shape[1])), np.zeros((3, 1))
        for axis, centre in zip(self.axes, seen, strict=True):
            centres[_others(axis)] += centre
            counts[_others(axis)] += 1
        return (
            Look(*np.mean(looks, axis=0)),
            centres / np.maximum(counts, 1),
            np.mean(radii, axis=0),
        )

    def border_spans(self) -> Floats:
        return np.sqrt(self.lengths)

    def in_section(self, sums: Doubles, outlines: Doubles) -> tuple[Doubles, Doubles]:
        thickness = np.mean([_thickness(sums, axis) for axis in self.axes], axis=0)
        return sums[0] / thickness, outlines / (_FACES * thickness)


def mean_places(sums: Doubles, axis: int) -> Doubles:
    return np.asarray(sums[_PLACE + axis] / sums[0])


def _others(axis: int) -> list[int]:
    return [other for other in range(3) if other != axis]


def _thickness(sums: Doubles, axis: int) -> Doubles:
    mean, square = sums[[_PLACE + axis, _SQUARE + axis]] / sums[0]
    return np.asarray(_THICKNESS * np.sqrt(np.maximum(square - mean * mean, 0) + 1 / 12))


def _section(sums: Doubles, axis: int) -> Doubles:
    """Return the rows of `basin_sums` for the typical sections across an axis."""

    def both(first: int) -> Doubles:
        return sums[np.add(first, _others(axis))]

    rows = [sums[0], both(_PLACE), both(_SQUARE), sums[_PRODUCT + axis], sums[_MASKS]]
    rows += [both(_W_PLACE), both(_W_SQUARE).sum(axis=0), both(_VOTE)]
    rows += [both(_VOTE_SQUARE).sum(axis=0), both(_OUTWARD).sum(axis=0), sums[_SIZES]]
    return np.vstack(rows) / _thickness(sums, axis)
