"""The fitted numbers of the methods, and their file."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from hierseg._base.archive import read_archive, write_archive
from hierseg._base.checks import is_path
from hierseg._base.types import Floats, PathLike, frozen

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("weights") / "bsds500.npz"
_MAX_WEIGHT = 1e6  # far above any fitted one

Palette = Literal["color", "grey"]


def palette_of(n_bands: int) -> Palette:
    """Tell which of a model's two sets of numbers serves an image of so many bands."""
    return "color" if n_bands >= 3 else "grey"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The weights of ``method="learned"`` and ``method="gpb"``, as `hierseg.train` fits them.

    Attributes
    ----------
    arrays : mapping of str to ndarray of float32
        Named by part, as in ``"network.boundary.kernel"`` or ``"gpb.grey.sigmoid"``.

    Examples
    --------
    >>> Model.shipped().part("gpb.color")["cues"].shape
    (2, 12)
    """

    arrays: Mapping[str, Floats]

    def __post_init__(self) -> None:
        arrays = {name: frozen(np.array(self.arrays[name], np.float32)) for name in self.arrays}
        if not all((np.abs(array) < _MAX_WEIGHT).all() for array in arrays.values()):
            raise ValueError(f"a model's weights must be numbers of size under {_MAX_WEIGHT:g}")
        vars(self)["arrays"] = MappingProxyType(dict(sorted(arrays.items())))

    def __repr__(self) -> str:
        return f"<Model {self.fingerprint}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (dict(self.arrays),)

    def part(self, name: str) -> dict[str, Floats]:
        """Return the arrays whose names start with `name` and a dot, by the rest of their names."""
        arrays = self.arrays.items()
        return {k.removeprefix(f"{name}."): v for k, v in arrays if k.startswith(f"{name}.")}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Eight digits that tell models apart, which hierarchies record."""
        checksum = 0
        for array in self.arrays.values():
            checksum = zlib.crc32(array.tobytes(), checksum)
        return f"{checksum:08x}"

    def save(self, path: PathLike) -> None:
        """Write the model to exactly `path`, in one step, as a versioned ``.npz`` file."""
        write_archive(path, "model", FORMAT_VERSION, {}, self.arrays)

    @staticmethod
    def load(path: PathLike) -> Model:
        """Read what `save` or ``hierseg train`` wrote."""
        shapes = {name: array.shape for name, array in Model.shipped().arrays.items()}
        with read_archive(path, "model", FORMAT_VERSION) as (_, arrays):
            if {name: array.shape for name, array in arrays.items()} != shapes:
                raise ValueError("its arrays are not those of a model")
            return Model(arrays)

    @staticmethod
    @functools.cache
    def shipped() -> Model:
        """Return the default model, fitted on the training images of BSDS500."""
        with read_archive(SHIPPED, "model", FORMAT_VERSION) as (_, arrays):
            return Model(arrays)


def as_model(model: Model | PathLike | None) -> Model:
    """Check a model, or load it from its path; None is the shipped one."""
    if model is None:
        return Model.shipped()
    if isinstance(model, Model):
        return model
    if not is_path(model):
        raise TypeError(f"model must be a hierseg.Model or its path, not {model!r}")
    return Model.load(model)
