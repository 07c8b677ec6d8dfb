"""Planes too far apart to be seen from the side are linked where their regions overlap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Floats
from hierseg.methods.detector import Summary


def within_planes(borders: Summary, is_across: Bools) -> Summary:
    kept = ~is_across
    return Summary(
        borders.pairs[kept], borders.strengths[kept], borders.lengths[kept], borders.sums
    )


def linked(borders: Summary, is_across: Bools, areas: NDArray[Any], level: float) -> Floats:
    """Raise the strength of each border across planes to the misfit of the regions that it joins.

    Those are each plane's regions at `level`. The basins have `areas` within their planes.
    """
    pairs, strengths, lengths, _ = within_planes(borders, is_across)
    removed, _ = _core.tree.average_linkage(len(areas), pairs, strengths, lengths, level)
    regions = _core.tree.leaf_regions(len(areas), pairs[removed])[1:]
    sides = np.sort(regions[borders.pairs[is_across]].astype(np.int64), axis=1)
    _, pools = np.unique(sides[:, 0] << 32 | sides[:, 1], return_inverse=True)
    overlaps = np.bincount(pools, borders.lengths[is_across])[pools]
    misfits = 1 - overlaps / np.sqrt(np.bincount(regions, areas)[sides].prod(axis=1))
    raised = borders.strengths.copy()
    raised[is_across] = np.maximum(raised[is_across], misfits)
    return raised
