"""Spreading all marks at once.

Arbeláez et al. (2011, section 5.1) give each region the mark that is nearest in the ultrametric.
That rule ties wherever a region meets a node that already holds two marks, and one weak spot in
an outline lets a label flood. Here the heights price the steps of shortest paths instead. The two
nearest classes compete for each basin on distance and colour, and a minimum cut settles the
contests so that the classes part along strong boundaries.
"""

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg.propagate.graph import BasinGraph

_DISTANCE_FLOOR = 1.0  # keeps the ratio of two distances finite at a seed
_DISTANCE_WEIGHT = 2.0  # against 1 for colour
_CERTAINTY_POWER = 8.0  # how closely colour samples keep to the marks
_CELLS_PER_DEVIATION = 4.8  # the resolution of the colour histograms
_COMMON_SHARE = 0.1  # of the whole image's histogram, added to each class's


def spread(graph: BasinGraph, seeds: Ints, *, by_frame: bool = False) -> Ints:
    """Give each basin the class of one of the `seeds`, or 0 if it can reach none."""
    rivals, distances = graph.two_nearest(seeds, by_frame=by_frame)
    near, far = distances.T + _DISTANCE_FLOOR
    contested = (seeds == 0) & (rivals[:, 1] > 0)
    leads = np.zeros(len(seeds))
    leads[contested] = _DISTANCE_WEIGHT * np.log(far[contested] / near[contested])
    leads += _color_leads(graph, rivals, distances)
    rivals[~contested, 1] = rivals[~contested, 0]
    return _settle(graph.pairs, graph.bonds(seeds), rivals, graph.areas * leads)


def _color_leads(graph: BasinGraph, rivals: Ints, distances: Floats) -> Doubles:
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
