"""The files that the commands write for one level of a hierarchy, or for its objects."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import MAX_PIXELS
from hierseg._base.files import write_json
from hierseg._base.types import Ints
from hierseg._threads import in_threads
from hierseg.cli._jobs import Job
from hierseg.cli._options import LevelChoice, ObjectChoice, option_group
from hierseg.cli._reading import Reading
from hierseg.cli._sections import draw_sections
from hierseg.cli._tables import OBJECTS, rows_folder
from hierseg.draw import draw_labels, draw_regions
from hierseg.export.csv_table import write_csv
from hierseg.export.geojson import to_geojson
from hierseg.export.geopackage import write_geopackage
from hierseg.export.geotiff import write_geotiff
from hierseg.export.imagej import write_rois
from hierseg.export.zarr_store import write_zarr
from hierseg.hierarchy import Hierarchy
from hierseg.io import PNG_MAX_LABEL, write_labels, write_picture
from hierseg.picture import ImageOptions
from hierseg.regions import Table

if TYPE_CHECKING:
    from hierseg.tiled.raster import Raster

_MAX_TILED_PICTURE = 4096  # pixels on the longer side
_WRITERS = 3  # for the labels, the picture and a table


@dataclass(frozen=True)
class Cut:
    """A level of a hierarchy or its objects, with its image if that is at hand."""

    job: Job
    hierarchy: Hierarchy
    level: LevelChoice | ObjectChoice
    image: NDArray[Any] | None
    options: ImageOptions
    raster: "Raster | None" = None  # in place of the image, for a tiled hierarchy
    origin: tuple[Path, Reading] | None = None  # the image's file, and how it was read
    simplify: float = 0

    @property
    def is_volume(self) -> bool:
        return len(self.hierarchy.shape) == 3

    @property
    def needs_geotiff(self) -> bool:
        return not self.is_volume and (self.hierarchy.is_tiled or self.hierarchy.place.is_on_map)

    @cached_property
    def label_table(self) -> Ints:
        return self.level.label_table(self.hierarchy)

    @cached_property
    def labels(self) -> Ints:
        """A Dask array, if the hierarchy is tiled."""
        return self.hierarchy.paint(self.label_table)

    @property
    def n_regions(self) -> int:
        return int(self.label_table.max())

    @cached_property
    def measurements(self) -> Table:
        """Measure all the file's bands, whichever were segmented."""
        image: Any = self.image if self.raster is None else self.raster.source
        if self.origin is not None and self.origin[1].bands is not None:
            path, reading = self.origin[0], replace(self.origin[1], bands=None)
            shape = self.hierarchy.shape
            image = reading.open_volume(path) if self.is_volume else reading.open(path, shape)
        return self.level.measure(self.hierarchy, image, self.options.get("channel_axis", -1))


def _write_whole(path: Path, cut: Cut) -> None:
    write_labels(path, np.asarray(cut.labels))


def _write_tif(path: Path, cut: Cut) -> None:
    if cut.needs_geotiff:
        write_geotiff(path, cut.labels, place=cut.hierarchy.place)
    else:
        write_labels(path, cut.labels, place=cut.hierarchy.place)


def _write_zarr(path: Path, cut: Cut) -> None:
    write_zarr(path, cut.labels, place=cut.hierarchy.place)


def _write_picture(path: Path, cut: Cut) -> None:
    labels, basins, image = cut.labels, cut.hierarchy.basins, cut.image
    if cut.is_volume:
        source = image if cut.raster is None else cut.raster.source
        value_range = cut.options.get("value_range")
        write_picture(path, draw_sections(cut.hierarchy, labels, source, value_range))
        return
    if cut.hierarchy.is_tiled:
        step = math.ceil(max(cut.hierarchy.shape) / _MAX_TILED_PICTURE)
        labels, basins = (np.asarray(plane[::step, ::step]) for plane in (labels, basins))
        image = None if cut.raster is None else cut.raster.sample(step)
    if image is None:
        write_picture(path, draw_labels(labels))
    else:
        write_picture(path, draw_regions(image, labels, **cut.options | ImageOptions(mask=basins)))


def _write_html(path: Path, cut: Cut) -> None:
    from hierseg.viewer import to_html

    start, objects = max(cut.n_regions, 1), None
    if isinstance(cut.level, ObjectChoice):
        objects = cut.hierarchy.object_nodes(**asdict(cut.level))
    page = to_html(
        cut.hierarchy,
        cut.image,
        title=cut.job.name.name,
        n_regions=start if objects is None else None,
        objects=objects,
        **cut.options,
    )
    path.write_text(page, encoding="utf-8")


def _write_csv(path: Path, cut: Cut) -> None:
    write_csv(path, cut.measurements)


def _write_object_rows(path: Path, cut: Cut) -> None:
    job, count = cut.job, cut.n_regions
    file, page = (cut.origin[0], cut.origin[1].page) if cut.origin else (job.source, None)
    origin: Table = {"image": np.full(count, (job.name.parent / file.name).as_posix())}
    if page is not None:
        origin["page"] = np.full(count, page)
    write_csv(path, origin | cut.measurements)


def _write_geojson(path: Path, cut: Cut) -> None:
    labels = cut.hierarchy.in_memory().paint(cut.label_table)
    table, place = cut.measurements, cut.hierarchy.place
    write_json(path, to_geojson(labels, table=table, simplify=cut.simplify, place=place))


