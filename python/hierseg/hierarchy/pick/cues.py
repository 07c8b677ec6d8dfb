"""What tells whether a basin of a photograph belongs to the object that a person points at."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Floats
from hierseg._threads import serial_blas
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.prompt import Clicks, Prompt, box_overlaps

_LEVELS = (0.1, 0.25, 0.5, 0.75)  # of relative height, at which guesses are pooled
_N_SWATCHES = 48
_FAR = 4.0  # stands for the distance to clicks that do not exist


class Cues:
    """Columns of numbers that describe the basins of a `Layout`, one for each basin."""

    def __init__(self, layout: Layout) -> None:
        self.layout, tree = layout, layout.tree
        self.areas = layout.areas[: tree.n_leaves]
        self.regions = [
            tree.cut_table(layout.heights[tree.n_leaves :] <= level)[1:].astype(np.intp) - 1
            for level in _LEVELS
        ]
        self.region_areas = [np.bincount(regions, self.areas) for regions in self.regions]
        self.ends = layout.pairs.ravel().astype(np.intp)
        self.other_ends = layout.pairs[:, ::-1].ravel().astype(np.intp)
        heights, lengths = layout.border_heights, layout.lengths
        bonds = lengths, lengths * np.exp(-5 * heights - 10 * layout.contrasts)
        self.bonds = [b / np.bincount(self.ends, b)[self.ends] for b in np.repeat(bonds, 2, axis=1)]
        steps = 0.25 * np.linalg.norm(np.subtract(*layout.centres[layout.pairs.T]), axis=1)
        self.costs = [steps + heights**2, steps + 3 * layout.contrasts + 0.3 * heights]
        # Each node stands for the sizes up to its parent's.
        growth = np.log(layout.areas[tree.parents] / layout.areas)
        growth[tree.roots] = 1
        self.priors = np.minimum(growth + 0.01, 0.5) * (layout.scores + np.float64(0.01)) ** 3
        self.swatches = _swatches(layout.colors, layout.spans.starts[: tree.n_leaves])

    def of_prompt(self, prompt: Prompt) -> Floats:
        """Relate each basin to the clicks and the box. The first row is the tree's own guess."""
        layout, inside, outside = self.layout, prompt.inside, prompt.outside
        holds_inside, holds_outside = (layout.spans.holding(c.leaves) for c in (inside, outside))
        n_inside, n_outside = holds_inside.sum(axis=0), holds_outside.sum(axis=0)
        priors = self.priors * 0.02 ** np.minimum(n_outside, 4)
        agreement = ((n_inside + 0.1) / (len(inside.leaves) + 0.1)) ** 3
        if prompt.box is None:
            by_box = self._of_frame
            jointly = self._posterior(priors * agreement * (n_inside > 0))
        else:
            box = prompt.box / layout.side
            shares, overlaps = box_overlaps(layout.boxes, box)
            by_box = self._of_box(box, shares[: len(self.areas)])
            jointly = self._posterior(np.sqrt(priors) * agreement * overlaps**6)
            if not len(inside.leaves):
                leaf = np.argmax(jointly * np.exp(-by_box[2]) * self.areas**0.1, keepdims=True)
                inside = Clicks(layout.centres[leaf] * layout.side - 0.5, leaf)
                holds_inside = layout.spans.holding(leaf)
        chains = holds_inside * priors
        singly = layout.spans.summed_above((chains / chains.sum(axis=1, keepdims=True)).sum(axis=0))
        points = (inside.pixels + 0.5) / layout.side
        has_inside, has_outside = holds_inside.sum(axis=0) > 0, n_outside > 0
        overall = [
            np.log1p(min(len(prompt.inside.leaves), 10)),
            np.log1p(min(len(outside.leaves), 10)),
            np.log(np.sqrt(points.var(axis=0).sum()) + 0.02),
        ]
        features = [
            jointly,
            *np.broadcast_to(np.array(overall)[:, None], (3, len(self.areas))),
            *self._of_basins,
            *by_box,
            np.log(np.maximum(jointly, 0) + 1e-3),
            np.minimum(singly, 1),
            np.log(np.maximum(singly, 0) + 1e-3),
            layout.spans.summed_above(has_inside & ~has_outside) > 0.5,
            layout.spans.summed_above(has_outside & ~has_inside) > 0.5,
            _log_distances(points.mean(axis=0, keepdims=True), layout.centres, 0.02),
            *self._of_clicks(inside, has_inside),
            *self._of_clicks(outside, has_outside),
            *self._geodesics(inside.leaves, outside.leaves),
        ]
        return np.array(features, np.float32)

    @cached_property
    def _of_basins(self) -> list[Doubles]:
        sizes = [
            areas[regions] for areas, regions in zip(self.region_areas, self.regions, strict=True)
        ]
        layout = self.layout
        likeliest = np.cbrt(np.maximum(layout.spans.summed_above(self.priors), 0))
        has_colors = np.full(len(self.areas), 1.0 * layout.colors.any())
        return [*np.log(np.clip([self.areas, *sizes], 1e-5, 1)), likeliest, has_colors]

    @cached_property
    def _of_frame(self) -> list[Doubles]:
        """Without a box, the image's frame tells what is likely to be background."""
        lengths, nothing = self.layout.frame_lengths, np.zeros(len(self.areas))
        contacts = [
            np.minimum(np.bincount(regions, lengths) / np.sqrt(areas), 2)[regions]
            for regions, areas in zip(self.regions, self.region_areas, strict=True)
        ]
        on_frame = lengths > 0
        votes = self._votes(self._pooled(on_frame)[0], self.areas)
        return [nothing] * 4 + [*contacts, votes, *self._geodesics(np.flatnonzero(on_frame))]

    def _of_box(self, box: Doubles, shares: Doubles) -> list[Doubles]:
        offsets = np.abs(2 * self.layout.centres - box[:2] - box[2:]) / (box[2:] - box[:2])
        y, x = np.minimum(offsets.T, 2)
        beyond = np.flatnonzero((shares < 0.7) | (self.layout.frame_lengths > 0))
        votes = self._votes(1 - shares, self.areas * (np.maximum(y, x) < 1.6))
        where = [np.ones(len(y)), shares, np.hypot(y, x), np.maximum(y, x)]
        return [*where, *self._pooled(1 - shares), votes, *self._geodesics(beyond)]

    def _of_clicks(self, clicks: Clicks, holds: Bools) -> list[Doubles]:
        """Say how near the clicks are: in the image, in colour, and in the tree."""
        layout, leaves = self.layout, clicks.leaves
        points = (clicks.pixels + 0.5) / layout.side
        nearness = (1 / (_squared_distances(points, layout.centres) + 1e-4)).sum(axis=0)
        features = [
            _log_distances(points, layout.centres, 0.01),
            np.log(nearness + 0.1),
            _log_distances(layout.colors[leaves], layout.colors, 0.02),
        ]
        # The rises along the path to the first node with a click add up to that node's value.
        for values in (layout.heights, np.log(np.minimum(layout.areas, 1))):
            rises = (values[layout.tree.parents] - values) * ~holds
            features.append(values[: len(self.areas)] + layout.spans.summed_above(rises))
        return features

    def _geodesics(self, *groups: NDArray[np.intp]) -> Iterator[Doubles]:
        """Yield the log of each basin's distance from one or two groups, by each of the costs."""
        seeds = np.zeros(len(self.areas), np.int32)
        for number, leaves in reversed(list(enumerate(groups, 1))):
            seeds[leaves] = number
        for costs in self.costs:
            classes, distances = _core.tree.two_nearest(self.layout.pairs, costs, seeds)
            for number in range(1, len(groups) + 1):
                first, second = np.where(classes == number, distances, _FAR).T
                yield np.log(np.minimum(np.minimum(first, second), _FAR) + 0.02)

    def room_at(self, pixel: NDArray[np.intp], leaf: int, chosen: Bools) -> float:
        """Estimate how far a click lies from the outline of the chosen basins."""
        layout, others = self.layout, np.flatnonzero(chosen != chosen[leaf])
        point, boxes = (pixel + 0.5) / layout.side, layout.boxes[others]
        gaps = np.maximum(np.maximum(boxes[:, :2] - point, point - boxes[:, 2:]), 0)
        distances = np.hypot(*gaps.T) + 0.5 * np.hypot(*(layout.centres[others] - point).T)
        return float(distances.min(initial=1.5)) / 1.5

    def of_change(self, click: Clicks, chosen: Bools) -> Floats:
        """Relate each basin to a click, if any, that objects to the chosen basins.

        The cues for adding and for removing have rows of their own.
        """
        features = np.zeros((2, 10, len(chosen)), np.float32)
        if len(click.leaves):
            layout, leaf = self.layout, click.leaves[0]
            room = np.log(self.room_at(click.pixels[0], leaf, chosen) + 0.005)
            holds = layout.spans.holding(click.leaves)[0]
            distance, _, color, height, area = self._of_clicks(click, holds)
            nearness = [room + 3 - distance, room + 3 - area / 2, -color, 1 - height]
            nearness += [1.5 - distances for distances in self._geodesics(click.leaves)]
            can_change = chosen == chosen[leaf]
            is_pure = holds & (
                layout.tree.accumulate(~can_change * self.areas) < 0.1 * layout.areas
            )
            features[int(chosen[leaf]), :2] = [[1], [room + 5]]
            features[int(chosen[leaf]), 2:] = can_change * np.maximum(
                [*nearness, self._posterior(is_pure * np.sqrt(self.priors)), can_change], 0
            )
        return features.reshape(-1, len(chosen))

    def of_guess(self, guess: Floats) -> Floats:
        """Relate each basin to the chances of its neighbours, its regions and its colour."""
        layout, chances = self.layout, guess.astype(np.float64).clip(1e-4, 1 - 1e-4)
        weights = chances * self.areas
        mass = weights.sum()
        _, y, x, yy, xy, xx = (chances[:, None] * layout.sums[:, :6]).sum(axis=0) / mass
        yy, xy, xx = yy - y * y + 1e-5, xy - x * y, xx - x * x + 1e-5
        down, across = (layout.centres - [y, x]).T
        squared = (xx * down**2 - 2 * xy * down * across + yy * across**2) / (yy * xx - xy * xy)
        held = layout.tree.accumulate(weights)
        overlaps = held / (layout.areas + mass - held)
        steps = np.abs(chances[self.ends[::2]] - chances[self.ends[1::2]]) * layout.lengths
        outline = (steps * layout.border_heights).sum() / (steps.sum() + 1e-9)
        around, alike = (self._spread(chances, bonds) for bonds in self.bonds)
        overall = [np.log(min(mass, 1)), outline, overlaps.max()]
        features = [
            *np.broadcast_to(np.array(overall)[:, None], (3, len(self.areas))),
            chances,
            np.log(chances / (1 - chances)),
            around,
            self._spread(around, self.bonds[0]),
            alike,
            self._spread(self._spread(alike, self.bonds[1]), self.bonds[1]),
            *self._pooled(chances),
            self._votes(chances, self.areas),
            self._votes(chances, self.areas / (1 + (squared / 9) ** 3)),
            np.log1p(np.minimum(squared, 200)),
            self._posterior(np.cbrt(self.priors) * overlaps**6),
        ]
        return np.array(features, np.float32)

    def _posterior(self, weights: Doubles) -> Doubles:
        """Return each basin's chance to lie in a node that is drawn by these weights."""
        return self.layout.spans.summed_above(weights / (weights.sum() + 1e-300))

    def _spread(self, values: Doubles, bonds: Doubles) -> Doubles:
        return np.asarray(np.bincount(self.ends, bonds * values[self.other_ends], len(values)))

    def _pooled(self, values: Doubles | Bools) -> list[Doubles]:
        """Return the mean over each basin's region, at each level."""
        return [
            (np.bincount(regions, values * self.areas) / areas)[regions]
            for regions, areas in zip(self.regions, self.region_areas, strict=True)
        ]

    def _votes(self, values: Doubles, weights: Doubles) -> Doubles:
        """Return the weighted mean over the basins that look like each."""
        given = np.array([values * weights, weights + 1e-12], np.float32).T
        with serial_blas:
            return np.asarray(np.divide(*(self.swatches @ given).T) @ self.swatches)


def _swatches(colors: Doubles, places: NDArray[np.intp]) -> Floats:
    """Share each basin among some colours that are spread over the tree."""
    spread = np.argsort(places)[np.linspace(0, len(places) - 1, _N_SWATCHES).astype(np.intp)]
    nearness = 1 / (1 + _squared_distances(colors[spread], colors).astype(np.float32) / 0.05**2)
    shares = nearness * nearness * nearness
    return np.asarray(shares / shares.sum(axis=0))


def _squared_distances(points: Doubles, others: Doubles) -> Doubles:
    with serial_blas:
        products = points @ others.T
    squares = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.asarray(np.maximum(squares - 2 * products, 0))


def _log_distances(points: Doubles, others: Doubles, floor: float) -> Doubles:
    """Return the log of the distance from each of the `others` to the nearest point."""
    squares = _squared_distances(points, others).min(axis=0, initial=_FAR**2)
    return np.asarray(np.log(squares + floor**2) / 2)
