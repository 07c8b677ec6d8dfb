"""Sums over the pixels of each region, which blocks of an image contribute one at a time."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Ints
from hierseg._space.areas import PixelAreas
from hierseg.ranges.scales import as_stored

Counts = NDArray[np.int64]

_BATCH = 2**16


class Spreads(NamedTuple):
    """The (N, C) figures of each band's unmasked values in each region."""

    counts: Doubles
    sums: Doubles
    deviations: Doubles  # from the mean, squared and added up
    least: Doubles
    greatest: Doubles

    @property
    def means(self) -> Doubles:
        """0 where there are no values."""
        return self.sums / np.maximum(self.counts, 1)


class Sums(NamedTuple):
    """A row for each label that occurs, in rising order."""

    labels: Ints
    areas: Counts
    true_areas: Doubles  # a column for each `PixelAreas`
    boxes: Counts
    centroids: Doubles
    covariances: Doubles  # the upper triangle of the matrix, row by row
    chords: Counts  # for each direction, how often a line enters the region
    spreads: Spreads
    corners: Ints  # (label, row, column) of pixels that span each convex hull of an image


def renumbered(labels: Ints) -> tuple[Ints, Ints]:
    """Close the gaps in the numbering; also return the old numbers of the new labels 1, 2, ..."""
    if labels.max() > labels.size:
        numbers = np.union1d(labels, np.int32(0))
        return np.searchsorted(numbers, labels).astype(np.int32), numbers[1:]
    occurs = np.append(False, _core.partition.areas(labels) > 0)
    if not occurs[1:].all():
        labels = _core.partition.relabel(labels, np.cumsum(occurs, dtype=np.int32))
    return labels, np.flatnonzero(occurs).astype(np.int32)


def sum_block(
    framed: Ints,
    corner: tuple[int, ...],
    bands: NDArray[Any],
    valid: Bools | None,
    pixels: Sequence[PixelAreas],
) -> Sums:
    """Sum over the labels inside a frame of their neighbours, and over their (C, ...) bands."""
    dense, numbers = renumbered(framed)
    bands = as_stored(bands)
    regions, chords, corners, spreads = _core.partition.tally(dense, bands, valid)
    true_areas = [of.of_regions(dense[1:-1, 1:-1], regions.areas, corner) for of in pixels]
    inside = regions.areas > 0
    return Sums(
        numbers[inside],
        regions.areas[inside],
        np.reshape(true_areas, (len(pixels), len(numbers))).T[inside],
        regions.boxes[inside] + corner * 2,
        regions.centroids[inside] + corner,
        regions.covariances[inside],
        chords[inside],
        Spreads(*np.moveaxis(spreads[inside], 2, 0)),
        np.column_stack([numbers[corners[:, 0]], corners[:, 1:] + corner[-2:]]).astype(np.int32),
    )


def in_batches(blocks: Sequence[Sums]) -> Iterator[Sums]:
    """Combine the blocks' rows some labels at a time, so that they are never all copied."""
    labels = np.concatenate([block.labels for block in blocks])
    if len(blocks) == 1 or not len(labels):
        yield blocks[0]
        return
    firsts = np.unique(labels)[::_BATCH].tolist()
    for bounds in itertools.pairwise([*firsts, 2**31]):
        parts = (_within(block, bounds) for block in blocks)
        yield _combined([part for part in parts if len(part.labels)])


def _within(sums: Sums, bounds: tuple[int, int]) -> Sums:
    rows, corners = (
        slice(*np.searchsorted(of, bounds)) for of in (sums.labels, sums.corners[:, 0])
    )
    columns: list[Any] = [column[rows] for column in sums[:-2]]
    columns += [Spreads(*(column[rows] for column in sums.spreads)), sums.corners[corners]]
    return Sums(*columns)


def _combined(blocks: Sequence[Sums]) -> Sums:
    """Add up the parts of each region. Variances pool as in Chan, Golub and LeVeque (1979)."""
    labels, areas, true_areas, boxes, centroids, covariances, chords, spreads, corners = (
        np.concatenate(parts, axis=int(isinstance(parts[0], Spreads)))
        for parts in zip(*blocks, strict=True)
    )
    numbers, owners, n_parts = np.unique(labels, return_inverse=True, return_counts=True)
    order, starts = np.argsort(owners, kind="stable"), np.cumsum(n_parts) - n_parts

    def pooled(values: NDArray[Any], how: np.ufunc = np.add) -> NDArray[Any]:
        return how.reduceat(values[order], starts)

    shares = (areas / pooled(areas)[owners])[:, None]
    centres = pooled(shares * centroids)
    first, second = np.triu_indices(centroids.shape[1])
    shifts = centroids - centres[owners]
    between = shifts[:, first] * shifts[:, second]
    starts_of_boxes, stops_of_boxes = np.hsplit(boxes, 2)
    parts = Spreads(*spreads)
    counts, sums = pooled(parts.counts), pooled(parts.sums)
    offsets = parts.means - (sums / np.maximum(counts, 1))[owners]
    return Sums(
        numbers,
        pooled(areas),
        pooled(true_areas),
        np.hstack([pooled(starts_of_boxes, np.minimum), pooled(stops_of_boxes, np.maximum)]),
        centres,
        pooled(shares * (covariances + between)),
        pooled(chords),
        Spreads(
            counts,
            sums,
            pooled(parts.deviations + parts.counts * offsets**2),
            pooled(parts.least, np.minimum),
            pooled(parts.greatest, np.maximum),
        ),
        corners[np.argsort(corners[:, 0], kind="stable")],
    )
