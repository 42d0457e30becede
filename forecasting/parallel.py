"""Running independent jobs, in turn or on this machine's cores. The caller chooses by passing a `Mapper`."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

# Calls a picklable function on each item, here or on other cores or machines, and keeps the order.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def map_in_turn(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(item) for item in items]


def map_on_cores(function: Callable[[Any], Any], items: Sequence[Any], workers: int | None = None) -> list[Any]:
    """Each job gets one thread, so the numbers do not depend on how many cores there are."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # OpenMP's limit belongs to the thread that sets it.
    pool = ThreadPoolExecutor(workers or cores, initializer=threadpool_limits, initargs=(1, "openmp"))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # A time-out or a signal must not wait for the other jobs.
