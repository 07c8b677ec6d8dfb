"""What ``segment`` and ``objects`` share: from an image to its hierarchy and its files."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

import hierseg
from hierseg._space import place_of
from hierseg._threads import side_by_side
from hierseg.cli._batch import Batch
from hierseg.cli._jobs import Job, find_jobs, split_pages
from hierseg.cli._options import (
    EXISTING_FILE,
    LevelChoice,
    ObjectChoice,
)
from hierseg.cli._outputs import Claim
from hierseg.cli._pixel_size import PixelSize
from hierseg.cli._reading import Reading
from hierseg.cli._receipts import HIERARCHIES, REGIONS
from hierseg.cli._results import Cut, Results
from hierseg.cli._tiling import Tiling
from hierseg.hierarchy import Hierarchy
from hierseg.io import SUFFIXES
from hierseg.methods.registry import TILED_METHODS
from hierseg.model import NAMES, as_model, leaves_kind_open
from hierseg.model.hub import encoder_file
from hierseg.picture import ImageOptions
from hierseg.picture.volume import is_volume


@dataclass(frozen=True)
class MethodChoice:
    """How the user wants hierarchies found."""

    method: str | None = None
    model: str | Path | None = None
    diameter: float | None = None
    scale: float | None = None
    device: str | None = None
    edges: bool = False
    spectral: bool = False

    def __post_init__(self) -> None:
        if self.edges and self.keywords():
            raise click.UsageError(
                "--edges cannot be used with --method, --model, --diameter, --scale or --device"
            )
        if self.spectral and not self.edges:
            raise click.UsageError("--spectral needs --edges")

    def __call__(self, image: NDArray[Any], options: ImageOptions, size: PixelSize) -> Hierarchy:
        ndim = 3 if is_volume(image, options["channel_axis"]) else 2
        sizes = size.keywords(place_of(image), ndim)
        if self.edges:
            edge_map = image if ndim == 3 else _without_equal_bands(image)
            return hierseg.from_edges(edge_map, spectral=self.spectral, **options, **sizes)
        return hierseg.segment(image, **self.keywords(), **options, **sizes)

    @property
    def can_be_tiled(self) -> bool:
        return not self.edges and self.method in (None, *TILED_METHODS)

    @property
    def seeks_objects(self) -> bool:
        if leaves_kind_open(self.model):
            return self.diameter is not None
        return as_model(self.model).kind == "objects"

    def keywords(self) -> dict[str, Any]:
        names = ("method", "model", "diameter", "scale", "device")
        keywords = {name: getattr(self, name) for name in names}
        return {name: value for name, value in keywords.items() if value is not None}


def _without_equal_bands(edge_map: NDArray[Any]) -> NDArray[Any]:
    """Keep `from_edges` from taking red, green and blue for three orientations."""
    if edge_map.shape[2:] != (3,):
        return edge_map
    if (edge_map != edge_map[..., :1]).any():
        raise ValueError("it is in colour, but --edges takes grey maps")
    return edge_map[..., 0]


def _name_or_file(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    return value if value in (None, *NAMES) else EXISTING_FILE.convert(value, option, context)


MODEL_OPTIONS = (
    click.option(
        "--model",
        metavar="NAME|FILE",
        callback=_name_or_file,
        help=f"A shipped model ({', '.join(NAMES)}), or weights from `hierseg train`.",
    ),
    click.option(
        "--diameter",
        type=click.FloatRange(min=0, min_open=True),
        metavar="PIXELS",
        help="The usual size of the objects.  [default: found in each image]",
    ),
    click.option(
        "--scale",
        type=click.FloatRange(min=0, min_open=True),
        metavar="S",
        help="Seek contours at S times the image's size.  [default: chosen for each image]",
    ),
    click.option(
        "--device",
        metavar="NAME",
        help="Where a large model's encoder runs, such as cpu or cuda.  [default: a GPU, if any]",
    ),
)


@dataclass(frozen=True)
class Segmenting:
    """The `Task` of both commands."""

    reading: Reading
    method: MethodChoice
    level: LevelChoice | ObjectChoice
    results: Results
    tiling: Tiling
    pixel_size: PixelSize
    batch: Batch = field(repr=False)

    def claim(self, job: Job) -> Claim:
        files = [*(job.name.as_posix() + kind for kind in HIERARCHIES), *self.results.files(job)]
        model = self.method.model if isinstance(self.method.model, Path) else None
        return job.claim(REGIONS, files, self.reading.mask, model, level=self.level)

    def run(self, inputs: Sequence[Path]) -> None:
        if self.tiling.is_asked_for and not self.method.can_be_tiled:
            raise click.UsageError("--edges and --method swa cannot be tiled")
        found = find_jobs(inputs, SUFFIXES | {".zarr"})
        if self.method.model is not None and (encoder := as_model(self.method.model).encoder):
            encoder_file(encoder)  # one download, or one message, for all the workers
        page, axis, volume = self.reading.page, self.reading.channel_axis, self.reading.volume
        self.batch.run(self, list(split_pages(found, page, axis, volume=volume)))

    def __call__(self, job: Job, folder: Path) -> str:
        store = folder / f"{job.name}.hierseg"  # it may hold the tiles of an interrupted run
        reading = replace(self.reading, page=job.page, volume=job.is_volume)
        if job.is_volume:
            self.results.check_fits_volume()
        method = self.method
        if method.can_be_tiled and self.tiling.suits(
            job.source, method.scale, reading, seeks_objects=method.seeks_objects
        ):
            with self.tiling.scheduler():
                return self._write(self._tiled_cut(job, reading, store), folder)
        shutil.rmtree(store, ignore_errors=True)
        image, options = reading.read(job.source)
        shape = image.shape[: 3 if job.is_volume else 2]
        self.level.check_fits(self.pixel_size.of(place_of(image), len(shape)), shape)
        hierarchy = self.method(image, options, self.pixel_size)
        cut = Cut(job, hierarchy, self.level, image, options, origin=(job.source, reading))
        save = partial(hierarchy.save, folder / f"{job.name}.npz")
        return side_by_side(partial(self._write, cut, folder), save)[0]

    def _write(self, cut: Cut, folder: Path) -> str:
        found, kind = self.results.write(cut, folder), cut.hierarchy.provenance.model_kind
        if cut.is_volume:
            found += f" in a volume of {cut.hierarchy.shape[0]} planes"
        was_chosen = kind is not None and leaves_kind_open(self.method.model)
        return f"{found}, by the {kind} model" if was_chosen else found

    def _tiled_cut(self, job: Job, reading: Reading, store: Path) -> Cut:
        raster = reading.raster(job.source)
        self.level.check_fits(self.pixel_size.of(raster.place, len(raster.shape)), raster.shape)
        self.results.check_fits_memory(raster.shape)
        # Tiles that are still right need not be made again.
        for run in (self.batch.output / f"{job.name}.hierseg").glob("run-*/"):
            with suppress(shutil.Error):
                shutil.copytree(run, store / run.name, dirs_exist_ok=True)
        hierarchy = hierseg.segment_tiled(
            raster.source,
            store,
            tile_size=self.tiling.tile_size,
            max_basins=self.tiling.max_basins,
            channel_axis=reading.channel_axis,
            mask=raster.mask,
            value_range=self.reading.value_range,
            progress=not self.batch.quiet,
            **self.pixel_size.keywords(raster.place, len(raster.shape)),
            **self.method.keywords(),
        )
        options = ImageOptions(value_range=self.reading.value_range)
        return Cut(job, hierarchy, self.level, None, options, raster, (job.source, reading))
