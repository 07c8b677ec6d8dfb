"""Run the core's kernels with tasks so small that any array has seams."""

from contextlib import contextmanager

import numpy as np

import hierseg
from hierseg import _core


@contextmanager
def grain_of(n_pixels):
    _core.runtime.set_grain(n_pixels)
    try:
        yield
    finally:
        _core.runtime.set_grain(None)


def each_way(kernel):
    """Yield a kernel's arrays at several sizes of task, having checked that threads change none."""
    for grain in (1, 40, None):
        with grain_of(grain):
            with hierseg.limit_threads(1):
                alone = kernel()
            with hierseg.limit_threads(3):
                np.testing.assert_equal(kernel(), alone)
        yield alone
