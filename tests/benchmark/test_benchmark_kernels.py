"""Thinning, matching and overlap tables against slow, obvious versions."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.csgraph import maximum_bipartite_matching, maximum_flow
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage import morphology
from skimage.metrics import variation_of_information
from sklearn.metrics import rand_score

import hierseg
from hierseg import _core
from hierseg.benchmark import GroundTruth, label_boundaries, match_pixels, thin
from seams import grain_of
from strategies import generators, hierarchies

# Sides on both sides of a word's 64 bits, and images narrow enough to be laid on their side.
sides = st.sampled_from([1, 2, 3, 17, 31, 32, 33, 63, 64, 65, 130])
shapes = st.tuples(sides, sides)


@given(generators, shapes, st.floats(0.05, 0.95), st.sampled_from([0, 1, 4]))
def test_thinning_equals_scikit_image(simd_level, rng, shape, share, blur):
    field = ndimage.gaussian_filter(rng.random(shape), blur)
    image = field >= np.quantile(field, share)
    np.testing.assert_array_equal(thin(image), morphology.thin(image))


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_thinning_treats_every_neighbourhood_as_scikit_image_does(turn):
    patches = (np.arange(512)[:, None] >> np.arange(9) & 1).reshape(512, 3, 3)
    image = turn(np.hstack(np.pad(patches, [(0, 0), (1, 1), (1, 1)])))
    np.testing.assert_array_equal(thin(image), morphology.thin(image))


@given(generators, shapes, st.sampled_from([0, 1, 1.5, 4.34, 9, 20, 40, 200]), st.integers(0, 400))
def test_matching_is_valid_and_as_large_as_scipys(simd_level, rng, shape, radius, n_pixels):
    shares = n_pixels * rng.uniform(0.7, 1, (2, 1, 1)) / math.prod(shape)
    predicted, human = rng.random((2, *shape)) < np.minimum(shares, 0.6)
    with grain_of(rng.choice([1, 40, None])):  # the smaller, the sooner searches give way to pushes
        ours, theirs = np.hsplit(_core.benchmark.match_pixels(predicted, human, radius), 2)

    graph = sparse.csr_array(cdist(np.argwhere(predicted), np.argwhere(human)) <= radius)
    assert len(ours) == (maximum_bipartite_matching(graph) >= 0).sum()
    assert (np.linalg.norm(ours - theirs, axis=1) <= radius).all()
    for image, pixels in (predicted, ours), (human, theirs):
        assert image[tuple(pixels.T)].all()
        assert len(np.unique(pixels, axis=0)) == len(pixels)


@pytest.mark.parametrize("grain", [64, None])
@pytest.mark.parametrize("radius", [2, 3, 8, 12])
def test_matching_is_as_large_as_scipys_where_pixels_must_move_far(radius, grain):
    rng, shape = np.random.default_rng(radius), (100, 300)
    slope = np.linspace(-0.02, 0.02, shape[1])
    predicted, human = (rng.random(shape) < 0.2 + sign * slope for sign in (1, -1))
    with grain_of(grain):
        ours, theirs = np.hsplit(_core.benchmark.match_pixels(predicted, human, radius), 2)

    first, second = KDTree(np.argwhere(predicted)), KDTree(np.argwhere(human))
    near = first.sparse_distance_matrix(second, radius, output_type="ndarray")
    # SciPy's own matching takes many minutes on these graphs.
    source, sink = first.n + second.n, first.n + second.n + 1
    tails = np.r_[near["i"], np.full(first.n, source), first.n : source]
    heads = np.r_[first.n + near["j"], : first.n, np.full(second.n, sink)]
    network = sparse.csr_array((np.ones(len(tails), np.int32), (tails, heads)), (sink + 1,) * 2)
    assert len(ours) == maximum_flow(network, source, sink).flow_value
    assert (np.linalg.norm(ours - theirs, axis=1) <= radius).all()
    assert len(np.unique(ours, axis=0)) == len(ours) == predicted[*ours.T].sum()


@given(generators, shapes, st.sampled_from([4.34, 20, 200]))
def test_a_lone_pixel_takes_its_nearest_partner(simd_level, rng, shape, radius):
    predicted, human = rng.random(shape) < 0.05, np.zeros(shape, bool)
    human.flat[rng.integers(human.size)] = True
    distances = cdist(np.argwhere(predicted), np.argwhere(human))
    pairs = _core.benchmark.match_pixels(predicted, human, radius)
    found = np.linalg.norm(pairs[:, :2] - pairs[:, 2:], axis=1)
    assert found == pytest.approx(np.sort(distances[distances <= radius])[:1])


def test_a_near_pair_is_given_up_for_a_larger_matching():
    predicted, human = np.zeros((2, 1, 150), bool)
    predicted[0, 10:100], human[0, 11:101] = True, True
    pairs = match_pixels(predicted, human)
    np.testing.assert_array_equal(pairs[:, 1] - pairs[:, 0], [[0, 1]] * 90)


@given(generators, shapes)
def test_counts_follow_from_thinning_and_matching_at_each_threshold(rng, shape):
    strength = np.float32(rng.integers(0, 8, shape) / 7)
    people = tuple(rng.random((3, *shape)) < 0.1)
    scores = hierseg.evaluate(
        strength, GroundTruth(people), n_thresholds=9, tolerance=0.02, kind="edges"
    ).boundaries
    for threshold, counts in zip(scores.thresholds, scores.counts[0], strict=True):
        lines = thin(strength >= threshold)
        matched = np.vstack([match_pixels(lines, human, tolerance=0.02)[:, 0] for human in people])
        expected = [len(matched), np.sum(people), len(np.unique(matched, axis=0)), lines.sum()]
        assert counts.tolist() == expected


def overlaps(ours, theirs):
    """Intersection over union of each pair of regions, with the areas of both."""
    a, b = (labels.ravel() == np.unique(labels)[:, None] for labels in (ours, theirs))
    shared = a.astype(int) @ b.T
    return shared / (a.sum(1)[:, None] + b.sum(1) - shared), a.sum(1), b.sum(1)


@given(hierarchies(max_side=14), generators)
def test_region_scores_equal_those_of_each_cut_without_its_masked_pixels(hierarchy, rng):
    people = rng.integers(0, 4, (2, *hierarchy.shape)) * 1000 - 7
    hidden = rng.random(hierarchy.shape) < rng.choice([0, 0.5])
    scored = (hierarchy.basins > 0) & ~hidden
    assume(scored.any())
    options = {"n_thresholds": 4, "measures": "regions", "truth_kind": "labels"}
    truth = [np.ma.array(people[0], mask=hidden), people[1]]
    scores, people = hierseg.evaluate(hierarchy, truth, **options).regions, people[:, scored]
    size, best_covers = people[0].size, []
    for level, threshold in enumerate(scores.thresholds):
        cut = hierarchy.cut(threshold=threshold)[scored]
        ious, areas, human_areas = zip(*(overlaps(cut, human) for human in people), strict=True)
        covers = np.hstack(ious).max(axis=0) * np.hstack(human_areas) / (2 * size)
        best_covers.append(covers)
        reverse = np.hstack(ious).max(axis=1) @ areas[0] / size
        rand = np.mean([rand_score(human.ravel(), cut.ravel()) for human in people])
        variation = np.mean([variation_of_information(human + 7, cut).sum() for human in people])
        assert scores.coverings[0, level] == pytest.approx(covers.sum())
        assert scores.reverse_coverings[0, level] == pytest.approx(reverse)
        assert scores.rand_indices[0, level] == pytest.approx(rand)
        assert scores.variations[0, level] == pytest.approx(variation, abs=1e-9)
    assert scores.best_covering == pytest.approx(np.max(best_covers, axis=0).sum())


@given(hierarchies(masked=False))
def test_a_cut_has_the_boundaries_that_its_hierarchy_draws(hierarchy):
    lines = thin(hierarchy.boundaries() > 0.5)
    np.testing.assert_array_equal(label_boundaries(hierarchy.cut(threshold=0.5)), lines)


ONES = np.ones((2, 2), np.int32)
NO_JOINS = np.empty((0, 2), np.int32)


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        ("thin", [np.ones((0, 3), bool)]),
        ("match_pixels", [ONES > 0, ONES[:1] > 0, 1]),
        ("match_pixels", [ONES > 0, ONES > 0, np.nan]),
        ("match_pixels", [ONES > 0, ONES > 0, 1e30]),
        ("boundary_counts", [np.float32(ONES), np.float32([]), [ONES > 0], 1]),
        ("boundary_counts", [np.float32(ONES), np.float32([0.5, np.nan]), [ONES > 0], 1]),
        ("region_scores", [ONES, NO_JOINS, [0], []]),
        ("region_scores", [ONES, NO_JOINS, [1], [ONES]]),
        ("region_scores", [ONES, NO_JOINS, [0], [-ONES]]),
        ("region_scores", [ONES, np.int32([[0, 5]]), [1], [ONES]]),
    ],
)
def test_kernels_refuse_bad_arguments(kernel, arguments):
    with pytest.raises(ValueError, match=r"must|empty"):
        getattr(_core.benchmark, kernel)(*arguments)
