"""From what a user passes as ``model=`` to a `Model`."""

import zipfile
from pathlib import Path

from hierseg._base.checks import is_path
from hierseg._base.types import PathLike
from hierseg.model.model import SHIPPED, Model


def as_model(model: Model | PathLike | None) -> Model:
    """Return a model, given it, its name or its path; None is the shipped ``"photo"``."""
    if model is None:
        return Model.shipped()
    if isinstance(model, Model):
        return model
    if not is_path(model):
        raise TypeError(f"model must be one of {SHIPPED}, a hierseg.Model or its path: {model!r}")
    if isinstance(model, str) and model in SHIPPED:
        if zipfile.is_zipfile(model):
            raise ValueError(
                f"model {model!r} names both a shipped model and a file here; "
                f"pass './{model}' for the file, or rename it"
            )
        return Model.shipped(model)
    if not Path(model).exists():
        raise FileNotFoundError(
            f"model {str(model)!r} is neither a file nor a shipped model: {', '.join(SHIPPED)}"
        )
    return Model.load(model)
