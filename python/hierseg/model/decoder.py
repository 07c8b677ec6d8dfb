"""The layers with which the large models read their encoder."""

from hierseg.model.layers import Architecture, Input, Layer, Output
from hierseg.model.photo import EMBEDDING

FEATURES = (Input("fine", 96, cell=4), Input("middle", 192, cell=8), Input("coarse", 256, cell=16))


def decoder_layers(widths: tuple[int, int, int, int]) -> list[Layer]:
    """List layers on ``"image"`` and the `FEATURES`; ``"blend.k"`` has cells of 2^(k + 1).

    Each level has one of the `widths`, and adds what it reads to the level above it.
    """
    layers = [Layer("stem", "image", widths[0], size=4, stride=2)]
    sources = ["stem", *(given.name for given in FEATURES)]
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
    (Input("image", 3), *FEATURES),
    (
        *decoder_layers((16, 32, 64, 96)),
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
