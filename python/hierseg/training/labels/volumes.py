"""A labelled volume teaches the networks through its slices, and the merging through blocks."""

import itertools
from typing import Any

import numpy as np

from hierseg._base.checks import is_path
from hierseg._base.types import Ints
from hierseg._space import Place
from hierseg.benchmark.folders import holds_hierarchy
from hierseg.hierarchy import Hierarchy
from hierseg.io import count_pages, count_volumes
from hierseg.io.stack import open_label_stack
from hierseg.picture import Picture
from hierseg.picture.volume import is_volume
from hierseg.training.labels.lesson import Block, even_slices, spread
from hierseg.training.labels.pairs import Pair

_SLICES = 32  # across each axis; neighbours teach much the same
_MAX_STRETCH = 1.5  # of a voxel, up to which it is seen from the side too
_MIN_LABELLED = 0.8  # of the planes; where people skip planes, the side shows only stripes
_NOUNS = "plane", "row", "column"
_BLOCKS, _BLOCK_SIDE = 4, 128  # of each volume
_MAX_SHEETS = 0.35  # of the voxels
_MAX_POCKETS = 0.2  # of the sheets: what lies too far from any label to be a line


def holds_volume(image: Any, channel_axis: int | None, spacing: object) -> bool:
    if is_path(image):
        return count_pages(image, channel_axis=channel_axis) > 1
    return is_volume(image, channel_axis, spacing)


def time_points(pair: Pair, channel_axis: int | None) -> list[tuple[Pair, int | None]]:
    """List the volumes in a pair's file, each with its own name and its time."""
    count = count_volumes(pair.image, channel_axis=channel_axis) if is_path(pair.image) else 1
    if count == 1:
        return [(pair, None)]
    truth = pair.truth
    if not is_path(truth) or holds_hierarchy(truth) or count_volumes(truth) != count:
        raise ValueError(
            f"{pair.name} holds {count} volumes, so its labels must be a file with as many; or "
            "pass one of them, as from read_volume"
        )
    return [(pair._replace(name=f"{pair.name}, time {time}"), time) for time in range(count)]


def as_rows(truth: Any, shape: tuple[int, ...], name: str, time: int | None) -> Any:
    """Return a volume's labels as one tall image, unless they are a hierarchy."""
    if is_path(truth):
        is_tree = holds_hierarchy(truth)
        truth = Hierarchy.load(truth) if is_tree else open_label_stack(truth, time=time).whole()
    if np.shape(truth) != shape:
        raise ValueError(f"{name} must have the volume's shape {shape}, not {np.shape(truth)}")
    return truth if isinstance(truth, Hierarchy) else np.asanyarray(truth).reshape(-1, shape[2])


def without_sheets(labels: Ints) -> Ints:
    """Share out the 0 of (D, H, W) labels, if it is only the lines that part the regions."""
    from scipy.ndimage import maximum_filter

    filled = labels[is_drawn := (labels > 0).any(axis=(1, 2))]
    n_blank = np.count_nonzero(filled == 0)
    if not 0 < n_blank < _MAX_SHEETS * filled.size:
        return labels
    for reach in ((1, 3, 3), (3, 3, 3)):
        np.copyto(filled, maximum_filter(filled, reach), where=filled == 0)
    if np.count_nonzero(filled == 0) > _MAX_POCKETS * n_blank:
        return labels
    labels = labels.copy()
    labels[is_drawn] = filled
    return labels


def slices(
    volume: Picture, labels: Ints, place: Place, min_side: int
) -> list[tuple[str, Picture, Ints]]:
    """Choose slices in which something is labelled, with a name for each. `labels` is (D, H, W)."""
    chosen = []
    for at in _labelled(labels, _n_axes(labels, place, min_side)):
        mask = None if volume.mask is None else volume.mask[at].copy()
        picture = Picture(volume.bands[:, *at].copy(), mask)
        chosen.append((f"{_NOUNS[len(at) - 1]} {at[-1]}", picture, labels[None, *at].copy()))
    return chosen


def blocks(volume: Picture, labels: Ints, place: Place, min_side: int) -> tuple[Block, ...]:
    """Cut out the parts that have the most labels."""
    spacing, n_axes = place.spacing or (1, 1, 1), _n_axes(labels, place, min_side)
    windows = itertools.product(*(even_slices(length, _BLOCK_SIDE) for length in labels.shape))
    fullest = sorted(windows, key=lambda window: -np.count_nonzero(labels[window] > 0))
    return tuple(
        Block(volume.crop(*window), spacing, [(at, labels[window][at].copy()) for at in chosen])
        for window in fullest[:_BLOCKS]
        if (chosen := _labelled(labels[window], n_axes))
    )


def _n_axes(labels: Ints, place: Place, min_side: int) -> int:
    """Count the axes across which the slices teach: the first, or all."""
    spacing = place.spacing or (1,)
    is_cubic = max(spacing) <= _MAX_STRETCH * min(spacing) and min(labels.shape) >= min_side
    return 3 if is_cubic and (labels > 0).any(axis=(1, 2)).mean() >= _MIN_LABELLED else 1


def _labelled(labels: Ints, n_axes: int) -> list[tuple[slice | int, ...]]:
    """Index some of the slices in which anything is labelled."""
    found = (np.moveaxis(labels > 0, axis, 0).any(axis=(1, 2)) for axis in range(n_axes))
    return [
        (*[slice(None)] * axis, index)
        for axis, is_labelled in enumerate(found)
        for index in spread(np.flatnonzero(is_labelled).tolist(), _SLICES)
    ]
