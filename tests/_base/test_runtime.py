"""Threads, processes, signals and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import threadpoolctl

import hierseg
from hierseg import _core
from hierseg._threads import blanked, serial_blas
from scenes import content, photo

METHODS = ["learned", "gpb", "swa"]


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("repeats", [(1, 1, 1), (1, 30, 1)], ids=["whole", "windows"])
def test_the_thread_count_changes_no_byte(method, repeats):
    image, results = np.tile(photo(), repeats), set()
    for n_threads in (1, 2, 5):
        with hierseg.limit_threads(n_threads):
            results.add(content(hierseg.segment(image, method=method)))
    assert len(results) == 1


@pytest.mark.parametrize("method", METHODS)
def test_eight_python_threads_agree(method):
    run = lambda _: content(hierseg.segment(photo(), method=method))  # noqa: E731
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(run, range(16))) == {run(0)}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods()[:2])
def test_child_processes_agree_after_a_call_in_the_parent(start):
    expected = [content(hierseg.segment(photo(), method=method)) for method in METHODS]
    with multiprocessing.get_context(start).Pool(1) as pool:
        calls = [pool.apply_async(hierseg.segment, (photo(),), {"method": m}) for m in METHODS]
        assert [content(call.get(timeout=100)) for call in calls] == expected


def test_dask_workers_agree():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        for method in METHODS:
            remote = client.submit(hierseg.segment, photo(), method=method).result()
            assert content(remote) == content(hierseg.segment(photo(), method=method))


@pytest.mark.parametrize("name", ["HIERSEG_NUM_THREADS", "OMP_NUM_THREADS"])
def test_the_environment_limits_threads(name):
    code = "from hierseg import _core; print(_core.runtime.thread_count())"
    assert python(code, **{"HIERSEG_NUM_THREADS": "", name: "3"}) == "3"


def test_limits_may_end_in_any_order():
    outside = _core.runtime.thread_count()
    first, second = hierseg.limit_threads(7), hierseg.limit_threads(5)
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    assert _core.runtime.thread_count() == 5
    second.__exit__(None, None, None)
    assert _core.runtime.thread_count() == outside


@pytest.mark.parametrize("shape", [(60_000, 60_000), (3, 60_000, 60_000), (9_000, 9_000, 500)])
def test_an_oversized_lazy_array_is_refused_before_it_is_loaded(shape):
    huge, small = mock.Mock(shape=shape, ndim=len(shape), spec=["shape", "ndim"]), np.eye(8)
    for call in (
        lambda: hierseg.segment(huge),
        lambda: hierseg.segment(small, mask=huge),
        lambda: hierseg.from_edges(huge),
        lambda: hierseg.export.to_polygons(huge),
        lambda: hierseg.evaluate([huge], [huge]),
        lambda: hierseg.evaluate_objects([huge], [huge]),
    ):
        with pytest.raises(ValueError, match=r"over the limit|too large to load"):
            call()


@pytest.mark.parametrize("shape", [(1, 1), (700, 900), (3, 600, 500)])
def test_values_are_blanked_outside_a_mask(shape):
    values = np.random.default_rng(0).random(shape, np.float32)
    with hierseg.limit_threads(3):
        result = blanked(values, values > 0.5, np.nan)
    np.testing.assert_array_equal(result, np.where(values > 0.5, values, np.nan), strict=True)


def test_blas_has_one_thread_inside_and_its_own_again_after():
    def counts():
        return {
            x["num_threads"] for x in threadpoolctl.threadpool_info() if "numpy" in x["filepath"]
        }

    if not counts():
        pytest.skip("the threads of this NumPy's BLAS cannot be set")
    with threadpoolctl.threadpool_limits(2, "blas"):
        with serial_blas:
            with serial_blas:
                assert counts() == {1}
            assert counts() == {1}
        assert counts() == {2}


def test_blas_is_restored_by_whichever_thread_leaves_last():
    before = threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(1) as other:
        with serial_blas:
            other.submit(serial_blas.__enter__).result()
        other.submit(serial_blas.__exit__).result()
    assert threadpoolctl.threadpool_info() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.timeout(60)
@pytest.mark.usefixtures("_ctrl_c")
def test_ctrl_c_stops_a_kernel_that_would_run_for_an_hour():
    labels = np.random.default_rng(0).integers(64, size=(4000, 4000), dtype=np.uint8)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        _core.contours.histogram_gradient(labels, 128, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of resident pages")
def test_memory_stays_flat_over_a_thousand_calls():
    code = """if True:
        import gc, numpy as np, hierseg
        image = np.random.default_rng(0).random((24, 24, 3))
        for call in range(1200):
            hierseg.segment(image, method=["learned", "gpb", "swa"][call % 3]).cut()
            if call % 200 == 199:
                gc.collect()
                print(open("/proc/self/statm").read().split()[1])
    """
    # The allocator returns pages by the clock, and Linux joins them into huge ones at its leisure.
    steady = {"MIMALLOC_PURGE_DELAY": "0", "MIMALLOC_ALLOW_THP": "0", "HIERSEG_NUM_THREADS": "1"}
    sizes = np.int64(python(code, **steady).split()) * os.sysconf("SC_PAGESIZE")
    # A leak adds to every stretch of calls, and an allocator's new block to one.
    assert np.median(np.diff(sizes)) < 4e5, sizes


def test_segmenting_imports_no_heavy_library():
    code = """if True:
        import sys, numpy, hierseg
        hierseg.segment(numpy.eye(20)).cut()
        print([name for name in ("torch", "scipy", "dask", "matplotlib") if name in sys.modules])
    """
    assert python(code) == "[]"
