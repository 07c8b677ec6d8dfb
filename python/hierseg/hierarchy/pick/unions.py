"""Unions of neighbouring nodes as candidate objects, after Pont-Tuset et al. (2017, MCG).

A union is a row of `MAX_PARTS` indices into a few hundred nodes, the *parts*, padded with an
empty part. All that describes it is a sum over its parts or over pairs of them.
"""

from collections.abc import Iterator

import numpy as np

from hierseg._base.types import Doubles, Floats
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.objectness import inside_features
from hierseg.hierarchy.pick.scorers import Judge
from hierseg.tree import BasinTree
from hierseg.tree.rewiring import DISCARDED, inside_fused, marked
from hierseg.tree.spans import Indices

MAX_PARTS = 3

_N_PARTS = 600
_N_GROWN = 150  # of the unions of each size
_SIMILAR_AREA = 1.12  # of nested nodes that differ by less, only the best is a part
_LEAST_ADDITION = 0.08  # of a union's area
_LEAST_CONTACT = 0.1  # of the shorter outline
_SAME = 0.9  # IoU
_PART_DISCOUNT = 0.7  # for each further part, as the best of many unions is apt to be overrated


def distinct_nodes(hierarchy: BasinTree, scores: Floats, starts: Indices, count: int) -> Indices:
    """Return the best nodes, without those that are nearly the same as a better one."""
    tree = hierarchy.tree
    nodes = np.flatnonzero((scores > 0) & ~marked(tree, DISCARDED) & ~inside_fused(tree))
    nodes = nodes[np.argsort(-scores[nodes], kind="stable")]
    sizes = (np.log(hierarchy.areas[nodes]) / np.log(_SIMILAR_AREA)).astype(np.intp)
    _, best = np.unique(sizes * tree.n_leaves + starts[nodes], return_index=True)
    return nodes[np.sort(best)[:count]]


