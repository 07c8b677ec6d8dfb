"""The kernels of region graphs, each against a slow obvious one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from hierseg import _core
from hierseg.methods.learned.merging import STAGE_LEVELS, Stage, rescored
from hierseg.model import Network
from hierseg.model.photo import BORDER_NETWORK
from hierseg.tree import Tree
from hierseg.watershed import RegionGraph, catchment_basins
from seams import each_way, grain_of
from strategies import generators
from strategies import shapes as image_shapes

shapes = image_shapes(20) | st.tuples(*[st.integers(1, 8)] * 3)


def noise_graph(rng, shape):
    landscape = rng.random(shape, np.float32)
    landscape[rng.random(shape) < rng.choice([0, 0.3])] = np.nan
    return RegionGraph.over(catchment_basins(landscape), landscape, rng.uniform(1, 2, len(shape)))


def merge_heights(count, pairs, strengths, lengths, ceiling):
    """Return the height at which each two regions meet, by a search of a matrix for each merge."""
    sums = np.zeros((2, count, count))
    for sides in (pairs.T, pairs.T[::-1]):
        np.add.at(sums, (slice(None), *sides), [strengths * lengths, lengths])
    owners, heights = np.arange(count), np.full((count, count), np.inf)
    while sums[1].any():
        means = np.divide(*sums, out=np.full((count, count), np.inf), where=sums[1] > 0)
        a, b = np.unravel_index(means.argmin(), means.shape)
        if means[a, b] > ceiling:
            break
        heights[np.ix_(owners == a, owners == b)] = means[a, b]
        owners[owners == b] = a
        sums[:, a] += sums[:, b]
        sums[:, :, a] += sums[:, :, b]
        sums[:, b] = sums[:, :, b] = sums[:, a, a] = 0
    return np.minimum(heights, heights.T)


@given(generators, shapes, st.sampled_from([0.3, 0.5, np.inf]), st.booleans())
def test_linkage_merges_the_weakest_border_each_time(rng, shape, ceiling, is_shuffled):
    basins, pairs, _, _ = noise_graph(rng, shape)
    if is_shuffled:  # with some borders twice, and some the other way round
        pairs = rng.permutation(np.vstack([pairs, pairs[::3, ::-1]]))
    count, (strengths, lengths) = int(basins.max()), rng.random((2, len(pairs)), np.float32)
    expected = merge_heights(count, pairs, strengths, lengths, ceiling)[*pairs.T]
    for removed, heights in each_way(
        lambda: _core.tree.average_linkage(count, pairs, strengths, lengths, ceiling)
    ):
        tree = Tree(count, pairs[removed], heights)
        np.testing.assert_allclose(tree.meeting_heights(*pairs.T), expected, rtol=1e-5)


@given(generators, shapes)
def test_linkage_with_ties_gives_each_merge_the_mean_of_its_border(rng, shape):
    basins, pairs, _, lengths = noise_graph(rng, shape)
    count, strengths = int(basins.max()), np.float32(rng.integers(3, size=len(pairs)) / 2)
    for removed, heights in each_way(
        lambda: _core.tree.average_linkage(count, pairs, strengths, lengths, np.inf)
    ):
        joins = Tree(count, pairs[removed], heights).meeting_nodes(pairs) - count
        means = np.bincount(joins, strengths * lengths) / np.bincount(joins, lengths)
        np.testing.assert_allclose(heights, means, rtol=1e-5)


@pytest.mark.parametrize("form", ["star", "chain"])
def test_regions_that_must_take_turns_merge_quickly(form):
    ends = np.arange(1, 200_000, dtype=np.int32)
    pairs = np.column_stack([ends * 0 if form == "star" else ends - 1, ends])
    strengths = np.float32(ends / len(ends))
    removed, heights = _core.tree.average_linkage(len(ends) + 1, pairs, strengths, strengths, 1)
    np.testing.assert_array_equal([removed, heights], [ends - 1, strengths])


def grouped(rng, graph):
    """Number from 0 the regions that some random merges make of the basins."""
    joins = graph.pairs[rng.random(len(graph.pairs)) < 0.2]
    return _core.tree.leaf_regions(int(graph.basins.max()), joins)[1:] - 1


@given(generators, shapes)
def test_pooled_borders_are_those_of_the_groups_pixels(rng, shape):
    landscape = rng.random(shape, np.float32)
    graph = RegionGraph.over(catchment_basins(landscape), landscape)
    groups = grouped(rng, graph)
    expected = RegionGraph.over(groups[graph.basins - 1] + 1, landscape)
    sides = np.sort(groups[graph.pairs])
    for pairs, strengths, lengths, pools in each_way(
        lambda: _core.tree.pool_borders(groups, *graph[1:])
    ):
        np.testing.assert_array_equal(pairs, expected.pairs)
        np.testing.assert_allclose([strengths, lengths], expected[2:], rtol=1e-5)
        np.testing.assert_array_equal(pools < 0, sides[:, 0] == sides[:, 1])
        np.testing.assert_array_equal(pairs[pools[pools >= 0]], sides[pools >= 0])


@given(generators, image_shapes(16), st.integers(1, 2), st.sampled_from([1, None]))
def test_the_photo_models_features_follow_their_definitions(rng, shape, n_groups, grain):
    graph = noise_graph(rng, shape)
    regions = grouped(rng, graph)
    sums = rng.random((len(regions), 2 + 19 * n_groups)) + 1
    with grain_of(grain):
        pairs, _, features = Stage(graph, sums, regions).borders()
    sides = regions[graph.pairs]

    def along(borders):
        lengths, contours = graph.lengths[borders], graph.strengths[borders]
        means = np.average([contours, np.log(contours + 1e-3)], axis=1, weights=lengths)
        return lengths.sum(), *means

    def describe(region):
        area, *totals = sums[regions == region].sum(axis=0)
        inside, colors, embeddings = np.split(totals / area, [1, 1 + 3 * n_groups])
        perimeter, around, _ = along((sides == region).sum(axis=1) == 1)
        return area, perimeter, around, inside[0], colors, embeddings

    for pair, column in zip(pairs, features.T, strict=True):
        length, contour, log_contour = along(np.isin(sides, pair).all(1) & (np.ptp(sides, 1) > 0))
        both = sorted(map(describe, pair), key=lambda side: side[0])
        areas, perimeters, arounds, insides, *means = map(np.array, zip(*both, strict=True))
        gaps = [np.square(a - b).reshape(n_groups, -1).sum(axis=1).max() for a, b in means]
        logs = np.log([length, gaps[0] + 1e-4, gaps[1] + 1e-2, *areas])
        raggedness = np.log(min(perimeters[0] ** 2 / areas[0], 1e3))
        expected = [contour, log_contour, *logs, *length / perimeters, *arounds, *insides]
        np.testing.assert_allclose(column, [*expected, raggedness], atol=1e-5)


@given(generators, shapes, st.integers(1, 2))
def test_each_stage_scores_the_regions_that_those_before_it_leave(rng, shape, n_groups):
    graph = noise_graph(rng, shape)
    count, (_, pairs, _, lengths) = int(graph.basins.max()), graph
    first = Stage.first(graph, rng.random((count, 2 + 19 * n_groups)) + 1)
    shapes = BORDER_NETWORK.weight_shapes.items()
    networks = []
    for _ in range(3):
        weights = {name: np.float32(rng.normal(0, 0.15, shape)) for name, shape in shapes}
        networks.append(Network(BORDER_NETWORK, weights | {"score.bias": np.float32([-2])}))

    stage, scores = first, [np.zeros(len(pairs), np.float32)]
    for network, level in zip(networks, (*STAGE_LEVELS, 0), strict=True):
        _, pools, features = stage.borders()
        logits = network(features[:, None])["score"].ravel() if features.size else []
        scores.append(np.where(pools < 0, scores[-1], np.append(expit(logits), 0)[pools]))
        means = np.float32(sum(scores) / (len(scores) - 1))
        removed, _ = _core.tree.average_linkage(count, pairs, means, lengths, level)
        stage = replace(stage, regions=_core.tree.leaf_regions(count, pairs[removed])[1:] - 1)
        if len(scores) == 3:
            advanced = first.advance(networks[0]).advance(networks[1])
            np.testing.assert_array_equal(advanced.regions, stage.regions)
    for strengths in each_way(lambda: rescored(first, networks).strengths):
        np.testing.assert_allclose(strengths, means, atol=1e-5)
