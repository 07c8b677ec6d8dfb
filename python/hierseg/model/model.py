"""A model: fitted numbers, and the description that says how to use them."""

from __future__ import annotations

import functools
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, field, fields, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, get_args

import numpy as np

from hierseg._base.archive import Header, read_archive, write_archive
from hierseg._base.checks import as_count, as_number, check_choice
from hierseg._base.types import Floats, PathLike, frozen
from hierseg.model.layers import Architecture
from hierseg.model.network import Network, Weights, check_shapes
from hierseg.model.objects import check_object_parts
from hierseg.model.photo import EMBEDDING, VERSION_1_NETWORKS, check_gpb_part, check_photo_parts
from hierseg.ranges import RangeRule, image_ranges, wide_ranges

# The shipped models. Each is the file of its name in WEIGHTS.
SHIPPED = ("photo", "objects", "photo-large", "objects-large")
WEIGHTS = Path(__file__).with_name("weights")

FORMAT_VERSION = 2

Kind = Literal["photo", "objects"]
InputRule = Literal["range", "wide", "stretch"]
ScaleRule = Literal["native", "photo", "diameter"]

_MAX_WEIGHT = 1e6  # far above any fitted one
_MAX_BYTES = 2**28
_MAX_HALO = 1024
_MAX_NETWORKS = 64
_MAX_ZOOM = 2


