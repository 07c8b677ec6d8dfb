"""Networks that take a published encoder's features beside the image. They need PyTorch."""

import os
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np

from hierseg import _core
from hierseg._base.extras import needs_extra
from hierseg._base.types import Floats
from hierseg.model.decoder import FEATURES, magnification
from hierseg.model.hub import encoder_file
from hierseg.model.layers import Architecture, Input
from hierseg.model.model import Encoder, InputRule, Model
from hierseg.model.network import Network, cropped, mirrored
from hierseg.picture.filters import resized

if TYPE_CHECKING:
    from torch import Tensor

_ALIGNMENT = 32  # the encoder's coarsest cell
_STRETCH_GAIN = 0.3  # brings stretched contrast within the range of colours


class ImageNetwork(Protocol):
    """Maps three planes around 0 to the outputs of its `architecture`, by name."""

    @property
    def architecture(self) -> Architecture: ...

    def __call__(self, planes: Floats, /) -> dict[str, Floats]: ...


def image_network(model: Model, device: str | None = None) -> ImageNetwork:
    """Return the network with which a model looks at images, with its encoder if it has one."""
    network, encoding = model.networks["network"], Encoding.of(model, device)
    whole: ImageNetwork = network if encoding is None else Encoded(network, encoding)
    if encoding is not None or model.zoom != 1:
        whole = Zooming(whole, model.zoom)
    return Mirroring(whole, model.margin) if model.margin else whole


@dataclass(frozen=True)
class Mirroring:
    """A network that sees an image go on, in a mirror, for a `margin` around it."""

    network: ImageNetwork
    margin: int

    @property
    def architecture(self) -> Architecture:
        return self.network.architecture

    def __call__(self, planes: Floats) -> dict[str, Floats]:
        shape, alignment = planes.shape[1:], self.architecture.alignment
        # Across a thin strip, a mirror would show nothing new at several times the cost.
        top, left = margins = [self.margin * (side > self.margin) for side in shape]
        around = [
            (x, x + -(n + 2 * x) % alignment if x else 0)
            for x, n in zip(margins, shape, strict=True)
        ]
        outputs = self.network(_core.image.mirrored(planes, around))
        for name, (_, cell) in self.architecture.output_planes.items():
            outputs[name] = outputs[name][:, top // cell :, left // cell :]
        return cropped(self.architecture, outputs, *shape)


@dataclass(frozen=True)
class Zooming:
    """A network that sees an image enlarged, and answers at the image's own size."""

    network: ImageNetwork
    zoom: float

    @property
    def architecture(self) -> Architecture:
        return self.network.architecture

    def __call__(self, planes: Floats) -> dict[str, Floats]:
        height, width = planes.shape[1:]
        returned = self.architecture.output_planes
        cell = max(one.cell for one in returned.values())
        planes = mirrored(planes, cell)
        down, across = planes.shape[1:]
        zoomed = tuple(cell * round(side * self.zoom / cell) for side in (down, across))
        outputs = self.network(resized(planes, zoomed, cubic=True))
        for name, (_, cell) in returned.items():
            outputs[name] = resized(outputs[name], (down // cell, across // cell))
        return cropped(self.architecture, outputs, height, width)


class Encoding(NamedTuple):
    """How a decoder's further `inputs` come from an image.

    They are some of the `FEATURES`. If their cells are half as wide, the encoder sees the image at
    twice its size.
    """

    encoder: Encoder
    inputs: tuple[Input, ...]
    input_rule: InputRule = "range"
    device: str | None = None

    @classmethod
    def of(cls, model: Model, device: str | None = None) -> Self | None:
        if model.encoder is None:
            return None
        return cls(
            model.encoder, model.architectures["network"].inputs[1:], model.input_rule, device
        )

    def __call__(self, planes: Floats) -> "list[Tensor]":
        """Take three planes around 0, with sides in multiples of 32."""
        factor = magnification(self.inputs)
        if self.input_rule == "stretch":
            planes = planes * np.float32(_STRETCH_GAIN)
        enlarged = resized(planes, tuple(factor * side for side in planes.shape[1:]), cubic=True)
        return _encode(self.encoder, enlarged, self.device, [given.name for given in self.inputs])


@dataclass(frozen=True)
class Encoded:
    """An encoder, which PyTorch runs, and a decoder, which the core runs."""

    decoder: Network
    encoding: Encoding

    @property
    def architecture(self) -> Architecture:
        return self.decoder.architecture

    def __call__(self, planes: Floats) -> dict[str, Floats]:
        aligned = mirrored(planes, _ALIGNMENT)
        features = (one.float().numpy() for one in self.encoding(aligned))
        return cropped(self.architecture, self.decoder(aligned, *features), *planes.shape[1:])


class _Turns:
    """Lets one thread at a time use PyTorch, with all the threads that are allowed."""

    def __init__(self) -> None:
        self.lock, self.is_forked = threading.Lock(), False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_parent)

    def _forget_parent(self) -> None:
        # A parent's OpenMP threads and GPU are gone in its child, which would wait for them.
        self.lock, self.is_forked = threading.Lock(), "torch" in sys.modules


_turns = _Turns()


def _encode(
    encoder: Encoder, planes: Floats, device: str | None, names: Sequence[str]
) -> "list[Tensor]":
    """Map three planes around 0, with sides in multiples of 32, to the named `FEATURES`."""
    with needs_extra("large"):
        import torch

        from hierseg.model.hiera import load_hiera

    with _turns.lock, torch.no_grad():
        # A forked child stays on one thread afterwards too, when the features are converted.
        n_threads = 1 if _turns.is_forked else torch.get_num_threads()
        torch.set_num_threads(1 if _turns.is_forked else _core.runtime.thread_count())
        try:
            chosen = "cpu" if device is None and _turns.is_forked else device
            hiera = load_hiera(encoder_file(encoder), chosen)
            grids = hiera.features(torch.from_numpy(planes + np.float32(0.5)))
            features = dict(zip(FEATURES, grids, strict=True))
            return [features[name].permute(2, 0, 1).contiguous().cpu() for name in names]
        finally:
            torch.set_num_threads(n_threads)
