"""Hierarchies to and from Higra's trees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_labels, as_mask, as_number, as_real_array
from hierseg._base.extras import needs_extra
from hierseg._base.types import Doubles, Ints
from hierseg.hierarchy import Hierarchy
from hierseg.provenance import Provenance
from hierseg.tree import BasinTree, Tree


def to_higra(hierarchy: BasinTree) -> tuple[Any, Doubles]:
    """Return a ``higra.Tree`` over the pixels' adjacency graph, and its altitudes.

    The graph is that of 4-adjacency, or of 6-adjacency for a volume.

    The pixels are the leaves, and our node ``i`` is Higra's node ``H * W + i``. Higra knows no
    masks: if there is one, a further root at altitude 1 holds the islands and the masked pixels.

    Examples
    --------
    >>> tree, altitudes = to_higra(Hierarchy(np.array([[1, 1, 2]]), Tree(2, [[0, 1]], [0.5])))
    >>> tree.parents().tolist(), altitudes.tolist()
    ([3, 3, 4, 5, 5, 5], [0.0, 0.0, 0.0, 0.0, 0.0, 0.5])
    """
    with needs_extra("higra"):
        import higra

    leaves = np.asarray(hierarchy.basins, np.int64).ravel() - 1
    parents, heights = hierarchy.parents.astype(np.int64), hierarchy.heights
    if len(hierarchy.tree.roots) != 1 or leaves.min() < 0:
        leaves[leaves < 0] = parents[hierarchy.tree.roots] = len(parents)
        parents, heights = np.append(parents, len(parents)), np.append(heights, 1)
    tree = higra.Tree(np.concatenate([leaves, parents]) + len(leaves))
    adjacency = higra.get_4_adjacency_graph if len(hierarchy.shape) == 2 else _face_adjacency
    higra.CptHierarchy.link(tree, adjacency(hierarchy.shape))
    return tree, np.concatenate([np.zeros(len(leaves)), heights])


def _face_adjacency(shape: tuple[int, ...]) -> Any:
    import higra

    steps = np.eye(3, dtype=np.int64)
    return higra.get_nd_regular_graph(shape, np.vstack([-steps, steps[::-1]]).tolist())


def from_higra(
    tree: Any,
    altitudes: ArrayLike,
    *,
    leaves: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    max_altitude: float | None = None,
) -> Hierarchy:
    """Turn a Higra partition tree into a hierarchy whose basins are its regions at altitude 0.

    Parameters
    ----------
    tree : higra.Tree
        Over an image's pixels or over a region adjacency graph. Parts of a node that are not
        connected stay apart until an ancestor links them.
    altitudes : (nodes,) array_like
        Not negative, and never falling towards the root.
    leaves : (H, W) or (D, H, W) array_like of int, optional
        Each pixel's leaf, from 0. By default it is read from the tree's leaf graph.
    mask : array_like of bool, optional
        True on the pixels to keep.
    max_altitude : float, optional
        The altitude that becomes height 1. By default 1, or the root's if that is greater.

    Examples
    --------
    >>> import higra
    >>> graph = higra.get_4_adjacency_graph((1, 4))
    >>> from_higra(*higra.bpt_canonical(graph, np.array([0, 0.8, 0.3]))).cut(n_regions=2)
    array([[1, 1, 2, 2]], dtype=int32)
    """
    with needs_extra("higra"):
        import higra

    if not isinstance(tree, higra.Tree):
        raise TypeError(f"tree must be a higra.Tree, not {type(tree).__name__}")
    parents = tree.parents()
    heights = _as_heights(altitudes, parents, max_altitude)
    leaves = as_labels(_leaf_image(tree) if leaves is None else leaves, "leaves", ndim=(2, 3))
    if leaves.max() >= tree.num_leaves():
        raise ValueError(f"leaves go up to {leaves.max()}, but the tree has {tree.num_leaves()}")

    zones = higra.propagate_sequential(tree, np.arange(len(parents)), heights[parents] == 0)[leaves]
    valid = True if mask is None else as_mask(mask, "mask", leaves.shape)
    basins = _core.partition.connected_components(np.where(valid, zones + 1, 0).astype(np.int32))
    borders = _core.partition.Borders(basins)
    nodes = np.zeros(borders.n_basins + 1, np.int64)
    nodes[basins] = zones
    pairs = borders.pairs()
    if len(pairs):
        meetings = tree.lowest_common_ancestor(nodes[pairs[:, 0] + 1], nodes[pairs[:, 1] + 1])
    else:
        meetings = nodes[:0]
    ranks = np.argsort(np.argsort(heights, kind="stable"))  # children precede parents at a tie
    merges = Tree.from_ranked_pairs(borders.n_basins, pairs, ranks[meetings], heights[meetings])
    return Hierarchy(basins, merges, Provenance(method="higra"))


def _as_heights(altitudes: ArrayLike, parents: Ints, max_altitude: float | None) -> Doubles:
    values = as_real_array(altitudes, "altitudes", ndim=(1,)).astype(np.float64)
    if values.shape != parents.shape:
        raise ValueError(f"altitudes has {len(values)} values for {len(parents)} nodes")
    if not (np.isfinite(values).all() and values.min() >= 0 and (values[parents] >= values).all()):
        raise ValueError(
            "altitudes must be finite, at least 0 and never above their parent's; "
            "see higra.tree_monotonic_regression"
        )
    if max_altitude is None:
        return values / max(float(values[-1]), 1)
    least = max(float(values[-1]), np.finfo(float).tiny)
    return values / as_number(max_altitude, "max_altitude", minimum=float(least))


def _leaf_image(tree: Any) -> ArrayLike:
    import higra

    if higra.CptHierarchy.validate(tree):
        graph = higra.CptHierarchy.get_leaf_graph(tree)
        leaves = np.arange(tree.num_leaves())
        while higra.CptRegionAdjacencyGraph.validate(graph):
            leaves = leaves[higra.CptRegionAdjacencyGraph.get_vertex_map(graph)]
            graph = higra.CptRegionAdjacencyGraph.get_pre_graph(graph)
        if higra.CptGridGraph.validate(graph):
            return leaves.reshape(higra.CptGridGraph.get_shape(graph))
    raise ValueError("the tree is not linked to an image; give each pixel's leaf as leaves=")
