"""From the files and folders on a command line to jobs, each with a name for its results."""

import functools
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click

from hierseg.cli._receipts import results_in
from hierseg.cli._rules import Claim
from hierseg.io import count_pages, count_volumes
from hierseg.io.files import is_tiled_hierarchy, is_zarr, ome_files
from hierseg.io.stack import has_depth

inputs_argument = click.argument(
    "inputs", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path)
)


@dataclass(frozen=True)
class Job:
    """One input, or one page or volume of it. Its results are `name` with various suffixes."""

    source: Path
    name: Path
    page: int | None = None  # of a volume, its time point
    is_volume: bool = False

    def claim(
        self, family: str, files: Sequence[str], *inputs: Path | None, level: object = None
    ) -> Claim:
        """Claim `files` for this job, which reads these further `inputs`."""
        return Claim(self.name.as_posix(), family, files, [self.source], inputs, level=level)

    def __str__(self) -> str:
        return str(self.source) + ("" if self.page is None else f", page {self.page}")


def find_jobs(inputs: Sequence[Path], suffixes: Collection[str]) -> list[Job]:
    """List each file once, searching folders and their subfolders for `suffixes`.

    A Zarr store counts as a ``.zarr`` file, and a tiled hierarchy's folder as a ``.npz`` file.
    Of what earlier runs wrote in subfolders, only hierarchies count.

    A job is named after its file's path below the folder that was given. If two such paths are
    the same, all of them start from the folder that the inputs have in common.
    """
    jobs: dict[Path, Job] = {}
    for given in inputs:
        is_folder = given.is_dir() and _store_kind(given) not in suffixes
        files = list(_walk(given, suffixes, frozenset(), is_given=True)) if is_folder else [given]
        if not files:
            raise ValueError(f"{given} holds no file that ends in {', '.join(sorted(suffixes))}")
        for file in files:
            name = file.relative_to(given if is_folder else given.parent)
            jobs.setdefault(file.parent.resolve() / file.name, Job(file, name))
    if len({_key(job.name) for job in jobs.values()}) < len(jobs):
        common = os.path.commonpath([place.parent for place in jobs])
        jobs = {place: Job(job.source, place.relative_to(common)) for place, job in jobs.items()}
    return _without_suffixes(jobs.values(), suffixes)


def _walk(
    folder: Path, suffixes: Collection[str], results: Set[Path], *, is_given: bool = False
) -> Iterator[Path]:
    if found := results_in(folder):
        results = results | found
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or (path in results and not is_given):
            continue
        if not path.is_dir():
            if path.suffix.lower() in suffixes:
                yield path
        elif kind := _store_kind(path):
            if kind in suffixes:
                yield path
        elif not path.is_symlink():
            yield from _walk(path, suffixes, results)


def _store_kind(folder: Path) -> str | None:
    """Tell which kind of file a folder stands for, whatever it is called."""
    return ".zarr" if is_zarr(folder) else ".npz" if is_tiled_hierarchy(folder) else None


def _without_suffixes(jobs: Collection[Job], suffixes: Collection[str]) -> list[Job]:
    """Name jobs by their stems, except where that would confuse two, as a.png and a.jpg."""
    claims = Counter(key for job in jobs for key in {_key(job.name), _key(_stem(job.name))})

    # A neighbour that is not in this run may be in the next.
    @functools.cache
    def stems_in(folder: Path) -> Counter[str]:
        paths = folder.glob("*")
        return Counter(path.stem.casefold() for path in paths if path.suffix.lower() in suffixes)

    def is_ambiguous(job: Job) -> bool:
        n_neighbours = stems_in(job.source.parent)[job.source.stem.casefold()]
        return claims[_key(_stem(job.name))] > 1 or n_neighbours > 1

    return [job if is_ambiguous(job) else Job(job.source, _stem(job.name)) for job in jobs]


def _stem(name: Path) -> Path:
    return name.parent / name.stem


def _key(name: Path) -> str:
    return str(name).casefold()  # as many file systems compare names


def _one_for_each_set(jobs: Iterable[Job]) -> list[Job]:
    """Of files that are together one OME-TIFF, keep the first of those that name the most."""
    files = {job: {job.source.resolve(), *ome_files(job.source)} for job in jobs}
    kept: set[Job] = set()
    read: set[Path] = set()
    for job in sorted(files, key=lambda job: -len(files[job])):
        if not files[job] <= read:
            kept.add(job)
            read |= files[job] if len(files[job]) > 1 else set()
    return [job for job in files if job in kept]


def split_pages(
    jobs: Iterable[Job],
    page: int | None,
    channel_axis: int | None = -1,
    *,
    volume: bool | None = False,
) -> Iterator[Job]:
    """Make a job of each page or volume of a file, or of the chosen `page` alone.

    If `volume` is None, a file that names its depth holds volumes, unless a page is chosen.
    """
    for job in _one_for_each_set(jobs):
        is_volume, count = bool(volume), 1
        with suppress(ValueError, OSError):  # the job will fail in its turn, and say why
            if volume is None and page is None:
                is_volume = has_depth(job.source, channel_axis=channel_axis)
            counter = count_volumes if is_volume else count_pages
            count = counter(job.source, channel_axis=channel_axis)
        if count == 1 and not page:
            yield Job(job.source, job.name, None, is_volume)
            continue
        for index in range(count) if page is None else [page]:
            name = Path(f"{job.name}.page{index:0{len(str(count - 1))}}")
            yield Job(job.source, name, index, is_volume)
