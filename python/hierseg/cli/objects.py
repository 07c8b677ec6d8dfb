"""``hierseg objects``."""

from dataclasses import replace
from pathlib import Path

import click

from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import inputs_argument
from hierseg.cli._options import (
    ObjectChoice,
    object_options,
    option_group,
)
from hierseg.cli._reading import Reading, reading_options
from hierseg.cli._results import Results, results_options
from hierseg.cli._segmenting import MODEL_OPTIONS, MethodChoice, Segmenting
from hierseg.cli._tiling import Tiling, tiling_options

model_options = option_group("method", MethodChoice, *MODEL_OPTIONS)


@click.command()
@inputs_argument
@batch_options
@object_options
@results_options
@model_options
@reading_options
@tiling_options
def command(
    inputs: tuple[Path, ...],
    batch: Batch,
    level: ObjectChoice,
    results: Results,
    method: MethodChoice,
    reading: Reading,
    tiling: Tiling,
) -> None:
    """Find and measure the cells, grains, particles or fields in images, or folders of them.

    \b
    For cells.tif, the output folder gets
      objects.csv         a row for each object, of this image and all the others
      labels/cells.png    each pixel's object, from 1; 0 is background
      pictures/cells.png  the objects outlined on the image
      cells.npz           the hierarchy

    The model is "objects", unless --model names another.
    """
    method = replace(method, model=method.model or "objects")
    Segmenting(reading, method, level, replace(results, lists_objects=True), tiling, batch).run(
        inputs
    )
