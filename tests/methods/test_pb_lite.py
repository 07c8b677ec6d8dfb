import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import hierseg
from hierseg import _core, pb_lite
from hierseg.cues import half_disc_gradient, ring_gradient
from hierseg.methods.baselines import canny, sobel
from hierseg.methods.pb_lite import color_map, derivative_filters, label_contrast
from shared_data import dataset
from strategies import generators, shapes

DETECTORS = [pb_lite, canny, sobel]


def step(left, right):
    """Return an image with a vertical edge whose steepest column is 32."""
    colors = np.array([left, np.add(left, right) / 2, right])
    return np.repeat([np.repeat(colors, [32, 1, 31], axis=0)], 48, axis=0)


@pytest.mark.parametrize("detect", DETECTORS)
@given(generators, shapes(), st.sampled_from([1, 2, 3, 5]))
def test_edges_lie_in_the_unit_range_and_ignore_masked_pixels(detect, rng, shape, n_bands):
    image, valid = rng.random((*shape, n_bands)), rng.random(shape) < rng.choice([0, 0.7, 1])
    edges = detect(image, mask=valid, channel_axis=2)
    assert (edges.shape, edges.dtype) == (shape, np.float32)
    assert 0 <= edges.min() <= edges.max() <= 1
    assert not edges[~valid].any()
    image[~valid] = np.nan
    np.testing.assert_array_equal(detect(np.ma.masked_invalid(image), channel_axis=2), edges)


@pytest.mark.parametrize("detect", DETECTORS)
@given(st.tuples(*[st.integers(0, 255)] * 3), shapes())
def test_a_constant_image_has_no_edges(detect, color, shape):
    assert not detect(np.full((*shape, 3), color, np.uint8), channel_axis=2).any()


@pytest.mark.parametrize("detect", DETECTORS)
@pytest.mark.parametrize("colors", [(0, 255), ((200, 60, 60), (60, 131, 60))])
def test_a_step_is_one_thin_line_even_at_equal_brightness(detect, colors):
    image = step(*colors)
    for edges in (detect(image), detect(image.swapaxes(0, 1)).T):
        np.testing.assert_array_equal(edges > 0, np.indices(edges.shape)[1] == 32)


def test_thresholds_are_contrasts_at_every_sigma():
    image = np.repeat([[0.25] * 40 + [0.75] * 40], 8, axis=0)
    options = {"thresholds": [0.1, 0.4, 0.55, 0.9], "value_range": (0, 1)}
    assert sobel(image, **options).max() == 0.5
    assert [canny(image, sigmas=sigma, **options).max() for sigma in (1, 3, 9)] == [0.5] * 3


@given(generators, shapes(), st.sampled_from(["l2", "max"]), st.booleans())
def test_pb_lite_is_zero_wherever_canny_is(rng, shape, combine, dither):
    image = rng.random(shape)
    edges = pb_lite(image, combine=combine, dither=dither)
    assert (edges**2 <= canny(image) + 1e-6).all()
    assert not edges[canny(image) == 0].any()


