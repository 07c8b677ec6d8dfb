import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.cluster import hierarchy
from skimage.morphology import local_minima

import hierseg
from color_scenes import agreement, color_scene
from hierseg import _core, cluster_colors
from hierseg.methods._histogram import JointHistogram
from hierseg.methods.cluster_colors.basins import close, histogram_basins
from hierseg.methods.cluster_colors.moments import Moments
from hierseg.picture import Picture
from hierseg.watershed import catchment_basins
from strategies import generators, shapes

channel_counts = st.integers(1, 3)
small_scenes = st.builds(
    lambda n_colors, rng: color_scene(n_colors, 6, rng, side=64, separation=14)[0],
    st.integers(2, 5),
    generators,
)


@pytest.mark.parametrize("n_colors", range(2, 13))
@pytest.mark.parametrize("noise", [0, 8, 16])
def test_the_classes_of_a_noisy_scene_are_recovered(n_colors, noise):
    image, classes = color_scene(n_colors, noise, rng=n_colors, side=192, separation=6)
    clusters = cluster_colors(image)
    assert clusters.n_classes == n_colors
    assert agreement(clusters.labels, classes) >= 0.99
    assert (clusters.labels[classes == n_colors - 1] == n_colors).mean() >= 0.95


@pytest.mark.parametrize("n_channels", [1, 2])
def test_fewer_channels_work_in_any_units(n_channels):
    image, classes = color_scene(4, 6, rng=0, side=128, n_channels=n_channels)
    clusters = cluster_colors(image * 0.01 - 7)
    assert clusters.histogram.ndim == n_channels
    assert clusters.n_classes == 4
    assert agreement(clusters.labels, classes) >= 0.99


def test_neighbours_correct_what_colour_alone_gets_wrong():
    halves = np.repeat([[0, 1]], 64, axis=1).repeat(128, axis=0)
    image = np.random.default_rng(0).normal(100 + 56 * halves, 14)
    assert agreement(cluster_colors(image, labeling="color").labels, halves) < 0.98
    assert agreement(cluster_colors(image).labels, halves) > 0.999


@pytest.mark.parametrize("noise", [0.5, 2, 5])
def test_a_shaded_surface_is_one_class(noise):
    rng, halves = np.random.default_rng(0), np.repeat([[0, 1]], 64, axis=1).repeat(128, axis=0)
    shaded = np.array([[200, 60, 40], [50, 90, 190]])[halves] * rng.normal(1, 0.12, (128, 128, 1))
    assert agreement(cluster_colors(rng.normal(shaded, noise).clip(0, 255)).labels, halves) == 1


def test_the_corners_of_the_cube_survive():
    corners = np.array(list(itertools.product([0, 255], repeat=3)), np.uint8)
    clusters = cluster_colors(np.tile(corners, (8, 1, 1)).repeat(4, axis=1))
    np.testing.assert_array_equal(clusters.sizes, [32] * 8)
    assert sorted(map(tuple, clusters.means * 255)) == sorted(map(tuple, corners))


def test_a_small_flat_colour_is_found_beside_a_noisy_one():
    image = np.random.default_rng(0).normal(90, 15, (200, 200, 3)).clip(0, 255)
    image[:20, :20] = 220, 30, 128
    np.testing.assert_array_equal(cluster_colors(image).sizes, [39600, 400])


@given(generators, shapes(), channel_counts, st.sampled_from(["markov", "color"]))
def test_any_image_gets_a_consistent_result(rng, shape, n_channels, labeling):
    image, valid = rng.random((*shape, n_channels)) ** 3, rng.random(shape) < 0.8
    clusters = cluster_colors(image, mask=valid, labeling=labeling)
    classes = np.arange(1, clusters.n_classes + 1)
    assert clusters.labels.dtype == np.int32
    np.testing.assert_array_equal(clusters.labels > 0, valid)
    np.testing.assert_array_equal(np.bincount(clusters.labels.ravel())[1:], clusters.sizes)
    assert (np.diff(clusters.sizes, append=1) <= 0).all()
    assert clusters.histogram.sum() == valid.sum()
    np.testing.assert_array_equal(np.unique(clusters.basins), classes if valid.any() else [0])
    image[~valid] = np.nan
    again = cluster_colors(np.ma.masked_invalid(image), labeling=labeling)
    np.testing.assert_array_equal(again.labels, clusters.labels)


@given(small_scenes, generators)
def test_shuffling_pixels_leaves_the_classes_alone(image, rng):
    order = rng.permutation(64 * 64)
    plain = cluster_colors(image, labeling="color")
    shuffled = cluster_colors(image.reshape(-1, 3)[order].reshape(image.shape), labeling="color")
    np.testing.assert_array_equal(shuffled.basins, plain.basins)
    np.testing.assert_array_equal(shuffled.labels.ravel(), plain.labels.ravel()[order])


