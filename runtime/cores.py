"""Work on this machine's cores. Each job gets one thread, so the numbers do not depend on how many cores there are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores(workers: int | None, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    # OpenMP's limit belongs to the thread that sets it.
    pool = ThreadPoolExecutor(workers or count_cores(), initializer=threadpool_limits, initargs=(1, "openmp"))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # A time-out or a signal must not wait for the other jobs.
