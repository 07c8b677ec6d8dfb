"""Which basins are together at a level of a hierarchy."""

import numpy as np

from hierseg._base.checks import as_count, as_number
from hierseg._base.types import Bools, Ints
from hierseg.tree import BasinTree, Tree
from hierseg.tree.rewiring import DISCARDED, FUSED, marked


def regions_at(
    hierarchy: BasinTree, n_regions: int | None, threshold: float | None, is_small: Bools
) -> Ints:
    """Map each basin label to its region. Discarded ones come last, and do not count."""
    if n_regions is not None and threshold is not None:
        raise ValueError(f"give n_regions ({n_regions}) or threshold ({threshold}), not both")
    tree = hierarchy.tree
    joined, discarded = marked(tree, FUSED)[tree.n_leaves :], marked(tree, DISCARDED)
    if is_small.any():
        is_merged = tree.parents != np.arange(len(is_small))
        joined[tree.parents[is_small & is_merged] - tree.n_leaves] = True
    if n_regions is None:
        level = hierarchy.default_threshold if threshold is None else threshold
        level = min(max(as_number(level, "threshold"), -1), 1)
        joined |= tree.join_heights <= np.float32(level)
    else:
        count = tree.n_leaves - int(joined.sum()) - int(discarded[tree.roots].sum())
        joined[np.flatnonzero(~joined)[: max(count - as_count(n_regions, "n_regions"), 0)]] = True
    table = tree.cut_table(joined)
    if not discarded.any():
        return table
    is_last = np.zeros(table.max() + 1, np.bool_)
    is_last[table[1:][discarded[: tree.n_leaves]]] = True
    numbers = np.where(is_last, np.cumsum(is_last) + (~is_last).sum(), np.cumsum(~is_last)) - 1
    return numbers.astype(np.int32)[table]


def without_discarded(tree: Tree, table: Ints) -> Ints:
    """Give the discarded regions of `regions_at` the number 0."""
    if DISCARDED not in tree.attributes:
        return table
    return np.where(np.append(False, marked(tree, DISCARDED)[: tree.n_leaves]), 0, table)
