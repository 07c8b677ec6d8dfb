"""The choice of objects among the nodes."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierseg import Hierarchy
from hierseg.tree import Tree
from hierseg.tree.selection import best_disjoint
from strategies import generators, hierarchies

SCORES = [0.7, 0.6, 0.1, 0.9, 0.75, 0.2, 0.1]
STRIP = Hierarchy(
    [[1, 1, 2, 3, 4, 4, 4, 0]],
    Tree(4, [[0, 1], [2, 3], [1, 2]], [0.1, 0.6, 0.9], {"score": SCORES}),
)


@given(hierarchies(max_side=8), generators)
def test_no_disjoint_nodes_gain_more_than_those_chosen(hierarchy, rng):
    tree = hierarchy.coarsen(n_regions=5).tree
    gains = np.where(np.arange(len(tree.parents)) < 10, rng.normal(size=len(tree.parents)), -1)
    leaves = np.array([tree.leaves_under(node) for node in range(len(gains))])
    gainful = np.flatnonzero(gains > 0).tolist()
    choices = (list(c) for n in range(len(gainful) + 1) for c in itertools.combinations(gainful, n))
    best = max(gains[c].sum() for c in choices if np.all(leaves[c].sum(axis=0) <= 1))
    chosen = best_disjoint(tree, gains)
    assert gains[chosen.nodes].sum() == pytest.approx(best)
    for number, node in enumerate(chosen.nodes, 1):
        np.testing.assert_array_equal(chosen.table[1:] == number, leaves[node])


@given(hierarchies(), generators, st.sampled_from([0, 5]))
def test_the_table_describes_the_objects(hierarchy, rng, min_area):
    tree = hierarchy.tree.with_attributes({"score": rng.random(len(hierarchy.parents))})
    scored = Hierarchy(hierarchy.basins, tree)
    labels, table = scored.objects(min_area=min_area), scored.object_table(min_area=min_area)
    assert table["label"].tolist() == list(range(1, labels.max() + 1))
    assert (table["score"] > 0.5).all()
    assert (table["area"] >= min_area).all()
    for label, node in zip(table["label"], table["node"], strict=True):
        np.testing.assert_array_equal(labels == label, scored.node(node).mask)


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, [1, 1, 2, 0, 3, 3, 3, 0]),
        ({"min_score": 0.65}, [1, 1, 1, 0, 2, 2, 2, 0]),
        ({"min_score": 0.95}, [0] * 8),
        ({"min_area": 3}, [0, 0, 0, 0, 1, 1, 1, 0]),
    ],
)
def test_objects_of_a_strip(options, labels):
    np.testing.assert_array_equal(STRIP.objects(**options), np.int32([labels]), strict=True)


@pytest.mark.parametrize("scores", [[2] * 7, [np.nan] * 7, np.ones((7, 2))])
def test_scores_must_be_shares(scores):
    with pytest.raises(ValueError, match="'score'"):
        Hierarchy(STRIP.basins, STRIP.tree.with_attributes({"score": scores})).objects()
