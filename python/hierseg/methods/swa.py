"""Segmentation by weighted aggregation (Sharon, Brandt and Basri 2000 and 2001).

The core builds a pyramid of ever larger soft aggregates. Those of a low level, sharpened down to
the pixels, are the basins. A border between basins gains strength from each level at which its
two sides belong to different aggregates, and the tree merges across the weakest borders first.

Neighbouring pixels are coupled by ``exp(-10 d)``, where ``d`` is their distance in brightness and
up to three colour differences. The graph is then coarsened up to 12 times:

1. Seeds. Nodes are scanned, the larger ones first. A node becomes a seed unless a tenth of its
   couplings already go to seeds.
2. Interpolation. Every other node is shared among its three most strongly coupled seeds. These
   shares are the matrix ``P``.
3. Coarse couplings. They are ``P' W P``, weakened by the difference of the aggregates' mean colours
   and by that of their variances at the first four levels. A coupling that is negligible at both
   ends is dropped, so an aggregate that stands out stays apart.

Sharpening carries an aggregate's membership down through each ``P``, drops faint memberships on the
way, and gives each node to its largest. The aggregates of level 4, sharpened down to pixels and
split into connected pieces, are the basins.

The papers rank segments but give them no heights. Ours, from the two sides' contrast and the
smaller one's area, score better than a count of the levels or their saliency.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Floats, Ints
from hierseg.color.opponent import opponent_channels
from hierseg.hierarchy import BasinsInMemory, Hierarchy, assemble
from hierseg.methods.detector import Detector
from hierseg.picture import Picture
from hierseg.provenance import Provenance
from hierseg.tree import Tree

_LARGE_AREA = 2000  # pixels beyond which an aggregate's size adds no strength
_AREA_POWER = 0.4
_CONTRAST_POWER = 0.75
_STRENGTH_SCALE = 40.0
_DEFAULT_THRESHOLD = 0.35


@dataclass(frozen=True)
class Settings:
    """The constants of the method, chosen on the BSDS500 training images.

    Attributes
    ----------
    color_gain : float
        How much more a change of hue counts than one of brightness.
    pixel_contrast : float
        Neighbouring pixels are coupled by ``exp(-pixel_contrast * difference)``.
    mean_contrast, texture_contrast : float
        The same for the factors by which aggregates' means and variances weaken a coupling.
    seed_share : float
        A node becomes a seed unless more than this share of its couplings go to seeds.
    max_parents : int
        The number of seeds among which a node is shared, at most.
    parent_share : float
        A seed with less than this share of the strongest one's coupling is no parent.
    negligible : float
        A coupling below this share of the total at both its ends is dropped.
    leaf_level, top_level : int
        The levels that give the basins, and the largest aggregates. The pixels are level 0.
    """

    color_gain: float = 3
    pixel_contrast: float = 10
    mean_contrast: float = 4
    texture_contrast: float = 10
    seed_share: float = 0.1
    max_parents: int = 3
    parent_share: float = 0.2
    negligible: float = 0.03
    leaf_level: int = 4
    top_level: int = 12


DEFAULTS = Settings()


class Swa(Detector):
    """The detector. Its pyramid spans the whole image, so it cannot work in tiles."""

    @property
    def default_threshold(self) -> float:
        return _DEFAULT_THRESHOLD

    def merged_basins(self, working: Picture) -> tuple[Ints, Tree]:
        hierarchy = swa_hierarchy(working)
        return hierarchy.basins, hierarchy.tree


def swa_hierarchy(picture: Picture, settings: Settings = DEFAULTS) -> Hierarchy:
    """Segment a picture by weighted aggregation, as ``segment(image, method="swa")`` does.

    Returns
    -------
    hierarchy : Hierarchy
        Its attribute ``"saliency"`` is the share of the couplings at each node's pixels that
        stay inside the node: near 1 for a region that stands out.

    Examples
    --------
    >>> from hierseg.picture import as_picture
    >>> image = np.zeros((40, 60))
    >>> image[10:30, 20:50] = 1
    >>> np.array_equal(swa_hierarchy(as_picture(image)).cut(), image + 1)
    True
    """
    valid = np.ones(picture.shape, np.bool_) if picture.mask is None else picture.mask
    channels = opponent_channels(picture.bands, color_gain=settings.color_gain)
    pyramid = _core.methods.swa.Pyramid(channels, valid, settings)
    # A pyramid that ends early repeats its last level, so that heights compare between images.
    levels = np.minimum(range(settings.leaf_level, settings.top_level + 1), len(pyramid) - 1)

    owners = np.zeros(picture.shape, np.int32)
    owners[valid] = pyramid.sharpen(levels[0], 0) + 1
    basins = _core.partition.connected_components(owners)
    borders = _core.partition.Borders(basins)
    owner_of_basin = np.zeros(borders.n_basins + 1, np.int32)
    owner_of_basin[basins] = owners - 1

    pairs = borders.pairs()
    strengths = _border_strengths(pyramid, levels.tolist(), owner_of_basin[pairs.T + 1])
    tree = Tree.from_borders(borders.n_basins, pairs, strengths, borders.lengths())
    tree = tree.with_attributes({"saliency": _saliencies(pyramid, tree, basins, valid)})
    provenance = Provenance(method="swa", default_threshold=_DEFAULT_THRESHOLD)
    return assemble(BasinsInMemory(basins), tree, provenance)


def _border_strengths(pyramid: _core.methods.swa.Pyramid, levels: list[int], sides: Ints) -> Floats:
    """Add up over `levels` the contrast between the aggregates that hold the (2, N) `sides`."""
    total = np.zeros(sides.shape[1], np.float32)
    for level, repeats in Counter(levels).items():
        holders = pyramid.sharpen(level, levels[0])[sides]
        parted = np.flatnonzero(holders[0] != holders[1])
        holders = holders.take(parted, axis=1)
        first, second = pyramid.means(level).take(holders, axis=0)
        areas = pyramid.areas(level)[holders].min(axis=0, initial=_LARGE_AREA)
        contrasts = np.linalg.norm(first - second, axis=1)
        total[parted] += repeats * contrasts**_CONTRAST_POWER * areas**_AREA_POWER
    strengths: Floats = -np.expm1(-total / _STRENGTH_SCALE)
    return strengths


def _saliencies(
    pyramid: _core.methods.swa.Pyramid, tree: Tree, basins: Ints, valid: Bools
) -> Floats:
    """Return for each node the couplings inside it over all the couplings of its pixels."""
    first, second, weights = pyramid.pool_pixels(basins[valid].view(np.uint32) - 1)
    enclosing = tree.meeting_nodes(np.column_stack([first, second]))
    sums = [np.bincount(nodes, weights, len(tree.parents)) for nodes in (enclosing, first)]
    columns = np.column_stack(sums).astype(np.float64)
    inside, total = _core.tree.accumulate(tree.parents, columns, "sum").T
    saliencies = np.ones(len(total), np.float32)
    np.divide(inside, total, out=saliencies, where=total > 0)
    return saliencies
