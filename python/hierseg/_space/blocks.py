"""Label images that may be Dask arrays, taken a few blocks at a time."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from hierseg._base.checks import as_labels
from hierseg._base.types import Ints

_BLOCKS_AT_ONCE = 8


def is_lazy(labels: Any) -> bool:
    return hasattr(labels, "to_delayed")


def as_label_raster(labels: Any) -> Any:
    """Check labels. The values of a Dask array are checked later, block by block."""
    if not is_lazy(labels):
        return as_labels(labels, "labels")
    if labels.ndim != 2:
        raise ValueError(f"labels must have 2 axes, but its shape is {labels.shape}")
    return labels.map_blocks(as_labels, "labels", meta=np.empty((0, 0), np.int32))


def each_block(labels: Any, *, halo: int = 0) -> Iterator[tuple[int, int, Ints]]:
    """Yield each block's first row and column and its labels, row by row.

    A `halo` of its neighbours' pixels surrounds a block, with 0 beyond the image.
    """
    if not is_lazy(labels):
        yield 0, 0, np.pad(labels, halo) if halo else labels
        return
    import dask.array as da

    tops, lefts = (np.cumsum([0, *lengths[:-1]]).tolist() for lengths in labels.chunks)
    corners = itertools.product(tops, lefts)
    blocks = (da.overlap.overlap(labels, halo, 0) if halo else labels).to_delayed().ravel()
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        for block in da.compute(*blocks[first : first + _BLOCKS_AT_ONCE]):
            yield *next(corners), block
