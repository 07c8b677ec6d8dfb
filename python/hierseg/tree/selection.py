"""Choosing objects among the nodes of a tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.types import Ints
from hierseg.tree.forest import Tree


class Selection(NamedTuple):
    """Disjoint nodes, numbered from 1 in the order of their first basins."""

    nodes: Ints
    table: Ints  # for each basin label, the number of the node that holds it, or 0


def best_disjoint(tree: Tree, gains: ArrayLike) -> Selection:
    """Choose the nodes without a leaf in common whose `gains` add up to the most.

    Examples
    --------
    >>> tree = Tree(3, [[0, 1], [1, 2]], [0.2, 0.9])
    >>> best_disjoint(tree, [0.1, 0.2, -1, 0.4, 0.3]).table
    array([0, 1, 1, 0], dtype=int32)
    """
    holders = _core.tree.best_disjoint(tree.parents, np.asarray(gains, np.float64))
    holders = holders[: tree.n_leaves]
    chosen, first_leaves = np.unique(holders[holders >= 0], return_index=True)
    nodes = chosen[np.argsort(first_leaves)]
    numbers = np.zeros(len(tree.parents) + 1, np.int32)  # the last is for the holder -1
    numbers[nodes] = np.arange(1, len(nodes) + 1)
    return Selection(nodes, np.insert(numbers[holders], 0, 0))
