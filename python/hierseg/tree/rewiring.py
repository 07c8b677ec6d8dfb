"""Changing which leaves of a tree merge, and when.

The joins are a spanning forest of the basins' graph, so each change edits the list of joins, adds
pairs that may replace those that went, and takes the spanning forest of the result. Every node
that holds none of the leaves concerned comes out as it went in, with its attributes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Floats, Ints
from hierseg.tree.forest import Tree

FUSED = "fused"  # the attribute of merges that every cut makes
DISCARDED = "discarded"  # and of nodes that every cut leaves out; they are whole, fused trees


def marked(tree: Tree, attribute: str) -> Bools:
    """Return `FUSED` or `DISCARDED` for each node."""
    marks = tree.attributes.get(attribute, np.zeros(len(tree.parents), np.bool_))
    if marks.ndim != 1:
        raise ValueError(f"the attribute {attribute!r} must be one truth value a node")
    return marks.astype(np.bool_)


def inside_fused(tree: Tree) -> Bools:
    """Mark the nodes that no cut shows, as they are fused with others."""
    inside = marked(tree, FUSED)[tree.parents]
    inside[tree.roots] = False
    return inside


def holding_any(tree: Tree, leaves: Bools) -> Bools:
    """Mark the nodes that hold one of the marked leaves."""
    return tree.accumulate(leaves) > 0


def holding_only(tree: Tree, leaves: Bools) -> Bools:
    """Mark the nodes that hold nothing but marked leaves."""
    return ~holding_any(tree, ~leaves)


def holding_leaf(tree: Tree, leaf: int) -> Bools:
    """Mark a leaf and its ancestors."""
    return holding_any(tree, np.arange(tree.n_leaves) == leaf)


class Joins(NamedTuple):
    """Pairs of touching leaves, which merge by rising rank unless they are together already."""

    pairs: Ints
    nodes: NDArray[np.integer]  # whose attributes each merge takes
    ranks: Doubles  # the tree's own join j has the rank j
    heights: Floats
    fused: Bools

    @classmethod
    def of(cls, tree: Tree) -> Self:
        """The tree's own joins."""
        order, fused = np.arange(len(tree.joins)), marked(tree, FUSED)[tree.n_leaves :]
        return cls(
            tree.joins, tree.n_leaves + order, order.astype(np.float64), tree.join_heights, fused
        )

    @classmethod
    def spare(cls, tree: Tree, pairs: Ints) -> Self:
        """Pairs that come just after the merge in which they meet, or else at infinity."""
        nodes = tree.meeting_nodes(pairs)
        do_meet = nodes < len(tree.parents)
        ranks = np.where(do_meet, nodes - tree.n_leaves + 0.25, np.inf)
        nodes = np.where(do_meet, nodes, pairs[:, 0])
        heights = np.where(do_meet, tree.heights[nodes], np.float32(1))
        return cls(pairs, nodes, ranks, heights, np.zeros(len(pairs), np.bool_))

    def only(self, kept: Bools) -> "Joins":
        return Joins(*(column.compress(kept, axis=0) for column in self))

    def plus(self, other: "Joins") -> "Joins":
        return Joins(*(np.concatenate([getattr(self, f), getattr(other, f)]) for f in self._fields))

    def inside(self, leaves: Bools) -> Bools:
        return np.asarray(leaves[self.pairs[:, 0]] & leaves[self.pairs[:, 1]])

    def leaving(self, leaves: Bools) -> Bools:
        return np.asarray(leaves[self.pairs[:, 0]] != leaves[self.pairs[:, 1]])

    def fusing(self, chosen: Bools) -> Self:
        """Make the chosen ones hold at every level. They keep their order, for a later split."""
        return self._replace(fused=self.fused | chosen)

    def delaying(self, chosen: Bools, rank: float, height: float) -> Self:
        """Hold the chosen ones back until a rank, whose height is given."""
        early = chosen & (self.ranks < rank)
        heights = np.where(early, np.float32(height), self.heights)
        return self._replace(ranks=np.where(early, rank, self.ranks), heights=heights)

    def grown(self, tree: Tree, sources: NDArray[np.integer] | None = None) -> Tree:
        """Build the new tree, whose leaves have the attributes of `sources` in the old one."""
        sources = np.arange(tree.n_leaves) if sources is None else sources
        order = np.argsort(self.ranks, kind="stable")
        order = np.concatenate([order[self.fused[order]], order[~self.fused[order]]])
        order = order[_core.tree.spanning_forest(len(sources), self.pairs.take(order, axis=0))]
        rows, fused = np.concatenate([sources, self.nodes[order]]), self.fused[order]
        attributes = {name: values.take(rows, axis=0) for name, values in tree.attributes.items()}
        attributes[FUSED] = np.pad(fused, (len(sources), 0))
        heights = np.where(fused, np.float32(0), self.heights[order])
        return Tree(len(sources), self.pairs.take(order, axis=0), heights, attributes)
