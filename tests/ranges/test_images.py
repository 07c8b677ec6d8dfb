"""The rule for black and white: what must not change the regions, and what must be found."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.metrics import adapted_rand_error

import hierseg
from hierseg._space import Bands, GeoImage
from hierseg._space.grid import Grid
from hierseg.draw import as_rgb
from hierseg.io.source import open_source
from hierseg.picture import as_picture
from hierseg.ranges import Sample, image_ranges
from hierseg.tiled.raster import Raster
from hierseg.tiled.survey import survey
from scenes import disc, iou, photo
from shared_data import dataset
from strategies import generators, shapes

ROWS, COLUMNS = np.indices((150, 150))
RADIUS = np.hypot(ROWS % 50 - 25, COLUMNS % 50 - 25)  # from the centres of nine cells
CELLS = RADIUS < 15
FEW = settings(max_examples=12)


def frame(rng, signal, ground=100):
    return rng.poisson(ground + signal).astype(np.uint16)


def count_cells(image, radius=0, model=None, **level):
    """The cells that have a region of their own at `radius` from their centres."""
    labels = hierseg.segment(image, model=model).cut(**level)
    return len(set(labels[25::50, 25 + radius :: 50].ravel()) - set(labels[50::50, 50::50].ravel()))


def ranges(image, **options):
    return image_ranges(Sample.of(np.moveaxis(np.atleast_3d(image), 2, 0), None), **options)


@FEW
@given(generators, st.integers(1, 4), st.sampled_from([0, 65535]), st.sampled_from([0, 30_000]))
def test_outlying_specks_leave_the_rest_as_it_was(rng, side, value, offset):
    clean = frame(rng, 300 * CELLS) + offset
    spoilt, is_speck = clean.copy(), np.zeros(clean.shape, bool)
    for row, column in rng.integers(0, 146, (3, 2)):
        is_speck[row : row + side, column : column + side] = True
    spoilt[is_speck] = value
    assert np.abs(as_picture(spoilt).bands - as_picture(clean).bands)[0, ~is_speck].max() < 0.2
    assert count_cells(spoilt) == 9


@pytest.mark.parametrize("blur", [0, 1])
@pytest.mark.parametrize("brightness", [3, 4, 5, 20, 200])
def test_one_very_bright_cell_hides_no_other(brightness, blur):
    signal = 300.0 * CELLS * np.where(disc(CELLS.shape, 20), brightness, 1)
    assert count_cells(frame(np.random.default_rng(0), ndimage.gaussian_filter(signal, blur))) == 9


def test_outliers_are_left_out_of_8_bit_pictures_too():
    dim = np.uint8(frame(np.random.default_rng(0), 300 * CELLS) // 20)
    dim[3:6, 3:6] = 255
    assert count_cells(dim) == 9
    colors = photo() / 255
    colors[3, 3], colors[9:11, 9:11] = 1e4, -9999
    assert ranges(colors).tolist() == [[0, 1]] * 3


@FEW
@given(generators, st.floats(-9, 9), st.floats(-1000, 1000), st.sampled_from(["f4", "f8"]))
def test_a_gain_and_an_offset_change_no_measurement(rng, exponent, offset, dtype):
    counts = frame(rng, 300 * CELLS)
    changed = ((counts + 300 * offset) * 10**exponent).astype(dtype)
    if np.ptp(ranges(changed)) not in (1, 255, 4095, 65535):
        assert_allclose(as_picture(changed).bands, as_picture(counts).bands, atol=0.02)
    expected, found = (hierseg.segment(image).cut() for image in (counts, changed))
    assert adapted_rand_error(expected, found)[0] < 0.02


@pytest.mark.parametrize(("gain", "offset"), [(2, 0), (3, 0), (1e-9, 0), (2, -1), (900, 20_000)])
def test_a_gain_and_an_offset_hardly_change_a_photograph(gain, offset):
    changed = photo() / 255 * gain + offset
    assert_allclose(as_picture(changed).bands, photo().transpose(2, 0, 1) / 255, atol=0.01)


def test_small_whole_numbers_are_not_a_black_picture():
    assert count_cells(2.0 * CELLS) == count_cells(np.uint8(3 * CELLS)) == 9


@pytest.mark.parametrize("has_hot_pixels", [False, True])
@pytest.mark.parametrize("noise", [0, 10])
def test_a_few_small_objects_on_an_empty_ground_are_found(noise, has_hot_pixels):
    centres = [(40, 60), (200, 310), (350, 100)]
    spots = [disc((400, 400), 6, centre) for centre in centres]
    image = np.random.default_rng(0).normal(500 + 400 * sum(spots), noise).astype(np.uint16)
    if has_hot_pixels:
        image[[9, 99, 300], [9, 201, 30]] = 65535
    labels = hierseg.segment(image).cut()
    for spot, centre in zip(spots, centres, strict=True):
        assert iou(labels == labels[centre], spot) > 0.7


def test_sparse_spots_on_uneven_ground_keep_their_peaks():
    spots = ndimage.gaussian_filter(1.0 * ((ROWS % 75 == 30) & (COLUMNS % 75 == 30)), 2.5)
    image = frame(np.random.default_rng(0), 5000 * spots / spots.max() + ROWS)
    assert ranges(image)[0, 1] > 0.8 * image.max()


@pytest.mark.parametrize("n_bands", [1, 3, 5])
def test_noise_is_not_stretched_into_regions(n_bands):
    noise = np.random.default_rng(0).poisson(1000, (150, 150, n_bands))
    assert hierseg.segment(noise).cut().max() == 1


@pytest.mark.parametrize("divisor", [1, 25])
@pytest.mark.parametrize("order", [[0, 1], [0, 1, 2], [2, 0, 1], [1, 0, 0, 2], [0, 0, 1, 2, 2]])
def test_a_dim_channel_counts_beside_a_bright_one(order, divisor):
    rng = np.random.default_rng(0)
    channels = np.dstack(
        [frame(rng, signal) for signal in (6000 * (RADIUS < 6), 400 * CELLS, 0 * CELLS)]
    )
    image = channels[..., order] // divisor
    assert count_cells(image, radius=11, model="photo", n_regions=19) == 9
    # The objects model takes either each cell or the bright spot in it.
    assert hierseg.segment(image).objects().max() == 9
    picture = as_rgb(image).astype(int)
    assert np.abs(picture[25, 36] - picture[0, 0]).max() > 40


def test_colours_keep_their_hue_unless_the_file_calls_them_measurements():
    tinted = photo() * [40.0, 30.0, 7.0]
    assert len(np.unique(ranges(tinted), axis=0)) == 1
    measured = GeoImage(tinted).described(bands=Bands(("", "", "")))
    assert as_picture(tinted).bands[2].max() < 0.2
    assert as_picture(measured).bands[2].max() == as_rgb(measured)[..., 2].max() / 255 == 1


@given(
    shapes(30).flatmap(
        lambda shape: arrays(np.float64, (*shape, 3), elements=st.floats(-1e30, 1e30))
    )
)
def test_any_finite_values_give_a_picture(image):
    bands = as_picture(image).bands
    assert 0 <= bands.min() <= bands.max() <= 1


@FEW
@given(generators, st.integers(17, 150), st.integers(1, 4), st.booleans())
def test_tiles_give_the_range_of_the_whole(rng, side, n_bands, is_masked):
    bands = [frame(rng, rng.integers(9000) * (rng.integers(20) > RADIUS)) for _ in range(n_bands)]
    image = np.dstack(bands)[:, :139]
    image[7:9, 70:72] = 65535
    valid = ~disc(image.shape[:2], 60 * is_masked, (20, 20))
    masked = np.ma.MaskedArray(image, np.dstack([~valid] * n_bands))
    tones = survey(
        Raster(open_source(masked)), Grid(valid.shape, side), None, image_ranges, progress=False
    ).tones
    assert_array_equal(tones.value_range, image_ranges(Sample.of(np.moveaxis(image, 2, 0), valid)))


def test_the_sample_of_a_huge_raster_is_bounded():
    tile = Sample.of(np.zeros((3, 1000, 1000), np.uint8), None, shape=(200_000, 200_000))
    assert tile.values.size * 200**2 < 2e6


def test_benchmark_photographs_are_taken_as_they_are():
    for path in sorted((dataset("bsds500") / "images" / "val").glob("*.jpg")):
        assert ranges(hierseg.read_image(path)).tolist() == [[0, 255]] * 3


def test_a_satellite_scene_gives_fields_and_a_picture():
    scene = hierseg.read_image(dataset("geotiff_multiband") / "val/images/sentinel2_8band.tif")
    assert 80 < hierseg.segment(scene, model="photo").cut().max() < 200
    assert hierseg.segment(scene).objects().max() > 200
    assert 60 < as_rgb(scene).mean() < 160


@pytest.mark.parametrize("shape", [(40, 64, 64), (64, 64, 64), (200, 128, 128), (30, 64, 80)])
def test_a_stack_of_planes_is_refused_until_its_axis_is_named(shape):
    with pytest.raises(ValueError, match=r"stack of planes.*channel_axis"):
        as_picture(np.zeros(shape))
    described = GeoImage(np.zeros(shape)).described(bands=Bands(("",) * shape[2]))
    assert as_picture(described).shape == as_picture(described.data, channel_axis=2).shape


@pytest.mark.parametrize("shape", [(64, 64, 40), (86, 83, 204), (128, 54, 51), (48, 64, 100)])
def test_many_bands_are_not_a_stack(shape):
    assert as_picture(np.zeros(shape)).shape == shape[:2]


@pytest.mark.parametrize("share", [0.02, 0.3, 0.8])
@pytest.mark.parametrize(("fill", "dtype"), [(-9999, "f4"), (-9999, "i2"), (-32768, "i2")])
def test_a_nodata_value_that_is_not_declared_flattens_nothing(fill, dtype, share):
    heights = frame(np.random.default_rng(0), 300 * CELLS).astype(dtype)
    is_gap = np.indices(heights.shape)[1] < share * heights.shape[1]
    filled = as_picture(np.where(is_gap, np.array(fill, dtype), heights)).bands[0]
    assert_allclose(filled[~is_gap], as_picture(heights, mask=~is_gap).bands[0][~is_gap], atol=0.04)
