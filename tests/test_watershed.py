import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierseg import _core
from hierseg.ridges import structure_tensor
from hierseg.watershed import catchment_basins, crack_strengths, oriented_watershed
from scenes import disc
from seams import each_way
from strategies import generators, label_images, shapes


@pytest.mark.parametrize("slope", [1, -1])
def test_a_path_through_many_tasks_is_followed_to_its_end(slope):
    ramps = abs(np.arange(-100_000, 100_001, dtype=np.float32))[:, None] * slope
    basins = catchment_basins(ramps)
    assert (
        np.bincount(basins.ravel()).tolist() == {1: [0, 200_001], -1: [0, 100_001, 100_000]}[slope]
    )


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
    cracks = _core.partition.Cracks(basins)
    y, x = np.mean(np.unravel_index(cracks.pixels(), basins.shape), axis=1) - 50
    angles = cracks.angles()
    outwards = (y * np.cos(angles) + x * np.sin(angles)) / 40
    assert abs(outwards).max() < np.sin(np.radians(22.5))


@given(label_images())
def test_every_crack_of_a_tangle_gets_its_direction(labels):
    blocks = labels.repeat(12, 0).repeat(12, 1)
    cracks = _core.partition.Cracks(blocks)
    first, second = cracks.pixels()
    expected = np.where(second - first == 1, 0, 1)
    np.testing.assert_allclose(np.sin(cracks.angles()), expected, atol=0.2)


@given(generators, shapes(), st.integers(1, 9))
def test_cracks_read_the_nearest_orientation_on_their_stronger_side(rng, shape, count):
    planes = rng.random((count, *shape), np.float32)
    cracks = _core.partition.Cracks(catchment_basins(planes[0]))
    turns = cracks.angles() * count / np.pi
    expected = planes.reshape(count, -1)[np.int32(turns + 0.5) % count, cracks.pixels()].max(axis=0)
    assert (crack_strengths(cracks, planes) == expected)[abs(turns % 1 - 0.5) > 1e-4].all()


@given(generators, shapes())
def test_cracks_are_discounted_where_they_cross_a_ridge(rng, shape):
    strength = rng.random(shape, np.float32)
    cracks = _core.partition.Cracks(catchment_basins(strength))
    tensor, twice, pixels = structure_tensor(strength, 1), 2 * cracks.angles(), cracks.pixels()
    crests = np.where(np.greater_equal(*strength.take(pixels)), *pixels)
    cosine, sine, energy = (plane.take(crests) for plane in tensor)
    crossing = np.clip(-(cosine * np.cos(twice) + sine * np.sin(twice)) / (energy + 1e-6), 0, 1)
    for found in each_way(lambda: cracks.along_ridges(strength, tensor)):
        np.testing.assert_allclose(found, strength.take(crests) * (1 - crossing**2), atol=1e-5)
