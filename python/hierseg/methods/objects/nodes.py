"""Score the nodes of a tree as objects, and raise the borders of the best above all others."""

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.objects.features import look
from hierseg.methods.objects.merging import Regions, predict
from hierseg.model import Network
from hierseg.tree import Tree
from hierseg.tree.selection import best_disjoint

LEVEL = 0.5  # the height of the default cut, and the score that an object exceeds
_GAP = 0.01  # no merge is this near to it


def node_features(tree: Tree, basins: Regions) -> Floats:
    """Describe each node by a column of numbers: its inside, its outline, its place in the tree."""
    described, _, _ = look(np.ascontiguousarray(tree.accumulate(basins.sums.T).T), basins.scale)
    count = len(tree.parents)
    closing = tree.n_leaves + _core.tree.meeting_joins(tree.n_leaves, tree.joins, basins.pairs)
    weights = (
        basins.lengths,
        basins.lengths * basins.contours,
        basins.lengths * (basins.contours < 0.2),
    )
    # A border lies on the outline of each node from its two basins up to the one that unites them.
    changes = [
        np.bincount(basins.pairs.ravel(), weight.repeat(2), count)
        - 2 * np.bincount(closing, weight, count)
        for weight in weights
    ]
    length, contour, faint = _core.tree.accumulate(
        tree.parents, np.stack(changes, 1, dtype=float), "sum"
    ).T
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


def scored_tree(basins: Regions, strengths: Floats, scorer: Network, threshold: float) -> Tree:
    """Build the tree whose cut at `LEVEL` has the best nodes as regions, and score all its nodes.

    A node is an object if the scorer gives it more than `threshold`, which becomes `LEVEL` too.
    """

    count, pairs = basins.sums.shape[1], basins.pairs
    draft = Tree.from_borders(count, pairs, strengths, basins.lengths)
    raw = predict(scorer, node_features(draft, basins))
    raw[draft.roots] = 0  # an object has an outline
    scores = np.interp(raw, [0, threshold, 1], [0, LEVEL, 1]).astype(np.float32)
    owners = best_disjoint(draft, scores - np.float32(LEVEL)).table[1:]

    # First come the draft's merges within an object or within the background, then the rest of
    # the background's, and last those between the regions that these leave.
    is_pure = draft.accumulate(owners, "min") == draft.accumulate(owners, "max")
    kept = np.flatnonzero(is_pure[count:])
    rest = np.flatnonzero((owners[pairs] == 0).all(axis=1))
    joins = np.concatenate([draft.joins[kept], pairs[rest]])
    meetings = draft.meeting_nodes(pairs[rest])
    ranks = np.concatenate([count + kept, meetings])
    below = Tree.from_ranked_pairs(count, joins, ranks, draft.heights[ranks] * (LEVEL - _GAP))
    regions = below.cut_table(np.ones(len(below.joins), bool))[1:] - 1
    outer = np.flatnonzero(regions[pairs[:, 0]] != regions[pairs[:, 1]])
    removed, heights = _core.tree.average_linkage(
        regions.max() + 1, regions[pairs[outer]], strengths[outer], basins.lengths[outer], np.inf
    )
    heights = np.interp(np.maximum.accumulate(heights), [0, 1], [LEVEL + _GAP, 1])
    tree = Tree(
        count,
        np.concatenate([below.joins, pairs[outer[removed]]]),
        np.concatenate([below.join_heights, heights]),
    )

    # A node that the draft lacked was never weighed against the objects, and must not displace one.
    origins = np.concatenate([np.arange(count), draft.meeting_nodes(tree.joins)])
    ones = np.ones(count)
    is_old = tree.accumulate(ones) == draft.accumulate(ones)[origins]
    return tree.with_attributes({"score": np.where(is_old, scores[origins], 0)})
