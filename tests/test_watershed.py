import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label
from skimage.morphology import local_minima

from hierseg import _core
from hierseg.watershed import catchment_basins, oriented_watershed
from scenes import are_connected, disc
from strategies import generators, label_images, shapes

volumes = shapes(16) | st.tuples(*[st.integers(1, 6)] * 3)


def flood(landscape):
    """Meyer's flooding, from the regional minima."""
    labels = label(local_minima(landscape, connectivity=1) | (landscape.size == 1), connectivity=1)
    queue = sorted((landscape[at], at) for at in zip(*np.nonzero(labels), strict=True))
    while queue:
        _, at = heapq.heappop(queue)
        for step in np.vstack([np.eye(len(at), dtype=int), -np.eye(len(at), dtype=int)]):
            to = tuple(at + step)
            if min(to) >= 0 and np.less(to, labels.shape).all() and not labels[to]:
                labels[to] = labels[at]
                heapq.heappush(queue, (landscape[to], to))
    return labels


@given(generators, volumes)
def test_basins_match_flooding(rng, shape):
    landscape = rng.permutation(np.prod(shape)).reshape(shape)
    np.testing.assert_array_equal(catchment_basins(landscape), flood(landscape))


@given(generators, volumes)
def test_plateaus_give_one_connected_basin_for_each_minimum(rng, shape):
    landscape = rng.integers(3, size=shape)
    minima = label(local_minima(landscape, connectivity=1), connectivity=1)
    basins = catchment_basins(landscape)
    assert are_connected(basins)
    assert basins.min() == 1
    assert basins.max() == max(minima.max(), 1)


@pytest.mark.parametrize("slope", [1, -1])
def test_a_path_through_many_tasks_is_followed_to_its_end(slope):
    ramps = abs(np.arange(-100_000, 100_001, dtype=np.float32))[:, None] * slope
    basins = catchment_basins(ramps)
    assert (
        np.bincount(basins.ravel()).tolist() == {1: [0, 200_001], -1: [0, 100_001, 100_000]}[slope]
    )


@given(label_images())
def test_components_match_scikit_image(labels):
    assert (_core.partition.connected_components(labels) == label(labels, connectivity=1)).all()


@given(generators, shapes(80), st.sampled_from([1, 3, 4]))
def test_label_sums_match_bincount(rng, shape, cell):
    labels = catchment_basins(rng.random(shape), mask=rng.random(shape) < 0.9)
    planes = rng.random((3, *(-(-side // cell) for side in shape)), np.float32)
    full = planes.repeat(cell, 1).repeat(cell, 2)[:, : shape[0], : shape[1]]
    expected = np.array([np.bincount(labels.ravel(), plane.ravel())[1:] for plane in full]).T
    np.testing.assert_allclose(_core.partition.label_sums(labels, planes, cell), expected)


@given(generators, shapes())
def test_masked_pixels_take_a_nearest_valid_value(rng, shape):
    valid = rng.random(shape) < 0.2
    valid[0, 0] = True
    places = np.indices(shape, np.float32)
    _core.partition.fill_masked(places, valid)
    nearest = abs(np.indices(shape)[..., None] - np.argwhere(valid).T[:, None, None]).sum(0).min(-1)
    assert valid[tuple(places.astype(int))].all()
    assert (abs(places - np.indices(shape)).sum(axis=0) == nearest).all()


def test_a_weak_arc_gains_nothing_from_a_strong_neighbour():
    oriented = np.zeros((40, 40, 8), np.float32)
    oriented[:, :, 0] = 0.9 * np.exp(-((np.arange(40) - 20) ** 2) / 50)  # a wide vertical ridge
    oriented[20, :20, 4] = 0.1  # a weak horizontal line that runs into it
    graph = oriented_watershed(
        oriented, basins=np.block([[np.full((20, 20), k), np.full((20, 20), 3)] for k in (1, 2)])
    )
    strengths = dict(zip(map(tuple, graph.pairs.tolist()), graph.strengths, strict=True))
    np.testing.assert_allclose([strengths[0, 1], strengths[0, 2]], [0.1, 0.9], rtol=1e-6)


def test_a_closed_arc_is_split_into_pieces_along_its_tangent():
    basins = disc((100, 100), 40).astype(np.int32) + 1
    borders = _core.partition.Borders(basins)
    y, x = np.mean(np.unravel_index(borders.crack_pixels(), basins.shape), axis=1) - 50
    angles = borders.crack_angles()
    outwards = (y * np.cos(angles) + x * np.sin(angles)) / 40
    assert abs(outwards).max() < np.sin(np.radians(22.5))


@given(label_images())
def test_every_crack_of_a_tangle_gets_its_direction(labels):
    blocks = labels.repeat(12, 0).repeat(12, 1)
    borders = _core.partition.Borders(blocks)
    first, second = borders.crack_pixels()
    expected = np.where(second - first == 1, 0, 1)
    np.testing.assert_allclose(np.sin(borders.crack_angles()), expected, atol=0.2)
