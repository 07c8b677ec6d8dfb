"""How many threads the core and BLAS use."""

import functools
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import LibController, ThreadpoolController

from hierseg import _core
from hierseg._base.checks import as_count
from hierseg._base.types import Bools, Floats

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MIN_THREADED_SIZE = 400_000
_BATCH = 2**13  # keeps NumPy's temporaries in cache, and its time far above that with the GIL
_VALUES_PER_COST = 32  # that can be copied

# The count outside all blocks, then that of each open one; threads leave theirs in any order.
_limits: dict[object, int] = {}
_limits_lock = threading.Lock()


def _forget_dask_pools() -> None:
    """A forked child inherits Dask's pools but not their threads, and would wait for ever."""
    if threaded := sys.modules.get("dask.threaded"):
        vars(threaded)["default_pool"] = None
        threaded.pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_dask_pools)
    os.register_at_fork(
        before=_limits_lock.acquire,
        after_in_parent=_limits_lock.release,
        after_in_child=_limits_lock.release,
    )


@contextmanager
def limit_threads(n_threads: int) -> Iterator[None]:
    """Use at most `n_threads` threads inside a ``with`` block, in the whole process.

    The default is ``HIERSEG_NUM_THREADS``, else ``OMP_NUM_THREADS``, else one for each core.
    Results never depend on it. Where blocks overlap, the one that was entered last rules.

    Examples
    --------
    >>> import hierseg
    >>> with hierseg.limit_threads(1):
    ...     hierarchy = hierseg.segment(np.eye(8))
    """
    block, count = object(), as_count(n_threads, "n_threads", maximum=1024)
    with _limits_lock:
        if not _limits:
            _limits[None] = _core.runtime.thread_count()
        _limits[block] = count
        _core.runtime.set_thread_count(count)
    try:
        yield
    finally:
        with _limits_lock:
            del _limits[block]
            _core.runtime.set_thread_count(next(reversed(_limits.values())))
            if len(_limits) == 1:
                _limits.clear()


@functools.cache
def _blas_libraries(with_scipy: bool) -> ThreadpoolController:
    """Find the loaded libraries; SciPy brings its own, so its arrival starts a new search."""
    return ThreadpoolController().select(user_api="blas")


def _set_blas_threads(library: LibController, count: int) -> None:
    library.set_num_threads(count)
    # threadpoolctl lets only the thread that set OpenBLAS's limit lift it, but the last of our
    # threads to leave need not be the first that came.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


class _SerialBlas:
    """Keeps BLAS on one thread while any Python thread is inside a ``with`` block.

    Its threads would fight the core's for the processors, and change the rounding of sums.
    """

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limited: ThreadpoolController | None = None
        self._before: list[tuple[LibController, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            libraries = _blas_libraries("scipy.linalg" in sys.modules)
            if libraries is not self._limited:
                for library in libraries.lib_controllers:
                    self._before.append((library, library.num_threads))
                    _set_blas_threads(library, 1)
                self._limited = libraries
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                while self._before:
                    _set_blas_threads(*self._before.pop())
                self._limited = None


serial_blas = _SerialBlas()


def in_threads(
    function: Callable[[Item], Outcome],
    items: Collection[Item],
    *,
    size: float = math.inf,
    at_most: int = 1024,
) -> Iterator[Outcome]:
    """Map over the allowed threads, in order. NumPy and the core release the GIL.

    Only a few results wait at a time, so memory stays flat and Ctrl-C is answered promptly.
    Items with a `size` of few pixels are not worth starting threads for, and those that take
    much memory run `at_most` so many at once.
    """
    n_threads = min(_core.runtime.thread_count(), len(items), at_most)
    if n_threads <= 1 or size < _MIN_THREADED_SIZE:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(n_threads)
    waiting: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * n_threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batches(count: int, *, cost: float = 1) -> list[slice]:
    """Cut ``range(count)`` into tasks. An item of `cost` 1 takes some hundred operations."""
    size = max(round(_BATCH / cost), 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_batches(function: Callable[[slice], Floats], count: int, *, cost: float = 1) -> Floats:
    """Join the results of a function for all the `batches`, which threads work on."""
    results = in_threads(function, batches(count, cost=cost))
    return np.concatenate([np.zeros(0, np.float32), *results])


def paste(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Copy an array into one of the same shape, in slices of the second axis."""

    def copy(batch: slice) -> None:
        target[:, batch] = source[:, batch]

    cost = target[:, :1].size / _VALUES_PER_COST
    list(in_threads(copy, batches(target.shape[1], cost=cost) if target.size else []))


def blanked(values: NDArray[Any], mask: Bools, blank: float) -> NDArray[Any]:
    """Return a copy of the values that is `blank` wherever the mask is false."""
    result = np.empty(values.shape, values.dtype)

    def fill(batch: slice) -> None:
        result[batch] = np.where(mask[batch], values[batch], blank)

    cost = values[0].size / _VALUES_PER_COST
    list(in_threads(fill, batches(len(values), cost=cost)))
    return result


def side_by_side(main: Callable[[], Item], other: Callable[[], Outcome]) -> tuple[Item, Outcome]:
    """Call two functions at once. The first runs on this thread, where Ctrl-C reaches it."""
    if _core.runtime.thread_count() == 1:
        return main(), other()
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(other)
        return main(), outcome.result()
