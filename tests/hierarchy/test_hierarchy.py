"""Cuts, contour maps, nodes and distances."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from hierseg import Hierarchy, Provenance
from hierseg.tree import Tree
from seams import each_way
from strategies import generators, hierarchies, hierarchy_of

min_areas = st.sampled_from([0, 2, 7.5, 30, 1e9])
STRIP = Hierarchy(np.array([[1, 1, 2, 3, 3, 0, 4]]), Tree(4, [[1, 2], [0, 1]], [0.25, 0.75]))


def patches(labels):
    """Number the 4-connected patches in scan order, so that equal partitions are equal arrays."""
    return label(labels, connectivity=1)


def refines(fine, coarse):
    return len(set(zip(fine.flat, coarse.flat, strict=True))) == len(np.unique(fine))


def thresholds(hierarchy):
    """Heights themselves, where `<` and `<=` differ."""
    return st.sampled_from(sorted({0.0, 0.4, 1.0, *hierarchy.heights.tolist()}))


def random_pixels(hierarchy, rng, count=200):
    return rng.integers(0, hierarchy.shape, (count, 2))


@given(hierarchies(), generators)
def test_distance_is_an_ultrametric(hierarchy, rng):
    a, b, c = (random_pixels(hierarchy, rng) for _ in range(3))
    distance = hierarchy.distance
    np.testing.assert_array_equal(distance(a, b), distance(b, a))
    assert not (distance(a, a) > 0).any()
    assert not (distance(a, c) > np.maximum(distance(a, b), distance(b, c))).any()


@given(hierarchies(), generators, st.data())
def test_distance_says_which_cuts_unite_two_pixels(hierarchy, rng, data):
    threshold = data.draw(thresholds(hierarchy))
    labels = hierarchy.cut(threshold=threshold)
    a, b = random_pixels(hierarchy, rng), random_pixels(hierarchy, rng)
    together = (labels[*a.T] == labels[*b.T]) & (labels[*a.T] > 0)
    np.testing.assert_array_equal(hierarchy.distance(a, b) <= threshold, together)


def test_distance_broadcasts_and_marks_what_never_meets():
    assert STRIP.distance((0, 0), (0, 4)) == 0.75
    row = STRIP.distance((0, 2), np.moveaxis(np.indices(STRIP.shape), 0, -1))
    np.testing.assert_array_equal(row, [[0.75, 0.75, 0, 0.25, 0.25, np.nan, np.inf]])


@given(hierarchies(), min_areas, st.data())
def test_cuts_nest(hierarchy, min_area, data):
    low, high = sorted(data.draw(thresholds(hierarchy)) for _ in range(2))
    few, many = sorted(data.draw(st.integers(1, 40)) for _ in range(2))

    def cut(**level):
        return hierarchy.cut(min_area=min_area, **level)

    assert refines(cut(threshold=low), cut(threshold=high))
    assert refines(cut(n_regions=many), cut(n_regions=few))
    assert refines(hierarchy.cut(threshold=low), cut(threshold=low))


@given(hierarchies(), min_areas, st.integers(1, 40))
def test_regions_are_connected_and_numbered_without_gaps(hierarchy, min_area, n_regions):
    labels = hierarchy.cut(n_regions=n_regions, min_area=min_area)
    assert labels.dtype == np.int32
    assert patches(labels).max() == labels.max() == len(np.unique(labels[labels > 0]))
    np.testing.assert_array_equal(labels == 0, hierarchy.basins == 0)


@given(hierarchies(), min_areas)
def test_the_count_is_exact_between_the_islands_and_the_finest_cut(hierarchy, min_area):
    fewest = patches(hierarchy.basins > 0).max()
    most = hierarchy.cut(threshold=-1, min_area=min_area).max()
    assert min_area or most == hierarchy.n_basins
    for count in range(1, hierarchy.n_basins + 2):
        labels = hierarchy.cut(n_regions=count, min_area=min_area)
        assert labels.max() == np.clip(count, fewest, most)


@given(hierarchies(), min_areas, st.data())
def test_min_area_absorbs_small_regions_and_keeps_large_ones_apart(hierarchy, min_area, data):
    threshold = data.draw(thresholds(hierarchy))
    before = hierarchy.cut(threshold=threshold)
    after = hierarchy.cut(threshold=threshold, min_area=min_area)

    def areas(labels):
        return np.bincount(labels.ravel())[labels]

    island_areas = areas(patches(hierarchy.basins > 0))
    assert (areas(after) >= np.minimum(min_area, island_areas))[after > 0].all()
    large = areas(before) >= min_area
    assert refines(after[large], before[large])


@given(hierarchies(), st.data())
def test_thresholding_ucm2_gives_the_regions_of_cut(hierarchy, data):
    valid = hierarchy.basins > 0
    # At 1 the rim of the mask opens too.
    threshold = min(data.draw(thresholds(hierarchy)), 1 if valid.all() else 0.999)
    regions = patches(hierarchy.ucm2() <= threshold)[1::2, 1::2] * valid
    np.testing.assert_array_equal(patches(regions), patches(hierarchy.cut(threshold=threshold)))


@given(hierarchies())
def test_contour_maps_follow_from_the_distances_of_neighbours(hierarchy):
    pixels, basins = np.moveaxis(np.indices(hierarchy.shape), 0, -1), hierarchy.basins

    def cracks(first, second):
        heights = np.fmin(hierarchy.distance(pixels[first], pixels[second]), 1)
        return heights * (basins[first] != basins[second])

    inner = np.zeros([2 * side - 1 for side in hierarchy.shape], np.float32)
    beside = inner[::2, 1::2] = cracks(np.s_[:, :-1], np.s_[:, 1:])
    below = inner[1::2, ::2] = cracks(np.s_[:-1], np.s_[1:])
    inner[1::2, 1::2] = np.max([beside[:-1], beside[1:], below[:, :-1], below[:, 1:]], axis=0)
    expected = np.pad(inner, 1, "edge")
    for ucm2, boundaries in each_way(lambda: (hierarchy.ucm2(), hierarchy.boundaries())):
        np.testing.assert_array_equal(ucm2, expected)
        np.testing.assert_array_equal(boundaries, expected[2::2, 2::2])


def test_boundaries_sample_the_corners_of_ucm2():
    np.testing.assert_array_equal(STRIP.boundaries(), [[0, 0.75, 0.25, 0, 1, 1, 0]])


def test_the_default_cut_is_the_recorded_threshold():
    assert STRIP.cut().tolist() == [[1, 1, 2, 2, 2, 0, 3]]
    recorded = Hierarchy(STRIP.basins, STRIP.tree, Provenance(default_threshold=0.8))
    assert recorded.cut().tolist() == [[1, 1, 1, 1, 1, 0, 2]]


@given(hierarchies(max_side=12))
def test_each_node_agrees_with_its_mask(hierarchy):
    table = pd.DataFrame(hierarchy.node_table())
    for row in table.itertuples():
        node = hierarchy.node(row.node)
        rows, columns = np.nonzero(node.mask)
        assert node.area == row.area == len(rows)
        assert node.box == (rows.min(), columns.min(), rows.max() + 1, columns.max() + 1)
        assert node.box == (row.min_row, row.min_column, row.max_row, row.max_column)
        assert (node.parent or node).index == row.parent
        assert all(child.parent == node and child.height <= node.height for child in node.children)
        parts = [child.mask for child in node.children] or [hierarchy.basins == row.node + 1]
        np.testing.assert_array_equal(np.sum(parts, axis=0), node.mask)


@given(hierarchies(masked=False), generators, st.data())
def test_node_at_is_the_region_of_the_cut(hierarchy, rng, data):
    threshold = data.draw(thresholds(hierarchy))
    row, column = rng.integers(0, hierarchy.shape)
    labels = hierarchy.cut(threshold=threshold)
    node = hierarchy.node_at(row, column, threshold=threshold)
    np.testing.assert_array_equal(node.mask, labels == labels[row, column])


@given(hierarchies(), min_areas, st.integers(1, 20))
def test_coarsen_keeps_every_level_above_the_cut(hierarchy, min_area, n_regions):
    coarse = hierarchy.coarsen(n_regions=n_regions, min_area=min_area)
    for count in range(1, n_regions + 1):
        expected = hierarchy.cut(n_regions=count, min_area=min_area)
        np.testing.assert_array_equal(coarse.cut(n_regions=count), expected)
    np.testing.assert_array_equal(coarse.basins, expected)


@given(hierarchies(), st.integers(1, 20))
def test_coarsen_keeps_each_nodes_attributes(hierarchy, n_regions):
    tree = hierarchy.tree
    tree = Tree(tree.n_leaves, tree.joins, tree.join_heights, {"size": hierarchy.areas})
    coarse = Hierarchy(hierarchy.basins, tree).coarsen(n_regions=n_regions)
    np.testing.assert_array_equal(coarse.attributes["size"], coarse.areas)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda h: pickle.loads(pickle.dumps(h))])
def test_copies_are_equal_and_as_immutable(duplicate):
    tree = Tree(4, STRIP.tree.joins, STRIP.tree.join_heights, {"saliency": np.arange(6)})
    twin = duplicate(Hierarchy(STRIP.basins, tree, Provenance("gpb")))
    np.testing.assert_array_equal(twin.ucm2(), STRIP.ucm2())
    assert (twin.provenance.method, twin.attributes["saliency"][5]) == ("gpb", 5)
    arrays = twin.basins, twin.parents, twin.heights, twin.areas, twin.attributes["saliency"]
    assert not any(array.flags.writeable for array in arrays)


def test_the_callers_array_stays_the_callers():
    basins = np.array([[1, 2]], np.int32)
    hierarchy = Hierarchy(basins, Tree(2, [[0, 1]], [0.5]))
    basins[:] = 9
    assert hierarchy.basins.tolist() == [[1, 2]]


def test_an_image_that_is_all_masked_has_no_regions():
    empty = hierarchy_of(np.zeros((2, 3)), np.zeros((2, 3), bool))
    assert not empty.cut().any()
    assert not empty.cut(n_regions=2, min_area=5).any()
    assert len(pd.DataFrame(empty.node_table())) == len(pd.DataFrame(empty.region_table())) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: STRIP.cut(n_regions=2, threshold=0.5), "not both"),
        (lambda: STRIP.cut(n_regions=0), "n_regions must be at least 1"),
        (lambda: STRIP.cut(n_regions=2.5), "n_regions must be a whole number"),
        (lambda: STRIP.cut(threshold=float("nan")), "threshold must be finite"),
        (lambda: STRIP.cut(min_area=-1), "min_area"),
        (lambda: STRIP.node(6), "index must be from 0 to 5"),
        (lambda: STRIP.node_at(0, 5), "masked out"),
        (lambda: STRIP.distance((0, 0), (1, 0)), r"second \(1, 0\) lies outside"),
        (lambda: STRIP.distance((0, -1), (0, 0)), "first .* lies outside"),
        (lambda: STRIP.distance(("0", 1), (0, 0)), "in numbers"),
        (lambda: STRIP.distance((np.nan, 1), (0, 0)), "lies outside"),
        (lambda: STRIP.distance((-0.6, 1), (0, 0)), "lies outside"),
        (lambda: Hierarchy([[1, 2]], STRIP.tree), "the tree has 4"),
        (lambda: Hierarchy([[1, 2, 2, 4]], STRIP.tree), "every label from 1 to 4"),
        (lambda: Provenance(transform=(1, 2, 0, 2, 4, 0)), "no area"),
        (lambda: Provenance(transform=(1, 0, 0)), "6 numbers"),
        (lambda: Provenance(crs=4326), "must be text"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
