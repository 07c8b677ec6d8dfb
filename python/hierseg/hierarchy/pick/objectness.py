"""How much each node of a photograph's tree is like one object, judged without the pixels."""

import math
from collections.abc import Callable

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats
from hierseg._threads import in_batches
from hierseg.color import to_lab
from hierseg.hierarchy.pick.scorers import Perceptron
from hierseg.tree import BasinTree
from hierseg.tree.spans import Indices

_PHOTO_SIDE = 550  # in working pixels; a larger image holds more objects, not larger ones
_SMALLEST = 1e-4  # of a photograph's area


def photo_side(hierarchy: BasinTree) -> float:
    """Return the unit of length in pixels: the side of a square as large as a photograph."""
    scale = hierarchy.provenance.scale or 1
    return min(math.sqrt(math.prod(hierarchy.shape)), _PHOTO_SIDE / scale)


def relative_heights(hierarchy: BasinTree) -> Doubles:
    """Put the default cut at 0.5 and the top at 1, so that all methods' heights look alike."""
    level = min(max(hierarchy.default_threshold, 1e-6), 0.99)
    top = max(float(hierarchy.heights.max(initial=0)), min(2 * level, 1))
    return np.interp(hierarchy.heights, [0, level, top], [0, 0.5, 1])


def leaf_colors(hierarchy: BasinTree) -> Doubles:
    """Return each basin's Lab / 100, or zeros if the hierarchy has no colours."""
    count = hierarchy.n_basins
    colors = hierarchy.attributes.get("color", np.zeros(0))
    colors = colors[:count].reshape(count, -1) if colors.size else np.zeros((count, 1))
    bands = np.nan_to_num(colors[:, np.arange(3) % colors.shape[1]].T).clip(0, 1)
    return to_lab(bands.astype(np.float32)).T.astype(np.float64) / 100


def leaf_sums(hierarchy: BasinTree, centres: Doubles, spreads: Doubles) -> Doubles:
    """Return the (basins, 10) sums that `inside_features` reads, given sizes in pixels.

    `centres` has rows and columns, and `spreads` the (co)variances yy, xy and xx.
    """
    side, colors = photo_side(hierarchy), leaf_colors(hierarchy)
    y, x = centres.T / side
    moments = spreads.T / side**2 + [y * y, y * x, x * x]
    means = np.column_stack([np.ones(len(y)), y, x, *moments, colors, np.square(colors).sum(1)])
    return np.asarray(means * (hierarchy.areas[: len(y), None] / side**2))


def inside_features(hierarchy: BasinTree, sums: Doubles, boxes: Doubles) -> list[Doubles]:
    """Describe regions by their size, shape, colour and contact with the frame."""
    area, y, x, yy, xy, xx, *colors, squares = sums.T / np.where(np.arange(10), sums[:, :1], 1).T
    yy, xy, xx = yy - y * y, xy - x * y, xx - x * x
    ellipse = 4 * np.pi * np.sqrt(np.maximum(yy * xx - xy * xy, 1e-14))
    top, left, bottom, right = boxes.T
    height, width = (boxes[:, 2:] - boxes[:, :2]).T / photo_side(hierarchy)
    return [
        np.log(np.clip(area, _SMALLEST, 1)),
        np.minimum(area, 1),
        area / (height * width),
        np.minimum(area / ellipse, 1),
        np.clip(np.log(height / width), -3, 3),
        np.clip(np.log(2 * np.pi * np.maximum(yy + xx, 1e-7) / ellipse), 0, 3),
        np.minimum(height, 1),
        np.minimum(width, 1),
        1.0 * (top == 0),
        1.0 * (bottom == hierarchy.shape[0]),
        1.0 * (left == 0) + (right == hierarchy.shape[1]),
        np.sqrt(np.maximum(squares - np.square(colors).sum(axis=0), 0)),
    ]


def node_features(hierarchy: BasinTree) -> tuple[Indices, Floats]:
    """Return the nodes that are large enough to be objects, and a column of numbers for each."""
    nodes, describe = _describer(hierarchy)
    return nodes, describe(slice(None))


def _describer(hierarchy: BasinTree) -> tuple[Indices, Callable[[slice], Floats]]:
    """Return those nodes, and a function for the features of some of them."""
    tree, areas, heights = hierarchy.tree, hierarchy.areas, relative_heights(hierarchy)
    large = np.flatnonzero(areas >= _SMALLEST * photo_side(hierarchy) ** 2)
    grown = _core.tree.grown_by(tree.parents, areas, large, [1, 1.2, 2, 5])
    starts, stops = np.hsplit(hierarchy.boxes[: tree.n_leaves], 2)
    spreads = np.insert((stops - starts) ** 2 / 16, 1, 0, axis=1)  # of an ellipse in the box
    sums = tree.accumulate(leaf_sums(hierarchy, (starts + stops) / 2, spreads))
    colors = np.divide(sums[:, 6:9].T, sums[:, 0], order="C")
    # A merge weighs as much as its smaller side, so that specks do not count.
    lesser = np.concatenate([np.zeros(tree.n_leaves), np.minimum(*areas[tree.children.T])])
    seams = lesser * heights
    seams = tree.summed_below(np.column_stack([seams, seams * heights * heights, lesser > 0]))

    def describe(batch: slice) -> Floats:
        nodes = large[batch]
        own, color, boxes = areas[nodes], colors.take(nodes, 1), hierarchy.boxes.take(nodes, 0)
        features = inside_features(hierarchy, sums.take(nodes, 0), boxes.astype(np.float64))
        mean_seam, strong_seam, n_merges = seams.take(nodes, 0).T
        features += [heights[nodes], lesser[nodes] / own, np.log1p(n_merges)]
        features += [mean_seam / own, strong_seam / own]
        for ancestors in grown[:, batch]:
            added = np.maximum(areas[ancestors] - own, 1) / areas[ancestors]
            contrast = np.sqrt(np.square(colors.take(ancestors, 1) - color).sum(axis=0)) / added
            above = np.where(ancestors == nodes, 1, heights[ancestors])
            features += [above, added, np.sqrt(contrast)]
        return np.array(features, np.float32)

    return large, describe


def objectness(hierarchy: BasinTree, scorer: Perceptron) -> Floats:
    """Predict each node's best IoU with an object."""
    nodes, describe = _describer(hierarchy)
    scores = np.zeros(len(hierarchy.parents), np.float32)
    scores[nodes] = in_batches(lambda batch: scorer(describe(batch)), len(nodes), cost=2)
    return scores
