"""``hierseg apply-fragments``."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import click

from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._figures import figure_files, write_figure
from hierseg.cli._jobs import Job, find_jobs, inputs_argument, split_pages
from hierseg.cli._options import EXISTING_FILE
from hierseg.cli._outputs import Claim
from hierseg.cli._reading import Reading, reading_options
from hierseg.cli._receipts import FIGURE
from hierseg.io import SUFFIXES
from hierseg.methods.fragments.model import SIZES, FragmentModel
from hierseg.methods.registry import METHODS, Method

_load = functools.lru_cache(maxsize=1)(FragmentModel.load)


@dataclass(frozen=True)
class Applying:
    """The `Task` of this command."""

    model: Path
    bottom_up: Method | None
    sizes: tuple[float, float]
    threshold: float | None
    reading: Reading

    def claim(self, job: Job) -> Claim:
        return job.claim(FIGURE, figure_files(job), self.model, self.reading.mask)

    def __call__(self, job: Job, folder: Path) -> str:
        image, options = replace(self.reading, page=job.page).read(job.source)
        result = _load(self.model).segment(
            image, bottom_up=self.bottom_up, sizes=self.sizes, threshold=self.threshold, **options
        )
        return write_figure(result, job, folder, image, options)


@click.command()
@click.argument("model", type=EXISTING_FILE)
@inputs_argument
@batch_options
@click.option(
    "--bottom-up",
    type=click.Choice([*METHODS, "none"]),
    default="learned",
    show_default=True,
    help="The method to whose boundaries the object is snapped.",
)
@click.option(
    "--sizes",
    type=(float, float),
    default=SIZES,
    show_default=True,
    metavar="SMALLEST LARGEST",
    help="The sizes to seek, relative to the examples.",
)
@click.option(
    "--threshold",
    type=float,
    help="The score that an object must pass; 0 if each image has one.  [default: the model's]",
)
@reading_options
def command(
    model: Path,
    inputs: tuple[Path, ...],
    batch: Batch,
    bottom_up: Method | Literal["none"],
    sizes: tuple[float, float],
    threshold: float | None,
    reading: Reading,
) -> None:
    """Outline the object that a MODEL from `hierseg fit-fragments` knows, in images or folders.

    \b
    For photo.jpg, the output folder gets
      masks/photo.png       white on the object; all black if there is none
      confidence/photo.png  dark where the label is in doubt
      pictures/photo.png    the outline drawn over the image
    """
    _load.cache_clear()
    _load(model)  # so that a bad model fails once, not for each image
    jobs = split_pages(find_jobs(inputs, SUFFIXES), reading.page, reading.channel_axis)
    method = None if bottom_up == "none" else bottom_up
    batch.run(Applying(model, method, sizes, threshold, reading), list(jobs))
