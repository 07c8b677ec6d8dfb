"""What the commands that rebuild the shipped models share. They keep their steps in a folder."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
import numpy as np
import torch
from tqdm import tqdm

from hierseg._base.files import atomic_path
from hierseg._base.types import Floats
from hierseg.model import Model, Palette
from hierseg.model.encoder import image_network
from hierseg.training.examples import Example, hold_out, load_examples
from hierseg.training.learned import fit_merging, with_fitted_merging

Result = TypeVar("Result")

BSDS_CREDIT = (
    "The 200 training images of BSDS500, with their segmentations "
    "(Arbeláez, Maire, Fowlkes and Malik 2011)"
)

data_argument = click.argument("data", type=click.Path(True, file_okay=False, path_type=Path))
work_argument = click.argument("work", type=click.Path(file_okay=False, path_type=Path))


def kept(path: Path, make: Callable[[], Result]) -> Result:
    """Return the tensors at `path`, mapped into memory. If there are none yet, `make` them."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as draft:
            torch.save(make(), draft)
    result: Result = torch.load(path, mmap=True)
    return result


def kept_arrays(path: Path, make: Callable[[], Mapping[str, Any]]) -> dict[str, Floats]:
    """Like `kept`, for named arrays."""
    tensors = kept(path, lambda: {name: torch.tensor(array) for name, array in make().items()})
    return {name: np.array(tensor.numpy()) for name, tensor in tensors.items()}


def read_bsds(data: Path) -> list[Example]:
    return load_examples(data / "bsds500/images/train", data / "bsds500/groundTruth/train", "auto")


def with_merging(model: Model, examples: Sequence[Example], work: Path) -> Model:
    """Give a photo model the merging and calibration that suit its network."""

    def fit(palette: Palette) -> dict[str, Floats]:
        seen, unseen = hold_out([example.in_palette(palette) for example in examples])
        if model.encoder:  # a decoder knows its views by heart, but few were upside down
            seen = [example.flipped(1) for example in seen[::2]]
        with tqdm(desc=f"merging, {palette}", total=1.001, bar_format="{l_bar}{bar}|") as bar:
            return fit_merging(
                image_network(model), seen, unseen, np.random.default_rng(0), bar.update
            )

    for palette in get_args(Palette):
        fitted = kept_arrays(work / f"merging-{palette}.pt", functools.partial(fit, palette))
        model = with_fitted_merging(model, palette, fitted)
    return model
