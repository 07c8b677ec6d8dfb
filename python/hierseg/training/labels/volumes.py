"""A labelled volume teaches through its slices, which is how the networks see it."""

from typing import Any

import numpy as np

from hierseg._base.checks import is_path
from hierseg._base.types import Ints
from hierseg._space import Place
from hierseg.benchmark.folders import holds_hierarchy
from hierseg.hierarchy import Hierarchy
from hierseg.io import count_pages
from hierseg.io.stack import open_label_stack
from hierseg.picture import Picture
from hierseg.picture.volume import is_volume
from hierseg.training.labels.lesson import spread

_SLICES = 32  # across each axis; neighbours teach much the same
_MAX_STRETCH = 1.5  # of a voxel, up to which it is seen from the side too
_MIN_LABELLED = 0.8  # of the planes; where people skip planes, the side shows only stripes


def holds_volume(image: Any, channel_axis: int | None) -> bool:
    if is_path(image):
        return count_pages(image, channel_axis=channel_axis) > 1
    return is_volume(image, channel_axis)


def as_rows(truth: Any, shape: tuple[int, ...], name: str) -> Any:
    """Return a volume's labels as one tall image, unless they are a hierarchy."""
    if is_path(truth):
        truth = Hierarchy.load(truth) if holds_hierarchy(truth) else open_label_stack(truth).whole()
    if np.shape(truth) != shape:
        raise ValueError(f"{name} must have the volume's shape {shape}, not {np.shape(truth)}")
    return truth if isinstance(truth, Hierarchy) else np.asanyarray(truth).reshape(-1, shape[2])


def slices(
    volume: Picture, labels: Ints, place: Place, min_side: int
) -> list[tuple[str, Picture, Ints]]:
    """Choose slices in which something is labelled, with a name for each. `labels` is (D, H, W)."""
    spacing, is_drawn = place.spacing or (1,), labels > 0
    is_cubic = max(spacing) <= _MAX_STRETCH * min(spacing) and min(volume.shape) >= min_side
    has_sides = is_cubic and is_drawn.any(axis=(1, 2)).mean() >= _MIN_LABELLED
    chosen = []
    for axis, noun in enumerate(("plane", "row", "column")[: 3 if has_sides else 1]):
        labelled = np.flatnonzero(np.moveaxis(is_drawn, axis, 0).any(axis=(1, 2))).tolist()
        for index in spread(labelled, _SLICES):
            at: tuple[Any, ...] = (*[slice(None)] * axis, index)
            mask = None if volume.mask is None else volume.mask[at].copy()
            picture = Picture(volume.bands[:, *at].copy(), mask)
            chosen.append((f"{noun} {index}", picture, labels[None, *at].copy()))
    return chosen
