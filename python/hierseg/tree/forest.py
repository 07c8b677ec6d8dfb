"""The merge tree of a hierarchy, which knows basins by number and nothing of pixels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_count, check_choice
from hierseg._base.types import Bools, Doubles, Floats, Ints, frozen


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A binary forest, as the sequence of merges that builds it.

    Nodes ``0 .. n_leaves - 1`` are the leaves; leaf ``i`` is the basin labelled ``i + 1``.
    Merge ``j`` makes node ``n_leaves + j``.

    Attributes
    ----------
    n_leaves : int
    joins : (M, 2) ndarray of int32
        For each merge, two basins that touch, one in each of the regions that it unites. Any
        subset of the joins therefore gives connected regions.
    join_heights : (M,) ndarray of float32
        In [0, 1], and never falling.
    attributes : mapping of str to ndarray
        Named values with one row for each node.
    parents : (n_leaves + M,) ndarray of int32
        Each node's parent. A root is its own; there is one for each island of the mask.
    """

    n_leaves: int
    joins: Ints
    join_heights: Floats
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    parents: Ints = field(init=False)

    def __post_init__(self) -> None:
        n_leaves = as_count(self.n_leaves, "n_leaves", minimum=0, maximum=2**30 - 1)
        joins = _as_joins(self.joins, n_leaves)
        heights = np.array(self.join_heights, np.float32)
        if heights.shape != (len(joins),) or not _rise_within_unit(heights):
            raise ValueError("each join needs a height in [0, 1], and heights must never fall")
        parents = _core.tree.parents(n_leaves, joins)
        vars(self).update(
            n_leaves=n_leaves,
            joins=frozen(joins),
            join_heights=frozen(heights),
            attributes=MappingProxyType(_as_attributes(self.attributes, len(parents))),
            parents=frozen(parents),
        )

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves and {len(self.joins)} merges>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.n_leaves, self.joins, self.join_heights, dict(self.attributes))

    @classmethod
    def from_borders(
        cls,
        n_leaves: int,
        pairs: Ints,
        strengths: Floats,
        lengths: Floats,
        calibrate: Callable[[Floats], Floats] = np.asarray,
    ) -> Self:
        """Keep merging the two regions whose common border is weakest on average.

        Border ``i`` parts the leaves ``pairs[i]``; borders between the same two are pooled.
        `calibrate` is a rising map from mean strengths to heights, which are clipped to [0, 1].

        Examples
        --------
        >>> pairs = np.array([[0, 1], [1, 2], [0, 2]], np.int32)
        >>> Tree.from_borders(3, pairs, np.float32([0.1, 1, 0.5]), np.float32([1, 1, 3])).heights
        array([0.   , 0.   , 0.   , 0.1  , 0.625], dtype=float32)
        """
        removed, heights = _core.tree.average_linkage(n_leaves, pairs, strengths, lengths, np.inf)
        return cls.from_merges(n_leaves, pairs.take(removed, axis=0), calibrate(heights))

    @classmethod
    def from_merges(cls, n_leaves: int, joins: Ints, heights: Floats) -> Self:
        """Take merges in order. Heights are clipped to [0, 1], and raised if they round down."""
        return cls(n_leaves, joins, np.maximum.accumulate(np.clip(heights, 0, 1)))

    @classmethod
    def from_ranked_pairs(
        cls, n_leaves: int, pairs: Ints, ranks: NDArray[Any], heights: NDArray[Any]
    ) -> Self:
        """Take pairs of touching leaves by rising rank, and merge those that are still apart.

        Each pair has a rank and a height. Heights must not fall as ranks rise.

        Examples
        --------
        >>> pairs, heights = np.int32([[0, 1], [1, 2], [0, 2]]), np.float32([0.75, 0.5, 0.25])
        >>> Tree.from_ranked_pairs(3, pairs, heights, heights).joins.tolist()
        [[0, 2], [1, 2]]
        """
        order = stable_order(ranks)
        merging = order[_core.tree.spanning_forest(n_leaves, pairs.take(order, axis=0))]
        return cls(n_leaves, pairs.take(merging, axis=0), heights[merging])

    @staticmethod
    def from_parents(
        n_leaves: int,
        pairs: Ints,
        parents: Ints,
        heights: Floats,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> "Tree":
        """Rebuild any forest whose nodes precede their parents, over leaves that touch in `pairs`.

        A node with many children becomes a run of binary merges of one height, each with the
        node's attributes. Parts of a node that do not touch stay apart until an ancestor links
        them, and trees that touch merge at height 1 with the attributes of the highest merge.
        """
        parents = np.asarray(parents).astype(np.int32, casting="same_kind")
        heights = np.asarray(heights, np.float32)
        first_leaves = _first_leaves(n_leaves, parents, heights)
        # A node's first leaf stands for it, and is joined by that of each of its other children.
        children = np.flatnonzero(first_leaves != first_leaves[parents])
        children = children[np.lexsort((parents[children], heights[parents[children]]))]
        merges = parents[children]
        joins = np.column_stack([first_leaves[children], first_leaves[merges]])
        leaves = np.arange(n_leaves, dtype=np.int32)
        rows = np.concatenate([leaves, merges])
        kept = {name: np.asarray(values)[rows] for name, values in (attributes or {}).items()}
        return Tree(n_leaves, joins, heights[merges], kept).carried_to(leaves, pairs)

    @cached_property
    def heights(self) -> Floats:
        """The height at which each node forms; 0 for leaves."""
        return frozen(np.concatenate([np.zeros(self.n_leaves, np.float32), self.join_heights]))

    @cached_property
    def children(self) -> Ints:
        """The (M, 2) nodes that each merge unites."""
        nodes = np.flatnonzero(self.parents != np.arange(len(self.parents))).astype(np.int32)
        return frozen(nodes[stable_order(self.parents[nodes])].reshape(-1, 2))

    @cached_property
    def roots(self) -> Ints:
        """The nodes that never merge."""
        return frozen(np.flatnonzero(self.parents == np.arange(len(self.parents))).astype(np.int32))

    def cut_table(self, joined: Bools) -> Ints:
        """Map each basin label to its region, from 1, after the merges marked in `joined`."""
        return _core.tree.leaf_regions(self.n_leaves, self.joins.compress(joined, axis=0))

    def leaves_under(self, node: int) -> Bools:
        """Mark the leaves that a node holds."""
        join = node - self.n_leaves
        regions = self.cut_table(np.arange(len(self.joins)) <= join)[1:]
        held: Bools = regions == regions[node if join < 0 else self.joins[join, 0]]
        return held

    def meeting_nodes(self, pairs: Ints) -> Ints:
        """Return the lowest node that holds each (N, 2) pair of leaves, or ``len(parents)``."""
        nodes, differ = pairs[:, 0].copy(), pairs[:, 0] != pairs[:, 1]
        joins = _core.tree.meeting_joins(self.n_leaves, self.joins, pairs.compress(differ, axis=0))
        nodes[differ] = np.where(joins < 0, len(self.parents), self.n_leaves + joins)
        return nodes

    def meeting_heights(self, first: Ints, second: Ints) -> Floats:
        """Return the height at which each two leaves merge; infinity if they never do."""
        nodes = self.meeting_nodes(np.column_stack([first.ravel(), second.ravel()]))
        return np.append(self.heights, np.float32("inf"))[nodes].reshape(first.shape)

    def with_attributes(self, attributes: Mapping[str, ArrayLike]) -> "Tree":
        """Return the same tree with more attributes, or with new values for some."""
        tree = object.__new__(Tree)  # spares building the parents again
        added = _as_attributes(attributes, len(self.parents))
        vars(tree).update(vars(self), attributes=MappingProxyType({**self.attributes, **added}))
        return tree

    def carried_to(self, sources: Ints, pairs: Ints, floors: Floats | None = None) -> "Tree":
        """Merge new leaves, which touch in `pairs`, as the leaves that they stand for merge here.

        New leaf ``i`` stands for leaf ``sources[i]``. A new node has the height and attributes of
        the node in which its two sides meet here. Sides that never do merge last, at height 1.
        No new leaf merges below its height in `floors`.
        """
        meetings = self.meeting_nodes(sources.take(pairs))
        heights = np.append(self.heights, np.float32(1))[meetings]
        if floors is not None:
            order = stable_order(meetings)
            pairs = pairs.take(order, axis=0)
            meetings = heights = np.maximum(heights[order], np.maximum(*floors.take(pairs).T))
        tree = Tree.from_ranked_pairs(len(sources), pairs, meetings, heights)
        origins = np.concatenate([sources, self.meeting_nodes(sources.take(tree.joins))])
        return tree.with_attributes(self._rows(np.minimum(origins, len(self.parents) - 1)))

    def with_one_root(self) -> "Tree":
        """Merge the roots at height 1, for tools that know no forests. Attributes are dropped."""
        leaves = self.accumulate(np.arange(self.n_leaves), "min")[self.roots].astype(np.int32)
        joins = np.concatenate([self.joins, np.column_stack([leaves[:-1], leaves[1:]])])
        heights = np.pad(self.join_heights, (0, len(leaves[1:])), constant_values=1)
        return Tree(self.n_leaves, joins, heights)

    def contract(self, table: Ints) -> "Tree":
        """Make leaves of the regions in a `cut_table`, and keep the merges between them.

        A new leaf takes the attributes of the last node that lies wholly inside it.
        """
        region_of_leaf = table[1:] - 1
        joins = region_of_leaf[self.joins]
        between = np.flatnonzero(joins[:, 0] != joins[:, 1])
        region_of_node = self.accumulate(region_of_leaf, "min").astype(np.intp)
        inside = np.flatnonzero(region_of_node == self.accumulate(region_of_leaf, "max"))
        last_inside = np.zeros(table.max(), np.intp)
        np.maximum.at(last_inside, region_of_node[inside], inside)
        attributes = self._rows(np.concatenate([last_inside, self.n_leaves + between]))
        return Tree(len(last_inside), joins[between], self.join_heights[between], attributes)

    def accumulate(self, values: ArrayLike, how: Literal["sum", "min", "max"] = "sum") -> Doubles:
        """Extend values with a row for each leaf to all nodes, by combining each node's leaves."""
        leaves = np.asarray(values, np.float64)
        if leaves.ndim not in (1, 2) or len(leaves) != self.n_leaves:
            raise ValueError(f"values need a row for {self.n_leaves} leaves, not {leaves.shape}")
        check_choice(how, "how", ("sum", "min", "max"))
        neutral = {"sum": 0, "min": np.inf, "max": -np.inf}[how]
        nodes = np.concatenate([leaves, np.full((len(self.joins), *leaves.shape[1:]), neutral)])
        columns = nodes if nodes.ndim == 2 else nodes[:, None]
        return _core.tree.accumulate(self.parents, columns, how).reshape(nodes.shape)

    def summed_below(self, values: Doubles) -> Doubles:
        """Add to each row of (nodes, C) values those of all the nodes below it."""
        return _core.tree.accumulate(self.parents, values, "sum")

    def _rows(self, nodes: NDArray[np.integer]) -> dict[str, NDArray[Any]]:
        return {name: values.take(nodes, axis=0) for name, values in self.attributes.items()}


def stable_order(ranks: NDArray[Any]) -> NDArray[np.intp]:
    """Return ``np.argsort(ranks, kind="stable")``, several times faster for the usual ranks.

    Those that are not negative order as their bits do, and NumPy sorts plain numbers with vectors.
    """
    if ranks.itemsize != 4 or not (ranks >= 0).all():
        return np.argsort(ranks, kind="stable")
    keys = np.abs(ranks).view(np.uint32).astype(np.int64) << 31 | np.arange(len(ranks))
    keys.sort()
    return np.asarray(keys & (2**31 - 1), np.intp)


def _first_leaves(n_leaves: int, parents: Ints, heights: Floats) -> Ints:
    """Check a forest, and return the least leaf under each node."""
    if parents.ndim != 1 or heights.shape != parents.shape or n_leaves > len(parents):
        raise ValueError("parents and heights must have one value for each node and leaf")
    nodes = np.arange(len(parents))
    own = np.where(nodes < n_leaves, nodes, np.inf)
    first_leaves = _core.tree.accumulate(parents, own[:, None], "min")[:, 0]
    if not np.isfinite(first_leaves).all() or (parents[parents != nodes] < n_leaves).any():
        raise ValueError(f"the first {n_leaves} nodes, and no others, must be the leaves")
    if (heights[parents] < heights).any():
        raise ValueError("no node may be higher than its parent")
    return first_leaves.astype(np.int32)


def _as_attributes(given: Mapping[str, ArrayLike], n_nodes: int) -> dict[str, NDArray[Any]]:
    attributes = {name: frozen(np.array(values)) for name, values in given.items()}
    for name, values in attributes.items():
        if not isinstance(name, str):
            raise TypeError(f"an attribute's name must be text, not {name!r}")
        if values.shape[:1] != (n_nodes,) or values.dtype.kind not in "buif":
            raise ValueError(f"attribute {name!r} needs numbers for {n_nodes} nodes")
    return attributes


def _rise_within_unit(heights: Floats) -> bool:
    return not len(heights) or bool(
        heights[0] >= 0 and heights[-1] <= 1 and (heights[:-1] <= heights[1:]).all()
    )


def _as_joins(joins: ArrayLike, n_leaves: int) -> Ints:
    pairs = np.asarray(joins)
    if pairs.shape in ((0,), (0, 2)):
        return np.zeros((0, 2), np.int32)
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,):
        raise ValueError(f"joins must be (M, 2) integers, not {pairs.shape} of {pairs.dtype}")
    if pairs.min() < 0 or pairs.max() >= n_leaves:
        raise ValueError(f"joins must name leaves from 0 to {n_leaves - 1}")
    return pairs.astype(np.int32, order="C")
