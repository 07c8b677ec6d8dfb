"""What picking needs to know of a photograph's basins, measured once."""

import numpy as np

from hierseg import _core
from hierseg.hierarchy.pick.objectness import (
    leaf_colors,
    leaf_sums,
    objectness,
    photo_side,
    relative_heights,
)
from hierseg.hierarchy.pick.scorers import Perceptron
from hierseg.tree import BasinTree
from hierseg.tree.spans import Spans


class Layout:
    """The basins, their borders and their tree. Lengths are in units of `side`."""

    def __init__(self, hierarchy: BasinTree, node_scorer: Perceptron) -> None:
        basins, tree = hierarchy.basins, hierarchy.tree
        borders, regions = _core.partition.Borders(basins), _core.partition.measure(basins)
        self.tree, self.side = tree, photo_side(hierarchy)
        self.spans = Spans.of(tree, hierarchy.areas)

        # For each node
        self.heights = relative_heights(hierarchy)
        self.areas = hierarchy.areas / self.side**2
        self.boxes = hierarchy.boxes / self.side
        self.scores = objectness(hierarchy, node_scorer)

        # For each basin
        self.centres = (regions.centroids + 0.5) / self.side
        spreads = regions.covariances + np.array([1, 0, 1]) / 12  # a pixel has a size too
        self.sums = leaf_sums(hierarchy, regions.centroids, spreads)
        self.colors = leaf_colors(hierarchy)
        rim = np.concatenate([basins[0], basins[-1], basins[:, 0], basins[:, -1]])
        self.frame_lengths = np.bincount(rim, minlength=tree.n_leaves + 1)[1:] / self.side

        # For each border
        self.pairs = borders.pairs()
        self.lengths = borders.lengths().astype(np.float64) / self.side
        self.border_heights = np.append(self.heights, 1)[tree.meeting_nodes(self.pairs)]
        first, second = self.pairs.T
        self.contrasts = np.linalg.norm(self.colors[first] - self.colors[second], axis=1)
