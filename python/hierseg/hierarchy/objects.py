"""Which nodes of a hierarchy are its objects."""

import numpy as np

from hierseg._base.checks import as_number
from hierseg._base.types import Bools, Floats
from hierseg.tree import BasinTree
from hierseg.tree.selection import Selection, best_disjoint

MIN_SCORE = 0.5


def choose_objects(hierarchy: BasinTree, *, min_score: float, is_small: Bools) -> Selection:
    """Choose the disjoint nodes whose scores, less `min_score`, add up to the most."""
    min_score = as_number(min_score, "min_score", minimum=0, maximum=1)
    chosen = best_disjoint(hierarchy.tree, node_scores(hierarchy) - np.float32(min_score))
    # Afterwards, or two small objects would come back as one that is large enough.
    is_large = ~is_small[chosen.nodes]
    numbers = np.insert(np.cumsum(is_large, dtype=np.int32) * is_large, 0, 0)
    return Selection(chosen.nodes[is_large], numbers[chosen.table])


def node_scores(hierarchy: BasinTree) -> Floats:
    """Return how much each node is like one whole object, from 0 to 1."""
    if "score" not in hierarchy.attributes:
        return _scores_from_heights(hierarchy)
    scores = hierarchy.attributes["score"]
    if scores.ndim != 1 or not ((scores >= 0) & (scores <= 1)).all():
        raise ValueError("the hierarchy's attribute 'score' must be one number in [0, 1] a node")
    return scores.astype(np.float32)


def _scores_from_heights(hierarchy: BasinTree) -> Floats:
    """Favour the regions of the default cut, save those that span the image, as grounds do."""
    level, outlines = hierarchy.default_threshold, hierarchy.heights[hierarchy.parents]
    outlines[hierarchy.tree.roots] = 1
    starts, stops = np.hsplit(hierarchy.boxes, 2)
    spans = ((starts == 0) & (stops == hierarchy.shape)).any(axis=1)
    is_region = (hierarchy.heights <= level) & (outlines > level)
    return np.where(is_region & ~spans, (1 + outlines) / 2, 0).astype(np.float32)
