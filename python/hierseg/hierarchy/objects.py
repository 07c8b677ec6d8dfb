"""Which nodes of a hierarchy are its objects."""

import math

import numpy as np

from hierseg._base.checks import MAX_PHOTO_PIXELS, as_number
from hierseg._base.types import Bools, Floats
from hierseg.hierarchy.pick.objectness import objectness
from hierseg.hierarchy.pick.scorers import shipped_scorers
from hierseg.picture.scale import is_strip
from hierseg.tree import BasinTree, Tree
from hierseg.tree.selection import Selection, best_disjoint

MIN_SCORE = 0.5

_OBJECT_IOU = 0.2  # a photograph's node that is expected to match this well has `MIN_SCORE`


def choose_objects(
    tree: Tree, scores: Floats, *, min_score: float, is_left_out: Bools | None = None
) -> Selection:
    """Choose the disjoint nodes whose scores, less `min_score`, add up to the most."""
    min_score = as_number(min_score, "min_score", minimum=0, maximum=1)
    chosen = best_disjoint(tree, scores - np.float32(min_score))
    if is_left_out is None:
        return chosen
    # Afterwards, or two small objects would come back as one that is large enough.
    is_kept = ~is_left_out[chosen.nodes]
    numbers = np.insert(np.cumsum(is_kept, dtype=np.int32) * is_kept, 0, 0)
    return Selection(chosen.nodes[is_kept], numbers[chosen.table])


def is_photograph(hierarchy: BasinTree) -> bool:
    """Tell whether to expect a few objects in a scene, rather than cells, grains or fields."""
    is_measured = hierarchy.place.is_on_map or hierarchy.place.spacing is not None
    is_scene = hierarchy.provenance.model_kind != "objects" and not is_measured
    fits_a_camera = math.prod(hierarchy.shape) <= MAX_PHOTO_PIXELS
    is_image = len(hierarchy.shape) == 2 and not is_strip(hierarchy.shape)
    return is_scene and fits_a_camera and is_image and hierarchy.n_basins > 0


def node_scores(hierarchy: BasinTree) -> Floats:
    """Return how much each node is like one whole object, from 0 to 1."""
    if "score" in hierarchy.attributes:
        scores = hierarchy.attributes["score"]
        if scores.ndim != 1 or not ((scores >= 0) & (scores <= 1)).all():
            raise ValueError(
                "the hierarchy's attribute 'score' must be one number in [0, 1] a node"
            )
    elif is_photograph(hierarchy) and "color" in hierarchy.attributes:
        ious = objectness(hierarchy, shipped_scorers().node)
        scores = np.interp(ious, [0, _OBJECT_IOU, 1], [0, MIN_SCORE, 1])
        scores[hierarchy.areas == math.prod(hierarchy.shape)] = 0
    else:
        scores = _scores_from_heights(hierarchy)
    return scores.astype(np.float32)


def _scores_from_heights(hierarchy: BasinTree) -> Floats:
    """Favour the regions of the default cut, save those that span the image, as grounds do."""
    level, outlines = hierarchy.default_threshold, hierarchy.heights[hierarchy.parents]
    outlines[hierarchy.tree.roots] = 1
    starts, stops = np.hsplit(hierarchy.boxes, 2)
    crosses = (starts == 0) & (stops == hierarchy.shape)
    spans = crosses.all(axis=1) if is_strip(hierarchy.shape) else crosses.any(axis=1)
    is_region = (hierarchy.heights <= level) & (outlines > level)
    return np.where(is_region & ~spans, (1 + outlines) / 2, 0).astype(np.float32)
