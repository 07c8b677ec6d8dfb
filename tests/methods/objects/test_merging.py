"""The features, stages and final tree of the objects model, against slow and obvious versions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from hierseg import _core
from hierseg.methods.objects.merging import STAGE_LEVELS, Regions, border_strengths
from hierseg.methods.objects.nodes import LEVEL, node_features, scored_tree
from hierseg.methods.scoring import predict
from hierseg.model import Network
from hierseg.model.objects import BORDER_SCORER, NODE_SCORER, UNIT_RADIUS
from hierseg.tree import Tree
from hierseg.tree.selection import best_disjoint
from hierseg.watershed import RegionGraph, catchment_basins
from seams import each_way
from strategies import generators

views = st.sampled_from([(), (), (1,), (2, 0, 1)])


def scene(rng, axes):
    """Random regions of an image, or of a volume that is seen along some axes."""
    shape = rng.integers(1, 12, 3) if axes else rng.integers(1, 40, 2)
    masks, votes = rng.random((2, *shape), "f4"), rng.random((len(shape) + 2, *shape), "f4")
    is_known = ndimage.uniform_filter(rng.random(shape), 5) < rng.choice([0.52, 1])
    is_known.flat[0] = True
    graph = RegionGraph.over(catchment_basins(masks[1], mask=is_known), masks[0])
    add_up = _core.methods.objects.solid_sums if axes else _core.methods.objects.basin_sums
    sums = add_up(graph.basins, masks, votes - np.float32(0.3), (70,) * len(shape))
    return Regions(*graph[1:], sums, 1 if axes else 1.5, axes)


def scorer(rng, architecture, features):
    """A network whose scores spread widely over some features."""
    shapes = architecture.weight_shapes.items()
    weights = {name: np.float32(rng.normal(0, 0.2, shape)) for name, shape in shapes}
    if features.size:
        weights["score.bias"] -= Network(architecture, weights)(features[:, None])["score"].mean()
    return Network(architecture, weights)


def flat_look(sums, scale):
    area, y, x, yy, xx, yx, *means = sums[0], *sums[1:9] / sums[0]
    wy, wx, distances, u, v, squares, outward, size, sizes = sums[10:] / (sums[9] + 1e-9)
    yy, xx, yx = yy - y * y + 1 / 12, xx - x * x + 1 / 12, yx - y * x
    determinant = np.sqrt(max(yy * xx - yx * yx, 1e-3))
    radius, voted = np.sqrt(area / np.pi), np.exp(np.clip(size, -4, 8)) * UNIT_RADIUS
    spread, inward = distances - wy * wy - wx * wx, outward - wy * u - wx * v
    misfit, scatter = (
        squares - u * u - v * v + 2 * inward / unit + spread / unit**2 for unit in (radius, voted)
    )
    drift = (u + (wy - y) / radius) ** 2 + (v + (wx - x) / radius) ** 2
    shape = [area * scale**2, (yy + xx) / determinant, 4 * np.pi * determinant / area]
    shape = np.log(np.clip(shape, [1, 2, 0.5], [1e5, np.inf, 20]))
    *misses, sizes = np.log(
        np.clip([drift + misfit, drift, scatter, 4 * (sizes - size * size)], 0, 25) + 0.01
    )
    features = [*shape, *means, *misses, np.log(np.clip(voted / radius, 0.1, 20)), sizes]
    return np.array(features), np.array([wy + voted * u, wx + voted * v]), voted


def thickness(sums, axis):
    mean, square = sums[[1 + axis, 4 + axis]] / sums[0]
    return 5 / 3 * np.sqrt(5 * (max(square - mean * mean, 0) + 1 / 12))


def look(regions, sums):
    """Return the features of a union, and its voted centre and radius."""
    if not regions.axes:
        return flat_look(sums, regions.scale)
    looks, centres = [], np.ma.masked_all((3, 3))
    for axis in regions.axes:
        others = np.delete(np.arange(3), axis)
        p, pp, wp, wpp, u, uu, up = (sums[first + others] for first in (1, 4, 14, 17, 20, 23, 26))
        rows = sums[0], p, pp, sums[7 + axis], sums[10:14], wp, sum(wpp), u, sum(uu), sum(up)
        looks.append(flat_look(np.hstack([*rows, sums[29:]]) / thickness(sums, axis), 1))
        centres[axis, others] = looks[-1][1]
    features, _, radii = zip(*looks, strict=True)
    return np.mean(features, axis=0), centres.mean(axis=0).filled(0), np.mean(radii)


def outline(regions, is_held):
    """Return the length of a union's outline, the contour on it, and the length that is faint."""
    lengths = regions.lengths * np.not_equal(*is_held[regions.pairs.T])
    return np.array([lengths.sum(), lengths @ regions.contours, lengths @ (regions.contours < 0.2)])


