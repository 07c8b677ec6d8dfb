"""Label images and volumes that may be Dask arrays, taken a few blocks at a time."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from hierseg._base.checks import as_labels
from hierseg._base.types import Ints
from hierseg._space.grid import corner_of

_BLOCKS_AT_ONCE = 8
_PIXELS_AT_ONCE = 2**26


def is_lazy(labels: Any) -> bool:
    return hasattr(labels, "to_delayed")


def as_label_raster(labels: Any, *, ndim: Collection[int] = (2,)) -> Any:
    """Check labels. The values of a Dask array are checked later, block by block."""
    if not is_lazy(labels):
        return as_labels(labels, "labels", ndim=ndim)
    if labels.ndim not in ndim:
        allowed = " or ".join(map(str, ndim))
        raise ValueError(f"labels must have {allowed} axes, but its shape is {labels.shape}")
    meta = np.empty((0,) * labels.ndim, np.int32)
    return labels.map_blocks(as_labels, "labels", ndim=ndim, meta=meta)


def each_block(labels: Any, *, halo: int = 0) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """Yield each block's first index along each axis and its labels, the last axis fastest.

    A `halo` of its neighbours' pixels surrounds a block, with 0 beyond the image.
    """
    if not is_lazy(labels):
        yield (0,) * labels.ndim, np.pad(labels, halo) if halo else labels
        return
    import dask.array as da

    # Dask's own overlap would hold all the neighbours of a block, through its views of them.
    framed = da.pad(labels, halo) if halo else labels
    windows = da.core.slices_from_chunks(labels.chunks)
    count = min(max(_PIXELS_AT_ONCE // math.prod(labels.chunksize), 1), _BLOCKS_AT_ONCE)
    for first in range(0, len(windows), count):
        batch = windows[first : first + count]
        grown = ([slice(span.start, span.stop + 2 * halo) for span in window] for window in batch)
        yield from zip(
            map(corner_of, batch), da.compute(*(framed[*spans] for spans in grown)), strict=True
        )


def each_plane(labels: Any) -> Iterator[Ints]:
    """Yield the planes of a volume. Of a Dask array, only a few are in memory at a time."""
    count = max(2 * _PIXELS_AT_ONCE // math.prod(labels.shape[1:]), 1)
    for start in range(0, len(labels), count):
        yield from np.asarray(labels[start : start + count])
