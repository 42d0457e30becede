"""The process that is `serve`'s worker: `python -m bikecast.runtime.worker_main POOL WAKE_UP_FILE`.

When its standard input closes, which happens however `serve` ends, it ends its runs and then itself.
"""

import asyncio
import os
import shlex
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

GRACE_SECONDS = 5  # For a run to record that it was stopped.
WAKE_UP_SECONDS = 0.05  # Asking the server so often would keep it busy.


def main(pool: str, wake_up: Path) -> None:
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_owner, args=(lifeline,), daemon=True).start()
    from prefect.workers.process import ProcessJobConfiguration, ProcessWorker

    class DirectJob(ProcessJobConfiguration):
        """With no command, Prefect first starts other processes to prepare an environment, each with its imports."""

        def prepare_for_flow_run(self, *args: Any, **kwargs: Any) -> None:
            self.command = self.command or shlex.join([sys.executable, "-m", "bikecast.runtime.engine_main"])
            super().prepare_for_flow_run(*args, **kwargs)

    worker = ProcessWorker(work_pool_name=pool, limit=1)  # Several runs would only wait for each other's lock.
    worker.job_configuration = DirectJob

    async def wake_when_told() -> None:
        while True:
            await asyncio.sleep(WAKE_UP_SECONDS)
            with suppress(OSError, httpx.HTTPError):  # The worker's own polling reports a fault, and tries again.
                wake_up.unlink()
                await worker.get_and_submit_flow_runs()

    async def work() -> None:
        waking = asyncio.create_task(wake_when_told())
        await worker.start()
        waking.cancel()

    asyncio.run(work())
    sys.exit("It stopped by itself.")


def _end_with_owner(lifeline: int) -> None:
    while os.read(lifeline, 1024):
        pass
    runs = psutil.Process().children(recursive=True)
    for run in runs:
        with suppress(psutil.NoSuchProcess):
            run.terminate()
    psutil.wait_procs(runs, GRACE_SECONDS)
    for run in {*runs, *psutil.Process().children(recursive=True)}:
        with suppress(psutil.NoSuchProcess):
            run.kill()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
