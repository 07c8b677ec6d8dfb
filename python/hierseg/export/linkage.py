"""A hierarchy as a SciPy linkage matrix."""

import numpy as np

from hierseg._base.types import Doubles
from hierseg.tree import BasinTree


def to_linkage(hierarchy: BasinTree) -> Doubles:
    """Return the matrix that `scipy.cluster.hierarchy` takes.

    Observation ``i`` is the basin labelled ``i + 1``, and clusters keep the nodes' numbers. A
    mask's islands merge last, at height 1. For a dendrogram that can be read, `Hierarchy.coarsen`
    first.

    Examples
    --------
    >>> from hierseg import Hierarchy
    >>> from hierseg.tree import Tree
    >>> to_linkage(Hierarchy(np.array([[1, 2, 3]]), Tree(3, [[0, 1], [1, 2]], [0.25, 0.5])))
    array([[0.  , 1.  , 0.25, 2.  ],
           [2.  , 3.  , 0.5 , 3.  ]])
    """
    if hierarchy.n_basins < 2:
        raise ValueError(f"a linkage needs two basins or more, but there are {hierarchy.n_basins}")
    tree = hierarchy.tree.with_one_root()
    sizes = tree.accumulate(np.ones(tree.n_leaves))[tree.n_leaves :]
    return np.column_stack([tree.children, tree.join_heights, sizes])
