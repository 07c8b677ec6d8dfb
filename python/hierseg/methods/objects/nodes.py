"""Score the nodes of a tree as objects, and raise the borders of the best above all others."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import in_batches, in_threads
from hierseg.methods.objects.merging import Regions
from hierseg.methods.scoring import predict
from hierseg.model import Network
from hierseg.tree import Tree
from hierseg.tree.selection import best_disjoint

LEVEL = 0.5  # the height of the default cut, and the score that an object exceeds
_GAP = 0.01  # no merge is this near to it
# An object needs this much contour around it, for the root of its area; a sharp disc has about 3.
# With less, it is a ground that the frame cuts out of a ramp of light.
_MIN_OUTLINE = 0.6
_MAX_SHARE = 0.7  # of the image; a larger region is the lit middle of an empty field
_MAX_ROWS = 4  # of sums that climb the tree at once; a tiled raster has millions of nodes


class _Nodes(NamedTuple):
    """What the features of a tree's nodes are made from."""

    tree: Tree
    basins: Regions
    outlines: Doubles  # (3, nodes): their length, the contour on it, and the length that is faint
    join_sums: Doubles  # as those of the basins, for the nodes above them

    @classmethod
    def of(cls, tree: Tree, basins: Regions) -> Self:
        outlines = _outline_sums(tree, basins, [1, basins.contours, basins.contours < 0.2])
        join_sums = np.empty((len(basins.sums), len(tree.joins)))

        def fill(row: int) -> None:
            join_sums[row] = tree.accumulate(basins.sums[row])[tree.n_leaves :]

        list(in_threads(fill, range(len(join_sums)), size=join_sums.size, at_most=_MAX_ROWS))
        return cls(tree, basins, outlines, join_sums)

    def sums(self, start: int, stop: int) -> Doubles:
        joins = slice(max(start - self.tree.n_leaves, 0), max(stop - self.tree.n_leaves, 0))
        return np.hstack([self.basins.sums[:, start:stop], self.join_sums[:, joins]])

    def features(self, start: int, stop: int) -> Floats:
        tree, basins, run, sums = self.tree, self.basins, slice(start, stop), self.sums(start, stop)
        described, _, _ = basins.look(sums)
        _, (length, contour, faint) = basins.in_section(sums, self.outlines[:, run])
        length = np.maximum(length, 1)
        return np.vstack(
            [
                *described,
                contour / length,
                faint / length,
                np.clip(np.log(length * basins.scale) - described.log_area / 2, -1, 4),
                tree.heights[run],
                tree.heights[tree.parents[run]],
            ],
            dtype=np.float32,
        )

    def scores(self, scorer: Network) -> Floats:
        largest = _MAX_SHARE * self.basins.sums[0].sum()

        def score(batch: slice) -> Floats:
            start, stop = batch.start, batch.stop
            sums, contour = self.sums(start, stop), self.outlines[1, batch]
            areas, contour = self.basins.in_section(sums, contour)
            raw = predict(scorer, self.features(start, stop))
            raw[(contour < _MIN_OUTLINE * np.sqrt(areas)) | (sums[0] > largest)] = 0
            raw[self.tree.heights[self.tree.parents[batch]] < self.basins.parting] = 0
            return raw

        return in_batches(score, len(self.tree.parents))


def node_features(tree: Tree, basins: Regions) -> Floats:
    """Describe each node by a column of numbers: its inside, its outline, its place in the tree."""
    return _Nodes.of(tree, basins).features(0, len(tree.parents))


def _outline_sums(tree: Tree, basins: Regions, values: Sequence[ArrayLike]) -> Doubles:
    """Sum each of the `values`, which are given for each border, along each node's outline."""
    count, ends = len(tree.parents), basins.pairs.T.astype(np.intp, order="C")
    unions = tree.meeting_nodes(basins.pairs).astype(np.intp)
    changes = np.empty((count, len(values)))
    # A border lies on the outline of each node from its two basins up to the one that unites them.
    for column, value in zip(changes.T, values, strict=True):
        weights = np.multiply(basins.lengths, value, dtype=np.float64)
        first, second, union = (np.bincount(nodes, weights, count) for nodes in (*ends, unions))
        column[:] = first + second - 2 * union
    return _core.tree.accumulate(tree.parents, changes, "sum").T


def scored_tree(
    draft: Tree, basins: Regions, strengths: Floats, scorer: Network, threshold: float
) -> Tree:
    """Rebuild a tree so that its cut at `LEVEL` has the best nodes as regions, and score its nodes.

    A node can be an object if the scorer gives it more than `threshold`, which becomes `LEVEL` too.
    """
    raw = _Nodes.of(draft, basins).scores(scorer)
    scores = np.interp(raw, [0, threshold, 1], [0, LEVEL, 1]).astype(np.float32)
    owners = best_disjoint(draft, scores - np.float32(LEVEL)).table[1:]
    tree = _completed(_within_owners(draft, owners, basins.pairs), basins, strengths)

    # A node that the draft lacked was never weighed against the objects, and must not displace one.
    meetings = np.concatenate([np.arange(tree.n_leaves), draft.meeting_nodes(tree.joins)])
    highest = _core.tree.accumulate(tree.parents, meetings[:, None].astype(float), "max")
    holders, ones = highest[:, 0].astype(np.intp), np.ones(tree.n_leaves)
    is_old = tree.accumulate(ones) == draft.accumulate(ones)[holders]
    return tree.with_attributes({"score": np.where(is_old, scores[holders], 0)})


def _within_owners(draft: Tree, owners: Ints, pairs: Ints) -> Tree:
    """Merge each object, and each connected part of the background, in the draft's order."""
    count = draft.n_leaves
    is_pure = draft.accumulate(owners, "min") == draft.accumulate(owners, "max")
    first, second = owners.take(pairs).T
    kept, background = np.flatnonzero(is_pure[count:]), pairs.compress(first | second == 0, axis=0)
    joins = np.concatenate([draft.joins.take(kept, axis=0), background])
    ranks = np.concatenate([count + kept, draft.meeting_nodes(background)], dtype=np.int32)
    return Tree.from_ranked_pairs(count, joins, ranks, draft.heights[ranks] * (LEVEL - _GAP))


def _completed(forest: Tree, basins: Regions, strengths: Floats) -> Tree:
    """Merge the roots of a forest above `LEVEL`, the weakest border first."""
    roots = forest.cut_table(np.ones(len(forest.joins), bool))[1:].take(basins.pairs) - 1
    outer = np.flatnonzero(roots[:, 0] != roots[:, 1])
    removed, heights = _core.tree.average_linkage(
        len(forest.roots),
        roots.take(outer, axis=0),
        strengths[outer],
        basins.lengths[outer],
        np.inf,
    )
    raised = np.interp(np.maximum.accumulate(heights), [0, 1], [LEVEL + _GAP, 1])
    joins = np.concatenate([forest.joins, basins.pairs.take(outer[removed], axis=0)])
    return Tree(forest.n_leaves, joins, np.concatenate([forest.join_heights, raised]))
