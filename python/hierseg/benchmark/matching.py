"""Pairs the objects of two label images by their intersection over union (IoU)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Matches(NamedTuple):
    """How many objects count on each side, and the IoU of each pair."""

    n_true: int
    n_found: int
    ious: NDArray[np.float64]


def match_objects(
    found: NDArray[Any], true: NDArray[Any], hidden: NDArray[np.bool_], *, partial: bool
) -> Matches:
    """Pair objects whose IoU is at least a half, by the rules of `evaluate_objects`."""
    from scipy.sparse import coo_array

    (found, true, hidden), lengths = _runs(found, true, hidden)
    found, true = _numbered(found), _numbered(true)
    seen = np.where(hidden, 0, lengths)
    labelled = np.where(true > 0, seen, 0) if partial else seen
    found_whole, found_seen, found_area = (np.bincount(found, n) for n in (lengths, seen, labelled))
    true_whole, true_area = (np.bincount(true, n) for n in (lengths, seen))

    # Without the last test, one object that floods all unlabelled ground would match perfectly.
    shared = (found > 0) & (true > 0) & ~hidden & (2 * found_area >= found_seen)[found]
    shape = len(found_whole), len(true_whole)
    overlaps = coo_array((lengths[shared], (found[shared], true[shared])), shape).tocsr().tocoo()
    ours, theirs = overlaps.coords
    ious = overlaps.data / (found_area[ours] + true_area[theirs] - overlaps.data)

    # An object has two partners only if they are its exact halves, and then either will do.
    pairs = np.flatnonzero(ious >= 0.5)
    for side in (ours, theirs):
        pairs = pairs[np.unique(side[pairs], return_index=True)[1]]
    n_true = _count(true_area, true_whole, theirs[pairs])
    return Matches(n_true, _count(found_area, found_whole, ours[pairs]), ious[pairs])


def _runs(*images: NDArray[Any]) -> tuple[list[NDArray[Any]], NDArray[np.intp]]:
    """Shrink images of one shape to their values and lengths along runs in which none changes."""
    rows = [image.ravel() for image in images]
    is_last = np.zeros(rows[0].size, np.bool_)
    is_last[-1] = True
    for row in rows:
        is_last[:-1] |= row[:-1] != row[1:]
    lasts = np.flatnonzero(is_last)
    return [row[lasts] for row in rows], np.diff(lasts, prepend=-1)


def _numbered(labels: NDArray[Any]) -> NDArray[np.intp]:
    """Make labels small enough to index a table, keeping 0."""
    if labels.max().item() <= len(labels):
        return labels.astype(np.intp)
    values, numbers = np.unique_inverse(labels)
    return numbers + int(values[0] != 0)


def _count(area: NDArray[Any], whole: NDArray[Any], matched: NDArray[Any]) -> int:
    """Count the objects that are matched, or of which at least half is scored."""
    counts = (whole > 0) & (2 * area >= whole)
    counts[matched] = True
    return int(np.count_nonzero(counts[1:]))
