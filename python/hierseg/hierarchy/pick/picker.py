"""`Hierarchy.select` and `Hierarchy.proposals`.

In a photograph, they look at the borders of the basins. Elsewhere they go by the nodes' scores
alone, which takes no pass over the pixels and so suits rasters of any size.
"""

import functools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Floats, Ints
from hierseg.hierarchy.objects import MIN_SCORE, choose_objects, is_photograph, node_scores
from hierseg.hierarchy.pick.clicking import Clicker
from hierseg.hierarchy.pick.cues import Cues
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.prompt import Prompt, box_overlaps
from hierseg.hierarchy.pick.scorers import shipped_scorers
from hierseg.hierarchy.pick.unions import Parts, distinct_nodes
from hierseg.tree import BasinTree, Node
from hierseg.tree.rewiring import holding_leaf, inside_fused
from hierseg.tree.spans import Indices, Spans


@dataclass(frozen=True, repr=False)
class Proposal:
    """A likely object, from `Hierarchy.proposals`.

    Attributes
    ----------
    nodes : tuple of Node
        The neighbouring nodes of which it is the union.
    score : float
        From 0 to 1: how well it is expected to match an object that no earlier proposal matches.
    """

    nodes: tuple[Node, ...]
    score: float

    def __repr__(self) -> str:
        return f"<Proposal: {self.area} pixels, with score {self.score:.2f}>"

    @property
    def area(self) -> int:
        """The number of pixels."""
        return sum(node.area for node in self.nodes)

    @property
    def box(self) -> tuple[int, ...]:
        """The first row and column, then one past the last."""
        starts, stops = np.hsplit(np.array([node.box for node in self.nodes]), 2)
        return (*starts.min(axis=0).tolist(), *stops.max(axis=0).tolist())

    @property
    def mask(self) -> Bools:
        """(H, W), true on its pixels."""
        hierarchy = self.nodes[0].hierarchy
        leaves = np.any([hierarchy.tree.leaves_under(node.index) for node in self.nodes], axis=0)
        return _painted(hierarchy, leaves)


class Picker:
    """Keeps what one hierarchy's clicks and proposals share."""

    def __init__(self, hierarchy: BasinTree) -> None:
        self._hierarchy = hierarchy
        self._is_tiled = not isinstance(hierarchy.basins, np.ndarray)
        self._sees_borders = is_photograph(hierarchy) and not self._is_tiled

    def select(self, prompt: Prompt) -> Bools:
        chosen = self._clicker.chosen(prompt) if self._sees_borders else self._by_nodes(prompt)
        mask = _painted(self._hierarchy, chosen)
        for leaf in np.intersect1d(prompt.inside.leaves, prompt.outside.leaves):
            self._share_out(mask, leaf, prompt)
        if prompt.box is not None:
            places = np.ogrid[*map(slice, mask.shape)]
            for place, start, stop in zip(places, *np.split(prompt.box, 2), strict=True):
                mask = mask & ((start <= place) & (place < stop))
        return mask

    def ranked(self, count: int) -> list[tuple[list[int], float]]:
        """Return the nodes and the score of each proposal."""
        hierarchy = self._hierarchy
        if self._sees_borders:
            return Parts(hierarchy, self._layout).ranked(shipped_scorers().union, count)
        scores = self._scores / np.float32(2)
        scores[self._objects] *= 2
        starts = Spans.of(hierarchy.tree, hierarchy.areas).starts
        nodes = distinct_nodes(hierarchy, scores, starts, count).tolist()
        return [([node], float(scores[node])) for node in nodes]

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._hierarchy, shipped_scorers().node)

    @cached_property
    def _clicker(self) -> Clicker:
        return Clicker(Cues(self._layout), shipped_scorers().basin)

    @cached_property
    def _scores(self) -> Floats:
        return node_scores(self._hierarchy)

    @cached_property
    def _objects(self) -> Ints:
        return choose_objects(self._hierarchy.tree, self._scores, min_score=MIN_SCORE).nodes

    def _by_nodes(self, prompt: Prompt) -> Bools:
        """Take the best node for the box and each click, less what a click outside claims."""
        hierarchy, tree = self._hierarchy, self._hierarchy.tree
        # Among equal scores, the largest node of the default cut wins.
        is_fine = hierarchy.heights <= np.float32(hierarchy.default_threshold)
        merits = self._scores + 1e-3 * is_fine * (1 + np.arange(len(is_fine)) / len(is_fine))
        merits[self._objects] += 1
        merits[inside_fused(tree)] = -1
        chosen = np.zeros(tree.n_leaves, np.bool_)
        if prompt.box is not None:
            _, overlaps = box_overlaps(hierarchy.boxes, prompt.box)
            chosen |= tree.leaves_under(int(np.argmax(overlaps * (1 + merits))))
        kept = prompt.inside.leaves if len(prompt.inside.leaves) else self._largest(chosen, prompt)
        for leaf in prompt.inside.leaves:
            if not chosen[leaf]:
                chosen |= tree.leaves_under(int(np.argmax((2 + merits) * holding_leaf(tree, leaf))))
        # With the clicks linked beforehand, a spanning forest parts them at the highest joins.
        seeds = np.union1d(kept, prompt.outside.leaves).astype(np.int32)
        chain = np.column_stack([seeds[:-1], seeds[1:]])
        within = tree.joins[chosen[tree.joins[:, 0]] & chosen[tree.joins[:, 1]]]
        links = _core.tree.spanning_forest(tree.n_leaves, np.concatenate([chain, within]))
        regions = _core.tree.leaf_regions(tree.n_leaves, within[links[len(chain) :]])[1:]
        return np.asarray(chosen & ~np.isin(regions, regions[prompt.outside.leaves]))

    def _largest(self, chosen: Bools, prompt: Prompt) -> Indices:
        """Return the chosen basin that stands in for a click inside."""
        areas = self._hierarchy.areas[: len(chosen)] * chosen
        areas[prompt.outside.leaves] = 0
        return np.array([areas.argmax()])

    def _share_out(self, mask: Bools, leaf: int, prompt: Prompt) -> None:
        """Give each pixel of a basin with clicks of both kinds to the nearest."""
        if self._is_tiled:
            raise ValueError(
                "clicks inside and outside lie in one basin, which a tiled hierarchy cannot "
                "divide; click farther apart, or call in_memory() first"
            )
        starts, stops = np.split(self._hierarchy.boxes[leaf], 2)
        pixels = starts + np.argwhere(
            self._hierarchy.basins[*map(slice, starts, stops)] == leaf + 1
        )
        near, far = (
            functools.reduce(np.minimum, (np.square(pixels - at).sum(axis=1) for at in own))
            for own in (c.pixels[c.leaves == leaf] for c in (prompt.inside, prompt.outside))
        )
        mask[*pixels.T] = near <= far


def _painted(hierarchy: BasinTree, leaves: Bools) -> Bools:
    return hierarchy.paint(np.append(False, leaves).astype(np.int32)) > 0
