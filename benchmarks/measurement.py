"""Measure the wall time and peak memory of a function call."""

import multiprocessing
import re
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def time_call[T](function: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[float, T]:
    """Return the wall time of one call in seconds, and the call's return value."""
    start_time = time.perf_counter()
    value = function(*args, **kwargs)
    return time.perf_counter() - start_time, value


def time_best_of_three[T](function: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[float, T]:
    """Return the minimum wall time of three calls, and the last call's return value.

    Taking the minimum excludes any JIT compilation during the first call.
    """
    durations = [time_call(function, *args, **kwargs)[0] for _ in range(2)]
    seconds, value = time_call(function, *args, **kwargs)
    return min(seconds, *durations), value


def call_in_subprocess[T](function: Callable[..., T], *args: Any) -> T:
    """Call `function` in a newly spawned interpreter."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def measure_peak_rss[T](function: Callable[..., T], *args: Any) -> tuple[int, T]:
    """Call `function` in a new process; return its peak RSS in MB and the value. Linux only."""
    return call_in_subprocess(_call_and_read_peak_rss, function, args)


def _call_and_read_peak_rss[T](function: Callable[..., T], args: tuple[Any, ...]) -> tuple[int, T]:
    value = function(*args)
    return _read_peak_rss(), value


def measure_rss_growth[T](function: Callable[..., T], *args: Any) -> tuple[int, T]:
    """Return the most MB that one call adds to this process's RSS, and its value. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the current RSS
    start_megabytes, value = _read_peak_rss(), function(*args)
    return _read_peak_rss() - start_megabytes, value


def _read_peak_rss() -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024


def measure_peak_allocation(function: Callable[..., object], *args: Any) -> int:
    """Return the peak number of bytes that `tracemalloc` records during one call."""
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
