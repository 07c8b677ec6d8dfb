"""The working scale: contours are sought in a smaller copy, and carried back to full size."""

import math
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.checks import check_size
from hierseg._base.types import Bools, Ints
from hierseg._threads import blanked
from hierseg.picture import Picture
from hierseg.picture.specks import Specks
from hierseg.tree.forest import stable_order

_MIN_BREADTH = 8  # pixels
_MIN_ROW = 32
MAX_SCALE = 4

_WORKING_PIXELS = 180_000  # about the size of the photographs that the methods were fitted to
_MIN_WORKING_SIDE = 160
_OBJECT_BLOCK = 8  # working pixels; contrast between blocks this wide is that of whole objects
_DOMINANCE = 2.0
_MIN_PIECE = 4  # working pixels


def choose_scale(picture: Picture) -> float:
    """Return the scale at which the image's objects have the size that the methods expect.

    A photograph is reduced to about 500 x 360 pixels. Its contrast is spread over all sizes. In
    a field of small objects it peaks at their size instead, and then the scale keeps them.
    """
    n_pixels = picture.bands[0].size if picture.mask is None else np.count_nonzero(picture.mask)
    factor = round(math.sqrt(n_pixels / _WORKING_PIXELS))
    factor = min(factor, min(picture.shape) // _MIN_WORKING_SIDE)
    if factor <= 1:
        return 1
    objects = round(math.log2(factor * _OBJECT_BLOCK))
    contrast = _core.image.octave_contrasts(picture.bands, objects + 2)
    # Noise and grain peak between single pixels, and only fall from there.
    peaks = [k for k in range(1, objects) if contrast[k] > contrast[k - 1]]
    peak = max(peaks, key=lambda octave: contrast[octave], default=objects)
    if contrast[peak] > _DOMINANCE * contrast[objects:].min():
        factor = min(factor, max(2**peak // _OBJECT_BLOCK, 1))
    return 1 / factor


def resized(picture: Picture, scale: float) -> Picture:
    """Resample a picture. A pixel of the result is valid if any that it covers is."""
    height, width = (max(round(side * scale), 1) for side in picture.shape)
    if (height, width) == picture.shape:
        return picture
    check_size(f"the image at scale {scale}", height, width)
    bands = _core.image.lanczos(picture.bands, (height, width))
    mask = None if picture.mask is None else _core.image.cover(picture.mask, (height, width))
    return Picture(bands, mask)


class Enlarged(NamedTuple):
    """Connected basins at full size, each of which stands for one of the working copy."""

    basins: Ints
    sources: Ints  # for each new leaf, the old leaf that it stands for
    pairs: Ints  # (N, 2) new leaves that touch; long borders first, but specks last
    specks: Ints  # for each new leaf, the speck that it is, or -1


def enlarged(
    basins: Ints, working: Picture, picture: Picture, specks: Specks | None = None
) -> Enlarged:
    """Carry the basins of the `working` copy over to the `picture`, along the picture's edges.

    Each of the `specks` becomes a basin of its own, which stands for the one that it lay in.
    """
    votes = _core.partition.resample_labels(basins, working.bands, picture.bands)
    if picture.mask is not None:
        votes = blanked(votes, picture.mask, 0)
    areas = _core.partition.areas(basins)
    source_of_label = np.arange(len(areas), dtype=np.int32)
    if specks is not None:
        source_of_label = np.append(source_of_label, specks.paint(votes, len(areas) + 1) - 1)
    pieces, label_of_piece, pixel_counts = _core.partition.pieces(votes)
    borders = _core.partition.Borders(pieces)
    label_of_piece -= 1
    source_of_piece, is_speck = source_of_label[label_of_piece], label_of_piece >= len(areas)
    del votes

    # A piece is stray if it is tiny, and less than half of its basin.
    piece_areas = pixel_counts * (basins.size / pieces.size)
    is_kept = is_speck | (piece_areas >= np.minimum(areas[source_of_piece] / 2, _MIN_PIECE))
    pairs, lengths = borders.pairs(), borders.lengths()
    # The longest borders come first, but a speck takes in only what touches nothing else.
    has_speck, longest = np.logical_or(*is_speck.take(pairs).T), lengths.max(initial=0)
    touching = pairs.take(stable_order(longest - lengths + longest * has_speck), axis=0)
    table = _absorb(is_kept, touching)

    leaf_of_piece = table[1:] - 1
    sources = np.empty(table.max(), np.int32)
    sources[leaf_of_piece] = source_of_piece  # serves islands on which no piece is kept
    sources[leaf_of_piece[is_kept]] = source_of_piece[is_kept]
    speck_of_leaf = np.full_like(sources, -1)
    speck_of_leaf[leaf_of_piece[is_speck]] = label_of_piece[is_speck] - len(areas)
    pairs = leaf_of_piece.take(touching)
    labels = _core.partition.relabel(pieces, table)
    return Enlarged(labels, sources, pairs.compress(np.not_equal(*pairs.T), axis=0), speck_of_leaf)


def _absorb(is_kept: Bools, pairs: Ints) -> Ints:
    """Return the table that joins each stray piece to a neighbour, taking `pairs` in order."""
    kept = np.flatnonzero(is_kept).astype(np.int32)
    # With the kept pieces linked beforehand, a spanning forest never joins two of them.
    chain = np.column_stack([kept[:-1], kept[1:]])
    links = _core.tree.spanning_forest(len(is_kept), np.concatenate([chain, pairs]))
    return _core.tree.leaf_regions(len(is_kept), pairs.compress(links[len(chain) :], axis=0))


def is_strip(shape: tuple[int, ...]) -> bool:
    """Tell whether an image is so thin that a network would see little but its own padding."""
    return min(shape[-2:]) < _MIN_BREADTH


def is_narrow(shape: tuple[int, ...]) -> bool:
    """Tell whether an image's rows leave the vector lanes so empty that it is best transposed."""
    return len(shape) == 2 and shape[1] < min(shape[0], _MIN_ROW)
