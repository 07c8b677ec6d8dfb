"""The kernels of label images and volumes, each against a slow obvious one."""

import heapq
import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import local_minima

from hierseg import _core
from hierseg.watershed import catchment_basins
from seams import each_way
from strategies import generators
from strategies import shapes as image_shapes

partition = _core.partition

long_rows = st.tuples(st.integers(1, 4), st.integers(60, 150))  # more than one block of vectors
shapes = image_shapes(16) | long_rows | st.tuples(*[st.integers(1, 7)] * 3)


def tangle(rng, shape):
    """Noise of a few labels and 0."""
    shares = rng.dirichlet(np.ones(rng.integers(2, 5)))
    return np.minimum(rng.choice(len(shares), shape, p=shares), np.prod(shape)).astype(np.int32)


def patches(labels):
    """Number them in scan order, which scikit-image forsakes if a volume has a side of 1."""
    return label(np.atleast_2d(labels.squeeze()), connectivity=1).reshape(labels.shape)


def neighbours(at, shape):
    for axis, step in itertools.product(range(len(at)), (-1, 1)):
        if 0 <= at[axis] + step < shape[axis]:
            yield (*at[:axis], at[axis] + step, *at[axis + 1 :])


def flood(landscape):
    """Meyer's flooding, from the regional minima."""
    labels = patches(local_minima(landscape, connectivity=1) | (landscape.size == 1))
    queue = sorted((landscape[at], at) for at in zip(*np.nonzero(labels), strict=True))
    while queue:
        _, at = heapq.heappop(queue)
        for to in neighbours(at, labels.shape):
            if not labels[to]:
                labels[to] = labels[at]
                heapq.heappush(queue, (landscape[to], to))
    return labels


@given(generators, shapes)
def test_basins_match_flooding(rng, shape):
    landscape = rng.permutation(np.prod(shape)).reshape(shape)
    expected = flood(landscape)
    for basins in each_way(lambda: catchment_basins(landscape)):
        np.testing.assert_array_equal(basins, expected)


@given(generators, shapes)
def test_plateaus_give_one_connected_basin_for_each_minimum(rng, shape):
    landscape = tangle(rng, shape)
    minima = label(local_minima(landscape, connectivity=1), connectivity=1)
    basins, *others = each_way(lambda: catchment_basins(landscape))
    np.testing.assert_equal(others, [basins] * len(others))
    np.testing.assert_array_equal(basins[minima > 0], minima[minima > 0])
    assert basins.min() == 1
    assert basins.max() == label(basins, connectivity=1).max() == max(minima.max(), 1)


@given(generators, shapes)
def test_a_plateau_drains_to_its_nearest_outlet(rng, shape):
    is_pit = rng.random(shape) < 0.05
    is_pit.flat[0] = True
    pits = label(is_pit, connectivity=1)
    each = range(1, pits.max() + 1)
    distances = np.array([ndimage.distance_transform_cdt(pits != k, "taxicab") for k in each])
    for basins in each_way(lambda: catchment_basins(~is_pit)):
        assert (np.take_along_axis(distances, basins[None] - 1, 0) == distances.min(axis=0)).all()


@given(generators, shapes)
def test_components_match_scikit_image(simd_level, rng, shape):
    labels = tangle(rng, shape)
    for components in each_way(lambda: partition.connected_components(labels)):
        np.testing.assert_array_equal(components, patches(labels))


@given(generators, shapes)
def test_pieces_know_their_labels_and_areas(rng, shape):
    labels = tangle(rng, shape)
    for pieces, sources, areas in each_way(lambda: partition.pieces(labels)):
        np.testing.assert_array_equal(pieces, patches(labels))
        np.testing.assert_array_equal(np.append(0, sources)[pieces], labels)
        np.testing.assert_array_equal(areas, np.bincount(pieces.ravel())[1:])


def test_threads_that_race_along_one_patch_agree():
    labels = np.int32(np.random.default_rng(0).random((40, 60, 70)) < 0.33)  # it barely percolates
    for components in each_way(lambda: partition.connected_components(labels)):
        np.testing.assert_array_equal(components, patches(labels))


@given(generators, shapes)
def test_borders_match_a_walk_over_the_faces(rng, shape):
    basins = partition.connected_components(tangle(rng, shape))
    strength, areas = rng.random(shape, np.float32), rng.random(len(shape)) + 0.1
    faces, totals = defaultdict(lambda: np.zeros(len(shape))), defaultdict(float)
    for at in np.ndindex(shape):
        for to in neighbours(at, shape):
            if 0 < basins[at] < basins[to]:
                pair, axis = (basins[at] - 1, basins[to] - 1), np.not_equal(at, to).argmax()
                faces[pair][axis] += 1
                totals[pair] += areas[axis] * max(strength[at], strength[to])
    order = sorted(faces)

    def find():
        found = partition.Borders(basins, strength, areas.tolist())
        return found.n_basins, found.pairs(), found.faces(), found.lengths(), found.strengths()

    for n_basins, pairs, counts, lengths, strengths in each_way(find):
        assert (n_basins, list(map(tuple, pairs))) == (basins.max(), order)
        assert counts.tolist() == [faces[pair].tolist() for pair in order]
        np.testing.assert_allclose(lengths, counts @ areas, rtol=1e-6)
        np.testing.assert_allclose(strengths * lengths, [totals[pair] for pair in order], rtol=1e-6)


