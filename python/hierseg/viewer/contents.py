"""What the page needs in order to cut a hierarchy and to measure its regions."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Doubles, Ints
from hierseg._space import Bands, Place
from hierseg._space.areas import pixel_sizes
from hierseg.regions.bands import band_names
from hierseg.regions.sums import sum_block
from hierseg.tree import BasinTree

MAX_BANDS = 8


def levels(
    hierarchy: BasinTree, n_regions: int, objects: Ints | None
) -> tuple[Ints, dict[str, Any]]:
    """Return each basin's leaf on the page, and the joins above the leaves.

    The leaves are the regions of the page's finest level, parted along the objects' outlines.
    """
    tree, leaf_of = hierarchy.tree, hierarchy.cut_table(n_regions=n_regions)
    finest, object_of = int(leaf_of.max()), None
    if objects is not None:
        ends = np.stack([leaf_of, objects])[:, tree.joins + 1]
        parts = tree.cut_table((ends[..., 0] == ends[..., 1]).all(axis=0)) * (leaf_of > 0)
        leaf_of = np.unique_inverse(parts).inverse_indices.astype(np.int32)
        object_of = np.zeros(leaf_of.max() + 1, np.int32)
        object_of[leaf_of] = objects
    joins = leaf_of[tree.joins + 1]
    later = joins[:, 0] != joins[:, 1]
    return leaf_of, {
        "nLeaves": int(leaf_of.max()),
        "finest": finest,
        "joins": packed(joins[later]),
        "heights": packed(tree.join_heights[later]),
        "objects": packed(object_of),
    }


def measurements(
    leaves: Ints, n_leaves: int, place: Place, bands: NDArray[Any], known: Bands | None
) -> dict[str, Any]:
    """Describe the pixels' size, and the (C, H, W) bands in each leaf, but no place on Earth."""
    pixels = pixel_sizes(place, leaves.shape)
    sums = sum_block(np.pad(leaves, 1), (0, 0), bands[:MAX_BANDS], None, [pixels] if pixels else [])

    def by_leaf(rows: Doubles) -> Doubles:
        planes = np.zeros((*rows.shape[:-1], n_leaves + 1))
        planes[..., sums.labels] = rows
        return planes

    sizes = None
    if pixels is not None:
        metrics = pixels.metrics_at(*sums.centroids.T)
        sizes = by_leaf(np.vstack([sums.true_areas[:, 0] / sums.areas, metrics.T]))
    return {
        "spacing": place.spacing,
        "unit": pixels.unit if pixels else "",
        "sizes": packed(sizes),
        "bands": band_names(known, len(bands))[:MAX_BANDS],
        "spreads": packed(by_leaf(np.swapaxes(sums.spreads[1:], 1, 2))),
    }


def packed(values: NDArray[Any] | None) -> str | None:
    """Encode an Int32Array or a Float64Array."""
    if values is None:
        return None
    stored = values.astype("<f8" if values.dtype.kind == "f" else "<i4")
    return base64.b64encode(zlib.compress(stored.tobytes(), level=4)).decode()
