"""Scribbles: what the result promises, and each kernel against a slow reference."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, maximum_flow
from skimage.measure import label

import hierseg
from hierseg import Hierarchy, _core
from hierseg.propagate.dots import REACH
from hierseg.training.pick.clicks import next_click
from hierseg.tree import Tree
from shared_data import dataset
from strategies import generators, hierarchies


def with_color(hierarchy, colors):
    tree = hierarchy.tree
    tree = Tree(tree.n_leaves, tree.joins, tree.join_heights, {"color": colors})
    return Hierarchy(hierarchy.basins, tree)


def random_marks(hierarchy, rng, numbers, share=0.05):
    marks = rng.choice(numbers, hierarchy.shape) * (rng.random(hierarchy.shape) < share)
    assume(marks[hierarchy.basins > 0].any())
    return marks


def graph_of(hierarchy):
    assume(hierarchy.n_basins > 1)
    return _core.partition.Borders(hierarchy.basins).pairs()


@given(hierarchies(), generators, st.integers(1, 6), st.sampled_from([0, 1, 3, 5]))
def test_marks_are_kept_and_fill_exactly_their_islands(hierarchy, rng, n_labels, n_bands):
    if n_bands:
        hierarchy = with_color(hierarchy, rng.random((len(hierarchy.parents), n_bands)))
    marks = random_marks(hierarchy, rng, rng.integers(1, 2**31, n_labels))
    with np.errstate(divide="raise", invalid="raise"):
        labels = hierarchy.propagate(marks)
    assert labels.dtype == np.int32
    islands = hierarchy.cut(n_regions=1)
    drawn = (marks > 0) & (islands > 0)
    np.testing.assert_array_equal(labels[drawn], marks[drawn])
    assert not labels[islands == 0].any()
    for island in range(1, islands.max() + 1):
        assert set(labels[islands == island]) == (set(marks[drawn & (islands == island)]) or {0})


@given(hierarchies(ties=False), generators)
def test_the_labels_numbers_and_layout_do_not_matter(hierarchy, rng):
    marks, renamed = random_marks(hierarchy, rng, [1, 2, 3]), np.array([0, 900, 4, 17])
    np.testing.assert_array_equal(
        hierarchy.propagate(np.asfortranarray(renamed[marks], np.float32)),
        renamed[hierarchy.propagate(marks)],
    )


def test_rival_marks_share_a_basin_by_distance():
    flat = Hierarchy(np.ones((2, 8), int), Tree(1, [], []))
    assert flat.propagate([[5, 0, 0, 0, 0, 9, 0, 0], [0] * 8]).tolist() == [[5] * 3 + [9] * 5] * 2


def test_a_strong_boundary_outweighs_nearness():
    joins = [[0, 1], [1, 2], [2, 3], [3, 4], [5, 6], [4, 5]]
    strip = Hierarchy([np.arange(1, 8)], Tree(7, joins, [0.05] * 5 + [0.8]))
    assert strip.propagate([[1, 0, 0, 0, 0, 0, 2]]).tolist() == [[1, 1, 1, 1, 1, 2, 2]]


@pytest.mark.parametrize(("middle", "number"), [(0.1, 1), (0.9, 2)])
def test_colour_decides_where_the_heights_tie(middle, number):
    strip = Hierarchy([[1, 2, 3]], Tree(3, [[0, 1], [1, 2]], [0.5, 0.5]))
    assert with_color(strip, [0.1, middle, 0.9, 0, 0]).propagate([[1, 0, 2]])[0, 1] == number


def test_a_dot_in_each_of_many_cells_fills_that_cell():
    rows, columns = np.indices((160, 160))
    radii = np.hypot(rows % 32 - 16, columns % 32 - 16)
    cells = np.where(radii < 10, 2 + rows // 32 * 5 + columns // 32, 1)
    image = 0.3 + 0.4 * (cells > 1) + np.random.default_rng(0).normal(0, 0.05, cells.shape)
    marks = np.where(radii < 2, cells, 0)
    marks[0, :20] = 1
    labels = hierseg.segment(image).propagate(marks)
    assert (labels == cells)[np.abs(radii - 10) > 2].all()


@given(hierarchies(max_side=60), generators)
def test_a_dot_among_strokes_takes_one_patch_within_its_reach(hierarchy, rng):
    assume(max(hierarchy.shape) >= 25 and min(hierarchy.shape) > 4 and hierarchy.basins.all())
    marks = np.zeros(hierarchy.shape, int)
    marks[0], marks[-1] = 1, 2
    before, is_marked = (
        hierarchy.propagate(marks),
        np.isin(hierarchy.basins, hierarchy.basins[[0, -1]]),
    )
    assume(not is_marked.all() and not np.isin(hierarchy.basins[0], hierarchy.basins[-1]).any())
    dot = rng.choice(np.argwhere(~is_marked))
    marks[*dot] = before[*dot]
    np.testing.assert_array_equal(hierarchy.propagate(marks), before)

    marks[*dot] = own = 3 - before[*dot]
    assume(1 < dot[0] < len(marks) - 2)
    changed = hierarchy.propagate(marks) != before
    assert (before[changed] != own).all()
    assert label(changed, connectivity=1).max() == 1
    distances = np.linalg.norm(_core.partition.measure(hierarchy.basins).centroids - dot, axis=1)
    others = np.setdiff1d(hierarchy.basins[changed], hierarchy.basins[*dot]) - 1
    assert (distances[others] <= REACH * distances[hierarchy.basins[before == own] - 1].min()).all()


def test_one_more_click_seldom_floods_a_video_frame():
    losses = []
    for name in ("blackswan", "camel", "cows", "dog", "goat"):
        folder = dataset("davis2016_pairs") / name
        hierarchy = hierseg.segment(hierseg.read_image(folder / "00020.jpg"), model="photo")
        truth = hierseg.io.read_mask(folder / "00020_mask.png")[::4, ::4]
        marks, found, ious = np.zeros(hierarchy.shape, int), np.zeros_like(truth), []
        for _ in range(8):
            pixel = next_click(truth, found)
            marks[*4 * pixel] = 2 - truth[*pixel]
            found = hierarchy.propagate(marks)[::4, ::4] == 1
            ious.append((found & truth).sum() / (found | truth).sum())
        losses.extend(-np.diff(ious))
    assert np.count_nonzero(np.array(losses) > 0.3) <= 1


@pytest.mark.parametrize(
    ("scribbles", "message"),
    [
        ([[0, 0, 1]], "mark no pixel outside the mask"),
        ([[1, 2]], "image's shape"),
        ([[1, -1, 0]], "whole numbers from 0"),
        ([[1, 0.5, 0]], "whole numbers from 0"),
        (np.ones((1, 3, 3)), "not colours"),
    ],
)
def test_bad_scribbles_are_explained(scribbles, message):
    with pytest.raises(ValueError, match=message):
        Hierarchy([[1, 2, 0]], Tree(2, [[0, 1]], [0.5])).propagate(scribbles)


@given(hierarchies(), generators)
def test_two_nearest_is_one_dijkstra_for_each_class(hierarchy, rng):
    pairs, count = graph_of(hierarchy), hierarchy.n_basins
    costs = np.float64(rng.integers(1, 9, len(pairs)))
    seeds = np.int32(rng.integers(1, 5, count) * (rng.random(count) < 0.2))
    graph = csr_array((costs, pairs.T), shape=(count, count))
    between = dijkstra(graph, directed=False)
    by_class = np.array([between[seeds == k].min(axis=0, initial=np.inf) for k in range(5)]).T
    by_class[:, 0] = np.inf
    classes, distances = _core.tree.two_nearest(pairs, costs, seeds)
    np.testing.assert_array_equal(distances, np.sort(by_class)[:, :2])
    np.testing.assert_array_equal(distances, np.take_along_axis(by_class, classes, axis=1))
    assert ((classes[:, 0] != classes[:, 1]) | (classes[:, 0] == 0)).all()


@given(hierarchies(max_side=60), generators, st.sampled_from([3, 30, 300]))
def test_min_cut_costs_as_much_as_the_maximum_flow(hierarchy, rng, strongest):
    pairs, count = graph_of(hierarchy), hierarchy.n_basins
    weights, gains = rng.integers(0, strongest, len(pairs)), rng.integers(-50, 51, count)
    chosen = _core.tree.min_cut(pairs, np.float64(weights), np.float64(gains))
    cost = weights[np.not_equal(*chosen[pairs].T)].sum() + abs(gains[chosen != (gains > 0)]).sum()
    network = np.zeros((count + 2, count + 2), np.int32)
    network[*pairs.T] = network[*pairs.T[::-1]] = weights
    network[count, :count], network[:count, count + 1] = gains.clip(0), (-gains).clip(0)
    assert cost == maximum_flow(csr_array(network), count, count + 1).flow_value


@given(generators)
def test_color_density_reads_a_histogram_of_tents(rng):
    colors, weights = rng.uniform(-2, 2, (40, 3)), rng.random(40)
    classes, asked = rng.integers(1, 4, 40, np.int32), rng.integers(1, 5, (40, 2), np.int32)
    cells = np.array(list(itertools.product(range(-2, 3), repeat=3)))
    tents = np.maximum(1 - np.abs(colors[:, None] - cells), 0).prod(axis=2)
    expected = np.einsum("ic,jc,j,ikj->ik", tents, tents, weights, asked[..., None] == classes)
    densities = _core.tree.color_density(colors, classes, weights, asked)
    np.testing.assert_allclose(densities, expected, atol=1e-9)


@given(hierarchies(max_side=60), generators)
def test_given_the_previous_result_a_dot_among_dots_takes_one_patch(hierarchy, rng):
    assume(max(hierarchy.shape) >= 25 and hierarchy.n_basins > 2 and hierarchy.basins.all())
    marks, before = np.zeros(hierarchy.shape, int), None
    for turn, basin in enumerate(rng.permutation(hierarchy.n_basins)[:6] + 1):
        dot = rng.choice(np.argwhere(hierarchy.basins == basin))
        assume(not binary_dilation(marks)[*dot])  # or it would lengthen a mark
        marks[*dot] = own = (3, 7)[turn if turn < 2 else rng.integers(2)]
        after = hierarchy.propagate(marks, previous=before)
        np.testing.assert_array_equal(after[marks > 0], marks[marks > 0])
        if turn >= 2:
            assert (after[after != before] == own).all()
            assert label(after != before, connectivity=1).max() == (before[*dot] != own)
        before = after
