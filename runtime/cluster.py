"""Work on a Dask scheduler's workers. Each job is a Prefect task run, whose log lines come back with its result."""

import socket
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

from prefect import task
from prefect.cache_policies import NO_CACHE
from threadpoolctl import threadpool_limits

from ..schemas.errors import InputError
from ..store.cache import fingerprint_code

CONNECT_SECONDS = 20
JOB_CODE = ("sources", "forecasting")


class Job:
    """Hides the tables from Prefect, which would otherwise walk through them in search of futures."""

    def __init__(self, function: Callable[[Any], Any], item: Any, label: str) -> None:
        self.function, self.item, self.label, self.code = function, item, label, fingerprint_code(*JOB_CODE)


@task(name="job", cache_policy=NO_CACHE, persist_result=False)
def do_job(job: Job) -> tuple[Any, str]:
    from distributed import get_worker

    worker = f"{get_worker().address} ({socket.gethostname()})"
    if job.code != fingerprint_code(*JOB_CODE):
        raise InputError(f"The Dask worker {worker} has other versions of bikecast or its libraries. Install the same.")
    started = time.perf_counter()
    with threadpool_limits(1):
        result = job.function(job.item)
    return result, f"{job.label} took {time.perf_counter() - started:.1f} s on the Dask worker {worker}"


def map_on_cluster(
    address: str, log: Callable[[str], None], function: Callable[[Any], Any], items: Sequence[Any]
) -> list[Any]:
    """Dask holds each job until its result is back, so it gives a lost worker's jobs to another."""
    try:
        from prefect_dask.client import PrefectDaskClient
    except ImportError:
        raise InputError("The setting `dask_scheduler` needs the `dask` extra: pip install '.[dask]'") from None
    if not items:
        return []
    try:
        client = PrefectDaskClient(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {address}") from None
    with client:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        jobs = [Job(function, item, f"job {place} of {len(items)}") for place, item in enumerate(items, 1)]
        futures = [client.submit(do_job, parameters={"job": job}, pure=False) for job in jobs]
        results = []
        for future in futures:
            result, line = cast(tuple[Any, str], future.result())
            log(line)
            results.append(result)
        return results
