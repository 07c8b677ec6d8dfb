"""The files that ``segment`` and ``cut`` write for one level of a hierarchy."""

import csv
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from hierseg._types import Ints
from hierseg.cli import _receipts
from hierseg.cli._jobs import Job
from hierseg.cli._options import Level, option_group
from hierseg.draw import draw_labels, draw_regions
from hierseg.hierarchy import Hierarchy
from hierseg.io import PNG_MAX_LABEL, write_labels, write_picture
from hierseg.picture import ImageOptions


@dataclass(frozen=True)
class Cut:
    """A level of a hierarchy, with the image that it came from if that is at hand."""

    job: Job
    hierarchy: Hierarchy
    level: Level
    image: NDArray[Any] | None
    options: ImageOptions

    @cached_property
    def labels(self) -> Ints:
        return self.hierarchy.cut(**asdict(self.level))

    @cached_property
    def n_regions(self) -> int:
        return int(self.hierarchy.cut_table(**asdict(self.level)).max())


def _write_picture(path: Path, cut: Cut) -> None:
    if cut.image is None:
        write_picture(path, draw_labels(cut.labels))
    else:
        options = cut.options | ImageOptions(mask=cut.labels)
        write_picture(path, draw_regions(cut.image, cut.labels, **options))


def _write_html(path: Path, cut: Cut) -> None:
    from hierseg.viewer import to_html

    title = cut.job.name.name
    page = to_html(
        cut.hierarchy, cut.image, title=title, n_regions=max(cut.n_regions, 1), **cut.options
    )
    path.write_text(page, encoding="utf-8")


def _write_csv(path: Path, cut: Cut) -> None:
    channel_axis = cut.options.get("channel_axis", -1)
    table = cut.hierarchy.region_table(cut.image, channel_axis=channel_axis, **asdict(cut.level))
    with path.open("w", newline="") as file:
        rows = zip(*(column.tolist() for column in table.values()), strict=True)
        csv.writer(file).writerows([list(table), *rows])


def _write_geojson(path: Path, cut: Cut) -> None:
    cut.hierarchy.to_geojson(path, **asdict(cut.level))


@dataclass(frozen=True)
class Format:
    """A kind of result, which has a subfolder of the output folder to itself."""

    folder: str
    suffix: str
    write: Callable[[Path, Cut], None]

    def file(self, job: Job) -> str:
        return f"{self.folder}/{job.name}{self.suffix}"


LABELS = {
    name: Format("labels", f".{name}", lambda path, cut: write_labels(path, cut.labels))
    for name in ("png", "tif", "npy")
}
PICTURE = Format("pictures", ".png", _write_picture)
EXTRAS = {
    "html": Format("html", ".html", _write_html),
    "csv": Format("csv", ".csv", _write_csv),
    "geojson": Format("geojson", ".geojson", _write_geojson),
}


@dataclass(frozen=True)
class Results:
    """Which files the user wants."""

    labels: str | None = None
    extras: tuple[str, ...] = ()

    def files(self, job: Job) -> list[str]:
        """List all that `write` might write."""
        formats = (*self._formats(n_regions=0), *self._formats(n_regions=PNG_MAX_LABEL + 1))
        return sorted({kind.file(job) for kind in formats})

    def write(self, cut: Cut, folder: Path) -> str:
        """Write a cut's files below `folder`, and describe it."""
        for kind in self._formats(cut.n_regions):
            kind.write(folder / kind.file(cut.job), cut)
        return "1 region" if cut.n_regions == 1 else f"{cut.n_regions} regions"

    def _formats(self, n_regions: int) -> list[Format]:
        labels = self.labels or ("png" if n_regions <= PNG_MAX_LABEL else "tif")
        return [LABELS[labels], PICTURE, *(EXTRAS[name] for name in self.extras)]


results_options = option_group(
    "results",
    Results,
    click.option(
        "--labels",
        type=click.Choice(list(LABELS)),
        help=f"The format of label images.  [default: png; tif above {PNG_MAX_LABEL} regions]",
    ),
    click.option(
        "--also",
        "extras",
        type=click.Choice(list(EXTRAS)),
        multiple=True,
        help="Also write a page with a slider, a table of regions, or polygons. May be repeated.",
    ),
)


def holds_results(folder: Path) -> bool:
    """Whether a run wrote its images in this folder, so that they are not inputs for the next."""
    names = {kind.folder for kind in (*LABELS.values(), PICTURE)}
    return folder.name in names and (folder.parent / _receipts.FOLDER).is_dir()
