"""The graph of basins over which marks spread."""

from functools import cached_property

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import serial_blas
from hierseg.tree import BasinTree

_STEP_LENGTH = 0.5  # a step costs its height squared, its contrast, and this much of its span
_SHORTCUT_FEE = 1.0  # to climb into the tree
_SHORTCUT_COST = 10.0  # for each squared height climbed
_FRAME_FEE = 3.0  # to step onto the frame, or off it
_WHITENING_FLOOR = 0.1  # of the greatest deviation, so that noise is not blown up
_SMOOTHNESS = 2.0
_BOND_HEIGHT = 1.0  # how fast the bond between two basins fades with their height,
_BOND_COLOR = 0.7  # and with their contrast,
_BOND_FLOOR = 0.02  # down to this


class BasinGraph:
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
        self.contrasts = self._gaps(self.colors)

        # Positions are in units that are alike along all axes.
        self.voxel = 1 / faces
        self.size = basins.shape * self.voxel
        self.centres = (regions.centroids + 0.5) * self.voxel
        self.starts, self.stops = (side * self.voxel for side in np.hsplit(regions.boxes, 2))

    def _mean(self, values: Doubles) -> float:
        total = (values * self.lengths).sum()
        return float(total / self.lengths.sum()) if total else 1.0

    def _gaps(self, points: Doubles) -> Doubles:
        first, second = self.pairs.T
        gaps: Doubles = np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in points.T))
        return gaps / self._mean(gaps)

    def two_nearest(self, seeds: Ints, *, by_frame: bool = False) -> tuple[Ints, Floats]:
        """Return each basin's nearest class and the runner-up, and their distances.

        With `by_frame`, paths may also leap from any basin on the image's frame to any other.
        """
        edges, costs = self._paths
        frame = len(seeds) + len(self.tree.joins)  # one more node
        if by_frame:
            # The first and last planes of a volume cut through objects as often as not.
            (rim,) = np.nonzero(
                ((self.starts == 0) | (self.stops == self.size))[:, -2:].any(axis=1)
            )
            edges = np.vstack(
                [edges, np.column_stack([rim, np.full_like(rim, frame)])], dtype=np.int32
            )
            costs = np.pad(costs, (0, len(rim)), constant_values=_FRAME_FEE)
        classes, distances = _core.tree.two_nearest(
            edges, costs, np.pad(seeds, (0, frame + 1 - len(seeds)))
        )
        return classes[: len(seeds)], distances[: len(seeds)]

    @cached_property
    def _paths(self) -> tuple[Ints, Doubles]:
        steps = self.heights**2 + self.contrasts + _STEP_LENGTH * self._gaps(self.centres)
        branches, climbs = self._shortcuts()
        return np.concatenate([self.pairs, branches]), np.concatenate([steps, climbs])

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
