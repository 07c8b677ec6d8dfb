"""What a model of the kind ``"photo"`` holds, and the networks that `hierseg.train` gives it."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import numpy as np

from hierseg.model.layers import Architecture, Input, Layer, Output, Padding, Planes
from hierseg.model.network import Weights, check_networks, check_shapes

Palette = Literal["color", "grey"]
# Volumes that are seen along all axes, and those that are seen only from above.
Depth = Literal["volume", "planes"]

EMBEDDING = Planes(channels=16, cell=4)
MARGIN = 32  # pixels of mirrored image that a new model sees around a picture
N_STAGES = 3  # of merging
N_KNOTS = 33  # of the calibration


def palette_of(n_bands: int) -> Palette:
    """Tell which of a model's two sets of numbers serves an image of so many bands."""
    return "color" if n_bands >= 3 else "grey"


def stage_names(subject: Palette | Depth) -> list[str]:
    """Name the networks that score borders, in order."""
    return [f"learned.{subject}.stage.{index}" for index in range(N_STAGES)]


def u_net(encoder: Sequence[tuple[int, int]], decoder: Sequence[int]) -> list[Layer]:
    """List the layers of a U-Net on ``"image"``, in which ``"blend.k"`` has cells of 2^(k + 1).

    The `encoder` has (channels, layers) for each halving, and the `decoder` has channels for all
    of those levels but the coarsest.
    """
    layers, encoded, last = [], [], "image"
    for level, (channels, depth) in enumerate(encoder):
        size = 2 if level else 4
        layers.append(Layer(f"encoder.{level}.0", last, channels, size=size, stride=2))
        for index in range(1, depth):
            last = layers[-1].name
            layers.append(Layer(f"encoder.{level}.{index}", last, channels, shortcut=last))
        encoded.append(last := layers[-1].name)
    for level, channels in reversed(list(enumerate(decoder))):
        lift, skip = f"lift.{level}", f"skip.{level}"
        layers += [
            Layer(lift, layers[-1].name, channels, size=1, rectify=False),
            Layer(skip, encoded[level], channels, size=1, shortcut=lift),
            Layer(f"blend.{level}", skip, channels),
        ]
    return layers


def _contour_network(encoder: Sequence[tuple[int, int]], padding: Padding) -> Architecture:
    layers = (
        *u_net(encoder, decoder=(16, 32, 64)),
        Layer("boundary", "blend.0", 4, rectify=False),
        Layer("embedding", "blend.1", EMBEDDING.channels, size=1, rectify=False),
    )
    outputs = (Output("boundary", "boundary", shuffle=True), Output("embedding", "embedding"))
    return Architecture((Input("image", 3),), layers, outputs, padding)


# Files of version 1 list no layers and mean these, so a new design needs a new name.
CONTOUR_NETWORK = _contour_network(((32, 2), (48, 2), (64, 3), (96, 3)), "zeros")
# New models have more layers at the coarsest level, where context costs least.
PHOTO_NETWORK = _contour_network(((24, 2), (48, 2), (64, 3), (96, 5)), "reflect")
BORDER_NETWORK = Architecture(
    (Input("features", 14),),
    (Layer("hidden", "features", 32, size=1), Layer("score", "hidden", 1, size=1, rectify=False)),
    (Output("score", "score"),),
)
VERSION_1_NETWORKS = {"network": CONTOUR_NETWORK} | {
    name: BORDER_NETWORK for palette in get_args(Palette) for name in stage_names(palette)
}


def check_photo_parts(architectures: Mapping[str, Architecture], arrays: Weights) -> None:
    """Check that ``method="learned"`` finds all that it reads."""
    check_networks("a photo model", architectures, VERSION_1_NETWORKS)
    for names in map(stage_names, get_args(Depth)):
        if names[0] in architectures:
            check_networks("a photo model", architectures, dict.fromkeys(names, BORDER_NETWORK))
    for palette in get_args(Palette):
        part = f"learned.{palette}."
        check_shapes(arrays, {"shares": (N_KNOTS,), "threshold": ()}, part)
        _check_heights(arrays, part + "shares")
        _check_heights(arrays, part + "threshold")


def check_gpb_part(arrays: Weights) -> None:
    """Check that ``method="gpb"`` finds all that it reads."""
    for palette, n_cues in (("color", 12), ("grey", 6)):
        shapes = {"cues": (2, n_cues), "spectral": (), "sigmoid": (2,), "threshold": ()}
        check_shapes(arrays, shapes, f"gpb.{palette}.")
        _check_heights(arrays, f"gpb.{palette}.threshold")


def _check_heights(arrays: Weights, name: str) -> None:
    if (np.diff(np.hstack([0, arrays[name], 1])) < 0).any():
        raise ValueError(f"{name!r} must lie from 0 to 1, and never fall")
