"""``python -m hierseg.training.chooser DATA`` rebuilds the shipped chooser."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator

from hierseg._base.types import Bools, Bytes, Floats
from hierseg.draw import as_rgb
from hierseg.io import read_image
from hierseg.model import Network
from hierseg.model.chooser import (
    CHOOSER_FILE,
    N_STATISTICS,
    Chooser,
    describe,
    likeness,
)
from hierseg.training.chooser.drawings import draw_field, draw_shapes, draw_spots
from hierseg.training.chooser.views import objects_view, photo_view

_VIEWS_OF_SETS = {
    "nuclei_dsb2018": 1000,
    "cells_phase_usiigaci": 300,
    "cells_axons": 150,
    "particles_emps": 2000,
    "grains_metal_tbm": 500,
    "grains_gravel": 300,
}
_N_EXAMPLES = 1200
# Chosen by cross-validation over the training images.
_STATISTICS_WEIGHT = 3
_SHARPNESS = 0.4
_RIDGE = 0.03
_JITTER = 0.01  # or examples that are nearly alike would get huge votes, of opposite signs


class Pool(NamedTuple):
    """Images of one origin."""

    images: Sequence[Bytes]
    view: Callable[[Generator, Bytes], Floats]
    n_views: int


def pools(data: Path, rng: Generator) -> Iterator[Pool]:
    """Read the training splits, and draw the rest."""

    def read(folder: str) -> list[Bytes]:
        return [as_rgb(read_image(path)) for path in sorted((data / folder).iterdir())]

    yield Pool(read("bsds500/images/train"), photo_view, 3600)
    yield Pool(read("unlabelled_cid22/train/images"), photo_view, 2000)
    yield Pool([draw_shapes(rng) for _ in range(500)], photo_view, 500)
    yield Pool([draw_spots(rng) for _ in range(500)], objects_view, 500)
    yield Pool([draw_field(rng) for _ in range(700)], objects_view, 3500)
    for name, n_views in _VIEWS_OF_SETS.items():
        yield Pool(read(f"{name}/train/images"), objects_view, n_views)
    # The sets above hold no section with glands, and few faces that fill the frame.
    for name, view in (("ihc", objects_view), ("chelsea", photo_view)):
        yield Pool([as_rgb(read_image(data / f"free_photos/{name}.png"))], view, 60)


def fit(encoder: Network, features: Floats, has_objects: Bools, rng: Generator) -> Chooser:
    """Fit a kernel ridge regression whose examples are a random part of the views."""
    weights = np.ones(features.shape[1], np.float32)
    weights[-N_STATISTICS:] = _STATISTICS_WEIGHT
    offsets = features.mean(axis=0)
    gains = weights * (_SHARPNESS / len(weights)) ** 0.5 / (features.std(axis=0) + 1e-3)
    points = (features - offsets) * gains
    count = min(_N_EXAMPLES, len(points))
    examples = rng.choice(points, count, replace=False).astype(np.float16).astype(np.float32)
    kernel = likeness(points, examples).astype(np.float64)
    normal = kernel.T @ kernel + _RIDGE * likeness(examples, examples)
    normal += _JITTER * np.eye(count)
    votes = np.linalg.solve(normal, kernel.T @ np.where(has_objects, 1, -1))
    return Chooser(encoder, offsets, gains, examples, votes.astype(np.float32))


def fit_to_pools(pools: Iterable[Pool], rng: Generator) -> Chooser:
    """Fit all but the encoder, which stays that of the shipped chooser."""
    encoder, features, has_objects = Chooser.shipped().encoder, [], []
    for images, view, n_views in pools:
        features += [describe(encoder, view(rng, images[i % len(images)])) for i in range(n_views)]
        has_objects += [view is objects_view] * n_views
    return fit(encoder, np.array(features), np.array(has_objects), rng)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    """Fit the chooser to the datasets in the folder DATA, in about two minutes."""
    rng = np.random.default_rng(0)
    fit_to_pools(pools(data, rng), rng).save(CHOOSER_FILE)


if __name__ == "__main__":
    main()
