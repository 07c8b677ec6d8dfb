import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from hierseg import Model, _core
from hierseg.methods.learned import first_stage
from hierseg.model.network import contour_network
from hierseg.picture import Picture, as_picture
from hierseg.picture.windows import blend_windows
from scenes import photo
from strategies import generators


@given(
    generators,
    st.tuples(st.integers(1, 12), st.integers(1, 40)),
    st.sampled_from([(1, 1), (3, 1), (2, 2), (4, 2)]),
    st.tuples(st.integers(1, 5), st.integers(1, 9)),
    st.sampled_from([None, 1, 2]),
    st.booleans(),
)
def test_convolution_matches_einsum(simd_level, rng, half, step, channels, shortcut_cell, rectify):
    (size, stride), (height, width) = step, np.multiply(half, 2)
    planes = rng.standard_normal((channels[0], stride * height, stride * width), np.float32)
    kernel = rng.standard_normal((size, size, *channels), np.float32)
    bias = rng.standard_normal(channels[1], np.float32)
    padded = np.pad(planes, [(0, 0)] + [((size - 1) // 2,) * 2] * 2)
    windows = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
    expected = np.einsum("ihwyx,yxio->ohw", windows, kernel) + bias[:, None, None]
    shortcut = None
    if shortcut_cell:
        shape = (channels[1], height // shortcut_cell, width // shortcut_cell)
        shortcut = rng.standard_normal(shape, np.float32)
        expected += shortcut.repeat(shortcut_cell, 1).repeat(shortcut_cell, 2)
    found = _core.image.convolve(planes, kernel, bias, stride, rectify, shortcut)
    np.testing.assert_allclose(found, np.maximum(expected, 0) if rectify else expected, atol=1e-4)


def test_the_core_runs_the_network_that_torch_fitted(simd_level):
    torch = pytest.importorskip("torch")
    from hierseg.training.network import ContourNetwork

    torch.manual_seed(0)
    network, rgb = ContourNetwork(), torch.rand(2, 3, 32, 48)
    with torch.no_grad():
        network(rgb)  # moves the normalisations off their starting values
        expected = network.eval()(rgb)
    for found, wanted in zip(
        contour_network(network.export(), rgb[0].numpy()), expected, strict=True
    ):
        np.testing.assert_allclose(found, wanted[0], atol=1e-4)


@pytest.mark.parametrize("shape", [(700, 1100), (1, 9000), (5000, 70), (1030, 999)])
def test_windows_blend_to_exactly_one(shape):
    bands = np.random.default_rng(0).random((1, *shape), np.float32)
    copy = lambda window: (window.bands.copy(), window.bands[:, ::4, ::4].copy())  # noqa: E731
    full, quarter = blend_windows(copy, Picture(bands), cells=(1, 4))
    np.testing.assert_allclose(full, bands, atol=1e-6)
    np.testing.assert_allclose(quarter, bands[:, ::4, ::4], atol=1e-6)


def test_border_features_of_merged_regions_match_their_pixels():
    model, picture = Model.shipped(), as_picture(photo())
    stage = first_stage(model.part("network"), picture).advance(model.part("learned.color"))
    live, pooled, sides = stage.borders()
    regions = stage.regions[stage.graph.basins - 1]
    borders = _core.partition.Borders(regions + 1)
    order = np.lexsort(borders.pairs().T[::-1])
    assert (borders.pairs()[order] == sides.T).all()
    features = stage.features(live, pooled, sides)
    np.testing.assert_allclose(np.exp(features[2]), borders.lengths()[order], rtol=1e-5)
    areas = np.sort(np.bincount(regions.ravel())[sides], axis=0)
    np.testing.assert_allclose(np.exp(features[5:7]), areas, rtol=1e-5)
