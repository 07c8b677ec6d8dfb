import os
import pickle
import signal
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.lib.stride_tricks import sliding_window_view

from hierseg import Model, _core
from hierseg.model import Architecture, Input, Layer, Network, Output
from hierseg.model.encoder import image_network
from hierseg.model.photo import BORDER_NETWORK, CONTOUR_NETWORK
from hierseg.picture import Picture
from hierseg.picture.windows import blend_windows
from strategies import generators


def random_architecture(rng):
    """Any list of layers on an image and on coarser features, with shortcuts where they fit."""
    inputs = (Input("image", int(rng.integers(1, 4))), Input("features", 4, cell=4))
    planes = {given.name: (given.channels, given.cell) for given in inputs}
    layers = []
    for index in range(rng.integers(1, 9)):
        source, size = str(rng.choice(list(planes))), int(rng.integers(1, 6))
        stride = 2 - size % 2
        channels, cell = int(rng.choice([1, 4, 4, 9])), planes[source][1] * stride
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
def test_ctrl_c_stops_a_network_that_would_run_for_minutes():
    layer = (np.zeros((15, 15, 8, 8), np.float32), np.zeros(8, np.float32), 1, True, 0, None)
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
