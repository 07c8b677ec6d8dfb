"""``hierseg cut``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._digests import file_identity
from hierseg.cli._jobs import Job, find_jobs, inputs_argument
from hierseg.cli._options import LevelChoice, ObjectChoice, level_options
from hierseg.cli._outputs import Claim
from hierseg.cli._pixel_size import PixelSize, pixel_size_options
from hierseg.cli._reading import Reading, image_options
from hierseg.cli._receipts import REGIONS
from hierseg.cli._results import Cut, Results, results_options
from hierseg.cli._rules import split_name
from hierseg.hierarchy import Hierarchy
from hierseg.io import SUFFIXES, count_pages
from hierseg.io.files import is_zarr


@dataclass(frozen=True)
class Cutting:
    """The `Task` of this command."""

    level: LevelChoice | ObjectChoice
    results: Results
    images: Path | None
    reading: Reading
    pixel_size: PixelSize

    def claim(self, job: Job) -> Claim:
        return job.claim(REGIONS, self.results.files(job), *self._candidates(job), level=self.level)

    def __call__(self, job: Job, folder: Path) -> str:
        hierarchy = self.pixel_size.applied(Hierarchy.load(job.source))
        cut = Cut(job, hierarchy, self.level, image=None, options={})
        return self.results.write(cut if self.images is None else self._with_image(cut), folder)

    def _with_image(self, cut: Cut) -> Cut:
        name, page = split_name(str(cut.job.name))
        paths = self._candidates(cut.job)
        if len(paths) != 1:
            raise ValueError(f"{self.images} holds {len(paths)} images called {name}, not one")
        reading = replace(self.reading, page=page, volume=cut.is_volume)
        cut = replace(cut, origin=(paths[0], reading))
        if cut.hierarchy.is_tiled:
            return replace(
                cut,
                raster=reading.raster(paths[0], cut.hierarchy.shape),
                options={"value_range": reading.value_range},
            )
        image, options = reading.read(paths[0], cut.hierarchy.shape)
        return replace(cut, image=image, options=options)

    def _candidates(self, job: Job) -> list[Path]:
        """Find the images after which ``segment`` would have named this hierarchy."""
        if self.images is None or not self.images.is_dir() or is_zarr(self.images):
            return [self.images] if self.images else []
        stem = self.images / split_name(str(job.name))[0]
        endings = ("", ".zarr", *SUFFIXES, *map(str.upper, SUFFIXES))
        paths = (Path(f"{stem}{ending}") for ending in endings)
        return sorted({file_identity(p): p for p in paths if p.is_file() or is_zarr(p)}.values())


def find_hierarchies(inputs: Sequence[Path], images: Path | None, reading: Reading) -> list[Job]:
    """List the saved hierarchies, and check that --image can serve them all."""
    jobs = find_jobs(inputs, {".npz"})
    is_shared = len(jobs) > 1 and images and not images.is_dir()
    if images and is_shared and count_pages(images, channel_axis=reading.channel_axis) == 1:
        raise click.UsageError(f"--image must be a folder, as there are {len(jobs)} hierarchies")
    return jobs


@click.command()
@inputs_argument
@batch_options
@level_options
@results_options
@click.option(
    "--image",
    "images",
    type=click.Path(exists=True, path_type=Path),
    help="The image that was segmented, or the folder of them, to draw the regions over.",
)
@pixel_size_options
@image_options
def command(
    inputs: tuple[Path, ...],
    batch: Batch,
    level: LevelChoice,
    results: Results,
    images: Path | None,
    pixel_size: PixelSize,
    reading: Reading,
) -> None:
    """Cut saved hierarchies, or folders of them, at another level.

    \b
    For photo.npz, the output folder gets
      labels/photo.png    each pixel's region, from 1; 0 is masked out
      pictures/photo.png  the regions in colour, or drawn over --image

    A tiled hierarchy's folder, such as ortho.hierseg, is cut in the same way.
    """
    task = Cutting(level, results, images, reading, pixel_size)
    batch.run(task, find_hierarchies(inputs, images, reading))