@given(generators, image_shapes() | long_rows)
def test_cracks_average_to_the_borders(rng, shape):
    basins = partition.connected_components(tangle(rng, shape))
    strength = rng.random(shape, np.float32)

    def average():
        cracks = partition.Cracks(basins)
        return cracks.average(strength.take(cracks.pixels()).max(axis=0))

    for means in each_way(average):
        np.testing.assert_allclose(means, partition.Borders(basins, strength).strengths(), 1e-6)


@given(generators, image_shapes(40))
def test_the_angles_of_cracks_do_not_depend_on_the_seams(rng, shape):
    basins = partition.connected_components(tangle(rng, shape).repeat(3, 0).repeat(2, 1))
    angles, *others = each_way(lambda: partition.Cracks(basins).angles())
    np.testing.assert_equal(others, [angles] * len(others))
    assert ((angles >= 0) & (angles <= np.float32(np.pi))).all()


@given(generators, shapes, st.sampled_from([1, 3, 4]))
def test_areas_and_sums_match_bincount(rng, shape, cell):
    labels = catchment_basins(rng.random(shape)) * (rng.random(shape) < 0.9)
    *depth, height, width = shape
    planes = rng.random((3, *depth, -(-height // cell), -(-width // cell)), np.float32)
    full = planes.repeat(cell, -2).repeat(cell, -1)[..., :height, :width]
    expected = np.array([np.bincount(labels.ravel(), plane.ravel())[1:] for plane in full]).T
    for sums in each_way(lambda: partition.label_sums(labels, planes, cell)):
        np.testing.assert_allclose(sums, expected)
    for areas in each_way(lambda: partition.areas(labels)):
        np.testing.assert_array_equal(areas, np.bincount(labels.ravel())[1:])
    for sums in each_way(lambda: partition.areas_and_sums(labels, [(planes, cell), (full, 1)])):
        np.testing.assert_allclose(sums, np.column_stack([areas, expected, expected]))


@given(generators, shapes)
def test_relabelling_matches_indexing(rng, shape):
    labels, table = tangle(rng, shape).T, rng.integers(-9, 9, 4, np.int32)
    for values in each_way(lambda: partition.relabel(labels, table)):
        np.testing.assert_array_equal(values, table[labels])


@given(generators, shapes)
def test_masked_pixels_take_a_nearest_valid_value(rng, shape):
    valid = rng.random(shape) < 0.2
    valid.flat[0] = True

    def filled():
        places = np.indices(shape, np.float32)
        partition.fill_masked(places, valid)
        return places

    nearest = ndimage.distance_transform_cdt(~valid, "taxicab")
    for places in each_way(filled):
        assert valid[tuple(places.astype(int))].all()
        assert (abs(places - np.indices(shape)).sum(axis=0) == nearest).all()


def spline_weights(n_pixels, n_cells):
    """The (pixels, cells) weights of a cubic B-spline; the end cells stand for those beyond."""
    cells = np.arange(-2, n_cells + 2)
    gaps = abs((np.arange(n_pixels)[:, None] + 0.5) * n_cells / n_pixels - 0.5 - cells)
    weights = np.maximum(2 - gaps, 0) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3
    return weights @ np.eye(n_cells)[cells.clip(0, n_cells - 1)]


@pytest.mark.parametrize(("depth", "new_depth"), [(1, 1), (3, 3), (3, 7), (5, 2)])
@given(generators, *[st.tuples(st.integers(1, 6), st.integers(1, 12))] * 2)
def test_each_voxel_takes_the_label_with_the_most_votes(depth, new_depth, rng, rows, columns):
    small, large = zip((depth, new_depth), rows, columns, strict=True)
    labels = rng.integers(1, 4, small, np.int32)
    coarse, fine = rng.random((2, *small), np.float32), rng.random((2, *large), np.float32)
    through = np.eye(depth) if depth == new_depth else spline_weights(new_depth, depth)
    nearness = np.kron(
        np.kron(through, spline_weights(*rows[::-1])), spline_weights(*columns[::-1])
    )
    distances = np.square(fine.reshape(2, -1, 1) - coarse.reshape(2, 1, -1)).sum(axis=0) + 0.005
    votes = nearness / distances**2 @ np.eye(4)[labels.ravel()]
    for chosen in each_way(lambda: partition.resample_labels(labels, coarse, fine)):
        won = np.take_along_axis(votes, chosen.reshape(-1, 1), 1)[:, 0]
        np.testing.assert_allclose(won, votes.max(axis=1), rtol=1e-4)


@given(generators, shapes | st.tuples(st.integers(2, 40), st.just(1)))
def test_measures_are_those_of_each_labels_pixels(rng, shape):
    labels = np.int32(np.unique_inverse(rng.integers(3, size=shape)).inverse_indices + 1)
    regions = partition.measure(labels)
    for index in range(labels.max()):
        pixels = np.argwhere(labels == index + 1)
        assert regions.boxes[index].tolist() == [*pixels.min(axis=0), *pixels.max(axis=0) + 1]
        np.testing.assert_allclose(regions.centroids[index], pixels.mean(axis=0))
        expected = np.cov(pixels.T, bias=True)[np.triu_indices(len(shape))]
        np.testing.assert_allclose(regions.covariances[index], expected, atol=1e-9)