def test_edges_inside_a_texture_count_for_less_than_its_border():
    image = np.zeros((96, 192))
    image[:, :96] = np.arange(96)[:, None] // 4 % 2
    image[:, 96:] = 0.5 + 0.5 * (np.arange(96) // 4 % 2)
    image = ndimage.gaussian_filter(image, 0.7)

    def border_to_stripes(edges):
        return edges[20:-20, 93:99].max(axis=1).mean() / edges[20:-20, 20:60].max()

    assert border_to_stripes(pb_lite(image)) > 1 > border_to_stripes(canny(image))


@given(generators, shapes(40), st.sampled_from(["l2", "max"]))
def test_renaming_labels_keeps_their_contrast(rng, shape, combine):
    labels, names = rng.integers(16, size=shape, dtype=np.uint8), rng.permutation(16)
    contrast = label_contrast([labels], combine=combine)
    assert 0 <= contrast.min() <= contrast.max() <= 1
    renamed = label_contrast([names[labels].astype(np.uint8)], combine=combine)
    np.testing.assert_allclose(renamed, contrast, atol=1e-4)


@given(generators)
def test_a_quarter_turn_turns_the_contrast(rng):
    # Pooling divides these sides evenly. The rings are left out: their samples are off centre.
    labels = rng.integers(4, size=(6, 8), dtype=np.uint8).repeat(6, axis=0).repeat(5, axis=1)
    turned = label_contrast([np.rot90(labels)], rings=False)
    np.testing.assert_allclose(turned, np.rot90(label_contrast([labels], rings=False)), atol=1e-4)


def test_chi_squared_runs_from_equal_to_disjoint():
    distance = np.hypot(*(np.indices((41, 41)) - 20))
    assert ring_gradient(distance <= 10 / 2**0.5, radius=10)[20, 20] > 0.8
    assert half_disc_gradient(distance <= 7, radius=10)[20, 20].max() < 1e-5
    assert label_contrast([np.zeros((9, 9), np.uint8)]).max() < 1e-5


def test_the_filters_ignore_brightness_and_have_one_norm():
    filters = derivative_filters()
    np.testing.assert_allclose(filters.sum(axis=(1, 2)), 0, atol=1e-12)
    np.testing.assert_allclose(abs(filters).sum(axis=(1, 2)), 1)


def test_dithering_removes_the_false_contours_of_a_ramp():
    ramp = np.tile(np.linspace(0, 1, 800, dtype=np.float32), (1, 64, 1))
    dithered, banded = (
        label_contrast([color_map(ramp, np.arange(800), dither=dither)])[:, 100:-100].max()
        for dither in (True, False)
    )
    assert dithered < banded / 2


@given(generators, shapes(), st.sampled_from([1, 3]), st.integers(1, 16))
def test_dither_is_floyd_steinberg(simd_level, rng, shape, n_bands, n_colors):
    bands, palette = rng.random((n_bands, *shape), "f"), rng.random((n_colors, n_bands), "f")
    indices = _core.methods.pb_lite.dither(bands, palette)
    wanted = np.pad(np.moveaxis(bands, 0, -1).astype(float), [(0, 1), (1, 1), (0, 0)])
    shares = np.array([[0, 0, 7], [3, 5, 1]])[..., None] / 16
    for (y, x), index in np.ndenumerate(indices):
        errors = wanted[y, x + 1].clip(palette.min(axis=0), palette.max(axis=0)) - palette
        distances = np.linalg.norm(errors, axis=1)
        assert distances[index] <= distances.min() + 1e-4
        wanted[y : y + 2, x : x + 3] += shares * errors[index]


@given(generators, shapes(), st.sampled_from([0.25, 0.5, 1]))
def test_hysteresis_counts_what_each_threshold_finds(rng, shape, ratio):
    strength, thresholds = rng.random(shape, "f") ** 4, np.sort(rng.random(6, "f")) + 0.01
    expected = sum(
        ndimage.binary_propagation(strength >= high, np.ones((3, 3)), strength >= ratio * high)
        for high in thresholds
    )
    found = _core.methods.pb_lite.hysteresis_levels(strength, thresholds, ratio)
    np.testing.assert_array_equal(found, expected)


def test_threads_change_nothing():
    image = np.random.default_rng(0).random((150, 90, 3))
    with hierseg.limit_threads(1):
        expected = pb_lite(image)
    with hierseg.limit_threads(3):
        np.testing.assert_array_equal(pb_lite(image), expected)


def test_pb_lite_beats_its_baselines_on_bsds():
    root = dataset("bsds500")
    paths = sorted((root / "images" / "val").glob("*.jpg"))[::12]
    images = [hierseg.read_image(path) for path in paths]
    truths = [root / "groundTruth" / "val" / f"{path.stem}.mat" for path in paths]
    ours, *baselines = (
        hierseg.evaluate(list(map(detect, images)), truths, n_thresholds=11, kind="edges").ods
        for detect in DETECTORS
    )
    assert ours > max(0.58, *baselines)


@pytest.mark.parametrize(
    ("detect", "options"),
    [
        (pb_lite, {"combine": "sum"}),
        (canny, {"sigmas": [0]}),
        (canny, {"thresholds": []}),
        (sobel, {"thresholds": [0.1, np.nan]}),
    ],
)
def test_bad_options_are_named(detect, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        detect(np.eye(8), **options)


def test_the_core_refuses_inconsistent_arrays():
    bands = np.ones((3, 2, 2), np.float32)
    for call in (
        lambda: _core.methods.pb_lite.dither(bands, np.ones((17, 3), np.float32)),
        lambda: _core.methods.pb_lite.dither(bands[:2], bands[0]),
        lambda: _core.methods.pb_lite.hysteresis_levels(bands[0], np.float32([2, 1]), 0.5),
        lambda: _core.methods.pb_lite.hysteresis_levels(bands[0], np.float32([1]), 0),
    ):
        with pytest.raises(ValueError, match="must"):
            call()