def _write_geopackage(path: Path, cut: Cut) -> None:
    table, place = cut.measurements, cut.hierarchy.place
    write_geopackage(path, cut.labels, table=table, simplify=cut.simplify, place=place)


def _write_rois(path: Path, cut: Cut) -> None:
    write_rois(path, cut.hierarchy.in_memory().paint(cut.label_table))


@dataclass(frozen=True)
class Format:
    """A kind of result, which has a subfolder of the output folder to itself."""

    folder: str
    suffix: str
    write: Callable[[Path, Cut], None]
    takes_volumes: bool = False
    needs_memory: bool = False  # for all the labels at once

    def file(self, job: Job) -> str:
        return f"{self.folder}/{job.name.as_posix()}{self.suffix}"


LABELS = {
    "png": Format("labels", ".png", _write_whole, needs_memory=True),
    "tif": Format("labels", ".tif", _write_tif, takes_volumes=True),
    "npy": Format("labels", ".npy", _write_whole, takes_volumes=True, needs_memory=True),
    "zarr": Format("labels", ".zarr", _write_zarr, takes_volumes=True),
}
PICTURE = Format("pictures", ".png", _write_picture, takes_volumes=True)
OBJECT_ROWS = Format(rows_folder(OBJECTS), ".csv", _write_object_rows, takes_volumes=True)
EXTRAS = {
    "html": Format("html", ".html", _write_html),
    "csv": Format("csv", ".csv", _write_csv, takes_volumes=True),
    "geojson": Format("geojson", ".geojson", _write_geojson, needs_memory=True),
    "gpkg": Format("gpkg", ".gpkg", _write_geopackage),
    "rois": Format("rois", ".zip", _write_rois, needs_memory=True),
}


@dataclass(frozen=True)
class Results:
    """Which files the user wants."""

    labels: str | None = None
    extras: tuple[str, ...] = ()
    simplify: float = 0
    lists_objects: bool = False

    def files(self, job: Job) -> list[str]:
        """List all that `write` might write."""
        formats = (*self._formats(n_regions=0), *self._formats(n_regions=PNG_MAX_LABEL + 1))
        return sorted({kind.file(job) for kind in formats})

    def check_fits_volume(self) -> None:
        """Refuse the formats that hold only an image."""
        formats = replace(self, labels=self.labels or "tif")._formats(n_regions=0)
        if flat := [f"{kind.folder}/*{kind.suffix}" for kind in formats if not kind.takes_volumes]:
            raise ValueError(
                f"a volume cannot be written as {' or '.join(flat)}; choose tif, npy, zarr or csv, "
                "or segment its planes one by one with --no-volume"
            )

    def check_fits_memory(self, shape: tuple[int, ...]) -> None:
        """Refuse the formats that cannot be written in pieces, if the labels are too many."""
        formats = replace(self, labels=self.labels or "tif")._formats(n_regions=0)
        whole = [f"{kind.folder}/*{kind.suffix}" for kind in formats if kind.needs_memory]
        if whole and math.prod(shape) > MAX_PIXELS:
            raise ValueError(
                f"with over {MAX_PIXELS:,} pixels it is too large for {' or '.join(whole)}; "
                "choose tif or zarr for labels, and gpkg for outlines"
            )

    def write(self, cut: Cut, folder: Path) -> str:
        """Write a cut's files below `folder`, and describe it."""
        cut = replace(cut, simplify=self.simplify)
        if cut.is_volume:
            self.check_fits_volume()
        self.check_fits_memory(cut.hierarchy.shape)
        is_calibrated = self.lists_objects and cut.hierarchy.place.spacing is not None
        needs_tif = self.labels is None and (cut.needs_geotiff or cut.is_volume or is_calibrated)
        formats = (replace(self, labels="tif") if needs_tif else self)._formats(cut.n_regions)

        def write(kind: Format) -> None:
            kind.write(folder / kind.file(cut.job), cut)

        # Tiles are read in threads as it is, and volumes would take too much memory.
        size = 0 if cut.hierarchy.is_tiled or cut.is_volume else cut.labels.size
        list(in_threads(write, formats, size=size, at_most=_WRITERS))
        return f"{cut.n_regions} {cut.level.noun}{'s' * (cut.n_regions != 1)}"

    def _formats(self, n_regions: int) -> list[Format]:
        labels = self.labels or ("png" if n_regions <= PNG_MAX_LABEL else "tif")
        extras = [EXTRAS[name] for name in self.extras] + [OBJECT_ROWS] * self.lists_objects
        return [LABELS[labels], PICTURE, *extras]


results_options = option_group(
    "results",
    Results,
    click.option(
        "--labels",
        type=click.Choice(list(LABELS)),
        help="The format of label images.  [default: png; tif if georeferenced, tiled or above "
        f"{PNG_MAX_LABEL} regions, and for volumes and objects with a pixel size]",
    ),
    click.option(
        "--also",
        "extras",
        type=click.Choice(list(EXTRAS)),
        multiple=True,
        help="Also write a web page, a table, polygons, or ImageJ's ROIs. May be repeated.",
    ),
    click.option(
        "--simplify",
        type=click.FloatRange(min=0),
        default=0,
        metavar="PIXELS",
        help="For polygons: straighten bends of up to this size. 2 removes the pixels' stairs.",
    ),
)
