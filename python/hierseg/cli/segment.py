"""``hierseg segment``."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

import hierseg
from hierseg._space import place_of
from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import Job, find_jobs, inputs_argument, split_pages
from hierseg.cli._options import EXISTING_FILE, LevelChoice, level_options, option_group
from hierseg.cli._outputs import Claim
from hierseg.cli._reading import Reading, reading_options
from hierseg.cli._receipts import HIERARCHIES, REGIONS
from hierseg.cli._results import Cut, Results, results_options
from hierseg.cli._tiling import Tiling, tiling_options
from hierseg.hierarchy import Hierarchy
from hierseg.io import SUFFIXES
from hierseg.methods.registry import METHODS, TILED_METHODS
from hierseg.model import SHIPPED
from hierseg.picture import ImageOptions


@dataclass(frozen=True)
class MethodChoice:
    """How the user wants hierarchies found."""

    method: str | None = None
    model: str | Path | None = None
    scale: float | None = None
    edges: bool = False
    spectral: bool = False

    def __post_init__(self) -> None:
        if self.edges and self.keywords():
            raise click.UsageError("--edges cannot be used with --method, --model or --scale")
        if self.spectral and not self.edges:
            raise click.UsageError("--spectral needs --edges")

    def __call__(self, image: NDArray[Any], options: ImageOptions) -> Hierarchy:
        if self.edges:
            edge_map = _without_equal_bands(image)
            return hierseg.from_edges(edge_map, spectral=self.spectral, **options)
        return hierseg.segment(image, **self.keywords(), **options)

    @property
    def can_be_tiled(self) -> bool:
        return not self.edges and self.method in (None, *TILED_METHODS)

    def keywords(self) -> dict[str, Any]:
        keywords = {"method": self.method, "model": self.model, "scale": self.scale}
        return {name: value for name, value in keywords.items() if value is not None}


def _without_equal_bands(edge_map: NDArray[Any]) -> NDArray[Any]:
    """Keep `from_edges` from taking red, green and blue for three orientations."""
    if edge_map.shape[2:] != (3,):
        return edge_map
    if (edge_map != edge_map[..., :1]).any():
        raise ValueError("it is in colour, but --edges takes grey maps")
    return edge_map[..., 0]


def _name_or_file(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    return value if value in (None, *SHIPPED) else EXISTING_FILE.convert(value, option, context)


method_options = option_group(
    "method",
    MethodChoice,
    click.option(
        "--method",
        type=click.Choice(list(METHODS)),
        help="How contours are found.  [default: learned]",
    ),
    click.option(
        "--model",
        metavar="NAME|FILE",
        callback=_name_or_file,
        help=f"A shipped model ({', '.join(SHIPPED)}), or weights from `hierseg train`.",
    ),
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
    method: MethodChoice
    level: LevelChoice
    results: Results
    tiling: Tiling
    batch: Batch = field(repr=False)

    def claim(self, job: Job) -> Claim:
        files = [*(job.name.as_posix() + kind for kind in HIERARCHIES), *self.results.files(job)]
        model = self.method.model if isinstance(self.method.model, Path) else None
        return job.claim(REGIONS, files, self.reading.mask, model, level=self.level)

    def __call__(self, job: Job, folder: Path) -> str:
        store = folder / f"{job.name}.hierseg"  # it may hold the tiles of an interrupted run
        reading = replace(self.reading, page=job.page)
        if self.method.can_be_tiled and self.tiling.suits(job.source, self.method.scale, reading):
            with self.tiling.scheduler():
                return self.results.write(self._tiled_cut(job, reading, store), folder)
        shutil.rmtree(store, ignore_errors=True)
        image, options = reading.read(job.source)
        self.level.check_fits(place_of(image), image.shape[:2])
        hierarchy = self.method(image, options)
        hierarchy.save(folder / f"{job.name}.npz")
        return self.results.write(Cut(job, hierarchy, self.level, image, options), folder)

    def _tiled_cut(self, job: Job, reading: Reading, store: Path) -> Cut:
        raster = reading.raster(job.source)
        self.level.check_fits(raster.place, raster.shape)
        # Tiles that are still right need not be made again.
        for run in (self.batch.output / f"{job.name}.hierseg").glob("run-*/"):
            with suppress(shutil.Error):
                shutil.copytree(run, store / run.name, dirs_exist_ok=True)
        hierarchy = hierseg.segment_tiled(
            raster.source,
            store,
            tile_size=self.tiling.tile_size,
            channel_axis=reading.channel_axis,
            mask=raster.mask,
            value_range=self.reading.value_range,
            progress=not self.batch.quiet,
            **self.method.keywords(),
        )
        options = ImageOptions(value_range=self.reading.value_range)
        return Cut(job, hierarchy, self.level, None, options, raster)


@click.command()
@inputs_argument
@batch_options
@level_options
@results_options
@method_options
@reading_options
@tiling_options
def command(
    inputs: tuple[Path, ...],
    batch: Batch,
    level: LevelChoice,
    results: Results,
    method: MethodChoice,
    reading: Reading,
    tiling: Tiling,
) -> None:
    """Segment images, or folders of them.

    \b
    For photo.jpg, the output folder gets
      photo.npz           the hierarchy, which `hierseg cut` cuts again
      labels/photo.png    each pixel's region, from 1; 0 is masked out
      pictures/photo.png  the regions drawn over the image

    Each page of a multi-page file is segmented, unless --page chooses one.

    Zarr stores and large TIFFs are segmented tile by tile. Their hierarchy is a folder, such as
    ortho.hierseg. An interrupted run resumes from the tiles that it finished.
    """
    if tiling.is_asked_for and not method.can_be_tiled:
        raise click.UsageError("--edges and --method swa cannot be tiled")
    found = find_jobs(inputs, SUFFIXES | {".zarr"})
    jobs = list(split_pages(found, reading.page, reading.channel_axis))
    batch.run(Segmenting(reading, method, level, results, tiling, batch), jobs)
