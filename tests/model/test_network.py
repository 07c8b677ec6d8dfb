import os
import pickle
import signal
import sys
import threading
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from numpy.lib.stride_tricks import sliding_window_view

import hierseg
from hierseg import Model, _core, read_image
from hierseg.model import Architecture, Input, Layer, Network, Output
from hierseg.model.encoder import image_network
from hierseg.model.network import sigmoid
from hierseg.model.photo import BORDER_NETWORK, CONTOUR_NETWORK
from hierseg.picture import Picture, as_picture
from hierseg.picture.windows import blend_windows
from strategies import generators

COFFEE = Path(hierseg.__file__).with_name("samples") / "coffee.png"


def random_architecture(rng, widths=(1, 4, 4, 9)):
    """Any list of layers on an image and on coarser features, with shortcuts where they fit."""
    inputs = (Input("image", int(rng.integers(1, 4))), Input("features", 4, cell=4))
    planes = {given.name: (given.channels, given.cell) for given in inputs}
    layers = []
    for index in range(rng.integers(1, 9)):
        source, size = str(rng.choice(list(planes))), int(rng.integers(1, 6))
        stride = 2 - size % 2
        channels, cell = int(rng.choice(widths)), planes[source][1] * stride
        if cell <= 16:
            fitting = [
                k for k, v in planes.items() if v in ((channels, cell), (channels, 2 * cell))
            ]
            shortcut = [None, *fitting][rng.integers(len(fitting) + 1)]
            options = {"size": size, "stride": stride, "rectify": rng.random() < 0.7}
            layers.append(Layer(f"layer.{index}", source, channels, shortcut=shortcut, **options))
            planes[layers[-1].name] = (channels, cell)
    sources = [layers[rng.integers(len(layers))].name, layers[-1].name]
    outputs = [
        Output(name, source, shuffle=planes[source][0] == 4 and planes[source][1] > 1)
        for name, source in zip("ab", sources, strict=True)
    ]
    return Architecture(inputs, layers, outputs, str(rng.choice(["zeros", "reflect"])))


def random_network(architecture, rng):
    shapes = architecture.weight_shapes.items()
    weights = {name: rng.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes}
    return Network(architecture, weights)


