"""``hierseg segment``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

import hierseg
from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import Job, find_jobs, inputs_argument, split_pages
from hierseg.cli._options import (
    EXISTING_FILE,
    Level,
    Reading,
    level_options,
    option_group,
    reading_options,
)
from hierseg.cli._results import Cut, Results, holds_results, results_options
from hierseg.hierarchy import Hierarchy
from hierseg.io import SUFFIXES
from hierseg.picture import ImageOptions


@dataclass(frozen=True)
class Method:
    """How the user wants hierarchies found."""

    method: str | None = None
    model: Path | None = None
    scale: float | None = None
    edges: bool = False
    spectral: bool = False

    def __post_init__(self) -> None:
        if self.edges and self._keywords():
            raise click.UsageError("--edges cannot be used with --method, --model or --scale")
        if self.spectral and not self.edges:
            raise click.UsageError("--spectral needs --edges")

    def __call__(self, image: NDArray[Any], options: ImageOptions) -> Hierarchy:
        if self.edges:
            edge_map = _without_equal_bands(image)
            return hierseg.from_edges(edge_map, spectral=self.spectral, **options)
        return hierseg.segment(image, **self._keywords(), **options)

    def _keywords(self) -> dict[str, Any]:
        keywords = {"method": self.method, "model": self.model, "scale": self.scale}
        return {name: value for name, value in keywords.items() if value is not None}


def _without_equal_bands(edge_map: NDArray[Any]) -> NDArray[Any]:
    """Keep `from_edges` from taking red, green and blue for three orientations."""
    if edge_map.shape[2:] != (3,):
        return edge_map
    if (edge_map != edge_map[..., :1]).any():
        raise ValueError("it is in colour, but --edges takes grey maps")
    return edge_map[..., 0]


method_options = option_group(
    "method",
    Method,
    click.option(
        "--method",
        type=click.Choice(["learned", "gpb", "swa"]),
        help="How contours are found.  [default: learned]",
    ),
    click.option("--model", type=EXISTING_FILE, help="Weights from `hierseg train`."),
    click.option(
        "--scale",
        type=click.FloatRange(min=0, min_open=True),
        metavar="S",
        help="Seek contours at S times the image's size.  [default: chosen for each image]",
    ),
    click.option("--edges", is_flag=True, help="The inputs are edge maps, bright on contours."),
    click.option(
        "--spectral",
        is_flag=True,
        help="With --edges: favour long contours, and bridge their gaps.",
    ),
)


@dataclass(frozen=True)
class Segmenting:
    """The `Task` of this command."""

    reading: Reading
    method: Method
    level: Level
    results: Results

    def inputs(self, job: Job) -> list[Path | None]:
        return [job.source, self.reading.mask, self.method.model]

    def outputs(self, job: Job) -> list[str]:
        return [f"{job.name}.npz", *self.results.files(job)]

    def __call__(self, job: Job, folder: Path) -> str:
        image, options = replace(self.reading, page=job.page).read(job.source)
        hierarchy = self.method(image, options)
        hierarchy.save(folder / f"{job.name}.npz")
        return self.results.write(Cut(job, hierarchy, self.level, image, options), folder)


@click.command()
@inputs_argument
@batch_options
@level_options
@results_options
@method_options
@reading_options
def command(
    inputs: tuple[Path, ...],
    batch: Batch,
    level: Level,
    results: Results,
    method: Method,
    reading: Reading,
) -> None:
    """Segment images, or folders of them.

    \b
    For photo.jpg, the output folder gets
      photo.npz           the hierarchy, which `hierseg cut` cuts again
      labels/photo.png    each pixel's region, from 1; 0 is masked out
      pictures/photo.png  the regions drawn over the image

    Each page of a multi-page file is segmented, unless --page chooses one.
    """
    jobs = split_pages(find_jobs(inputs, SUFFIXES, leave_out=holds_results), reading.page)
    batch.run(Segmenting(reading, method, level, results), list(jobs))
