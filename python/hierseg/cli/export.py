"""``hierseg export``."""

from dataclasses import asdict, dataclass
from pathlib import Path

import click

from hierseg._base.checks import as_number
from hierseg.berkeley import write_ucm2
from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import find_jobs, inputs_argument
from hierseg.cli._options import Level, level_options
from hierseg.cli._results import EXTRAS, Cut, Format, Results
from hierseg.cli.cut import Cutting
from hierseg.io import SUFFIXES, count_pages


@dataclass(frozen=True)
class Exports(Results):
    """The files for other tools, in place of labels and pictures."""

    simplify: float = 0
    image_suffix: str = ""

    def _formats(self, n_regions: int) -> list[Format]:
        formats = {
            "geojson": Format("geojson", ".geojson", self._write_geojson),
            "coco": Format("coco", ".json", self._write_coco),
            "csv": EXTRAS["csv"],
            "ucm2": Format("ucm2", ".mat", lambda path, cut: write_ucm2(cut.hierarchy, path)),
        }
        return [formats[name] for name in self.extras]

    def _write_geojson(self, path: Path, cut: Cut) -> None:
        cut.hierarchy.to_geojson(path, simplify=self.simplify, **asdict(cut.level))

    def _write_coco(self, path: Path, cut: Cut) -> None:
        # ``segment`` keeps an image's suffix in the name if a neighbour has the same stem.
        suffix = "" if cut.job.name.suffix.lower() in SUFFIXES else self.image_suffix
        name = cut.job.name.as_posix() + suffix
        cut.hierarchy.to_coco(path, image_name=name, **asdict(cut.level))


@click.command()
@inputs_argument
@click.option(
    "--to",
    "formats",
    type=click.Choice(["geojson", "coco", "csv", "ucm2"]),
    multiple=True,
    required=True,
    help="A format to write; repeat it for several.",
)
@batch_options
@level_options
@click.option(
    "--simplify",
    type=click.FloatRange(min=0),
    default=0,
    metavar="PIXELS",
    help="For geojson: straighten bends of up to this size. 2 removes the pixels' stairs.",
)
@click.option(
    "--image",
    "images",
    type=click.Path(exists=True, path_type=Path),
    help="For csv: the image that was segmented, or the folder of them, to add the bands' means.",
)
@click.option(
    "--image-suffix", metavar="SUFFIX", help="For coco: how the images' names end, such as .jpg."
)
def command(
    inputs: tuple[Path, ...],
    formats: tuple[str, ...],
    batch: Batch,
    level: Level,
    simplify: float,
    images: Path | None,
    image_suffix: str | None,
) -> None:
    """Write saved hierarchies, or folders of them, for other tools.

    \b
    For photo.npz, the output folder gets any of
      geojson/photo.geojson  polygons; in longitude and latitude if georeferenced
      coco/photo.json        a COCO dataset with a mask for each region
      csv/photo.csv          each region's area, place and shape
      ucm2/photo.mat         all the levels, as Berkeley's contour map
    """
    if "coco" in formats and not image_suffix:
        raise click.UsageError("COCO names each image: give --image-suffix, such as .jpg")
    jobs = find_jobs(inputs, {".npz"})
    if len(jobs) > 1 and images and not images.is_dir() and count_pages(images) == 1:
        raise click.UsageError(f"--image must be a folder, as there are {len(jobs)} hierarchies")
    exports = Exports(
        extras=tuple(sorted(set(formats))),
        simplify=as_number(simplify, "--simplify"),
        image_suffix=f".{image_suffix.removeprefix('.')}" if image_suffix else "",
    )
    batch.run(Cutting(level, exports, images), jobs)
