"""Segmentation from a few scribbles.

Arbeláez et al. (2011, section 5.1) give each region the mark that is nearest in the ultrametric.
That rule ties wherever a region meets a node that already holds two marks, and one weak spot in
an outline lets a label flood. Here the heights price the steps of shortest paths instead. The two
nearest classes compete for each basin on distance and colour, and a minimum cut settles the
contests so that the classes part along strong boundaries.
"""

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_labels
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import serial_blas
from hierseg.tree import BasinTree

# Tuned on Weizmann horses, DAVIS frames and drawn cells, with generated strokes.
_STEP_LENGTH = 0.5  # a step costs its height squared, its contrast, and this much of its span
_SHORTCUT_FEE = 1.0  # to climb into the tree
_SHORTCUT_COST = 10.0  # for each squared height climbed
_DISTANCE_FLOOR = 1.0  # keeps the ratio of two distances finite at a seed
_DISTANCE_WEIGHT = 2.0  # against 1 for colour
_CERTAINTY_POWER = 8.0  # how closely colour samples keep to the marks
_CELLS_PER_DEVIATION = 4.8  # the resolution of the colour histograms
_WHITENING_FLOOR = 0.1  # of the greatest deviation, so that noise is not blown up
_COMMON_SHARE = 0.1  # of the whole image's histogram, added to each class's
_SMOOTHNESS = 2.0
_BOND_HEIGHT = 1.0  # how fast the bond between two basins fades with their height,
_BOND_COLOR = 0.7  # and with their contrast,
_BOND_FLOOR = 0.02  # down to this


def propagate(hierarchy: BasinTree, scribbles: ArrayLike) -> Ints:
    """Give every pixel one of the labels that a user has drawn.

    Parameters
    ----------
    hierarchy : Hierarchy
        Its attribute ``"color"`` is used if it has one.
    scribbles : (H, W) or (D, H, W) array_like of int
        0 is unmarked. Any other numbers are labels; the background needs one too.

    Returns
    -------
    labels : ndarray of int32
        The scribbles' own numbers, which marked pixels keep. 0 on masked pixels, and on a mask's
        islands that hold no mark.

    Examples
    --------
    >>> from hierseg import Hierarchy
    >>> from hierseg.tree import Tree
    >>> tree = Tree(4, joins=[[0, 1], [2, 3], [1, 2]], join_heights=[0.1, 0.2, 0.9])
    >>> Hierarchy(np.array([[1, 2, 3, 4]]), tree).propagate([[7, 0, 0, 3]])
    array([[7, 7, 3, 3]], dtype=int32)
    """
    if np.ndim(scribbles) == len(hierarchy.shape) + 1:
        raise ValueError(
            f"scribbles of shape {np.shape(scribbles)} must be one label a pixel, not colours; "
            "number the colours from 1, with 0 for unmarked"
        )
    marks = as_labels(scribbles, "scribbles", hierarchy.shape)
    basins, leaves, marks = _core.tree.seed_basins(np.asarray(hierarchy.basins), marks)
    if not marks.any():
        raise ValueError("scribbles mark no pixel outside the mask; draw with labels from 1")
    numbers = np.union1d(marks, np.int32(0))
    seeds = np.searchsorted(numbers, marks).astype(np.int32)

    graph = _BasinGraph(hierarchy, basins, leaves)
    rivals, distances = graph.two_nearest(seeds)
    near, far = distances.T + _DISTANCE_FLOOR
    contested = (seeds == 0) & (rivals[:, 1] > 0)
    leads = np.zeros(len(seeds))
    leads[contested] = _DISTANCE_WEIGHT * np.log(far[contested] / near[contested])
    leads += _color_leads(graph, rivals, distances)
    rivals[~contested, 1] = rivals[~contested, 0]
    classes = _settle(graph.pairs, graph.bonds(seeds), rivals, graph.areas * leads)
    return _core.partition.relabel(basins, numbers[np.append(0, classes)])