def random_inputs(architecture, rng, min_cells=1):
    sides = (min_cells + rng.integers(3, size=2)) * architecture.alignment
    shapes = [(given.channels, *sides // given.cell) for given in architecture.inputs]
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def slow_outputs(network, inputs):
    architecture, weights = network.architecture, network.weights
    mode = {"zeros": "constant", "reflect": "reflect"}[architecture.padding]
    planes = {given.name: x for given, x in zip(architecture.inputs, inputs, strict=True)}
    for layer in architecture.layers:
        padded = np.pad(planes[layer.source], [(0, 0)] + [((layer.size - 1) // 2,) * 2] * 2, mode)
        windows = sliding_window_view(padded, (layer.size, layer.size), (1, 2))
        windows = windows[:, :: layer.stride, :: layer.stride]
        result = np.einsum("ihwyx,yxio->ohw", windows, weights[f"{layer.name}.kernel"])
        result += weights[f"{layer.name}.bias"][:, None, None]
        if layer.shortcut:
            times = result.shape[1] // planes[layer.shortcut].shape[1]
            result += planes[layer.shortcut].repeat(times, 1).repeat(times, 2)
        planes[layer.name] = np.maximum(result, 0) if layer.rectify else result
    for output in architecture.outputs:
        result = planes[output.source]
        if output.shuffle:
            _, height, width = result.shape
            phases = result.reshape(-1, 2, 2, height, width)
            result = phases.transpose(0, 3, 1, 4, 2).reshape(-1, 2 * height, 2 * width)
        yield result


@given(generators)
def test_any_list_of_layers_matches_einsum(simd_level, rng):
    network = random_network(random_architecture(rng), rng)
    for inputs in (random_inputs(network.architecture, rng) for _ in range(2)):
        found = network(*inputs).values()
        for planes, expected in zip(found, slow_outputs(network, inputs), strict=True):
            np.testing.assert_allclose(planes, expected, atol=1e-4)


def in_bytes(network, inputs):
    """Give all the layers that can have them the peaks that they reach."""
    shape, returned = network.architecture, {x.source for x in network.architecture.outputs}
    layers = (x for x in shape.layers if x.rectify and x.channels % 4 == 0)
    peaks = {}
    for name in (layer.name for layer in layers if layer.name not in returned):
        probe = Network(replace(shape, outputs=(Output("x", name),)), network.weights)
        peaks[f"{name}.peaks"] = probe(*inputs)["x"].max(axis=(1, 2)) + np.float32(0.01)
    with mock.patch("hierseg.model.network.HAS_BYTE_PRODUCTS", True):
        return Network(shape, {**network.weights, **peaks})


@given(generators)
def test_any_list_of_layers_in_bytes_is_near_einsum(byte_level, rng):
    network = random_network(random_architecture(rng, widths=(4, 4, 8, 9)), rng)
    inputs = random_inputs(network.architecture, rng)
    found = in_bytes(network, inputs)(*inputs).values()
    for planes, expected in zip(found, slow_outputs(network, inputs), strict=True):
        np.testing.assert_allclose(planes, expected, atol=0.04 * max(abs(expected).max(), 1))


@given(generators)
def test_products_of_bytes_are_exact_up_to_the_largest(byte_level, rng):
    size, channels = int(rng.choice([1, 2, 3])), 4 * int(rng.integers(1, 4))
    layers = (
        Layer("bytes", "image", channels, size=1),
        Layer("sums", "bytes", 5, size=size, stride=2 - size % 2, rectify=False),
    )
    shape = Architecture((Input("image", channels),), layers, (Output("map", "sums"),))
    kernel = rng.integers(-63, 64, (size, size, channels, 5)).astype(np.float32)
    kernel[0, 0, :2] = 63 * rng.choice([-1, 1], 5)  # the largest pair makes the unit 1
    weights = {
        "bytes.kernel": np.eye(channels, dtype=np.float32)[None, None],
        "bytes.bias": np.zeros(channels, np.float32),
        "bytes.peaks": np.full(channels, 255, np.float32),
        "sums.kernel": kernel,
        "sums.bias": np.zeros(5, np.float32),
    }
    with mock.patch("hierseg.model.network.HAS_BYTE_PRODUCTS", True):
        network = Network(shape, weights)
    image = rng.uniform(-50, 400, (channels, *2 * rng.integers(1, 40, 2))).astype(np.float32)
    (expected,) = slow_outputs(network, [image.clip(0, 255).round()])
    np.testing.assert_array_equal(network(image)["map"], expected)


@pytest.mark.parametrize(("name", "output"), [("photo", "boundary"), ("objects", "masks")])
def test_bytes_hardly_change_what_a_shipped_network_finds(name, output):
    network = Model.shipped(name).networks["network"]
    shapes = network.architecture.weight_shapes
    exact = Network(network.architecture, {key: network.weights[key] for key in shapes})
    image = as_picture(read_image(COFFEE)[:256, 150:406]).bands - np.float32(0.5)
    errors = sigmoid(network(image)[output]) - sigmoid(exact(image)[output])
    assert len(network.weights) > len(shapes)
    assert np.sqrt(np.square(errors).mean()) < 0.015


@pytest.mark.parametrize(
    ("name", "peaks", "message"),
    [
        ("hidden", np.zeros(32), "above 0"),
        ("hidden", np.ones(28), "channels in fours"),
        ("score", np.ones(1), "rectified"),
    ],
)
def test_peaks_that_do_not_fit_are_refused(name, peaks, message):
    weights = random_network(BORDER_NETWORK, np.random.default_rng(0)).weights
    with (
        mock.patch("hierseg.model.network.HAS_BYTE_PRODUCTS", True),
        pytest.raises(ValueError, match=message),
    ):
        Network(BORDER_NETWORK, {**weights, f"{name}.peaks": np.float32(peaks)})


@given(generators)
def test_the_core_runs_what_torch_fitted_and_torch_resumes_it(rng):
    torch = pytest.importorskip("torch")
    from hierseg.training.layers import TorchNetwork

    architecture = CONTOUR_NETWORK if rng.random() < 0.2 else random_architecture(rng)
    inputs = random_inputs(architecture, rng, min_cells=3)  # torch reflects only once
    batch = [torch.from_numpy(np.stack([planes, -planes])) for planes in inputs]
    torch.manual_seed(0)
    module = TorchNetwork(architecture)
    with torch.no_grad():
        module(*batch)  # moves the normalisations off their starting values
        network = pickle.loads(pickle.dumps(module.export()))
        for twin in (module.eval(), TorchNetwork.starting_from(network)):
            for name, planes in network(*inputs).items():
                np.testing.assert_allclose(planes, twin(*batch)[name][0], atol=1e-4)


def test_a_flat_image_stays_exactly_flat(simd_level):
    layers = (Layer("first", "image", 5), Layer("second", "first", 5, shortcut="first"))
    shape = Architecture((Input("image", 3),), layers, (Output("map", "second"),), "reflect")
    planes = random_network(shape, np.random.default_rng(0))(np.full((3, 23, 70), 0.3, np.float32))
    assert not np.ptp(planes["map"], axis=(1, 2)).any()


@pytest.mark.parametrize(("shape", "margins"), [((48, 64), (32, 32)), ((16, 80), (0, 32))])
def test_a_margin_mirrors_all_but_thin_strips(shape, margins):
    model, (top, left) = Model.shipped("photo"), margins
    image = np.random.default_rng(0).random((3, *shape), np.float32)
    whole = model.networks["network"](np.pad(image, ((0, 0), (top,) * 2, (left,) * 2), "symmetric"))
    expected = whole["boundary"][:, top:, left:][:, : shape[0], : shape[1]]
    np.testing.assert_array_equal(image_network(model)(image)["boundary"], expected)


@pytest.mark.parametrize("width", [1, 75])
def test_a_single_row_gives_what_many_equal_ones_do(simd_level, width):
    network = Model.shipped("photo").networks["network"]
    row = np.random.default_rng(0).random((3, 1, width), np.float32) - np.float32(0.5)
    for name, planes in network(row.repeat(16, axis=1)).items():
        np.testing.assert_allclose(network(row)[name], planes[:, :1], atol=1e-4)


def test_any_size_is_mirrored_and_cropped():
    network = Model.shipped().networks["network"]
    image = np.random.default_rng(0).random((3, 21, 5), np.float32)
    whole = network(np.pad(image, ((0, 0), (0, 11), (0, 11)), "symmetric"))
    np.testing.assert_array_equal(network(image)["boundary"], whole["boundary"][:, :21, :5])
    np.testing.assert_array_equal(network(image)["embedding"], whole["embedding"][:, :6, :2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": "score"}, "does not come before"),
        ({"name": "features"}, "name of its own"),
        ({"size": 2}, "needs stride 2"),
        ({"size": 101}, "size of layer"),
        ({"channels": 0}, "channels of layer"),
        ({"channels": 10**6}, "too large"),
        ({"shortcut": "features"}, "shortcut"),
        ({"shortcut": "hidden"}, "shortcut"),
    ],
)
def test_layers_that_do_not_fit_are_refused(change, message):
    hidden, score = BORDER_NETWORK.layers
    with pytest.raises(ValueError, match=message):
        replace(BORDER_NETWORK, layers=(replace(hidden, **change), score))


def test_inputs_that_do_not_fit_are_refused():
    network = random_network(BORDER_NETWORK, np.random.default_rng(0))
    for inputs in ([], [np.ones((3, 2, 2), np.float32)], [np.ones((14, 0, 2), np.float32)]):
        with pytest.raises(ValueError, match=r"takes|empty"):
            network(*inputs)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.timeout(30)
@pytest.mark.usefixtures("_ctrl_c")
def test_ctrl_c_stops_a_network_that_would_run_for_minutes():
    layer = (np.zeros((15, 15, 8, 8), np.float32), np.zeros(8, np.float32), 1, True, 0, None, None)
    network = _core.image.Network([8], [layer] * 2000, [], False)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        network.run([np.zeros((8, 1000, 1000), np.float32)])


@pytest.mark.parametrize("shape", [(700, 1100), (1, 9000), (5000, 70), (1030, 999)])
def test_windows_blend_to_exactly_one(shape):
    bands = np.random.default_rng(0).random((1, *shape), np.float32)
    copy = lambda window: (window.bands.copy(), window.bands[:, ::4, ::4].copy())  # noqa: E731
    full, quarter = blend_windows(copy, Picture(bands), cells=(1, 4))
    np.testing.assert_allclose(full, bands, atol=1e-6)
    np.testing.assert_allclose(quarter, bands[:, ::4, ::4], atol=1e-6)