@dataclass(frozen=True)
class Encoder:
    """A published network whose features a model decodes, and whose weights it does not hold.

    Attributes
    ----------
    name : str
        Its name on the model hub.
    sha256 : str
        The checksum of the file of weights to which the decoder was fitted.
    revision : str
        The version that has that file.
    """

    name: str
    sha256: str
    revision: str = "main"

    def __post_init__(self) -> None:
        _check_texts(name=self.name, sha256=self.sha256, revision=self.revision)
        if not re.fullmatch("[0-9a-f]{64}", self.sha256):
            raise ValueError(f"sha256 must be 64 hexadecimal digits, not {self.sha256!r:.80}")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Fitted weights with their description, as shipped or as `hierseg.train` fits them.

    A model behaves alike whether it is named, passed or loaded. `dataclasses.replace` gives a copy
    with another description.

    Attributes
    ----------
    arrays : mapping of str to ndarray of float32
        Named by part, as in ``"network.boundary.kernel"`` or ``"gpb.grey.sigmoid"``.
    kind : {"photo", "objects"}
        What its networks predict: the boundaries that people draw, or separate objects.
    architectures : mapping of str to Architecture
        The layers and outputs of each part that is a network. By default, the standard ones.
    input_rule : {"range", "wide", "stretch"}
        Whether it sees values between black and white, the same with dim data at half the contrast,
        or values stretched to the image's own contrast.
    scale_rule : {"native", "photo", "diameter"}
        Whether it works at the image's own size, reduces a large photograph, or resizes objects
        to the diameter that it was fitted to.
    halo : int
        The pixels around a tile, at the working scale, that it needs to agree with the next tile.
    training_data, licence : str
        What it was fitted to, with credit, and the terms on which it may be used.
    encoder : Encoder or None
        The published network whose features it takes as further inputs.
    zoom : float
        How much larger than the working scale its network sees an image.
    margin : int
        The pixels by which it mirrors an image on every side. A network that sees the frame hedges
        there, with faint contours that would decide the fine cuts of an even texture.
    base : str or None
        The fingerprint of the model that it was adapted from.

    Examples
    --------
    >>> model = Model.shipped("photo")
    >>> model.scale_rule, model.part("gpb.color")["cues"].shape
    ('photo', (2, 12))
    """

    arrays: Mapping[str, Floats]
    _: KW_ONLY
    # A file of version 1 holds only arrays, and means these defaults with the input rule "wide".
    kind: Kind = "photo"
    architectures: Mapping[str, Architecture] = field(default_factory=dict)
    input_rule: InputRule = "range"
    scale_rule: ScaleRule = "native"
    halo: int = 80
    training_data: str = ""
    licence: str = ""
    encoder: Encoder | None = None
    zoom: float = 1
    margin: int = 0
    base: str | None = None

    def __post_init__(self) -> None:
        check_choice(self.kind, "kind", get_args(Kind))
        check_choice(self.input_rule, "input_rule", get_args(InputRule))
        check_choice(self.scale_rule, "scale_rule", get_args(ScaleRule))
        _check_texts(training_data=self.training_data, licence=self.licence, base=self.base or "")
        arrays = {name: frozen(np.array(self.arrays[name], np.float32)) for name in self.arrays}
        if not all((np.abs(array) < _MAX_WEIGHT).all() for array in arrays.values()):
            raise ValueError(f"a model's weights must be numbers of size under {_MAX_WEIGHT:g}")
        architectures = self.architectures or _standard_networks(arrays)
        for name, architecture in architectures.items():
            check_shapes(arrays, architecture.weight_shapes, f"{name}.")
        vars(self).update(
            arrays=MappingProxyType(dict(sorted(arrays.items()))),
            architectures=MappingProxyType(dict(sorted(architectures.items()))),
            halo=as_count(self.halo, "halo", maximum=_MAX_HALO),
            margin=_as_margin(self.margin, self.kind),
            zoom=as_number(self.zoom, "zoom", minimum=1, maximum=_MAX_ZOOM),
        )

    def __repr__(self) -> str:
        return f"<Model {self.fingerprint}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _described, (dict(self.arrays), self._description())

    def part(self, name: str) -> dict[str, Floats]:
        """Return the arrays whose names start with `name` and a dot, by the rest of their names."""
        arrays = self.arrays.items()
        return {k.removeprefix(f"{name}."): v for k, v in arrays if k.startswith(f"{name}.")}

    def with_parts(self, parts: Mapping[str, Network | Weights]) -> Model:
        """Return a copy in which networks, or arrays as `part` gives them, replace these parts."""
        prefixes, architectures = tuple(f"{name}." for name in parts), dict(self.architectures)
        arrays = {k: v for k, v in self.arrays.items() if not k.startswith(prefixes)}
        for name, part in parts.items():
            if isinstance(part, Network):
                architectures[name] = part.architecture
            weights = part.weights if isinstance(part, Network) else part
            arrays |= {f"{name}.{key}": array for key, array in weights.items()}
        return replace(self, arrays=arrays, architectures=architectures)

    @property
    def range_rule(self) -> RangeRule:
        """What chooses black and white for it."""
        return wide_ranges if self.input_rule == "wide" else image_ranges

    @functools.cached_property
    def networks(self) -> Mapping[str, Network]:
        """Each of the `architectures` with its weights, ready to run."""
        parts = self.architectures.items()
        return MappingProxyType({name: Network(shape, self.part(name)) for name, shape in parts})

    @functools.cached_property
    def fingerprint(self) -> str:
        """Eight digits that tell models apart, which hierarchies record.

        They cover all that decides the contours at a given scale.
        """
        checksum = 0
        for array in self.arrays.values():
            checksum = zlib.crc32(array.tobytes(), checksum)
        standard = (Model.kind, _standard_networks(self.arrays), False, None)
        # What version 1 implied is left out, so that its models keep their fingerprints.
        if (self.kind, self.architectures, self.input_rule == "stretch", self.encoder) != standard:
            description = self._description()
            parts = [description[key] for key in ("kind", "architectures", "input_rule", "encoder")]
            checksum = zlib.crc32(json.dumps(parts).encode(), checksum)
        if (self.zoom, self.margin) != (1, 0):
            checksum = zlib.crc32(json.dumps([self.zoom, self.margin]).encode(), checksum)
        return f"{checksum:08x}"

    def save(self, path: PathLike) -> None:
        """Write the model to exactly `path`, in one step, as a versioned ``.npz`` file."""
        self._check_whole()
        write_archive(path, "model", FORMAT_VERSION, {"model": self._description()}, self.arrays)

    @staticmethod
    def load(path: PathLike) -> Model:
        """Read what `save` or ``hierseg train`` wrote, in this release or an earlier one."""
        with read_archive(path, "model", FORMAT_VERSION, max_bytes=_MAX_BYTES) as (header, arrays):
            if header["version"] == 1:
                model = Model(arrays, input_rule="wide")
            else:
                model = _described(arrays, header["model"])
            model._check_whole()
            return model

    @staticmethod
    def shipped(name: str = "photo") -> Model:
        """Return a model that comes with hierseg."""
        check_choice(name, "name", SHIPPED)
        return _shipped(name)

    def _description(self) -> Header:
        description = {one.name: getattr(self, one.name) for one in fields(self)[1:]}
        description["architectures"] = {k: asdict(v) for k, v in self.architectures.items()}
        description["encoder"] = self.encoder and asdict(self.encoder)
        return description

    def _check_whole(self) -> None:
        """Check what a file must hold. In memory, a model may lack parts while it is fitted."""
        if self.kind == "photo":
            check_photo_parts(self.architectures, self.arrays)
        else:
            check_object_parts(self.architectures, self.arrays)
        if self.part("gpb"):
            check_gpb_part(self.arrays)
        if self.encoder is None and any(len(a.inputs) > 1 for a in self.architectures.values()):
            raise ValueError("a network has further inputs, but no encoder to give them")


def _described(arrays: Weights, description: Header) -> Model:
    layers, encoder = description["architectures"], description["encoder"]
    as_count(len(layers), "the number of networks", minimum=0, maximum=_MAX_NETWORKS)
    parsed: Header = {
        "architectures": {name: Architecture.from_dict(parts) for name, parts in layers.items()},
        "encoder": None if encoder is None else Encoder(**encoder),
    }
    return Model(arrays, **description | parsed)


@functools.cache
def _shipped(name: str) -> Model:
    return Model.load(WEIGHTS / f"{name}.npz")


def _standard_networks(arrays: Weights) -> dict[str, Architecture]:
    """Return the networks of version 1 whose weights are among the `arrays`."""
    networks = VERSION_1_NETWORKS.items()
    return {name: a for name, a in networks if any(k.startswith(f"{name}.") for k in arrays)}


def _as_margin(margin: int, kind: Kind) -> int:
    # A mirror would complete the objects that the frame cuts.
    margin = as_count(margin, "margin", minimum=0, maximum=_MAX_HALO if kind == "photo" else 0)
    if margin % EMBEDDING.cell:
        raise ValueError(f"margin must be a multiple of {EMBEDDING.cell}, not {margin}")
    return margin


def _check_texts(**texts: object) -> None:
    for name, text in texts.items():
        if not isinstance(text, str):
            raise TypeError(f"{name} must be text, not {text!r:.80}")
