"""The small models' networks, beside ONNX Runtime. Needs torch, onnx and onnxruntime."""

import functools
import io

import numpy as np
import onnxruntime
import torch

import hierseg
from harness import print_table, race
from hierseg import _core
from hierseg.training.layers import TorchNetwork

SHAPES = {"photo": (3, 336, 496), "objects": (3, 512, 512)}


def peer(network, planes, n_threads):
    module, file = TorchNetwork.starting_from(network).eval(), io.BytesIO()
    torch.onnx.export(module, (torch.tensor(planes[None]),), file, input_names=["x"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    # Otherwise its idle threads would go on taking the cores while the other call runs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return functools.partial(session.run, None, {"x": planes[None]})


def at_level(level, network, planes):
    _core.runtime.set_simd_level(level)
    return network(planes)


def main():
    levels, rows = _core.runtime.simd_levels()[:2], []
    for name, shape in SHAPES.items():
        network = hierseg.Model.shipped(name).networks["network"]
        planes = np.random.default_rng(0).standard_normal(shape, np.float32) / 4
        for n_threads in sorted({1, _core.runtime.thread_count()}):
            calls = {x: functools.partial(at_level, x, network, planes) for x in levels}
            calls["peer"] = peer(network, planes, n_threads)
            ours, *_ = network(planes).values()
            np.testing.assert_allclose(calls["peer"]()[0][0], ours, atol=1e-3)
            with hierseg.limit_threads(n_threads):
                times = race(calls, repeats=21).values()
            rows.append((name, n_threads, *(f"{1e3 * seconds:.1f}" for seconds in times)))
    print_table(("ms", "threads", *levels, f"ONNX Runtime {onnxruntime.__version__}"), rows)


if __name__ == "__main__":
    main()
