"""Calls in worker processes, which can be stopped at any moment.

Threads would not do, because the eigen-solve holds the GIL. Nor would the standard pools: when
one of their workers dies, say for lack of memory, they hang or fail every call.
"""

import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from hierseg import _core

Item = TypeVar("Item")


@dataclass(frozen=True)
class Outcome:
    """What a call returned, or why it failed."""

    message: str
    failed: bool = False


def run_in_workers(
    call: Callable[[Item], str], items: Sequence[Item], n_workers: int | None
) -> Generator[tuple[Item, Outcome], None, None]:
    """Yield each item with the outcome of its call, as they finish. Closing stops the workers."""
    n_cores = _core.runtime.thread_count()
    n_workers = min(n_workers or n_cores, len(items))
    waiting = deque(items)
    workers: dict[Any, Process] = {}
    running: dict[Any, Item] = {}

    def start_worker() -> Any:
        ours, theirs = Pipe()
        workers[ours] = Process(target=_serve, args=(call, theirs, ours, n_cores // n_workers))
        workers[ours].start()
        theirs.close()
        return ours

    try:
        while waiting or running:
            while waiting and len(running) < n_workers:
                pipe = next(iter(workers.keys() - running.keys()), None) or start_worker()
                running[pipe] = waiting.popleft()
                with suppress(ConnectionError):  # a dead worker is noticed below
                    pipe.send(running[pipe])
            for pipe in wait(list(running)):
                yield running.pop(pipe), _receive(pipe, workers)
    finally:
        started = [worker for worker in workers.values() if worker.pid]
        for worker in started:
            worker.terminate()  # which one holds back only while it puts its results in place
        for worker in started:
            worker.join()


def _receive(pipe: Any, workers: dict[Any, Process]) -> Outcome:
    try:
        outcome: Outcome = pipe.recv()
    except (EOFError, ConnectionError):
        worker = workers.pop(pipe)
        worker.join()
        reason = f"its process died with status {worker.exitcode}"
        return Outcome(f"{reason}; if memory ran out, lower --jobs", failed=True)
    return outcome


def _serve(
    call: Callable[[Any], str], pipe: Connection, far_end: Connection, n_threads: int
) -> None:
    far_end.close()  # so that the pipe ends, and this loop with it, if the parent dies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _core.runtime.set_thread_count(n_threads)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_attempt(call, pipe.recv()))


def _attempt(call: Callable[[Item], str], item: Item) -> Outcome:
    try:
        return Outcome(call(item))
    except Exception as error:
        return Outcome(" ".join(str(error).split()) or repr(error), failed=True)
