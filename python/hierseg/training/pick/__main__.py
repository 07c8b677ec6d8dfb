"""Rebuild the shipped perceptrons: ``python -m hierseg.training.pick DATA``.

They are fitted to the photo model's hierarchies, so run this after that model changes.
"""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from hierseg.hierarchy.pick.scorers import WEIGHTS, Scorers
from hierseg.model import Model
from hierseg.training.pick.clicks import fit_basin_scorer
from hierseg.training.pick.photos import Photo, training_photos
from hierseg.training.pick.regions import fit_node_scorer, fit_union_scorer


def fit_scorers(photos: Sequence[Photo], *, seed: int = 0) -> Scorers:
    """Fit the perceptrons, each to what those before it give."""
    rngs = np.random.default_rng(seed).spawn(3)
    with_objects = [photo for photo in photos if not photo.is_ground]
    node = fit_node_scorer(with_objects, rngs[0])
    union = fit_union_scorer(with_objects, node, rngs[1])
    return Scorers(node, union, fit_basin_scorer(photos, node, rngs[2]))


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    """Fit to the photo model's hierarchies of DATA/bsds500 and DATA/photos_coco."""
    fit_scorers(training_photos(data, Model.shipped("photo"))).save(WEIGHTS)


if __name__ == "__main__":
    main()
