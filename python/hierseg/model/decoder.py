"""The layers with which the large models read their encoder.

The encoder sees the image near its own size, not at SAM's 1024 x 1024 pixels. A decoder reads its
first stages and the blend of its last two, from the coarsest features to the finest, and adds a few
layers on the image itself.
"""

from collections.abc import Iterable

from hierseg.model.layers import Architecture, Input, Layer, Output, Planes
from hierseg.model.objects import OBJECT_NETWORK
from hierseg.model.photo import EMBEDDING

# What the encoder gives.
FEATURES = {"fine": Planes(96, 4), "middle": Planes(192, 8), "coarse": Planes(256, 16)}


def feature_inputs(names: Iterable[str], factor: int = 1) -> tuple[Input, ...]:
    """List features as inputs, for an encoder that sees the image enlarged by a `factor`."""
    return tuple(Input(x, FEATURES[x].channels, FEATURES[x].cell // factor) for x in names)


def magnification(inputs: tuple[Input, ...]) -> int:
    """Return the factor with which `feature_inputs` gives these, or refuse them."""
    names = [given.name for given in inputs if given.name in FEATURES]
    for factor in (1, 2):
        if inputs == feature_inputs(names, factor):
            return factor
    raise ValueError(f"the encoder gives {FEATURES}, and not {inputs}")


def _contour_layers(widths: tuple[int, int, int, int]) -> list[Layer]:
    """List layers on ``"image"`` and the `FEATURES`; ``"blend.k"`` has cells of 2^(k + 1).

    Each level has one of the `widths`, and adds what it reads to the level above it.
    """
    layers = [Layer("stem", "image", widths[0], size=4, stride=2)]
    sources = ["stem", *FEATURES]
    for level, width in reversed(list(enumerate(widths))):
        lift, skip, blend = (f"{part}.{level}" for part in ("lift", "skip", "blend"))
        is_top = level == len(FEATURES)
        if not is_top:
            layers.append(Layer(lift, layers[-1].name, width, size=1, rectify=False))
        layers += [
            Layer(
                skip,
                sources[level],
                width,
                size=3 if level == 0 else 1,
                shortcut=None if is_top else lift,
            ),
            Layer(blend, skip, width, shortcut=skip),
        ]
    return layers


CONTOUR_DECODER = Architecture(
    (Input("image", 3), *feature_inputs(FEATURES)),
    (
        *_contour_layers((16, 32, 64, 96)),
        Layer("boundary", "blend.0", 4, rectify=False),
        Layer("coarse_embedding", "blend.2", EMBEDDING.channels, size=1, rectify=False),
        Layer(
            "embedding",
            "blend.1",
            EMBEDDING.channels,
            size=1,
            shortcut="coarse_embedding",
            rectify=False,
        ),
    ),
    (Output("boundary", "boundary", shuffle=True), Output("embedding", "embedding")),
)

# The encoder tells objects apart best if each spans several of its coarse cells.
OBJECT_DECODER = Architecture(
    (Input("image", 3), *feature_inputs(("middle", "coarse"), factor=2)),
    (
        Layer("read.2", "coarse", 128, size=1),
        Layer("halved", "read.2", 96, size=2, stride=2),
        Layer("around", "halved", 96, shortcut="halved"),
        Layer("far", "around", 96, shortcut="around"),
        Layer("lift.2", "far", 96, size=1, rectify=False),
        Layer("skip.2", "read.2", 96, shortcut="lift.2"),
        Layer("blend.2", "skip.2", 96, shortcut="skip.2"),
        Layer("lift.1", "blend.2", 48, size=1, rectify=False),
        Layer("skip.1", "middle", 48, size=1, shortcut="lift.1"),
        Layer("blend.1", "skip.1", 48, shortcut="skip.1"),
        Layer("lift.0", "blend.1", 16, size=1, rectify=False),
        Layer("stem", "image", 16, size=4, stride=2),
        Layer("skip.0", "stem", 16, shortcut="lift.0"),
        Layer("blend.0", "skip.0", 16, shortcut="skip.0"),
        *OBJECT_NETWORK.layers[-3:],
    ),
    OBJECT_NETWORK.outputs,
)
