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
    gains = np.asarray(gains, np.float64)
    return Selection(*_core.tree.best_disjoint(tree.parents, gains, tree.n_leaves))
