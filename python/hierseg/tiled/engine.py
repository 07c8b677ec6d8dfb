"""Running tasks on whichever Dask scheduler the user has, with a progress bar."""

import sys
from collections.abc import Sequence
from typing import Any

import dask
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from distributed import as_completed
from distributed.system import memory_limit
from tqdm.auto import tqdm

from hierseg import _core

_SHARE_OF_MEMORY = 0.5
_SECONDS_BETWEEN_LOG_LINES = 10


def compute(
    tasks: Sequence[Delayed], label: str = "", *, progress: bool = False, task_bytes: float = 0
) -> list[Any]:
    """Return the results of one task for each tile, in order. Each may take `task_bytes`."""
    if not tasks:
        return []
    is_logged = not (sys.stderr.isatty() or "ipykernel" in sys.modules)
    interval = _SECONDS_BETWEEN_LOG_LINES if is_logged else 0.1
    with tqdm(
        desc=label, total=len(tasks), unit="tile", disable=not progress, mininterval=interval
    ) as bar:
        client = getattr(get_scheduler(), "__self__", None)
        if client is not None:
            return _on_cluster(client, tasks, bar)
        return _locally(tasks, bar, dask.config.get("num_workers", None) or at_once(task_bytes))


def at_once(task_bytes: float) -> int:
    """Return how many tasks to run here: one for each thread, as far as memory allows.

    A process that is limited to some of the cores has neighbours, and takes that share of memory.
    """
    n_threads = _core.runtime.thread_count()
    memory = memory_limit() * _SHARE_OF_MEMORY * min(n_threads / CPU_COUNT, 1)
    return max(min(n_threads, int(memory / max(task_bytes, 1))), 1)


def _locally(tasks: Sequence[Delayed], bar: Any, n_workers: int) -> list[Any]:
    keys = {task.key for task in tasks}
    counter = Callback(posttask=lambda key, *_: bar.update(key in keys))
    with counter:
        return list(dask.base.compute(*tasks, num_workers=n_workers))


def _on_cluster(client: Any, tasks: Sequence[Delayed], bar: Any) -> list[Any]:
    futures = client.compute(list(tasks))
    try:
        for _ in as_completed(futures, with_results=True, loop=client.loop):
            bar.update()
        return list(client.gather(futures))
    except BaseException:
        client.cancel(futures)
        raise
