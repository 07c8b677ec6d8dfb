"""A valid call of each binding of the core, on a small random scene. The fuzzer spoils them."""

import numpy as np

from hierseg import _core
from hierseg.methods.swa import Settings


class Rounds(int):
    """A number of iterations: a huge one is valid, and only slow."""


class Scene:
    """Arrays that fit together: basins, their borders and a tree of them."""

    def __init__(self, rng):
        self.rng = rng
        self.shape = tuple(rng.choice([1, 2, 3, 8, 17], 2).tolist())
        self.basins = _core.partition.connected_components(self.ints(3, *self.shape) + 1)
        self.n = int(self.basins.max())
        self.pairs = _core.partition.Borders(self.basins).pairs()
        self.joins = self.pairs[_core.tree.spanning_forest(self.n, self.pairs)]
        self.parents = _core.tree.parents(self.n, self.joins)

    def count(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, end, *shape):
        return self.rng.integers(end, size=shape, dtype=np.int32)

    def floats(self, *shape):
        return self.rng.random(shape, np.float32)

    def doubles(self, *shape):
        return self.rng.random(shape)

    def plane(self):
        return self.floats(*self.shape)

    def planes(self, count):
        return self.floats(count, *self.shape)

    def mask(self):
        return self.plane() < 0.7

    def rising(self, count):
        return np.sort(self.floats(count)) + np.float32(1e-3)


def layer(s, inputs, outputs, source, shortcut=None):
    peaks = None if shortcut else 1 + abs(s.floats(outputs))
    return s.floats(3, 3, inputs, outputs), s.floats(outputs), 1, True, source, shortcut, peaks


def pointwise(s, inputs, outputs):
    """A network of one layer that looks at each pixel alone."""
    layers = [(s.floats(1, 1, inputs, outputs), s.floats(outputs), 1, True, 0, None, None)]
    return _core.image.Network([inputs], layers, [(1, False)], False)


def channels(s):
    return [(s.plane(), 0.0, 1.0, 0.2), np.uint8(s.ints(5, *s.shape))]


def fragments(s):
    """Cells, and two templates with their homes."""
    return s.floats(12, 13, 8), s.floats(2, 8, 8, 8), s.ints(2, 2, 2) + 1


def regions(s):
    """Those of the objects model, in an image or in a volume."""
    axes = [[], [1], [0, 1, 2]][s.count(0, 2)]
    return s.pairs, *s.floats(2, len(s.pairs)), s.doubles(s.n, 31 if axes else 19), 1.0, axes


