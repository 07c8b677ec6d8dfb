"""Measure how large a network's values get, so that the core can run it in 8 bits."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hierseg._base.types import Floats
from hierseg.model import Network, Output

_LEAST_SHARE = 1 / 8  # of the layer's median peak, since other images may wake a quiet channel


def with_peaks(network: Network, images: Iterable[Floats], *, headroom: float = 1) -> Network:
    """Give each hidden, rectified layer the peaks that its channels reach on (C, H, W) `images`.

    Those that it has are never lowered, since clipping does more harm than coarser steps.
    """
    shape = network.architecture
    returned = {output.source for output in shape.outputs}
    names = [
        layer.name
        for layer in shape.layers
        if layer.rectify and layer.name not in returned and not layer.channels % 4
    ]
    probe = Network(
        replace(shape, outputs=tuple(Output(name, name) for name in names)),
        {name: network.weights[name] for name in shape.weight_shapes},
    )
    seen = [[planes.max(axis=(1, 2)) for planes in probe(image).values()] for image in images]
    weights = dict(network.weights)
    for name, each in zip(names, zip(*seen, strict=True), strict=True):
        peaks = np.maximum(headroom * np.max(each, axis=0), weights.get(f"{name}.peaks", 0))
        weights[f"{name}.peaks"] = np.maximum(peaks, _LEAST_SHARE * np.median(peaks) or 1)
    return Network(shape, weights)