class Parts:
    """The nodes from which unions are made. The last row of each array is the empty part's."""

    def __init__(self, hierarchy: BasinTree, layout: Layout) -> None:
        self.hierarchy, spans, tree = hierarchy, layout.spans, layout.tree
        self.nodes = nodes = distinct_nodes(hierarchy, layout.scores, spans.starts, _N_PARTS)
        self.starts, self.stops = (
            np.append(spans.starts[nodes], 0),
            np.append(spans.stops[nodes], 0),
        )
        self.scores = np.append(layout.scores[nodes], 0)
        self.boxes = np.vstack([hierarchy.boxes[nodes], [np.inf, np.inf, 0, 0]])
        heights = layout.border_heights
        weights = [np.ones(len(heights)), heights, heights < 0.3, layout.contrasts]
        weights = layout.lengths[:, None] * np.column_stack(weights)
        around = [np.bincount(layout.pairs.ravel(), w.repeat(2), tree.n_leaves) for w in weights.T]
        sums = tree.accumulate(np.column_stack([layout.sums, layout.frame_lengths, *around]))
        self.sums = np.pad(sums[nodes], [(0, 1), (0, 0)])
        self.areas = self.sums[:, 0]
        self.between = self._between(spans.starts[layout.pairs], weights)
        self.are_apart = (self.starts[:, None] >= self.stops) | (self.stops[:, None] <= self.starts)

    def _between(self, places: Indices, weights: Doubles) -> Doubles:
        """Sum the weights of the borders between each two parts; twice for those inside both."""
        ends = np.unique([self.starts, self.stops])
        size, (first, second) = len(ends) + 1, np.searchsorted(ends, places.T, "right")
        table = np.zeros((size, size, weights.shape[1]))
        np.add.at(table, (first, second), weights)
        np.add.at(table, (second, first), weights)
        starts, stops = np.searchsorted(ends, [self.starts, self.stops])
        for _ in range(2):
            for row in range(1, size):  # far faster than cumsum along the first axis
                table[row] += table[row - 1]
            table = np.ascontiguousarray((table[stops] - table[starts]).swapaxes(0, 1))
        return table

    def ranked(self, scorer: Judge, count: int) -> list[tuple[list[int], float]]:
        """Return the nodes and the score of the best unions, which differ from each other."""
        if not len(self.nodes):
            return []
        unions, scores = map(np.concatenate, zip(*self.scored_unions(scorer), strict=True))
        is_part = unions < len(self.nodes)
        scores = scores * _PART_DISCOUNT ** (is_part.sum(axis=1) - 1)
        chosen = zip(*self._diverse(unions, scores, count, penalty=1), strict=True)
        return [(self.nodes[unions[i, is_part[i]]].tolist(), score) for i, score in chosen]

    def scored_unions(self, scorer: Judge) -> Iterator[tuple[Indices, Floats]]:
        """Yield single parts, then the best of them with a neighbour added, and so on."""
        unions = np.full((len(self.nodes), MAX_PARTS), len(self.nodes))
        unions[:, 0] = np.arange(len(self.nodes))
        for size in range(1, MAX_PARTS + 1):
            if not len(unions):
                return
            scores = scorer(self.features(unions))
            yield unions, scores
            if size < MAX_PARTS:
                chosen, _ = self._diverse(unions, scores, _N_GROWN, penalty=0.2)
                unions = self._grown(unions[chosen], size)

    def _grown(self, unions: Indices, size: int) -> Indices:
        lengths = self.between[..., 0]
        outlines = self.sums[:, 11] - lengths.diagonal()
        areas = self.areas[unions].sum(axis=1, keepdims=True)
        shorter = np.minimum(outlines, outlines[unions].sum(axis=1, keepdims=True))
        fits = self.are_apart[unions].all(axis=1)
        fits &= lengths[unions].sum(axis=1) > _LEAST_CONTACT * shorter + 1e-9
        fits &= (self.areas > _LEAST_ADDITION * areas) & (self.areas < 3 * areas)
        rows, added = np.nonzero(fits)
        grown = unions[rows]
        grown[:, size] = added
        grown.sort(axis=1)
        # Different parts may make the same region.
        keys = (self.stops**3 - self.starts**3)[grown].sum(axis=1)
        return np.asarray(grown[np.unique(keys, return_index=True)[1]])

    def features(self, unions: Indices) -> Floats:
        """Describe each union by a column of numbers, the last being its parts' mean score."""
        parts = [part for part in unions.T if (part < len(self.nodes)).any()]
        sums = self.sums[parts].sum(axis=0)
        own = self.between[parts, parts].sum(axis=0)
        seams = np.zeros_like(own)
        for index, part in enumerate(parts):
            for other in parts[:index]:
                seams += self.between[part, other]
        boxes = self.boxes[parts]
        boxes = np.hstack([boxes[..., :2].min(axis=0), boxes[..., 2:].max(axis=0)])
        area, frame = sums[:, 0], sums[:, 10]
        outline, inner = (sums[:, 11:] - own - 2 * seams).T, (own / 2 + seams).T
        perimeter = np.maximum(outline[0] + frame, 1e-6)
        shares, scores = self.areas[parts] / area, self.scores[parts]
        centre = (boxes[:, :2] + boxes[:, 2:]) / self.hierarchy.shape - 1
        features = [
            *inside_features(self.hierarchy, sums[:, :10], boxes),
            centre[:, 0],
            np.abs(centre[:, 1]),
            frame / perimeter,
            np.log(perimeter / np.sqrt(area)),
            *(outline[1:] / (outline[0] + 1e-6)),
            *(inner[1:] / (inner[0] + 1e-6)),
            *(seams.T[1:] / (seams.T[0] + 1e-6)),
            seams[:, 0] / perimeter,
            np.log1p(np.maximum(inner[1], 0) / perimeter),
            np.count_nonzero(shares, axis=0),
            shares.max(axis=0),
            scores.max(axis=0),
            (shares * scores).sum(axis=0),
        ]
        return np.array(features, np.float32)

    def _diverse(
        self, unions: Indices, scores: Floats, count: int, *, penalty: float
    ) -> tuple[list[int], list[float]]:
        """Keep choosing the best union, and lowering the others' scores by their IoU with it."""
        parts, remaining = np.ascontiguousarray(unions.T), scores.astype(np.float64)
        areas = self.areas[parts].sum(axis=0)
        shared = np.minimum(self.areas[:, None], self.areas) * ~self.are_apart
        chosen: list[int] = []
        values: list[float] = []
        while len(chosen) < count and remaining[best := int(remaining.argmax())] > 0:
            chosen.append(best)
            values.append(float(remaining[best]))
            overlaps = shared[unions[best]].sum(axis=0).take(parts).sum(axis=0)
            overlaps /= areas + areas[best] - overlaps
            remaining *= (1 - penalty * overlaps) * (overlaps < _SAME)
        return chosen, values
