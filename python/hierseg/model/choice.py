"""From what a user passes as ``model=`` to a `Model`."""

import zipfile
from pathlib import Path

from hierseg._base.checks import is_path
from hierseg._base.types import PathLike
from hierseg.model.model import SHIPPED, Kind, Model

LARGE = "large"  # asks for the large model of whichever kind suits an image
NAMES = (*SHIPPED, LARGE)


def as_model(model: Model | PathLike | None, kind: Kind = "photo") -> Model:
    """Return a model, given it, its name or its path.

    None is the small shipped model of the `kind`, and `LARGE` the large one.
    """
    if model is None:
        return Model.shipped(kind)
    if isinstance(model, Model):
        return model
    if not is_path(model):
        raise TypeError(f"model must be one of {NAMES}, a hierseg.Model or its path: {model!r}")
    if isinstance(model, str) and model in NAMES:
        if zipfile.is_zipfile(model):
            raise ValueError(
                f"model {model!r} names both a shipped model and a file here; "
                f"pass './{model}' for the file, or rename it"
            )
        return Model.shipped(f"{kind}-{LARGE}" if model == LARGE else model)
    if not Path(model).exists():
        raise FileNotFoundError(
            f"model {str(model)!r} is neither a file nor a shipped model: {', '.join(NAMES)}"
        )
    return Model.load(model)


def leaves_kind_open(model: Model | PathLike | None) -> bool:
    """Tell whether `as_model` needs to be told the kind."""
    return model is None or (isinstance(model, str) and model == LARGE)
