"""Leaves masked pixels out of the scores. A mask is true on the pixels that count."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools, Ints
from hierseg.tree import Tree


def mask_of(values: Any, shape: tuple[int, ...]) -> Bools | None:
    """Return where all bands of a map of the given (H, W) are known, or None if everywhere."""
    if not np.ma.is_masked(values):
        return None
    bands = np.ma.getmaskarray(values).reshape(*shape, -1)
    return np.asarray(~bands.any(axis=2))


def mask_of_lines(lines: NDArray[Any], mask: Bools | None) -> Bools | None:
    """Drop a mask that is only the ground of a drawing, as around lines on a transparent layer."""
    return None if mask is None or (mask.mean() < 0.5 and lines[mask].all()) else mask


def in_all(*masks: Bools | None) -> Bools | None:
    """Return the pixels that every mask keeps, or None if that is all."""
    hiding = [mask for mask in masks if mask is not None and not mask.all()]
    return functools.reduce(np.logical_and, hiding) if hiding else None


def without_rim(boundaries: NDArray[Any], mask: Bools | None) -> NDArray[Any]:
    """Erase boundaries at masked pixels. Each stands for the corner below and right of it."""
    if mask is None:
        return boundaries
    padded = np.pad(mask, (0, 1), mode="edge")
    return np.asarray(boundaries * (mask & padded[1:, :-1] & padded[:-1, 1:] & padded[1:, 1:]))


def kept_labels(labels: Ints, mask: Bools | None) -> Ints:
    """Put the labels that count in one row, which serves the region measures as an image."""
    if mask is None:
        return labels
    kept = labels[mask]
    return _ranks(np.bincount(kept) > 0)[kept][None]


def kept_joins(tree: Tree, basins: Ints, mask: Bools | None) -> tuple[Ints, Bools]:
    """Return the joins between `kept_labels` of basins, and which of the tree's joins they are."""
    if mask is None:
        return tree.joins, np.ones(len(tree.joins), np.bool_)
    is_kept = np.bincount(basins[mask], minlength=tree.n_leaves + 1)[1:] > 0
    deputies = tree.accumulate(_ranks(is_kept) * is_kept, "max")[tree.children]
    has_both_sides = np.asarray(deputies.all(axis=1))
    return deputies[has_both_sides].astype(np.int32) - 1, has_both_sides


def _ranks(is_present: Bools) -> Ints:
    return np.cumsum(is_present, dtype=np.int32)
