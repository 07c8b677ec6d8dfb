"""``hierseg segment``."""

from pathlib import Path

import click

from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import inputs_argument
from hierseg.cli._options import (
    LevelChoice,
    level_options,
    option_group,
)
from hierseg.cli._pixel_size import PixelSize, pixel_size_options
from hierseg.cli._reading import Reading, volume_options
from hierseg.cli._results import Results, results_options
from hierseg.cli._segmenting import MODEL_OPTIONS, MethodChoice, Segmenting
from hierseg.cli._tiling import Tiling, tiling_options
from hierseg.methods.registry import METHODS

method_options = option_group(
    "method",
    MethodChoice,
    click.option(
        "--method",
        type=click.Choice(list(METHODS)),
        help="How contours are found.  [default: learned]",
    ),
    *MODEL_OPTIONS,
    click.option("--edges", is_flag=True, help="The inputs are edge maps, bright on contours."),
    click.option(
        "--spectral",
        is_flag=True,
        help="With --edges: favour long contours, and bridge their gaps.",
    ),
)


@click.command()
@inputs_argument
@batch_options
@level_options
@results_options
@method_options
@pixel_size_options
@volume_options
@tiling_options
def command(
    inputs: tuple[Path, ...],
    batch: Batch,
    level: LevelChoice,
    results: Results,
    method: MethodChoice,
    pixel_size: PixelSize,
    reading: Reading,
    tiling: Tiling,
) -> None:
    """Segment images, or folders of them.

    \b
    For photo.jpg, the output folder gets
      photo.npz           the hierarchy, which `hierseg cut` cuts again
      labels/photo.png    each pixel's region, from 1; 0 is masked out
      pictures/photo.png  the regions drawn over the image

    Without --model, each image gets the photo model or the objects model, whichever suits it.
    A z-stack is one volume. Each page of any other multi-page file is segmented on its own.

    Zarr stores and large TIFFs are segmented tile by tile. Their hierarchy is a folder, such as
    ortho.hierseg. An interrupted run resumes from the tiles that it finished.
    """
    Segmenting(reading, method, level, results, tiling, pixel_size, batch).run(inputs)
