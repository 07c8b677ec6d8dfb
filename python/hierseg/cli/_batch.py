"""Running many jobs: on all cores, with progress, and with no result ever half written."""

import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import click

from hierseg.cli._jobs import Job
from hierseg.cli._options import option_group, output_option, prepare_outputs
from hierseg.cli._receipts import Receipt, marks, stamp
from hierseg.cli._workers import Outcome, run_in_workers


class Task(Protocol):
    """What a command does with each job. It pickles, and its repr holds all its settings."""

    def inputs(self, job: Job) -> Sequence[Path | None]:
        """The files that it reads."""

    def outputs(self, job: Job) -> Sequence[str]:
        """The files that it may write, below the output folder."""

    def __call__(self, job: Job, folder: Path) -> str:
        """Write the outputs below `folder`, and return a few words on the result."""


@dataclass(frozen=True)
class Batch:
    """Where and how jobs are run."""

    output: Path
    n_workers: int | None = None
    skip_finished: bool = False
    quiet: bool = False

    def run(self, task: Task, jobs: Sequence[Job]) -> None:
        """Do every job that can be done; then exit with status 1 if any could not."""
        self._prepare(task, jobs)
        # Taken before the work, so that an input that changes meanwhile is not called finished.
        stamps = {job: stamp((task, job.page), task.inputs(job)) for job in jobs}
        due = [job for job in jobs if not (self.skip_finished and self._has(job, stamps[job]))]
        n_failed = 0
        # Workers write only in a folder of drafts, so they can be killed at any moment.
        with (
            _stopping_on_sigterm(),
            tempfile.TemporaryDirectory(prefix=".hierseg-", dir=self.output) as drafts,
            closing(run_in_workers(partial(_draft, task, drafts), due, self.n_workers)) as finished,
            _progress(len(due), self.quiet) as report,
        ):
            for job, outcome in finished:
                if not outcome.failed:
                    self._publish(task, job, Path(drafts), stamps[job])
                n_failed += outcome.failed
                report(job, outcome)
        counts = {"done": len(due) - n_failed, "skipped": len(jobs) - len(due), "failed": n_failed}
        if not self.quiet and n_failed < len(jobs):
            summary = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
            click.echo(f"{summary}; the results are in {self.output}", err=True)
        if n_failed:
            raise click.exceptions.Exit(1)

    def _prepare(self, task: Task, jobs: Sequence[Job]) -> None:
        """Refuse, before any work, to overwrite anything but the results of an earlier run."""
        owners: dict[Path, Job] = {}
        for job in jobs:
            if (owner := owners.setdefault(job.name, job)) != job:
                raise ValueError(
                    f"the results of {owner} and {job} would have one name; rename one"
                )
        prepare_outputs(
            (self.output / file for job in jobs for file in task.outputs(job)),
            inputs=(path for job in jobs for path in task.inputs(job)),
        )
        for job in jobs:
            receipt = Receipt.load(self.output, job.name)
            origin = receipt.origins.get(type(task).__name__)
            for file in task.outputs(job):
                if not (self.output / file).exists():
                    continue
                if file not in receipt.files:
                    reason = "hierseg has no record of writing"
                elif origin and set(origin).isdisjoint(marks(job.source)):
                    reason = f"comes from another file than {job.source}"
                else:
                    continue
                raise ValueError(
                    f"a result would overwrite {self.output / file}, which {reason}; "
                    "move it, or choose another output folder"
                )

    def _publish(self, task: Task, job: Job, drafts: Path, job_stamp: str) -> None:
        """Put a job's drafts in the place of its earlier results."""
        earlier, outputs = Receipt.load(self.output, job.name), task.outputs(job)
        files = sorted({*earlier.files, *outputs})
        origins = earlier.origins | {type(task).__name__: marks(job.source)}
        Receipt(files, origins).save(self.output, job.name)
        for file in outputs:
            if (self.output / file).is_dir():  # a Zarr store, which goes with the drafts
                (self.output / file).rename(Path(tempfile.mkdtemp(dir=drafts), "replaced"))
            if (drafts / file).exists():
                (drafts / file).replace(self.output / file)
            else:
                (self.output / file).unlink(missing_ok=True)
        present = [file for file in files if (self.output / file).exists()]
        Receipt(present, origins, job_stamp).save(self.output, job.name)

    def _has(self, job: Job, job_stamp: str) -> bool:
        """Whether the output folder holds all the results of this very job."""
        receipt = Receipt.load(self.output, job.name)
        return receipt.stamp == job_stamp and all((self.output / f).exists() for f in receipt.files)


batch_options = option_group(
    "batch",
    Batch,
    output_option,
    click.option(
        "-j",
        "--jobs",
        "n_workers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Work on N files at once.  [default: one for each core]",
    ),
    click.option(
        "--skip-finished",
        is_flag=True,
        help="Skip files that were done before, with these options, and have not changed.",
    ),
    click.option("-q", "--quiet", is_flag=True, help="Print only errors."),
)


def _draft(task: Task, drafts: str, job: Job) -> str:
    for file in task.outputs(job):
        Path(drafts, file).parent.mkdir(parents=True, exist_ok=True)
    return task(job, Path(drafts))


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """Clean up after a scheduler's request to stop as after Ctrl-C."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _progress(total: int, quiet: bool) -> Iterator[Callable[[Job, Outcome], None]]:
    """Yield a function that reports a finished job: in a line, above a bar on a terminal."""
    counter = iter(range(1, total + 1))
    bar = None
    if total > 1 and not quiet and sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would be running when workers are forked
        bar = tqdm(total=total, unit="file", leave=False)

    def report(job: Job, outcome: Outcome) -> None:
        count = f"[{next(counter)}/{total}] " if total > 1 else ""
        is_named = str(job) in outcome.message and outcome.failed
        line = outcome.message if is_named else f"{job}: {outcome.message}"
        line = count + ("Error: " if outcome.failed else "") + line
        if bar is not None:
            bar.write(line, file=sys.stderr)
            bar.update()
        elif outcome.failed or not quiet:
            click.echo(line, err=True)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()
