"""``hierseg export``."""

from dataclasses import dataclass, replace
from pathlib import Path

import click

from hierseg._base.checks import as_number
from hierseg._base.files import write_json
from hierseg.berkeley import write_ucm2
from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import Job, inputs_argument
from hierseg.cli._options import LevelChoice, level_options
from hierseg.cli._outputs import Claim
from hierseg.cli._pixel_size import PixelSize, pixel_size_options
from hierseg.cli._reading import Reading, image_options
from hierseg.cli._results import EXTRAS, Cut, Format, Results
from hierseg.cli.cut import Cutting, find_hierarchies
from hierseg.export.coco import to_coco
from hierseg.io import SUFFIXES

_UCM2 = Format("ucm2", ".mat", lambda path, cut: write_ucm2(cut.hierarchy, path))


@dataclass(frozen=True)
class Exports(Results):
    """The files for other tools, in place of labels and pictures."""

    image_suffix: str = ""

    def _formats(self, n_regions: int) -> list[Format]:
        formats = EXTRAS | {"coco": Format("coco", ".json", self._write_coco), "ucm2": _UCM2}
        return [formats[name] for name in self.extras]

    def _write_coco(self, path: Path, cut: Cut) -> None:
        # ``segment`` keeps an image's suffix in the name if a neighbour has the same stem.
        suffix = "" if cut.job.name.suffix.lower() in SUFFIXES else self.image_suffix
        name = cut.job.name.as_posix() + suffix
        write_json(path, to_coco({name: cut.hierarchy.in_memory().paint(cut.label_table)}))


@dataclass(frozen=True)
class Exporting(Cutting):
    """The `Task` of this command, whose files join those of the same level."""

    def claim(self, job: Job) -> Claim:
        level = None if self.results.extras == ("ucm2",) else self.level
        return replace(super().claim(job), level=level, adds=True)


@click.command()
@inputs_argument
@click.option(
    "--to",
    "formats",
    type=click.Choice([*EXTRAS, "coco", "ucm2"]),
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
    help="For polygons: straighten bends of up to this size. 2 removes the pixels' stairs.",
)
@click.option(
    "--image",
    "images",
    type=click.Path(exists=True, path_type=Path),
    help="For measurements and html: the image that was segmented, or the folder of them.",
)
@click.option(
    "--image-suffix", metavar="SUFFIX", help="For coco: how the images' names end, such as .jpg."
)
@pixel_size_options
@image_options
def command(
    inputs: tuple[Path, ...],
    formats: tuple[str, ...],
    batch: Batch,
    level: LevelChoice,
    simplify: float,
    images: Path | None,
    image_suffix: str | None,
    pixel_size: PixelSize,
    reading: Reading,
) -> None:
    """Write saved hierarchies, or folders of them, for other tools.

    \b
    For photo.npz, the output folder gets any of
      geojson/photo.geojson  polygons; in longitude and latitude if georeferenced
      gpkg/photo.gpkg        polygons in the input's own CRS
      html/photo.html        a page with a slider
      coco/photo.json        a COCO dataset with a mask for each region
      csv/photo.csv          each region's area, place and shape
      rois/photo.zip         a set for ImageJ's ROI Manager
      ucm2/photo.mat         all the levels, as Berkeley's contour map
    """
    if "coco" in formats and not image_suffix:
        raise click.UsageError("COCO names each image: give --image-suffix, such as .jpg")
    exports = Exports(
        extras=tuple(sorted(set(formats))),
        simplify=as_number(simplify, "--simplify"),
        image_suffix=f".{image_suffix.removeprefix('.')}" if image_suffix else "",
    )
    task = Exporting(level, exports, images, reading, pixel_size)
    batch.run(task, find_hierarchies(inputs, images, reading))
