"""What a model of the kind ``"objects"`` holds, and the networks that it is fitted with."""

from collections.abc import Mapping

from hierseg.model.layers import Architecture, Input, Layer, Output
from hierseg.model.network import Weights, check_networks, check_shapes
from hierseg.model.photo import u_net

UNIT_RADIUS = 11  # pixels; the network tells a size as the logarithm of a radius over this
WORKING_DIAMETER = 24  # pixels; objects of a known size are resized to this
STAGES = ("stage.0", "stage.1", "stage.2")  # the networks that score borders, in order


def _object_layers() -> list[Layer]:
    """List a U-Net that has most of its weights at the coarse levels, where they cost least."""
    encoder = ((24, 2), (48, 2), (64, 3), (96, 3), (112, 3))
    layers = u_net(encoder, decoder=())
    for level, (channels, depth) in reversed(list(enumerate(encoder[:-1]))):
        lift, skip, blend = (f"{part}.{level}" for part in ("lift", "skip", "blend"))
        layers += [
            Layer(lift, layers[-1].name, channels, size=1, rectify=False),
            Layer(skip, f"encoder.{level}.{depth - 1}", channels, size=1, shortcut=lift),
            Layer(blend, skip, channels, shortcut=skip) if level else Layer(blend, skip, 16),
        ]
    return [
        *layers,
        Layer("masks", "blend.0", 8, rectify=False),
        Layer("coarse_votes", "blend.1", 4, size=1, rectify=False),
        Layer("votes", "blend.0", 4, shortcut="coarse_votes", rectify=False),
    ]


def _scorer(n_features: int, width: int) -> Architecture:
    """Return a network that maps each column of features to one logit."""
    layers = (
        Layer("first", "features", width, size=1),
        Layer("second", "first", width, size=1),
        Layer("score", "second", 1, size=1, rectify=False),
    )
    return Architecture((Input("features", n_features),), layers, (Output("score", "score"),))


OBJECT_NETWORK = Architecture(
    (Input("image", 3),),
    tuple(_object_layers()),
    (Output("masks", "masks", shuffle=True), Output("votes", "votes")),
)
GATE_NETWORK = Architecture(
    (Input("levels", 12),),
    (
        Layer("near", "levels", 16, size=1),
        Layer("halved", "near", 16, size=2, stride=2),
        Layer("around", "halved", 16, shortcut="halved"),
        Layer("quartered", "around", 16, size=2, stride=2),
        Layer("far", "quartered", 16, shortcut="quartered"),
        Layer("lifted", "around", 16, shortcut="far"),
        Layer("both", "near", 16, size=1, shortcut="lifted"),
        Layer("share", "both", 1, rectify=False),
    ),
    (Output("share", "share"),),
)
BORDER_SCORER = _scorer(41, 32)
NODE_SCORER = _scorer(16, 48)
_STANDARD = {"network": OBJECT_NETWORK, "gate": GATE_NETWORK, "node": NODE_SCORER}
_STANDARD |= dict.fromkeys(STAGES, BORDER_SCORER)


def check_object_parts(architectures: Mapping[str, Architecture], arrays: Weights) -> None:
    """Check that the detector of objects finds all that it reads."""
    check_networks("an objects model", architectures, _STANDARD)
    check_shapes(arrays, {"threshold": ()})
    if not 0 < arrays["threshold"] < 1:
        raise ValueError("'threshold' must lie between 0 and 1")
