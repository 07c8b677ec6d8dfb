"""``hierseg snap``."""

from dataclasses import dataclass, field
from pathlib import Path

import click

import hierseg
from hierseg.benchmark.folders import files_by_stem
from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._figures import figure_files, write_figure
from hierseg.cli._jobs import Job, find_jobs, inputs_argument
from hierseg.cli._outputs import Claim
from hierseg.cli._reading import Reading, reading_options
from hierseg.cli._receipts import FIGURE
from hierseg.hierarchy import Hierarchy
from hierseg.io import SUFFIXES, read_soft_mask
from hierseg.methods.registry import METHODS, Method, photo_model
from hierseg.picture import ImageOptions
from hierseg.snap import STIFFNESS


@dataclass(frozen=True)
class Snapping:
    """The `Task` of this command."""

    soft_masks: dict[Job, Path] = field(repr=False)  # a job's stamp holds only its own
    method: Method
    stiffness: float
    soft_range: tuple[float, float] | None
    stretch: bool
    reading: Reading

    def claim(self, job: Job) -> Claim:
        return job.claim(FIGURE, figure_files(job), self.soft_masks[job], self.reading.mask)

    def __call__(self, job: Job, folder: Path) -> str:
        soft_mask = read_soft_mask(self.soft_masks[job])
        if job.source.suffix.lower() == ".npz":
            hierarchy, image, options = Hierarchy.load(job.source), None, ImageOptions()
        else:
            image, options = self.reading.read(job.source)
            hierarchy = hierseg.segment(
                image, method=self.method, model=photo_model(self.method), **options
            )
        result = hierarchy.snap(
            soft_mask, stiffness=self.stiffness, value_range=self.soft_range, stretch=self.stretch
        )
        return write_figure(result, job, folder, image, options)


def _soft_masks(jobs: list[Job], given: Path) -> dict[Job, Path]:
    """Find each job's mask: the given file, or the one of its name in the given folder."""
    if not given.is_dir():
        if len(jobs) > 1:
            raise click.UsageError(f"--soft-mask must be a folder, as there are {len(jobs)} inputs")
        return {jobs[0]: given}
    listings = {parent: files_by_stem(given / parent) for parent in {j.name.parent for j in jobs}}
    for job in jobs:
        if job.source.stem not in listings[job.name.parent]:
            raise ValueError(f"{given / job.name.parent} holds no mask for {job}")
    return {job: listings[job.name.parent][job.source.stem] for job in jobs}


@click.command()
@inputs_argument
@click.option(
    "--soft-mask",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="The rough mask, bright on the object; or a folder of them, named as the inputs are.",
)
@batch_options
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="learned",
    show_default=True,
    help="How the boundaries of an image are found.",
)
@click.option(
    "--stiffness",
    type=click.FloatRange(min=0),
    default=STIFFNESS,
    show_default=True,
    help="How much it costs to part regions that no boundary parts.",
)
@click.option(
    "--soft-range",
    type=(float, float),
    metavar="GROUND FIGURE",
    help="The mask's values for sure ground and sure figure.  [default: from the data]",
)
@click.option(
    "--stretch", is_flag=True, help="Take masks of another aspect ratio than their images."
)
@reading_options
def command(
    inputs: tuple[Path, ...],
    soft_mask: Path,
    batch: Batch,
    method: Method,
    stiffness: float,
    soft_range: tuple[float, float] | None,
    stretch: bool,
    reading: Reading,
) -> None:
    """Snap rough masks to the boundaries of images, or of saved hierarchies.

    \b
    For photo.jpg or photo.npz, the output folder gets
      masks/photo.png       white on the object
      confidence/photo.png  dark where the label is in doubt
      pictures/photo.png    the outline drawn over the image, if there is one
    """
    jobs = find_jobs(inputs, SUFFIXES | {".npz"})
    batch.run(
        Snapping(_soft_masks(jobs, soft_mask), method, stiffness, soft_range, stretch, reading),
        jobs,
    )