@given(small_scenes, st.permutations(range(3)))
def test_swapping_and_reversing_channels_keeps_the_classes(image, order):
    labels = cluster_colors(image, value_range=(0, 255)).labels
    for changed in (image[..., order], 255 - image):
        assert agreement(cluster_colors(changed, value_range=(0, 255)).labels, labels) > 0.999


@given(generators, st.integers(0, 2))
def test_closing_is_extensive_and_idempotent(rng, radius):
    landscape = rng.random((7, 8, 9), np.float32)
    closed = close(landscape, radius)
    assert (closed >= landscape).all()
    np.testing.assert_array_equal(close(closed, radius), closed)


@given(generators)
def test_an_increasing_map_keeps_the_basins_of_a_closing(rng):
    landscape = rng.integers(40, size=(8, 8, 8)).astype(np.float32)
    basins = catchment_basins(close(landscape, 1))
    np.testing.assert_array_equal(catchment_basins(close(np.log1p(landscape), 1)), basins)
    minima = local_minima(close(landscape, 1), connectivity=1)
    assert basins.max() == ndimage.label(minima)[1]


@given(generators, st.integers(0, 4), st.integers(0, 12))
def test_valleys_fill_to_the_first_level_that_is_deep_and_heavy_enough(rng, depth, mass):
    landscape = rng.integers(10, size=(3, 4, 5)).astype(np.float32)
    masses = rng.integers(4, size=landscape.shape, dtype=np.int32)
    expected = np.full_like(landscape, landscape.max())
    levels = np.unique(landscape)
    for level, next_level in reversed(list(itertools.pairwise(levels))):
        lakes, count = ndimage.label(landscape <= level)
        for lake in (lakes == number for number in range(1, count + 1)):
            shore = landscape[ndimage.binary_dilation(lake) & ~lake].min(initial=np.inf)
            if (
                max(shore, next_level) - landscape[lake].min() >= depth
                and masses[lake].sum() >= mass
            ):
                expected[lake] = landscape[lake].max()
    filled = _core.methods.cluster_colors.fill_minor_valleys(landscape, masses, depth, mass)
    np.testing.assert_array_equal(filled, expected)


@given(generators)
def test_every_basin_holds_pixels(rng):
    counts = rng.poisson(0.02, (12, 12, 12)).astype(np.int32)
    basins = histogram_basins(counts, sigma=1, closing_radius=0, min_depth=0, min_share=0)
    assert np.bincount(basins.ravel(), counts.ravel())[1:].all()


@given(generators, shapes(), channel_counts)
def test_histograms_and_moments_match_numpy(simd_level, rng, shape, n_channels):
    bands = rng.integers(256, size=(n_channels, *shape)).astype(np.float32) / 255
    points = bands.reshape(n_channels, -1).T.astype(np.float64)
    counts = np.histogramdd(points, 8, [(0, 1)] * n_channels)[0]
    np.testing.assert_array_equal(JointHistogram.of(Picture(bands), 8).counts, counts)
    moments = Moments.of(bands, np.ones(shape, np.int32), 1)
    np.testing.assert_allclose(moments.means[0], points.mean(axis=0))
    np.testing.assert_allclose(moments.covariances[0], np.cov(points.T, bias=True), atol=1e-12)


def random_field(rng, shape, n_channels):
    """Return the arguments of `relax` for four classes, and each class's cost at each pixel."""
    bands, means = rng.random((n_channels, *shape), np.float32), rng.random((4, n_channels), "f")
    factors = rng.normal(0, 0.2, (4, n_channels, n_channels))
    covariances = factors @ factors.mT + 0.01 * np.eye(n_channels)
    offsets = np.moveaxis(bands, 0, -1)[:, :, None] - means
    distances = np.einsum("hwki,kij,hwkj->hwk", offsets, np.linalg.inv(covariances), offsets)
    whitenings = np.linalg.inv(np.linalg.cholesky(covariances)).astype(np.float32)
    labels = rng.integers(5, size=shape, dtype=np.int32)
    return (bands, labels, means, whitenings), (distances + np.linalg.slogdet(covariances)[1]) / 2


def disagreements(labels):
    """Count, for each pixel and class, the valid neighbours of another class."""
    ring = np.ones((3, 3, 1))
    ring[1, 1] = 0
    others = (labels[..., None] != np.arange(1, 5)) & (labels[..., None] > 0)
    return ndimage.correlate(others * 1.0, ring, mode="constant")


