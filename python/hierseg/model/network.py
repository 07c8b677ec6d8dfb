"""Run a fitted network in the core."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.model.layers import Architecture

Weights = Mapping[str, Floats]

LOWEST_LOGIT = -80  # `sigmoid` goes no lower
# On other processors, float32 is the faster.
HAS_BYTE_PRODUCTS = "avx2" in _core.runtime.simd_levels()


class Network:
    """An architecture with its weights, which are checked and packed once, here.

    Parameters
    ----------
    architecture : Architecture
    weights : mapping of str to ndarray of float32
        The arrays of `Architecture.weight_shapes`. A rectified layer may also have ``"peaks"``, the
        most that each of its channels can hold. It is then kept, and read, in 8 bits.
    """

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        check_shapes(weights, architecture.weight_shapes)
        self.architecture, self.weights = architecture, weights
        number = {name: index for index, name in enumerate(architecture.planes)}
        layers = [
            (
                weights[f"{layer.name}.kernel"],
                weights[f"{layer.name}.bias"],
                layer.stride,
                bool(layer.rectify),
                number[layer.source],
                None if layer.shortcut is None else number[layer.shortcut],
                weights.get(f"{layer.name}.peaks") if HAS_BYTE_PRODUCTS else None,
            )
            for layer in architecture.layers
        ]
        outputs = [(number[output.source], bool(output.shuffle)) for output in architecture.outputs]
        channels = [given.channels for given in architecture.inputs]
        self.packed = _core.image.Network(
            channels, layers, outputs, architecture.padding == "reflect"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.architecture, dict(self.weights))

    def __call__(self, *inputs: Floats) -> dict[str, Floats]:
        """Map (C, H, W) planes for each input to planes for each output, by name.

        The inputs are mirrored at the bottom and right up to the coarsest cell, and the outputs
        are cropped to the cells that the first input touches.
        """
        given, alignment = self.architecture.inputs, self.architecture.alignment
        if len(inputs) != len(given):
            raise ValueError(f"the network takes {[one.name for one in given]}")
        height, width = (side * given[0].cell for side in inputs[0].shape[1:])
        # Copies of a reflected row would all give the same.
        is_line = height == 1 and self.architecture.padding == "reflect"
        padded = [
            mirrored(planes, alignment // one.cell, only_across=is_line)
            for planes, one in zip(inputs, given, strict=True)
        ]
        outputs = zip(self.architecture.output_planes, self.packed.run(padded), strict=True)
        return cropped(self.architecture, dict(outputs), height, width)


def cropped(
    architecture: Architecture, outputs: dict[str, Floats], height: int, width: int
) -> dict[str, Floats]:
    """Keep the cells of each output that the first so many pixels touch."""
    return {
        name: outputs[name][:, : -(-height // cell), : -(-width // cell)]
        for name, (_, cell) in architecture.output_planes.items()
    }


def mirrored(planes: Floats, multiple: int, *, only_across: bool = False) -> Floats:
    """Extend (C, H, W) planes at the bottom and right, to sides in a `multiple`."""
    down, across = (-side % multiple for side in planes.shape[1:])
    down = 0 if only_across else down
    return _core.image.mirrored(planes, ((0, down), (0, across))) if down or across else planes


def check_shapes(arrays: Weights, shapes: Mapping[str, tuple[int, ...]], prefix: str = "") -> None:
    """Check that each of the `shapes` has its array, whose name may have a `prefix`."""
    for name, shape in shapes.items():
        if prefix + name not in arrays or arrays[prefix + name].shape != shape:
            raise ValueError(f"the model needs an array {prefix + name!r} of shape {shape}")


def check_networks(
    model: str, architectures: Mapping[str, Architecture], standards: Mapping[str, Architecture]
) -> None:
    """Check that a `model` has networks that take and give what the `standards` do."""
    for name, standard in standards.items():
        if name not in architectures:
            raise ValueError(f"{model} needs a network named {name!r}")
        found, wanted = architectures[name], standard.output_planes
        if found.inputs[0] != standard.inputs[0] or wanted.items() - found.output_planes.items():
            raise ValueError(f"network {name!r} must map {standard.inputs[0]} to {wanted}")


def sigmoid(logits: Floats) -> Floats:
    values = np.asarray(logits, np.float32)
    planes = values if values.ndim == 3 else values.reshape(1, 1, -1)
    return _core.image.sigmoid(planes).reshape(values.shape)
