"""Thread pools, cancellation and the BLAS thread limit."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from geovariate.core.cancellation import cancellation_scope, raise_if_cancelled
from geovariate.core.errors import Cancelled
from geovariate.core.numerics.blas import find_blas_libraries
from geovariate.core.threads import ThreadOwnedValue, parallel_map


def get_blas_thread_counts(_=None):
    return [pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "openblas"]


def test_blas_is_limited_to_one_thread_and_then_restored():
    initial_counts = get_blas_thread_counts()
    if not initial_counts:
        pytest.skip("numpy and SciPy do not use OpenBLAS")
    assert set(parallel_map(get_blas_thread_counts, [0])[0]) == {1}
    assert get_blas_thread_counts() == initial_counts


def test_raising_progress_cancels_running_workers():
    started = threading.Event()

    def loop_until_cancelled(_):
        started.set()
        while True:
            raise_if_cancelled()

    def cancel_run(_):
        if started.is_set():
            raise Cancelled

    with pytest.raises(Cancelled):
        parallel_map(loop_until_cancelled, range(100), cancel_run)


def test_cancellation_scope_raises_only_once_cancelled():
    cancelled = threading.Event()
    with cancellation_scope(cancelled.is_set):
        raise_if_cancelled()
        cancelled.set()
        with pytest.raises(Cancelled):
            raise_if_cancelled()


def test_nested_cancellation_scope_restores_the_outer_one():
    with cancellation_scope(lambda: True):
        with cancellation_scope(lambda: False):
            raise_if_cancelled()
        with pytest.raises(Cancelled):
            raise_if_cancelled()
    raise_if_cancelled()


def test_cancellation_scope_does_not_affect_other_threads():
    with cancellation_scope(lambda: True), ThreadPoolExecutor(1) as pool:
        assert pool.submit(raise_if_cancelled).exception() is None


@pytest.mark.parametrize("thread_count", ["1", "3"])
def test_cancellation_scope_stops_running_workers(thread_count, monkeypatch):
    monkeypatch.setenv("GEOVARIATE_THREADS", thread_count)
    started = threading.Event()

    def loop_until_cancelled(_):
        started.set()
        while True:
            raise_if_cancelled()

    with cancellation_scope(started.is_set), pytest.raises(Cancelled):
        parallel_map(loop_until_cancelled, range(100))


@pytest.mark.parametrize(
    "relative_path",
    [
        "numpy.libs/libopenblas64__v0.3.23-293-gc2f4bdbb-gcc_10_3_0.dll",
        "numpy/_core/libscipy_openblas64_.dll",
        "scipy.libs/libscipy_openblas-48c358d1.dll",
    ],
)
def test_openblas_is_found_in_windows_layouts(relative_path, tmp_path):
    library_path = tmp_path.resolve() / relative_path
    package_directory = tmp_path / relative_path[:5]
    package_directory.mkdir()
    library_path.parent.mkdir(exist_ok=True)
    library_path.touch()
    assert find_blas_libraries(package_directory) == [library_path]


def test_worker_exception_propagates():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda i: 1 / i, range(-5, 5))


def test_cancellation_does_not_wait_for_a_thread_owned_value():
    release_event = threading.Event()

    def cancel_run(_):
        raise Cancelled

    with pytest.raises(Cancelled):
        ThreadOwnedValue(release_event.wait, cancel_run)
    release_event.set()


def test_factory_exception_propagates():
    with pytest.raises(ZeroDivisionError):
        ThreadOwnedValue(lambda: 1 / 0)


def test_interpreter_exit_waits_for_a_cancelled_factory():
    script = """
import time
from geovariate.core.threads import ThreadOwnedValue
idle = ThreadOwnedValue(list)
try:
    ThreadOwnedValue(lambda: (time.sleep(0.5), print("finished")), lambda fraction: 1 / 0)
except ZeroDivisionError:
    print("cancelled")
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=True)
    assert sorted(process.stdout.split()) == ["cancelled", "finished"]
