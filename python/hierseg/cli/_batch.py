"""Running many jobs: on all cores, with progress, and with no result ever half written."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import click

from hierseg.cli._jobs import Job
from hierseg.cli._options import option_group, output_option, overwrite_option
from hierseg.cli._outputs import Claim, Outputs
from hierseg.cli._tables import check_tables, update_tables
from hierseg.cli._workers import Outcome, run_in_workers


class Task(Protocol):
    """What a command does with each job: a dataclass that pickles, and shows all its settings."""

    def claim(self, job: Job) -> Claim:
        """Say what it reads, and what it may write."""

    def __call__(self, job: Job, folder: Path) -> str:
        """Write the claimed files below `folder`, and return a few words on the result."""


@dataclass(frozen=True)
class Batch:
    """Where and how jobs are run."""

    output: Path
    n_workers: int | None = None
    skip_finished: bool = False
    quiet: bool = False
    overwrite: bool = False

    def run(self, task: Task, jobs: Sequence[Job]) -> None:
        """Do every job that can be done; then exit with status 1 if any could not."""
        _check_names(jobs)
        claims = {job: _claim(task, job) for job in jobs}
        with Outputs(self.output, list(claims.values()), overwrite=self.overwrite) as outputs:
            due = [job for job in jobs if not self._skips(outputs, claims[job])]
            touched = outputs.check([claims[job] for job in due])
            check_tables(self.output, touched, overwrite=self.overwrite)
            try:
                n_failed = self._work(partial(_do, task, outputs), due)
            finally:
                claimed = (file for claim in claims.values() for file in claim.files)
                update_tables(self.output, {*touched, *claimed}, overwrite=self.overwrite)
        counts = {"done": len(due) - n_failed, "skipped": len(jobs) - len(due), "failed": n_failed}
        if not self.quiet and n_failed < len(jobs):
            summary = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
            click.echo(f"{summary}; the results are in {self.output}", err=True)
        if n_failed:
            raise click.exceptions.Exit(1)

    def _skips(self, outputs: Outputs, claim: Claim) -> bool:
        changed = outputs.finished(claim) if self.skip_finished else None
        for file in () if self.quiet else changed or ():
            click.echo(f"{self.output / file} has changed since it was written; kept", err=True)
        return changed is not None

    def _work(self, do: Callable[[Job], str], jobs: Sequence[Job]) -> int:
        """Return the number of jobs that failed."""
        n_failed = 0
        with (
            _stopping_on_sigterm(),
            closing(run_in_workers(do, jobs, self.n_workers)) as finished,
            _progress(len(jobs), self.quiet) as report,
        ):
            for job, outcome in finished:
                n_failed += outcome.failed
                report(job, outcome)
        return n_failed


batch_options = option_group(
    "batch",
    Batch,
    output_option,
    overwrite_option,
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


def _check_names(jobs: Sequence[Job]) -> None:
    owners: dict[str, Job] = {}
    for job in jobs:
        # Some file systems take names that differ only in case for one.
        if (owner := owners.setdefault(str(job.name).casefold(), job)) != job:
            raise ValueError(f"{owner} and {job} would have one result; rename one")


def _claim(task: Task, job: Job) -> Claim:
    return replace(task.claim(job), settings=task)


def _do(task: Task, outputs: Outputs, job: Job) -> str:
    with outputs.writing(_claim(task, job)) as writing:
        message = task(job, writing.drafts)
    stale = [file for file in writing.removed if not file.startswith(".")]
    return f"{message}; removed the stale {', '.join(stale)}" if stale else message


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
