"""The passes over an image's values, each against NumPy or Pillow."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hierseg import _core
from hierseg.picture import scaled
from hierseg.ranges.scales import as_stored, band_extremes
from seams import each_way
from strategies import generators, shapes

DTYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "i4", "u8", "f2", "f4", ">f4", "f8"]
wide_rows = st.tuples(st.integers(1, 3), st.integers(500, 1100))


@st.composite
def stored(draw):
    """(C, H, W) values of any type, interleaved or band after band."""
    rng, shape = draw(generators), draw(shapes() | wide_rows)
    values = rng.integers(100, size=(*shape, draw(st.sampled_from([1, 3, 4]))))
    bands = np.moveaxis(values.astype(draw(st.sampled_from(DTYPES))), -1, 0)
    return draw(st.sampled_from([bands, bands.copy(), bands[::-1, :, ::-1]]))


@given(stored(), generators, st.booleans())
def test_extremes_are_those_of_the_valid_pixels(simd_level, bands, rng, is_masked):
    valid = rng.random(bands.shape[1:]) < (0.02 if is_masked else 1)
    valid[-1, -1] = True
    expected = [[band[valid].min(), band[valid].max()] for band in bands]
    for extremes in each_way(lambda: band_extremes(bands, valid if is_masked else None)):
        np.testing.assert_array_equal(extremes, expected)


@given(generators, shapes() | wide_rows, st.sampled_from([np.nan, np.inf, -np.inf]))
def test_one_odd_value_is_found_unless_it_is_masked(rng, shape, odd):
    bands = rng.random((2, *shape))
    bands.flat[rng.integers(bands.size)] = odd
    with pytest.raises(ValueError, match="NaN or infinity"):
        band_extremes(bands, None)
    assert np.isfinite(band_extremes(bands, np.isfinite(bands).all(axis=0))).all()


@given(stored(), generators)
def test_scaling_matches_numpy(simd_level, bands, rng):
    ranges = rng.uniform(0, 100, (len(bands), 2))
    black, white = ranges.T[..., None, None]
    for values in each_way(lambda: scaled(bands, ranges)):
        np.testing.assert_allclose(values, np.clip((bands - black) / (white - black), 0, 1), 1e-6)


@given(generators, shapes(90), shapes(20))
def test_lanczos_matches_pillow(rng, shape, new_shape):
    band = rng.random(shape, np.float32)
    expected = Image.fromarray(band).resize(new_shape[::-1], Image.LANCZOS, reducing_gap=2)
    for (resized,) in each_way(lambda: _core.image.lanczos(band[None], new_shape)):
        np.testing.assert_allclose(resized, np.clip(expected, 0, 1), atol=1e-4)


@given(generators, st.tuples(st.integers(12, 200), st.integers(12, 200)))
def test_contrast_is_that_of_second_differences_between_blocks(rng, shape):
    bands, expected = rng.random((2, *shape), np.float32), np.zeros(3)
    for image in map(Image.fromarray, bands):
        for octave in range(3):
            blocks = np.asarray(image)
            step = max(min(blocks.shape) // 64, 1)
            for lines in (blocks[::step], blocks[:, ::step].T):
                expected[octave] += np.square(np.diff(lines, 2)).mean()
            image = image.reduce(2)
    for contrasts in each_way(lambda: _core.image.octave_contrasts(bands, 3)):
        np.testing.assert_allclose(contrasts, expected, rtol=1e-4)


@given(generators, shapes(70))
def test_functions_of_single_values_match_numpy(simd_level, rng, shape):
    planes = np.float32(rng.uniform(-1, 1, (2, 2, *shape)) * rng.choice([1, 10, 80]))[:, 0, ::-1]
    exact, offsets = np.float64(planes), np.float32([0.5, -1])
    for kernel, expected in [
        (_core.image.copy, exact),
        (_core.image.sigmoid, 1 / (1 + np.exp(-exact))),
        (_core.methods.objects.compress, 4 * exact / np.sqrt(1 + 4 * abs(exact))),
        (lambda values: _core.image.shift(values, offsets, 3), (exact.T - offsets).T * 3),
    ]:
        for values in each_way(functools.partial(kernel, planes)):
            np.testing.assert_allclose(values, expected, rtol=4e-7)


@given(generators, shapes(40))
def test_mirrored_planes_match_numpy(rng, shape):
    planes, margins = rng.random((2, *shape), np.float32)[..., ::-1], rng.integers(50, size=(2, 2))
    for mirrored in each_way(lambda: _core.image.mirrored(planes, margins.tolist())):
        np.testing.assert_array_equal(mirrored, np.pad(planes, [(0, 0), *margins], "symmetric"))


@given(generators, shapes(90), shapes(90), st.sampled_from(["BILINEAR", "BICUBIC"]))
def test_interpolation_matches_pillow(rng, shape, new_shape, kind):
    plane = rng.random(shape, np.float32)[:, ::-1]
    expected = Image.fromarray(plane).resize(new_shape[::-1], Image.Resampling[kind])
    for planes in each_way(lambda: _core.image.resize(plane[None], new_shape, kind == "BICUBIC")):
        np.testing.assert_allclose(planes[0], expected, atol=1e-5)


@given(stored(), generators)
def test_picked_pixels_lie_where_rows_cross_columns(bands, rng):
    rows, columns = (rng.integers(side, size=rng.integers(9)) for side in bands.shape[1:])
    for picked in each_way(lambda: _core.image.pick(as_stored(bands), rows, columns)):
        np.testing.assert_array_equal(picked, bands[:, rows][:, :, columns])


@given(generators, shapes(40), shapes(40))
def test_a_resized_mask_is_true_where_it_covers_a_true_pixel(rng, shape, new_shape):
    def covers(old, new):
        if new > old:
            return np.eye(old)[(2 * np.arange(new) + 1) * old // (2 * new)]
        return np.eye(new)[((2 * np.arange(old) + 1) * new - 1) // (2 * old)].T

    mask, (down, across) = rng.random(shape) < 0.1, map(covers, shape, new_shape)
    np.testing.assert_array_equal(_core.image.cover(mask, new_shape), down @ mask @ across.T > 0)
