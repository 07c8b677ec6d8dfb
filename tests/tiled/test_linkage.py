"""Merging a graph part by part."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hierseg import _core
from hierseg.tree import Tree


@given(st.integers(2, 60), st.integers(0, 999))
def test_the_merges_of_a_part_are_those_of_the_whole(count, seed):
    rng = np.random.default_rng(seed)
    firsts = rng.integers(count, size=3 * count)
    pairs = np.column_stack([firsts, firsts + rng.integers(1, 4, len(firsts))])
    pairs = pairs[pairs[:, 1] < count].astype(np.int32)
    strengths, lengths = rng.random((2, len(pairs)), np.float32) + np.float32([[0], [0.1]])
    inside = pairs[:, 0] < count // 2
    held = np.isin(np.arange(count), pairs[~inside])
    part = pairs[inside], strengths[inside], lengths[inside]
    removed, heights = _core.tree.partial_linkage(held, *part)
    whole = Tree.from_borders(count, pairs, strengths, lengths)
    assert_allclose(whole.meeting_heights(*part[0][removed].T), heights, rtol=1e-5)


def test_a_ground_that_is_held_takes_in_what_lies_on_it():
    pairs, ones = np.int32([[0, 1], [0, 2], [2, 3], [0, 3]]), np.ones(4, np.float32)
    strengths = np.float32([0.1, 0.2, 0.3, 0.4])
    for held, merged in [([0], [0, 1, 2]), ([0, 3], [0])]:
        removed, _ = _core.tree.partial_linkage(np.isin(range(4), held), pairs, strengths, ones)
        assert removed.tolist() == merged
