"""Settings shared by the tests and the docstring examples."""

import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from hierseg import _core

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _numpy_in_examples(doctest_namespace):
    doctest_namespace["np"] = np


@pytest.fixture
def _ctrl_c():
    """Heed Ctrl-C, which a shell has its background jobs ignore."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def _at_level(request):
    _core.runtime.set_simd_level(request.param)
    yield request.param
    _core.runtime.set_simd_level(_core.runtime.simd_levels()[0])


@pytest.fixture(params=[name for name in _core.runtime.simd_levels() if "+" not in name])
def simd_level(request):
    """Run the test once for each instruction set that this processor has."""
    yield from _at_level(request)


@pytest.fixture(params=_core.runtime.simd_levels())
def byte_level(request):
    """The same, and for each extension that only the products of bytes use."""
    yield from _at_level(request)
