"""Score the nodes of a tree as objects, and raise the borders of the best above all others."""

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.methods.objects.merging import Regions
from hierseg.model import Network
from hierseg.tree import Tree

LEVEL = 0.5  # the height of the default cut, and the score that an object exceeds


def node_features(tree: Tree, basins: Regions) -> Floats:
    """Describe each node by a column of numbers: its inside, its outline, its place in the tree."""
    return _core.methods.objects.node_features(basins, tree.joins, tree.join_heights)


def scored_tree(
    draft: Tree,
    basins: Regions,
    strengths: Floats,
    scorer: Network,
    threshold: float,
    parting: float = 0,
) -> Tree:
    """Rebuild a tree so that its cut at `LEVEL` has the best nodes as regions, and score its nodes.

    A node can be an object if the scorer gives it more than `threshold`, which becomes `LEVEL` too,
    and if it stays apart from all else up to the height of `parting`.
    """
    joins, heights, scores = _core.methods.objects.scored_tree(
        basins, (draft.joins, draft.join_heights), strengths, scorer.packed, threshold, parting
    )
    return Tree(draft.n_leaves, joins, heights, {"score": scores})
