"""Networks that take a published encoder's features beside the image. They need PyTorch."""

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hierseg import _core
from hierseg._base.extras import needs_extra
from hierseg._base.types import Floats
from hierseg.model.hub import encoder_file
from hierseg.model.model import Encoder, Model
from hierseg.model.network import Network, mirrored

if TYPE_CHECKING:
    from torch import Tensor

# From three planes around 0 to the outputs, by name.
ImageNetwork = Callable[[Floats], dict[str, Floats]]

_ALIGNMENT = 32  # the encoder's coarsest cell


def image_network(model: Model, device: str | None = None) -> ImageNetwork:
    """Return the network with which a model looks at images, with its encoder if it has one."""
    network = model.networks["network"]
    return network if model.encoder is None else Encoded(network, model.encoder, device)


@dataclass(frozen=True)
class Encoded:
    """An encoder, which PyTorch runs on the `device`, and a decoder, which the core runs."""

    decoder: Network
    encoder: Encoder
    device: str | None = None

    def __call__(self, planes: Floats) -> dict[str, Floats]:
        height, width = planes.shape[1:]
        planes = mirrored(planes, _ALIGNMENT)
        features = (one.float().numpy() for one in encode(self.encoder, planes, self.device))
        outputs = self.decoder(planes, *features)
        return self.decoder.cropped(outputs, height, width)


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


def encode(encoder: Encoder, planes: Floats, device: str | None = None) -> "list[Tensor]":
    """Map three planes around 0, with sides in multiples of 32, to the decoders' features."""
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
            features = hiera.features(torch.from_numpy(planes + np.float32(0.5)))
            return [tokens.permute(2, 0, 1).contiguous().cpu() for tokens in features]
        finally:
            torch.set_num_threads(n_threads)
