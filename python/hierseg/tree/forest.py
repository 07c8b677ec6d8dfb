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
        if heights.shape != (len(joins),) or not (np.diff(heights, prepend=0, append=1) >= 0).all():
            raise ValueError("each join needs a height in [0, 1], and heights must never fall")
        parents = _core.tree.parents(n_leaves, joins)
        attributes = {name: frozen(np.array(values)) for name, values in self.attributes.items()}
        for name, values in attributes.items():
            if not isinstance(name, str):
                raise TypeError(f"an attribute's name must be text, not {name!r}")
            if values.shape[:1] != parents.shape or values.dtype.kind not in "buif":
                raise ValueError(f"attribute {name!r} needs numbers for {len(parents)} nodes")
        vars(self).update(
            n_leaves=n_leaves,
            joins=frozen(joins),
            join_heights=frozen(heights),
            attributes=MappingProxyType(attributes),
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
        # Rounding in the map must not make a height fall.
        heights = np.maximum.accumulate(np.clip(calibrate(heights), 0, 1))
        return cls(n_leaves, pairs[removed], heights)

    @classmethod
    def from_parents(
        cls,
        n_leaves: int,
        pairs: Ints,
        parents: Ints,
        heights: Floats,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """Rebuild any forest whose nodes precede their parents, over leaves that touch in `pairs`.

        A node with many children becomes a run of binary merges of one height, each with the
        node's attributes. Parts of a node that do not touch stay apart until an ancestor links
        them, and trees that touch merge at height 1 with the attributes of the last node.
        """
        parents = np.asarray(parents).astype(np.int32, casting="same_kind")
        heights = np.asarray(heights, np.float32)
        if parents.ndim != 1 or heights.shape != parents.shape or n_leaves > len(parents):
            raise ValueError("parents and heights must have one value for each node and leaf")
        nodes = np.arange(len(parents))
        own = np.where(nodes < n_leaves, nodes, np.inf)[:, None]
        first_leaf = _core.tree.accumulate(parents, own, "min")[:, 0]
        if not np.isfinite(first_leaf).all() or (parents[parents != nodes] < n_leaves).any():
            raise ValueError(f"the first {n_leaves} nodes, and no others, must be the leaves")
        if (heights[parents] < heights).any():
            raise ValueError("no node may be higher than its parent")
        children = np.flatnonzero(first_leaf != first_leaf[parents])
        children = children[np.lexsort((parents[children], heights[parents[children]]))]
        links = first_leaf[np.column_stack([children, parents[children]])].astype(np.int32)
        # Pairs that never meet have -1, which reads the appended entries and sorts last.
        meetings = _core.tree.meeting_joins(n_leaves, links, pairs)
        order = np.argsort(meetings.view(np.uint32), kind="stable")
        order = order[_core.tree.spanning_forest(n_leaves, pairs[order])]
        sources = np.append(parents[children], len(parents) - 1)[meetings[order]]
        join_heights = np.append(heights[parents[children]], np.float32(1))[meetings[order]]
        rows = np.concatenate([nodes[:n_leaves], sources])
        kept = {name: np.asarray(values)[rows] for name, values in (attributes or {}).items()}
        return cls(n_leaves, pairs[order], join_heights, kept)

    @cached_property
    def heights(self) -> Floats:
        """The height at which each node forms; 0 for leaves."""
        return frozen(np.concatenate([np.zeros(self.n_leaves, np.float32), self.join_heights]))

    @cached_property
    def children(self) -> Ints:
        """The (M, 2) nodes that each merge unites."""
        nodes = np.flatnonzero(self.parents != np.arange(len(self.parents))).astype(np.int32)
        return frozen(nodes[np.argsort(self.parents[nodes], kind="stable")].reshape(-1, 2))

    @cached_property
    def roots(self) -> Ints:
        """The nodes that never merge."""
        return frozen(np.flatnonzero(self.parents == np.arange(len(self.parents))).astype(np.int32))

    def region_table(self, joined: Bools) -> Ints:
        """Map each basin label to its region, from 1, after the merges marked in `joined`."""
        return _core.tree.leaf_regions(self.n_leaves, self.joins.compress(joined, axis=0))

    def leaves_under(self, node: int) -> Bools:
        """Mark the leaves that a node holds."""
        join = node - self.n_leaves
        regions = self.region_table(np.arange(len(self.joins)) <= join)[1:]
        held: Bools = regions == regions[node if join < 0 else self.joins[join, 0]]
        return held

    def meeting_heights(self, first: Ints, second: Ints) -> Floats:
        """Return the height at which each two leaves merge; infinity if they never do."""
        heights = np.zeros(first.shape, np.float32)
        differ = first != second
        pairs = np.column_stack([first[differ], second[differ]])
        joins = _core.tree.meeting_joins(self.n_leaves, self.joins, pairs)
        heights[differ] = np.append(self.join_heights, np.float32("inf"))[joins]
        return heights

    def with_one_root(self) -> "Tree":
        """Merge the roots at height 1, for tools that know no forests. Attributes are dropped."""
        leaves = self.accumulate(np.arange(self.n_leaves), "min")[self.roots].astype(np.int32)
        joins = np.concatenate([self.joins, np.column_stack([leaves[:-1], leaves[1:]])])
        heights = np.pad(self.join_heights, (0, len(leaves[1:])), constant_values=1)
        return Tree(self.n_leaves, joins, heights)

    def contract(self, table: Ints) -> "Tree":
        """Make leaves of the regions in a `region_table`, and keep the merges between them.

        A new leaf takes the attributes of the last node that lies wholly inside it.
        """
        regions = table[1:] - 1
        joins = regions[self.joins]
        kept = np.flatnonzero(joins[:, 0] != joins[:, 1])
        lowest = self.accumulate(regions, "min").astype(np.intp)
        whole = np.flatnonzero(lowest == self.accumulate(regions, "max"))
        tops = np.zeros(table.max(), np.intp)
        np.maximum.at(tops, lowest[whole], whole)
        rows = np.concatenate([tops, self.n_leaves + kept])
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        return Tree(len(tops), joins[kept], self.join_heights[kept], attributes)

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


def _as_joins(joins: ArrayLike, n_leaves: int) -> Ints:
    pairs = np.asarray(joins)
    if pairs.shape in ((0,), (0, 2)):
        return np.zeros((0, 2), np.int32)
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,):
        raise ValueError(f"joins must be (M, 2) integers, not {pairs.shape} of {pairs.dtype}")
    if pairs.min() < 0 or pairs.max() >= n_leaves:
        raise ValueError(f"joins must name leaves from 0 to {n_leaves - 1}")
    return pairs.astype(np.int32, order="C")