class _BasinGraph:
    """Basins and their borders. Heights, contrasts and spans are relative to their means."""

    def __init__(self, hierarchy: BasinTree, basins: Ints, leaves: Ints) -> None:
        faces, regions = hierarchy.place.face_areas(basins.ndim), _core.partition.measure(basins)
        borders = _core.partition.Borders(basins, None, faces.tolist())
        self.tree, self.leaves, self.ndim = hierarchy.tree, leaves, basins.ndim
        self.pairs, self.lengths = borders.pairs(), borders.lengths().astype(np.float64)
        self.areas = regions.areas.astype(np.float64)
        self.colors = _whitened(_leaf_colors(hierarchy)[leaves])
        heights = np.minimum(self.tree.meeting_heights(*leaves[self.pairs].T), 1, dtype=np.float64)
        self.mean_height = self._mean(heights)
        self.heights = heights / self.mean_height
        self.contrasts, self.spans = self._gaps(self.colors), self._gaps(regions.centroids / faces)

    def _mean(self, values: Doubles) -> float:
        total = (values * self.lengths).sum()
        return float(total / self.lengths.sum()) if total else 1.0

    def _gaps(self, points: Doubles) -> Doubles:
        first, second = self.pairs.T
        gaps: Doubles = np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in points.T))
        return gaps / self._mean(gaps)

    def two_nearest(self, seeds: Ints) -> tuple[Ints, Floats]:
        """Return each basin's nearest class and the runner-up, and their distances."""
        steps = self.heights**2 + self.contrasts + _STEP_LENGTH * self.spans
        branches, climbs = self._shortcuts()
        classes, distances = _core.tree.two_nearest(
            np.concatenate([self.pairs, branches]),
            np.concatenate([steps, climbs]),
            np.pad(seeds, (0, len(self.tree.joins))),
        )
        return classes[: len(seeds)], distances[: len(seeds)]

    def _shortcuts(self) -> tuple[Ints, Doubles]:
        """Make edges of the tree's branches, with its merges numbered after the basins.

        Through them, two basins are never farther apart than their ultrametric distance warrants,
        so one stroke claims a plain background however wide it is.
        """
        tree = self.tree
        nodes = np.concatenate([self.leaves, np.arange(tree.n_leaves, len(tree.parents))])
        below = np.flatnonzero(tree.parents[nodes] != nodes)
        parents = tree.parents[nodes[below]]
        levels = _SHORTCUT_COST * (tree.heights.astype(np.float64) / self.mean_height) ** 2
        levels[tree.n_leaves :] += _SHORTCUT_FEE
        branches = np.column_stack([below, parents + len(self.leaves) - tree.n_leaves])
        return branches.astype(np.int32), levels[parents] - levels[nodes[below]]

    def bonds(self, seeds: Ints) -> Doubles:
        """What it costs to give the two sides of each border different classes."""
        # Lengths compete with areas, so they need a scale: the room that each stroke has.
        first, second = seeds[self.pairs].T
        within_strokes = self.pairs[(first == second) & (first > 0)]
        n_links = _core.tree.spanning_forest(len(seeds), within_strokes).sum()
        room = (self.areas.sum() / (np.count_nonzero(seeds) - n_links)) ** (1 / self.ndim)
        likeness = np.exp(-_BOND_HEIGHT * self.heights - _BOND_COLOR * self.contrasts)
        return np.asarray(_SMOOTHNESS * room * self.lengths * (_BOND_FLOOR + likeness))


def _leaf_colors(hierarchy: BasinTree) -> Doubles:
    colors = hierarchy.attributes.get("color", np.zeros(hierarchy.n_basins))[: hierarchy.n_basins]
    if not (colors.size and (np.abs(colors) < 1e30).all()):
        raise ValueError("the hierarchy's attribute 'color' must hold finite numbers")
    return colors.reshape(len(colors), -1).astype(np.float64)


def _whitened(colors: Doubles) -> Doubles:
    """Turn any number of bands into three principal components of like spread."""
    centred = colors - colors.mean(axis=0)
    with serial_blas:
        scores, deviations, _ = np.linalg.svd(centred, full_matrices=False)
    if deviations[0] < 1e-6:
        return np.zeros((len(colors), 3))
    gains = np.sqrt(len(colors)) * deviations / (deviations + _WHITENING_FLOOR * deviations[0])
    whitened = scores[:, :3] * gains[:3]
    return np.pad(whitened, [(0, 0), (0, 3 - whitened.shape[1])])


def _color_leads(graph: _BasinGraph, rivals: Ints, distances: Floats) -> Doubles:
    """Return the log odds, by colour, of each basin's nearest class against the runner-up."""
    near, far = distances.astype(np.float64).T
    nearest = rivals[:, 0]
    doubt = np.divide(near, far, out=np.zeros_like(near), where=(near > 0) & (nearest > 0))
    weights = graph.areas * (1 - doubt) ** _CERTAINTY_POWER
    weights /= np.bincount(nearest, weights)[nearest]
    cells, everyone = _CELLS_PER_DEVIATION * graph.colors, np.zeros_like(rivals[:, :1])
    shares = graph.areas * (_COMMON_SHARE / graph.areas.sum())
    densities = _core.tree.color_density(cells, nearest, weights, rivals)
    densities += _core.tree.color_density(cells, everyone[:, 0], shares, everyone)
    return np.log(densities[:, 0] / densities[:, 1])


def _settle(pairs: Ints, bonds: Doubles, rivals: Ints, leads: Doubles) -> Ints:
    """Choose one of each basin's two rivals, weighing the first's lead against broken bonds.

    Basins with the same two rivals are settled together and exactly. To them, any other
    neighbour counts as having its first rival; with two classes, only seeds are such neighbours.
    """
    nearest = rivals[:, 0]
    low, high = np.minimum(*rivals.T), np.maximum(*rivals.T)
    gains = np.where(nearest == high, leads, -leads)
    first, second = pairs.T
    alike = (low[first] == low[second]) & (high[first] == high[second])
    for here, there in (pairs[~alike].T, pairs[~alike].T[::-1]):
        pulls = 1.0 * (nearest[there] == high[here]) - (nearest[there] == low[here])
        gains += np.bincount(here, pulls * bonds[~alike], len(gains))
    gains[low == high] = 0
    takes_high = _core.tree.min_cut(pairs[alike], bonds[alike], gains)
    return np.asarray(np.where(takes_high, high, low))
