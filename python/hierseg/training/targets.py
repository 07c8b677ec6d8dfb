"""What people's segmentations say about the borders between regions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from hierseg._base.types import Floats, Ints

Overlaps = Sequence["coo_array[np.float64]"]


def count_overlaps(basins: Ints, labels: Ints) -> Overlaps:
    """For each person, count the pixels that each basin shares with each of their regions."""
    rows = basins[basins > 0] - 1
    return [csr_array((np.ones(len(rows)), (rows, drawn[basins > 0]))).tocoo() for drawn in labels]


def parted_share(overlaps: Overlaps, regions: Ints, sides: NDArray[np.integer]) -> Floats:
    """Return the share of people who put the bulk of two regions in different ones of theirs.

    `regions` holds each basin's region, and `sides` is (2, N). A sliver along a true boundary
    falls to one side, so only one of its two borders counts, as in the benchmark's matching.
    """
    owners = (bulk_labels(table, regions)[sides] for table in overlaps)
    return np.asarray(np.mean([first != second for first, second in owners], axis=0), np.float32)


def bulk_labels(table: "coo_array[np.float64]", regions: Ints) -> NDArray[np.intp]:
    """Return the label that covers most of each region, or 0 if none covers any."""
    shape = regions.max() + 1, table.shape[1]
    return np.asarray(csr_array((table.data, (regions[table.row], table.col)), shape).argmax(1))
