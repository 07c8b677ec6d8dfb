"""``hierseg objects``."""

from dataclasses import replace
from pathlib import Path

import click

from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import find_jobs, inputs_argument
from hierseg.cli._options import (
    ObjectChoice,
    object_options,
    option_group,
)
from hierseg.cli._pixel_size import PixelSize, pixel_size_options
from hierseg.cli._reading import Reading, volume_options
from hierseg.cli._results import Results, results_options
from hierseg.cli._segmenting import MODEL_OPTIONS, MethodChoice, Segmenting
from hierseg.cli._tiling import Tiling, tiling_options
from hierseg.cli.cut import Cutting, find_hierarchies
from hierseg.io import SUFFIXES
from hierseg.io.files import is_tiled_hierarchy

model_options = option_group("method", MethodChoice, *MODEL_OPTIONS)


@click.command()
@inputs_argument
@batch_options
@object_options
@results_options
@model_options
@click.option(
    "--image",
    "images",
    type=click.Path(exists=True, path_type=Path),
    help="For saved hierarchies: the image that was segmented, or the folder of them.",
)
@pixel_size_options
@volume_options
@tiling_options
def command(
    inputs: tuple[Path, ...],
    batch: Batch,
    level: ObjectChoice,
    results: Results,
    method: MethodChoice,
    images: Path | None,
    pixel_size: PixelSize,
    reading: Reading,
    tiling: Tiling,
) -> None:
    """Find and measure the cells, grains, particles or fields in images, or folders of them.

    \b
    For cells.tif, the output folder gets
      objects.csv         a row for each object, of this image and all the others
      sizes.csv, .svg     their size distribution, with D16, D50 and D84
      labels/cells.png    each pixel's object, from 1; a .tif file if the pixel size is known
      pictures/cells.png  the objects outlined on the image
      cells.npz           the hierarchy

    The model is "objects", unless --model names another. A z-stack is one volume, whose objects
    have a volume and a surface.

    The inputs may instead be saved hierarchies, such as corrected ones. They are measured as they
    stand; --image adds the bands' values.
    """
    results, are_saved = replace(results, lists_objects=True), set(map(_is_saved, inputs))
    if images is None and are_saved == {False}:
        named = "objects-large" if method.model == "large" else method.model
        method = replace(method, model=named or "objects")
        Segmenting(reading, method, level, results, tiling, pixel_size, batch).run(inputs)
        return
    if images is None and False in are_saved:
        raise click.UsageError("give images or saved hierarchies, not both in one run")
    if method.keywords() or tiling.is_asked_for or reading.mask or reading.page is not None:
        raise click.UsageError(
            "saved hierarchies are not segmented again, so --model, --diameter, --scale, --mask, "
            "--page and the options for tiles do not apply"
        )
    task = Cutting(level, results, images, reading, pixel_size)
    batch.run(task, find_hierarchies(inputs, images, reading))


def _is_saved(path: Path) -> bool:
    """Whether an input is a hierarchy, or a folder with some and without images."""
    if not path.is_dir():
        return path.suffix.lower() == ".npz"
    return is_tiled_hierarchy(path) or (
        not _holds(path, *SUFFIXES, ".zarr") and _holds(path, ".npz")
    )


def _holds(folder: Path, *suffixes: str) -> bool:
    try:
        return bool(find_jobs([folder], suffixes))
    except ValueError:
        return False
