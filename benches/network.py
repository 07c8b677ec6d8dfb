"""The small models' networks, beside ONNX Runtime. Needs torch, onnx and onnxruntime."""

import functools
import logging
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization

import hierseg
from harness import print_table, race
from hierseg import _core
from hierseg.model import Network
from hierseg.training.layers import TorchNetwork

SHAPES = {"photo": (3, 400, 560), "objects": (3, 512, 512)}  # the photo with its margin


def peer_models(network, planes):
    """Return the network for ONNX Runtime, in 8 bits as its own tools make it, and in float32."""
    module, batch = TorchNetwork.starting_from(network).eval(), torch.tensor(planes[None])
    reader = SimpleNamespace(get_next=functools.partial(next, iter([{"x": planes[None]}]), None))
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
        torch.onnx.export(module, (batch,), exact, input_names=["x"], dynamo=False)
        quantization.quantize_static(
            exact, rounded, reader, per_channel=True, activation_type=quantization.QuantType.QUInt8
        )
        return rounded.read_bytes(), exact.read_bytes()


def peer(model, planes, n_threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    # Otherwise its idle threads would go on taking the cores while the other call runs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options)
    return functools.partial(session.run, None, {"x": planes[None]})


def at_level(level, network, planes):
    _core.runtime.set_simd_level(level)
    return network(planes)


def main():
    logging.disable(logging.WARNING)
    levels, rows = [x for x in _core.runtime.simd_levels() if x not in ("sse4.2", "baseline")], []
    for name, shape in SHAPES.items():
        rounded = hierseg.Model.shipped(name).networks["network"]
        layers = rounded.architecture
        exact = Network(layers, {key: rounded.weights[key] for key in layers.weight_shapes})
        planes = np.random.default_rng(0).standard_normal(shape, np.float32) / 16
        models = peer_models(exact, planes)
        ours, *_ = exact(planes).values()
        np.testing.assert_allclose(peer(models[1], planes, 1)()[0][0], ours, atol=1e-3)
        for kind, network, model in zip(("8", "32"), (rounded, exact), models, strict=True):
            for n_threads in sorted({1, _core.runtime.thread_count()}):
                calls = {x: functools.partial(at_level, x, network, planes) for x in levels}
                calls["peer"] = peer(model, planes, n_threads)
                with hierseg.limit_threads(n_threads):
                    times = race(calls, repeats=21).values()
                rows.append((name, kind, n_threads, *(f"{1e3 * t:.1f}" for t in times)))
    header = ("ms", "bits", "threads", *levels, f"ONNX Runtime {onnxruntime.__version__}")
    print_table(header, rows)


if __name__ == "__main__":
    main()
