"""How much a region looks like one whole object, from sums that add up when regions merge."""

from typing import NamedTuple

import numpy as np

from hierseg._base.types import Doubles, Floats
from hierseg.model.objects import UNIT_RADIUS

_TINY = 1e-3


class Look(NamedTuple):
    """What the sums say of some regions. Lengths are in working pixels."""

    log_area: Floats
    length: Floats  # the logarithm of how much longer than wide it is
    looseness: Floats  # its second moment against that of a full ellipse
    boundary: Floats
    foreground: Floats
    trust: Floats
    misfit: Floats  # how far the votes point from its centroid, in radii
    drift: Floats  # how far their mean does
    scatter: Floats  # how far they point from each other
    size_gap: Floats  # the logarithm of the voted radius over its own
    size_scatter: Floats


def look(sums: Doubles, scale: float) -> tuple[Look, Doubles, Doubles]:
    """Describe regions by their (19, N) `basin_sums`; also return their voted centres and radii."""
    area = sums[0]
    y, x, yy, xx, yx, boundary, foreground, trust = sums[1:9] / area
    weight = sums[9] + 1e-9
    wy, wx, distances, u, v, squares, outward, size, sizes = sums[10:] / weight

    yy, xx, yx = yy - y * y + 1 / 12, xx - x * x + 1 / 12, yx - y * x
    determinant = np.sqrt(np.maximum(yy * xx - yx * yx, _TINY))
    radius = np.sqrt(area / np.pi)
    voted = np.exp(np.clip(size, -4, 8)) * UNIT_RADIUS
    spread = distances - wy * wy - wx * wx
    inward = outward - wy * u - wx * v
    variance = squares - u * u - v * v
    drift = np.square(u + (wy - y) / radius) + np.square(v + (wx - x) / radius)
    misfit = drift + variance + (2 * inward + spread / radius) / radius
    scatter = variance + (2 * inward + spread / voted) / voted

    def squashed(square: Doubles) -> Floats:
        return np.log(np.clip(square, 0, 25) + 0.01, dtype=np.float32)

    described = Look(
        np.log(np.clip(area * scale**2, 1, 1e5), dtype=np.float32),
        np.log(np.maximum((yy + xx) / determinant, 2), dtype=np.float32),
        np.log(np.clip(4 * np.pi * determinant / area, 0.5, 20), dtype=np.float32),
        boundary.astype(np.float32),
        foreground.astype(np.float32),
        trust.astype(np.float32),
        squashed(misfit),
        squashed(drift),
        squashed(scatter),
        np.log(np.clip(voted / radius, 0.1, 20), dtype=np.float32),
        squashed(4 * (sizes - size * size)),
    )
    return described, np.array([wy + voted * u, wx + voted * v]), voted
