"""An order of the leaves in which every node is one run, and passes down the tree."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools, Doubles
from hierseg.tree.forest import Tree

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Spans:
    """Each node's first position in that order, and one past its last.

    Examples
    --------
    >>> spans = Spans.of(Tree(3, [[0, 2], [0, 1]], [0.2, 0.9]), np.array([1, 1, 1, 2, 3]))
    >>> spans.starts.tolist(), spans.stops.tolist()
    ([0, 2, 1, 0, 0], [1, 3, 2, 2, 3])
    >>> spans.summed_above(np.array([1, 2, 3, 10, 100]))
    array([111., 102., 113.])
    """

    starts: Indices
    stops: Indices
    n_leaves: int

    @classmethod
    def of(cls, tree: Tree, areas: NDArray[Any]) -> Self:
        """Put the larger child first, so that nodes which grow out of each other start alike."""
        sizes = tree.accumulate(np.ones(tree.n_leaves)).astype(np.intp)
        pairs = tree.children.T
        first, second = np.where(areas[pairs[0]] >= areas[pairs[1]], pairs, pairs[::-1])
        # Sum the offsets over ever longer runs of ancestors. Above the roots is an extra node.
        top = len(sizes)
        starts, above = np.zeros(top + 1, np.intp), np.append(tree.parents, top)
        starts[second] = sizes[first]
        starts[tree.roots] = np.cumsum(sizes[tree.roots]) - sizes[tree.roots]
        above[tree.roots] = top
        while (above != top).any():
            starts, above = starts + starts[above], above[above]
        return cls(starts[:top], starts[:top] + sizes, tree.n_leaves)

    def holding(self, leaves: Indices) -> Bools:
        """Mark for each of some leaves the nodes that hold it."""
        places = self.starts[leaves, None]
        return np.asarray((self.starts <= places) & (places < self.stops))

    def summed_above(self, values: NDArray[Any]) -> Doubles:
        """Add up for each leaf the values of the nodes that hold it."""
        steps = np.bincount(self.starts, values, self.n_leaves + 1)
        steps -= np.bincount(self.stops, values, self.n_leaves + 1)
        return np.asarray(np.cumsum(steps)[self.starts[: self.n_leaves]], np.float64)