# By name below `_core`. A method is called on the result of its class's call, with a new scene of
# the same seed.
CALLS = {
    "image.add_windows": lambda s: (
        s.floats(2, 20, 21),
        [(s.planes(2), (s.count(0, 3), 1), tuple(s.floats(side) for side in s.shape))] * 2,
    ),
    "image.copy": lambda s: (s.planes(2),),
    "image.cover": lambda s: (s.mask(), (s.count(1, 20), s.count(1, 20))),
    "image.extremes": lambda s: (s.planes(2), s.mask()),
    "image.lab": lambda s: (s.floats(3, 9),),
    "image.lanczos": lambda s: (s.planes(2), (s.count(1, 20), s.count(1, 20))),
    "image.octave_contrasts": lambda s: (s.planes(2), 3),
    "image.pick": lambda s: (s.planes(2), *(np.intp(s.ints(side, 5)) for side in s.shape)),
    "image.scale": lambda s: (np.uint8(s.ints(256, 3, *s.shape)), s.doubles(3, 2)),
    "image.separable": lambda s: (s.plane(), s.floats(5), s.floats(5)),
    "image.shift": lambda s: (s.planes(2), s.floats(2), 2.0),
    "image.sigmoid": lambda s: (s.planes(2),),
    "image.mirrored": lambda s: (s.planes(2), [[s.count(0, 20)] * 2, [0, s.count(0, 20)]]),
    "image.resize": lambda s: (s.planes(2), (s.count(1, 20), s.count(1, 20)), True),
    "image.resize_box": lambda s: (s.planes(2), [(0.25, 0.0), (1.0, 0.5)], (s.count(1, 20), 3)),
    "image.zeros": lambda s: (2, s.shape),
    "image.Network": lambda s: ([2], [layer(s, 2, 4, 0), layer(s, 4, 4, 1, 1)], [(2, True)], True),
    "image.Network.run": lambda s: ([s.planes(2)],),
    "partition.areas": lambda s: (s.basins,),
    "partition.areas_and_sums": lambda s: (s.basins, [(s.planes(2), 1), (s.planes(1), 3)]),
    "partition.Borders": lambda s: (s.basins, s.plane(), [0.5, 2.0]),
    "partition.Cracks": lambda s: (s.basins,),
    "partition.Cracks.along_ridges": lambda s: (s.plane(), list(s.planes(3))),
    "partition.Cracks.average": lambda s: (
        s.floats(_core.partition.Cracks(s.basins).pixels().shape[1]),
    ),
    "partition.Cracks.crests": lambda s: (s.planes(s.count(1, 8)),),
    "partition.connected_components": lambda s: (s.ints(3, *s.shape),),
    "partition.fill_masked": lambda s: (s.planes(2), s.mask()),
    "partition.hull_sizes": lambda s: (np.int64(s.ints(9, 7, 3)) * [0, 1, 1], s.doubles(1, 3)),
    "partition.label_sums": lambda s: (s.basins, s.planes(2), s.count(1, 3)),
    "partition.measure": lambda s: (s.basins,),
    "partition.pieces": lambda s: (s.ints(3, *s.shape),),
    "partition.relabel": lambda s: (s.basins, s.ints(5, s.n + 1)),
    "partition.find_specks": lambda s: (s.floats(2, 20, 17), 8),
    "partition.resample_labels": lambda s: (s.basins, s.planes(3), s.floats(3, 11, 9)),
    "partition.tally": lambda s: (np.pad(s.basins, 1), s.planes(2), s.mask()),
    "partition.trace": lambda s: (s.basins,),
    "partition.watershed": lambda s: (s.planes(s.count(1, 3)),),
    "tree.accumulate": lambda s: (s.parents, s.doubles(len(s.parents), 2), "sum"),
    "tree.average_linkage": lambda s: (s.n, s.pairs, *s.floats(2, len(s.pairs)), 0.7),
    "tree.best_disjoint": lambda s: (s.parents, s.doubles(len(s.parents)) - 0.5, s.n),
    "tree.color_density": lambda s: (s.doubles(9, 3), s.ints(2, 9), s.doubles(9), s.ints(2, 9, 2)),
    "tree.grown_by": lambda s: (s.parents, np.arange(len(s.parents)), np.arange(s.n), [1.0, 2.0]),
    "tree.leaf_regions": lambda s: (s.n, s.joins),
    "tree.meeting_joins": lambda s: (s.n, s.joins, s.pairs),
    "tree.min_cut": lambda s: (s.pairs, s.doubles(len(s.pairs)), s.doubles(s.n) - 0.5),
    "tree.min_sum": lambda s: (s.parents, *s.doubles(2, len(s.parents))),
    "tree.node_means": lambda s: (s.parents, s.doubles(s.n, 3), s.doubles(s.n)),
    "tree.partial_linkage": lambda s: (s.doubles(s.n) < 0.3, s.pairs, *s.floats(2, len(s.pairs))),
    "tree.parents": lambda s: (s.n, s.joins),
    "tree.pool_borders": lambda s: (s.ints(s.n, s.n), s.pairs, *s.floats(2, len(s.pairs))),
    "tree.seed_basins": lambda s: (s.basins, s.ints(3, *s.shape)),
    "tree.spanning_forest": lambda s: (s.n, s.pairs),
    "tree.two_nearest": lambda s: (s.pairs, s.doubles(len(s.pairs)), s.ints(3, s.n)),
    "tree.contour_map": lambda s: (s.basins, s.n, s.joins, s.rising(len(s.joins)), s.n % 2 == 0),
    "contours.add_spectral_gradient": lambda s: (s.planes(8), s.basins, s.floats(s.n, 3)),
    "contours.affinity": lambda s: (s.plane(), s.basins, s.n % 2 == 0, s.count(1, 2)),
    "contours.assign_to_centres": lambda s: (s.floats(9, 3), s.floats(2, 3)),
    "contours.distance_to_edges": lambda s: (s.mask(),),
    "contours.histogram_gradient": lambda s: (channels(s)[s.n % 2], 2.5, s.count(1, 8)),
    "contours.low_pass": lambda s: (
        _core.contours.affinity(s.plane(), s.basins, True, 1),
        s.floats(s.n, 16),
        0.5,
        Rounds(3),
    ),
    "contours.sample_filters": lambda s: (s.plane(), s.floats(2, 3, 3), s.ints(s.basins.size, 5)),
    "contours.strongest": lambda s: (s.planes(4),),
    "contours.strongest_filter": lambda s: (
        s.plane(),
        s.floats(2, 5),
        s.ints(2, 3, 2),
        s.floats(4, 3),
        s.floats(4),
    ),
    "contours.steepest_crests": lambda s: ([(s.plane(), s.plane()), (s.plane(), s.plane())],),
    "contours.suppress_non_maxima": lambda s: (s.plane(), np.uint8(s.ints(8, *s.shape)), 8),
    "contours.weighted_cues": lambda s: (
        channels(s),
        [(0, 2.5, 0), (1, 4.0, 1)],
        s.floats(3, 2),
        s.count(1, 8),
    ),
    "methods.active_contour.LevelSet": lambda s: (s.mask(), s.ints(5, *s.shape), 4),
    "methods.active_contour.LevelSet.advance": lambda s: (s.floats(5), 0.5, Rounds(1), Rounds(2)),
    "methods.chooser.describe": lambda s: (s.floats(1, 256, 256), pointwise(s, 3, 2)),
    "methods.cluster_colors.class_moments": lambda s: (s.planes(3), s.ints(4, *s.shape), 3),
    "methods.cluster_colors.count_cells": lambda s: (s.ints(5, *s.shape), 4),
    "methods.cluster_colors.fill_minor_valleys": lambda s: (
        s.planes(2),
        s.ints(9, 2, *s.shape),
        0.1,
        5,
    ),
    "methods.cluster_colors.histogram_cells": lambda s: (s.planes(s.count(1, 3)), s.count(1, 9)),
    "methods.cluster_colors.relax": lambda s: (
        s.planes(2),
        s.ints(4, *s.shape),
        s.floats(3, 2),
        s.floats(3, 2, 2),
        1.0,
        Rounds(3),
    ),
    "methods.fragments.best_matches": lambda s: (*fragments(s), 1),
    "methods.fragments.choose_cover": lambda s: (
        s.floats(3, 32, 32) < 0.5,
        s.ints(20, 3, 2),
        s.floats(3),
        0.5,
        1.0,
    ),
    "methods.fragments.edge_cells": lambda s: (s.floats(2, s.count(8, 20), s.count(8, 20)), 0.1),
    "methods.fragments.paint": lambda s: (
        s.floats(2, 40, 41),
        np.uint8(s.ints(256, 3, 32, 32)),
        s.ints(9, 3, 2),
        s.floats(3),
    ),
    "methods.fragments.vote": lambda s: (*fragments(s), s.floats(2), 1),
    "methods.learned.describe_borders": lambda s: (
        s.ints(s.n, s.n),
        s.pairs,
        *s.floats(2, len(s.pairs)),
        s.doubles(s.n, 12),
        2,
    ),
    "methods.learned.rescore": lambda s: (
        [(pointwise(s, 14, 1), 0.9), (pointwise(s, 14, 1), None)],
        s.pairs,
        *s.floats(2, len(s.pairs)),
        s.doubles(s.n, 12),
        2,
    ),
    "methods.objects.basin_sums": lambda s: (s.basins, s.planes(2), s.floats(4, 3, 5), (7, 9)),
    "methods.objects.blend": lambda s: (s.planes(2), s.floats(2, 3, 4), s.floats(1, 2, 2)),
    "methods.objects.border_features": lambda s: (regions(s),),
    "methods.objects.border_strengths": lambda s: (regions(s), [pointwise(s, 41, 1)] * 2, [0.7]),
    "methods.objects.merged": lambda s: (regions(s), s.floats(len(s.pairs)), 0.5),
    "methods.objects.node_features": lambda s: (regions(s), s.joins, s.rising(len(s.joins))),
    "methods.objects.scored_tree": lambda s: (
        regions(s),
        (s.joins, s.rising(len(s.joins))),
        s.floats(len(s.pairs)),
        pointwise(s, 16, 1),
        0.4,
        0.1,
    ),
    "methods.objects.compress": lambda s: (s.planes(2),),
    "methods.objects.gate_planes": lambda s: (
        (s.planes(2), s.floats(4, 3, 5)),
        (s.floats(2, 4, 4), s.floats(4, 2, 9)),
        0.5,
        [0.1, 0.2],
    ),
    "methods.objects.network_input": lambda s: (s.planes(3), 8),
    "methods.objects.outline_shares": lambda s: (s.planes(4), s.plane()[::2, ::2]),
    "methods.objects.picture_votes": lambda s: (s.planes(4), 0.5),
    "methods.objects.raise_to": lambda s: (s.plane(), 0.5),
    "methods.objects.trust_sums": lambda s: (s.planes(4), 0.5),
    "methods.objects.solid_sums": lambda s: (
        s.basins[None],
        s.planes(2)[:, None],
        s.floats(5, 2, 3, 5),
        (1, 7, 9),
    ),
    "methods.pb_lite.dither": lambda s: (s.planes(3), s.floats(4, 3)),
    "methods.pb_lite.hysteresis_levels": lambda s: (s.plane(), s.rising(3), 0.5),
    "methods.swa.Pyramid": lambda s: (s.planes(2), np.ones(s.shape, bool), Settings(leaf_level=0)),
    "methods.swa.Pyramid.areas": lambda s: (0,),
    "methods.swa.Pyramid.couplings": lambda s: (0,),
    "methods.swa.Pyramid.internal_weights": lambda s: (0,),
    "methods.swa.Pyramid.interpolation": lambda s: (0,),
    "methods.swa.Pyramid.means": lambda s: (0,),
    "methods.swa.Pyramid.pool_pixels": lambda s: (np.uint32(s.basins.ravel() - 1),),
    "methods.swa.Pyramid.sharpen": lambda s: (s.count(0, 1), 0),
    "methods.swa.Pyramid.textures": lambda s: (0,),
    "benchmark.boundary_counts": lambda s: (s.plane(), s.rising(3), [s.mask(), s.mask()], 1.5),
    "benchmark.match_pixels": lambda s: (s.mask(), s.mask(), 1.5),
    "benchmark.region_scores": lambda s: (s.basins, s.joins, [0, len(s.joins)], [s.basins]),
    "benchmark.thin": lambda s: (s.mask(),),
}
