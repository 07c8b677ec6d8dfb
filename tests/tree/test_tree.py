"""Merge trees, against Higra and against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierseg import Hierarchy, _core
from hierseg.tree import Tree
from hierseg.tree.forest import stable_order
from strategies import generators, hierarchies

CHAIN = np.array([[0, 1], [1, 2], [2, 3]], np.int32)


def all_distances(tree):
    return tree.meeting_heights(*np.indices((tree.n_leaves, tree.n_leaves), np.int32))


@given(hierarchies(masked=False, ties=False), generators)
def test_the_merge_tree_is_higras_average_linkage(hierarchy, rng):
    higra = pytest.importorskip("higra")
    borders = _core.partition.Borders(hierarchy.basins)
    pairs, lengths = borders.pairs(), borders.lengths()
    if not len(pairs):
        return
    strengths = rng.random(len(pairs), np.float32)
    graph = higra.UndirectedGraph(borders.n_basins)
    graph.add_edges(*pairs.T)
    theirs, altitudes = higra.binary_partition_tree_average_linkage(
        graph, np.float64(strengths), np.float64(lengths)
    )
    ours = Tree.from_borders(borders.n_basins, pairs, strengths, lengths)
    np.testing.assert_array_equal(ours.parents, theirs.parents())
    np.testing.assert_allclose(ours.heights, altitudes, atol=1e-6)


@given(hierarchies())
def test_borders_are_the_sides_between_unlike_pixels(hierarchy):
    basins = hierarchy.basins
    sides = [np.stack([rows[1:], rows[:-1]], -1).reshape(-1, 2) for rows in (basins, basins.T)]
    sides = np.sort(np.concatenate(sides))
    sides = sides[(sides[:, 0] > 0) & (sides[:, 0] != sides[:, 1])] - 1
    pairs, lengths = np.unique(sides, axis=0, return_counts=True)
    borders = _core.partition.Borders(basins)
    order = np.lexsort(borders.pairs().T[::-1])
    np.testing.assert_array_equal(borders.pairs()[order], pairs)
    np.testing.assert_array_equal(borders.lengths()[order], lengths)


@given(hierarchies(max_side=12), generators)
def test_accumulate_combines_each_nodes_leaves(hierarchy, rng):
    tree = hierarchy.tree
    values = rng.normal(size=(tree.n_leaves, 2))
    for how in ("sum", "min", "max"):
        for node, row in enumerate(tree.accumulate(values, how)):
            np.testing.assert_allclose(row, getattr(values[tree.leaves_under(node)], how)(axis=0))


@given(hierarchies())
def test_from_parents_keeps_a_tree_whose_ties_were_made_n_ary(hierarchy):
    tree, n_leaves = hierarchy.tree, hierarchy.n_basins
    nodes, parents = np.arange(len(tree.parents)), tree.parents.copy()
    dropped = (nodes >= n_leaves) & (parents != nodes) & (tree.heights[parents] == tree.heights)
    for node in nodes[dropped]:
        parents[parents == node] = parents[node]
    parents = (np.cumsum(~dropped) - 1)[parents[~dropped]]
    pairs = _core.partition.Borders(hierarchy.basins).pairs()
    heights = tree.heights[~dropped]
    rebuilt = Tree.from_parents(n_leaves, pairs, parents, heights, {"height": heights})
    np.testing.assert_array_equal(all_distances(rebuilt), all_distances(tree))
    np.testing.assert_array_equal(rebuilt.attributes["height"], rebuilt.heights)


@given(hierarchies(masked=False), generators)
def test_from_parents_splits_nodes_into_their_connected_parts(hierarchy, rng):
    n_leaves, basins = hierarchy.n_basins, hierarchy.basins
    groups = np.unique(rng.integers(0, 3, n_leaves), return_inverse=True)[1]
    tops = n_leaves + np.arange(groups.max() + 1)
    parents = np.concatenate([tops[groups], tops])
    heights = np.where(np.arange(len(parents)) < n_leaves, 0, 0.5)
    tree = Tree.from_parents(n_leaves, _core.partition.Borders(basins).pairs(), parents, heights)
    parts = _core.partition.connected_components(np.int32(groups[basins - 1] + 1))
    regions = Hierarchy(basins, tree).cut(threshold=0.99)
    np.testing.assert_array_equal(_core.partition.connected_components(regions), parts)
    assert regions.max() == parts.max()
    assert len(tree.roots) == 1


@pytest.mark.parametrize(
    ("parents", "heights", "message"),
    [
        ([4, 4, 4, 4, 3], [0, 0, 0, 0, 1], "precede its parent"),
        ([1, 4, 4, 4, 4], [0, 0, 0, 0, 1], "must be the leaves"),
        ([5, 5, 5, 5, 5, 5], [0, 0, 0, 0, 0, 1], "must be the leaves"),
        ([4, 4, 5, 5, 5, 5], [0, 0, 0, 0, 1, 0.5], "higher than its parent"),
        ([4, 4, 4, 4, 4], [0, 0, 0, 0, 2], r"height in \[0, 1\]"),
        ([4, 4, 4, 4, 4], [0, 1], "one value for each node"),
    ],
)
def test_from_parents_refuses_what_is_no_hierarchy(parents, heights, message):
    with pytest.raises(ValueError, match=message):
        Tree.from_parents(4, CHAIN, parents, heights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 1], [1, 0]], [0, 1]), "inside one region"),
        (([[0, 0]], [0]), "two of the 3"),
        (([[0, 2**32 + 1]], [0]), "from 0 to 2"),
        (([[0, 1, 1, 2]], [0, 1]), r"\(M, 2\) integers"),
        (([[0, 1], [1, 2]], [1, 0]), "never fall"),
        (([[0, 1]], [np.nan]), "never fall"),
        (([], [], {"short": [1]}), "numbers for 3 nodes"),
    ],
)
def test_a_tree_checks_its_joins(arguments, message):
    with pytest.raises(ValueError, match=message):
        Tree(3, *arguments)


@given(generators, st.sampled_from(["i4", "u4", "f4", "f8"]), st.sampled_from([0, -3]))
def test_stable_order_is_numpys(rng, dtype, least):
    ranks = rng.integers(least, 9, rng.integers(50)).astype(dtype)
    np.testing.assert_array_equal(stable_order(ranks), np.argsort(ranks, kind="stable"))


def test_the_means_of_nodes_are_their_sums_over_their_areas():
    tree, rng = Tree(5, [[0, 1], [3, 2], [1, 2]], [0.1, 0.2, 0.3]), np.random.default_rng(0)
    sums, areas = rng.random((5, 3)), rng.random(5)
    expected = tree.accumulate(sums) / tree.accumulate(areas)[:, None]
    np.testing.assert_allclose(_core.tree.node_means(tree.parents, sums, areas), expected, 1e-6)


@pytest.mark.parametrize("reach", [1, 5, 300])
def test_a_node_grows_into_its_first_ancestor_of_some_area(reach):
    rng, leaves = np.random.default_rng(reach), np.arange(1, 300)
    joins = np.column_stack([leaves, rng.integers(np.maximum(leaves - reach, 0), leaves)])
    joins = (rng.permutation(joins) if reach > 1 else joins)[:-3]
    tree, factors = Tree(300, joins, np.zeros(len(joins))), [1, 1.2, 5, 1000]
    areas, nodes = np.int64(tree.accumulate(rng.integers(1, 9, 300))), np.arange(len(tree.parents))
    expected = np.tile(tree.parents, (len(factors), 1))
    for _ in nodes:
        is_short = areas[expected] < np.outer(factors, areas)
        expected[is_short] = tree.parents[expected[is_short]]
    np.testing.assert_array_equal(
        _core.tree.grown_by(tree.parents, areas, nodes, factors), expected
    )
