"""From a histogram to its classes: clusters become valleys, which a watershed parts."""

import math

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats, Ints
from hierseg.watershed import catchment_basins


def inverted_log(counts: Ints, sigma: float) -> Floats:
    """Smooth the clusters and turn them into valleys. Empty cells are at 0, the highest level."""
    from scipy import ndimage

    # The paper smooths after the logarithm, which breaks the thin, slanting cluster of a shaded
    # surface into beads. Zeros beyond the faces damp the pile of values that were clipped.
    return -np.log1p(ndimage.gaussian_filter(counts.astype(np.float32), sigma, mode="constant"))


def close(landscape: Floats, radius: int) -> Floats:
    """Fill the pits that a ball of `radius` cells does not fit in."""
    from scipy import ndimage

    offsets = np.indices((2 * radius + 1,) * landscape.ndim) - radius
    ball = (offsets**2).sum(axis=0) <= radius**2
    return ndimage.grey_closing(landscape, footprint=ball, mode="nearest")


def histogram_basins(
    counts: Ints, *, sigma: float, closing_radius: int, min_depth: float, min_share: float
) -> Ints:
    """Give every cell of a histogram a class, from 1. Each class holds at least one pixel."""
    landscape = close(inverted_log(counts, sigma), closing_radius)
    depth = min_depth * float(np.ptp(landscape))
    # The cut: stray colours join the empty plateau, which the watershed shares out by distance.
    landscape = np.minimum(landscape, landscape.max() - depth / 2)
    volume = (1,) * (3 - counts.ndim) + counts.shape
    min_pixels = max(1, math.ceil(min_share * counts.sum()))
    filled = _core.methods.cluster_colors.fill_minor_valleys(
        landscape.reshape(volume), counts.reshape(volume), depth, min_pixels
    )
    return catchment_basins(filled).reshape(counts.shape)
