"""Running tasks on whichever Dask scheduler the user has, with a progress bar."""

import sys
from collections.abc import Sequence
from typing import Any

import dask
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed
from tqdm.auto import tqdm

from hierseg import _core

# Each tile takes memory, and is itself spread over the core's threads.
_MAX_TILES_AT_ONCE = 3
_SECONDS_BETWEEN_LOG_LINES = 10


def compute(tasks: Sequence[Delayed], label: str = "", *, progress: bool = False) -> list[Any]:
    """Return the results of one task for each tile, in order."""
    if not tasks:
        return []
    is_logged = not (sys.stderr.isatty() or "ipykernel" in sys.modules)
    interval = _SECONDS_BETWEEN_LOG_LINES if is_logged else 0.1
    with tqdm(
        desc=label, total=len(tasks), unit="tile", disable=not progress, mininterval=interval
    ) as bar:
        client = getattr(get_scheduler(), "__self__", None)
        return _locally(tasks, bar) if client is None else _on_cluster(client, tasks, bar)


def _locally(tasks: Sequence[Delayed], bar: Any) -> list[Any]:
    keys = {task.key for task in tasks}
    counter = Callback(posttask=lambda key, *_: bar.update(key in keys))
    n_workers = dask.config.get("num_workers", None) or min(
        _core.runtime.thread_count(), _MAX_TILES_AT_ONCE
    )
    with counter:
        return list(dask.base.compute(*tasks, num_workers=n_workers))


def _on_cluster(client: Any, tasks: Sequence[Delayed], bar: Any) -> list[Any]:
    from distributed import as_completed

    futures = client.compute(list(tasks))
    try:
        for _ in as_completed(futures, with_results=True, loop=client.loop):
            bar.update()
        return list(client.gather(futures))
    except BaseException:
        client.cancel(futures)
        raise
