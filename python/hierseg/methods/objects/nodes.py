"""Score the nodes of a tree as objects, and raise the borders of the best above all others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.methods.objects.features import look
from hierseg.methods.objects.merging import Regions, predict
from hierseg.model import Network
from hierseg.tree import Tree
from hierseg.tree.selection import best_disjoint

LEVEL = 0.5  # the height of the default cut, and the score that an object exceeds
_GAP = 0.01  # no merge is this near to it
# An object needs this much contour around it, for the root of its area; a sharp disc has about 3.
# With less, it is a ground that the frame cuts out of a ramp of light.
_MIN_OUTLINE = 0.6
_MAX_SHARE = 0.7  # of the image; a larger region is the lit middle of an empty field


def node_features(tree: Tree, basins: Regions) -> Floats:
    """Describe each node by a column of numbers: its inside, its outline, its place in the tree."""
    described, _, _ = look(np.ascontiguousarray(tree.accumulate(basins.sums.T).T), basins.scale)
    length, contour, faint = _outline_sums(
        tree, basins, [1, basins.contours, basins.contours < 0.2]
    )
    length = np.maximum(length, 1)
    return np.vstack(
        [
            *described,
            contour / length,
            faint / length,
            np.clip(np.log(length * basins.scale) - described.log_area / 2, -1, 4),
            tree.heights,
            tree.heights[tree.parents],
        ],
        dtype=np.float32,
    )


def _outline_sums(tree: Tree, basins: Regions, values: Sequence[ArrayLike]) -> Doubles:
    """Sum each of the `values`, which are given for each border, along each node's outline."""
    count, ends, unions = len(tree.parents), basins.pairs.ravel(), tree.meeting_nodes(basins.pairs)
    changes = np.empty((count, len(values)))
    # A border lies on the outline of each node from its two basins up to the one that unites them.
    for column, value in zip(changes.T, values, strict=True):
        weights = basins.lengths * np.asarray(value)
        column[:] = np.bincount(ends, weights.repeat(2), count)
        column -= 2 * np.bincount(unions, weights, count)
    return _core.tree.accumulate(tree.parents, changes, "sum").T


def scored_tree(basins: Regions, strengths: Floats, scorer: Network, threshold: float) -> Tree:
    """Build the tree whose cut at `LEVEL` has the best nodes as regions, and score its nodes.

    A node can be an object if the scorer gives it more than `threshold`, which becomes `LEVEL` too.
    """
    draft = basins.tree(strengths)
    raw = predict(scorer, node_features(draft, basins))
    (contour,) = _outline_sums(draft, basins, [basins.contours])
    areas = draft.accumulate(basins.sums[0])
    raw[(contour < _MIN_OUTLINE * np.sqrt(areas)) | (areas > _MAX_SHARE * basins.sums[0].sum())] = 0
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
    kept, background = np.flatnonzero(is_pure[count:]), pairs[(owners[pairs] == 0).all(axis=1)]
    joins = np.concatenate([draft.joins[kept], background])
    ranks = np.concatenate([count + kept, draft.meeting_nodes(background)])
    return Tree.from_ranked_pairs(count, joins, ranks, draft.heights[ranks] * (LEVEL - _GAP))


def _completed(forest: Tree, basins: Regions, strengths: Floats) -> Tree:
    """Merge the roots of a forest above `LEVEL`, the weakest border first."""
    roots = forest.cut_table(np.ones(len(forest.joins), bool))[1:][basins.pairs] - 1
    outer = np.flatnonzero(roots[:, 0] != roots[:, 1])
    removed, heights = _core.tree.average_linkage(
        len(forest.roots), roots[outer], strengths[outer], basins.lengths[outer], np.inf
    )
    raised = np.interp(np.maximum.accumulate(heights), [0, 1], [LEVEL + _GAP, 1])
    joins = np.concatenate([forest.joins, basins.pairs[outer[removed]]])
    return Tree(forest.n_leaves, joins, np.concatenate([forest.join_heights, raised]))