def own(values, labels):
    return np.take_along_axis(values, labels[..., None] - 1, axis=2)[labels > 0, 0]


@given(generators, shapes(40), channel_counts, st.sampled_from([0, 0.5, 3]))
def test_relaxation_descends_to_a_local_minimum(simd_level, rng, shape, n_channels, beta):
    field, costs = random_field(rng, shape, n_channels)
    sweeps = [
        _core.methods.cluster_colors.relax(*field, beta, count) for count in (0, 1, 2, 3, 1000)
    ]
    energies = [own(costs + beta / 2 * disagreements(step), step).sum() for step in sweeps]
    assert (np.diff(energies) <= 1e-3).all()
    final = sweeps[1] if beta == 0 else sweeps[-1]
    np.testing.assert_array_equal(final > 0, field[1] > 0)
    local = costs + beta * disagreements(final)
    np.testing.assert_allclose(own(local, final), local.min(axis=2)[final > 0], atol=1e-3)


def test_a_class_that_the_relaxation_empties_gives_up_its_basin():
    image = np.random.default_rng(0).normal(100, 3, (64, 64))
    image[2::8, 2::8] = 140
    assert cluster_colors(image, labeling="color").n_classes == 2
    clusters = cluster_colors(image, beta=100)
    assert clusters.n_classes == 1
    assert (clusters.basins == 1).all()


@given(generators, st.integers(1, 6))
def test_merging_follows_ward(rng, n_groups):
    colors, sizes = rng.random((6, 3), np.float32), rng.integers(1, 9, 6)
    labels = np.repeat(np.arange(1, 7, dtype=np.int32), sizes)
    points = colors[labels - 1]
    groups = Moments.of(points.T[:, None], labels[None], 6).ward_groups(n_groups)
    expected = hierarchy.fcluster(hierarchy.ward(points), n_groups, "maxclust")
    assert agreement(groups[labels - 1], expected) == 1


def test_merged_classes_nest_and_keep_their_statistics():
    image = color_scene(6, 8, rng=0, side=96)[0]
    finer = clusters = cluster_colors(image, labeling="color", value_range=(0, 255))
    np.testing.assert_array_equal(clusters.merge(99).labels, clusters.labels)
    for count in range(5, 0, -1):
        merged = pickle.loads(pickle.dumps(clusters)).merge(count)
        assert merged.n_classes == count
        assert len(np.unique(merged.labels * 10 + finer.labels)) == finer.n_classes
        np.testing.assert_allclose(merged.means[0] * 255, image[merged.labels == 1].mean(0), 1e-6)
        in_basins = np.bincount(merged.basins.ravel(), merged.histogram.ravel())
        np.testing.assert_array_equal(in_basins[1:], merged.sizes)
        finer = merged


def test_threads_and_layout_change_nothing():
    image = color_scene(7, 20, rng=1, side=300, separation=4)[0]
    with hierseg.limit_threads(1):
        expected = cluster_colors(image)
    with hierseg.limit_threads(3):
        found = cluster_colors(np.moveaxis(image, 2, 0).copy(), channel_axis=0)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(found.covariances, expected.covariances)


@pytest.mark.parametrize(("n_channels", "n_panels"), [(1, 1), (2, 1), (3, 3)])
def test_the_histogram_is_drawn(n_channels, n_panels):
    pytest.importorskip("matplotlib")
    image = color_scene(3, 5, rng=0, side=64, n_channels=n_channels)[0]
    assert len(cluster_colors(image).plot().axes) == n_panels


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.ones((8, 8, 4)), {}, "4 channels"),
        (np.full((8, 8), np.nan), {}, "NaN"),
        (np.eye(3)[None], {"n_bins": 256}, "n_bins must be from 2 to 128"),
        (np.eye(8), {"labeling": "best"}, "labeling"),
        (np.eye(8), {"beta": -1}, "beta"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        cluster_colors(image, **options)


def test_the_core_refuses_inconsistent_arrays():
    core, bands, labels = (
        _core.methods.cluster_colors,
        np.ones((1, 2, 2), "f"),
        np.full((2, 2), -1, "i"),
    )
    for call in (
        lambda: core.count_cells(labels, 4),
        lambda: core.class_moments(bands, labels, 2),
        lambda: core.class_moments(bands, labels[:1], 2),
        lambda: core.histogram_cells(bands[:0], 8),
        lambda: core.relax(bands, labels, bands[0], bands, 1, 1),
        lambda: core.fill_minor_valleys(bands, labels[None, :1], 0, 0),
    ):
        with pytest.raises(ValueError, match=r"must|not|needs"):
            call()