def in_section(regions, is_held):
    """Return a union's area and `outline`, as they are seen."""
    sums, along = regions.sums[is_held].sum(axis=0), outline(regions, is_held)
    if not regions.axes:
        return sums[0], along
    mean = np.mean([thickness(sums, axis) for axis in regions.axes])
    return sums[0] / mean, along / (1.58 * mean)


def holdings(tree):
    return tree.accumulate(np.eye(tree.n_leaves)) > 0


@given(generators, views)
def test_the_features_of_borders(simd_level, rng, axes):
    regions = scene(rng, axes)
    some, expected = rng.permutation(len(regions.pairs))[:4], []
    for pair, contour, length in zip(*(column[some] for column in regions[:3]), strict=True):
        sides = sorted(pair, key=lambda side: regions.sums[side, 0])
        each, centres, radii = zip(*(look(regions, regions.sums[s]) for s in sides), strict=True)
        perimeters, contours, _ = np.transpose(
            [outline(regions, np.arange(len(regions.sums)) == side) for side in sides]
        )
        span = np.sqrt(length) if axes else length * regions.scale
        apart = np.square(np.subtract(*centres)).sum() / np.prod(radii)
        own = contour, *np.log([contour + 0.01, min(span, 500), min(apart, 50) + 0.01])
        union, _, _ = look(regions, regions.sums[pair].sum(axis=0))
        expected += [*own, *length / perimeters, *contours / perimeters, *np.ravel(each, "F")]
        expected += [*union]
    for features in each_way(regions.features):
        assert_allclose(features[:, some].T.ravel(), expected, atol=1e-4)


@given(generators, views)
def test_the_features_of_nodes(rng, axes):
    regions = scene(rng, axes)
    tree = regions.tree(regions.contours)
    some, expected = rng.permutation(len(tree.parents))[:8], []
    for node, is_held in zip(some, holdings(tree)[some], strict=True):
        inside, _, _ = look(regions, regions.sums[is_held].sum(axis=0))
        _, (length, contour, faint) = in_section(regions, is_held)
        length = max(length, 1)
        raggedness = np.clip(np.log(length * regions.scale) - inside[0] / 2, -1, 4)
        heights = tree.heights[[node, tree.parents[node]]]
        expected.append([*inside, contour / length, faint / length, raggedness, *heights])
    for features in each_way(lambda: node_features(tree, regions)):
        assert_allclose(features[:, some].T, expected, atol=1e-4)


@given(generators, views)
def test_merged_regions_are_those_of_a_cut(rng, axes):
    regions = scene(rng, axes)
    strengths = rng.random(len(regions.pairs), "f4")
    tree = regions.tree(strengths)
    expected = tree.cut_table(tree.join_heights <= 0.4)[1:] - 1
    for merged, table in each_way(lambda: regions.merged(strengths, 0.4)):
        assert_array_equal(table, expected)
        assert_allclose(merged.sums, np.eye(table.max() + 1)[table].T @ regions.sums, atol=1e-9)
        np.testing.assert_equal(merged[:3], _core.tree.pool_borders(table, *regions[:3])[:3])


