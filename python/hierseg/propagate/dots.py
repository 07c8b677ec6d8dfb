"""Heeding dots one at a time, so that a correction stays a correction.

A dot that spreads as freely as a stroke takes all that lies nearer to it than to a rival, and one
near an outline takes the far side too. But people put a dot in the middle of an error, so its depth
in that error says how large the error is. The strokes therefore settle the picture, and then each
dot that the picture defies may take one patch, within a few times its depth.

Where a label has only dots, its first stands in for a stroke. Scribbles keep no order, so without
the previous result that one must be guessed, and a wrong guess can still change the whole picture.
"""

import math
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Ints
from hierseg.propagate.graph import BasinGraph
from hierseg.propagate.spreading import spread

REACH = 2.0  # of a dot's depth

_WIDEST_DOT = 0.04  # of the image's longest side
_PADDING = 3.0  # pixels; being nearer than this to an outline says nothing more
_MAX_DOTS = 32  # more fence each other in, and would each take a pass over the graph
_LEVELS = (0.2, 0.35, 0.5, 0.7)  # heights at which to look for a dot's region


class Dot(NamedTuple):
    """A small connected mark."""

    label: int  # its class
    basins: Ints
    centre: Doubles


def find_dots(graph: BasinGraph, basins: Ints, drawn: Ints, seeds: Ints) -> tuple[Bools, list[Dot]]:
    """Mark the basins whose seeds spread freely, and list the dots that must wait their turn."""
    marks = _core.partition.connected_components(drawn)
    starts, stops = (
        side * graph.voxel for side in np.hsplit(_core.partition.measure(marks).boxes, 2)
    )
    pixels = np.flatnonzero(marks > 0)
    pixels = pixels[basins.take(pixels) > 0]
    mark_at, basin_at = marks.ravel()[pixels] - 1, basins.ravel()[pixels] - 1
    classes = np.zeros(len(starts), np.int32)
    classes[mark_at] = seeds[basin_at]
    waits = (stops - starts).max(axis=1) <= _WIDEST_DOT * graph.size.max()
    waits &= classes > 0
    waits &= waits.sum() <= _MAX_DOTS
    is_free = np.bincount(basin_at[~waits[mark_at]], minlength=len(seeds)) > 0
    return is_free, [
        Dot(int(classes[mark]), basin_at[mark_at == mark], (starts[mark] + stops[mark]) / 2)
        for mark in np.flatnonzero(waits)
    ]


def dot_by_dot(
    graph: BasinGraph, seeds: Ints, is_free: Bools, dots: list[Dot], before: Ints | None
) -> Ints:
    """Mend the classes from `before` with the dots. If they defy a stroke, spread anew first."""
    free = seeds * is_free
    # Of two labels, one is the ground, which a dot alone would not carry around the figure.
    by_frame = seeds.max() == 2 and not is_free.any()
    if before is not None and (before == seeds)[is_free].all():
        return _mended(graph, before, seeds * (before == seeds), dots, by_frame)
    heeded = free.copy()
    for dot in _founders(graph, free, dots):
        heeded[dot.basins] = dot.label
    return _mended(graph, spread(graph, heeded, by_frame=by_frame), heeded, dots, by_frame)


def _mended(
    graph: BasinGraph, classes: Ints, heeded: Ints, dots: list[Dot], by_frame: bool
) -> Ints:
    """Add the dots that the `classes` defy to the `heeded` seeds, the deepest first."""
    while defied := [dot for dot in dots if (classes[dot.basins] != dot.label).any()]:
        depths = [_distance(graph, dot, classes == dot.label) for dot in defied]
        turn = np.minimum(depths, [_distance_to_frame(graph, dot) for dot in defied]).argmax()
        dot = defied[turn]
        heeded[dot.basins] = dot.label
        won = (spread(graph, heeded, by_frame=by_frame) == dot.label) & (classes != dot.label)
        is_near = np.linalg.norm(graph.centres - dot.centre, axis=1) <= REACH * depths[turn]
        won &= is_near | (classes == 0)  # on an island, nothing else has a claim
        won[dot.basins] = True
        patches = _core.tree.leaf_regions(len(won), graph.pairs[won[graph.pairs].all(axis=1)])[1:]
        classes[np.isin(patches, patches[dot.basins])] = dot.label
    return classes


def _founders(graph: BasinGraph, heeded: Ints, dots: list[Dot]) -> list[Dot]:
    """Guess at the first dot of each class without strokes: the one with the most room."""
    classes = np.setdiff1d([dot.label for dot in dots], heeded)
    if not len(classes):
        return []
    cuts = [
        graph.tree.cut_table(graph.tree.join_heights <= level)[graph.leaves + 1]
        for level in _LEVELS
    ]

    def room(dot: Dot) -> float:
        to_outlines = [_distance(graph, dot, cut != cut[dot.basins[0]]) for cut in cuts]
        to_rivals = [math.dist(x.centre, dot.centre) for x in dots if x.label != dot.label]
        to_rivals.append(_distance(graph, dot, (heeded > 0) & (heeded != dot.label)))
        to_frame = _distance_to_frame(graph, dot)
        in_region = np.exp(np.log(np.minimum(to_outlines, to_frame) + _PADDING).mean())
        return float(in_region * min(min(to_rivals) / 2, to_frame))

    groups = ([dot for dot in dots if dot.label == label] for label in classes)
    return [max(group, key=room) if group[1:] else group[0] for group in groups]


def _distance(graph: BasinGraph, dot: Dot, basins: Bools) -> float:
    """Estimate the distance to the nearest of some basins, which lies past its box's side."""
    gaps = np.maximum(graph.starts[basins] - dot.centre, dot.centre - graph.stops[basins]).clip(0)
    to_box, to_centre = np.linalg.norm([gaps, graph.centres[basins] - dot.centre], axis=2)
    return float(((2 * to_box + to_centre) / 3).min(initial=graph.size.max()))


def _distance_to_frame(graph: BasinGraph, dot: Dot) -> float:
    return float(np.minimum(dot.centre, graph.size - dot.centre)[-2:].min())