@given(generators, views)
def test_each_stage_scores_the_borders_that_are_left(rng, axes):
    regions = basins = scene(rng, axes)
    scorers = [scorer(rng, BORDER_SCORER, basins.features()) for _ in range(3)]
    expected, sides = np.zeros(len(basins.pairs)), basins.pairs
    for stage, level in enumerate([*STAGE_LEVELS, 1]):
        if len(regions.pairs):
            scores = predict(scorers[stage], regions.features())
            between = dict(zip(map(frozenset, regions.pairs), scores, strict=True))
            for border in np.flatnonzero(np.not_equal(*sides.T)):
                score = between[frozenset(sides[border])]
                expected[border] = (expected[border] + score) / 2 if stage else score
            regions, table = regions.merged(scores, level)
            sides = table[sides]
    for strengths in each_way(lambda: border_strengths(basins, scorers)):
        assert_allclose(strengths, expected, atol=1e-5)


@given(generators, views, st.sampled_from([0, 0.3]))
def test_the_tree_is_rebuilt_around_the_best_nodes(rng, axes, parting):
    basins = scene(rng, axes)
    pairs, strengths = basins.pairs, rng.random(len(basins.pairs), "f4")
    draft, areas = basins.tree(strengths), basins.sums[:, 0]
    features, held = node_features(draft, basins), holdings(draft)
    network = scorer(rng, NODE_SCORER, features)
    scores = np.interp(predict(network, features), [0, 0.6, 1], [0, LEVEL, 1])
    for node, is_held in enumerate(held):
        area, (_, contour, _) = in_section(basins, is_held)
        is_ground = contour < 0.6 * np.sqrt(area) or areas @ is_held > 0.7 * areas.sum()
        scores[node] *= not is_ground and draft.heights[draft.parents[node]] >= parting
    owners = best_disjoint(draft, scores - LEVEL).table[1:]

    inner = pairs[np.equal(*owners[pairs.T])]
    ranks = draft.meeting_nodes(inner)
    lower = Tree.from_ranked_pairs(len(areas), inner, ranks, draft.heights[ranks] * 0.49)
    roots = lower.cut_table(np.ones(len(lower.joins), bool))[1:][pairs] - 1
    is_outer = np.not_equal(*roots.T)
    outer = roots[is_outer], strengths[is_outer], basins.lengths[is_outer]
    removed, heights = _core.tree.average_linkage(len(areas), *outer, np.inf)
    joins = np.vstack([lower.joins, pairs[is_outer][removed]])
    expected = Tree(len(areas), joins, np.append(lower.join_heights, 0.51 + 0.49 * heights))
    old = {is_held.tobytes(): score for is_held, score in zip(held, scores, strict=True)}
    scores = [old.get(is_held.tobytes(), 0) for is_held in holdings(expected)]

    def rebuilt():
        tree = scored_tree(draft, basins, strengths, network, 0.6, parting)
        return tree.parents, tree.heights, tree.attributes["score"]

    for found in each_way(rebuilt):
        assert_allclose(found, [expected.parents, expected.heights, scores], atol=1e-5)


def described(basins, masks, votes):
    """Return the looks of two basins far from the origin, and of their union."""
    sums = _core.methods.objects.basin_sums(basins, masks, votes, (10**5, 10**5))
    regions = Regions(*RegionGraph.over(basins, masks[0])[1:], sums, 1)
    return node_features(regions.tree(regions.contours), regions)


def test_perfect_votes_fit_the_whole_object_and_not_its_half():
    y, x = np.indices((64, 64)) - 31.5
    disc = np.hypot(y, x) < 20
    votes = np.float32([-y / 20, -x / 20, np.full_like(y, np.log(20 / UNIT_RADIUS)), disc])
    halves = np.int32(disc * (1 + (x > 0)))
    misfit, _, scatter, gap = described(halves, np.float32([0 * disc, disc]), votes)[6:10, [2, 0]]
    half = halves == 1
    ways = np.array([axis[half].mean() - axis[half] for axis in (y, x)])
    misses = np.square(votes[:2, half] - ways / np.sqrt(half.sum() / np.pi)).sum(axis=0)
    assert_allclose(np.exp(misfit) - 0.01, [0, misses.mean()], atol=1e-3)
    assert_allclose(np.exp(scatter) - 0.01, 0, atol=1e-3)
    assert_allclose(gap, [0, np.log(2) / 2], atol=0.01)
