"""What it costs to collect a 2,000-station feed, and to read what was collected: `python benchmarks/feed.py [DAYS]`.

A loopback server publishes a simulated day, a snapshot every five minutes. Its CPU time counts with the collector's.
"""

import json
import resource
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bikecast.runtime.collector import DESCRIPTION_SECONDS, collect
from bikecast.runtime.local import LocalRunner
from bikecast.schemas.settings import Settings
from bikecast.store.formats import create_workspace
from bikecast.store.status import list_collected, read_collected
from bikecast.store.tables import TableStore
from bikecast.store.workspace import Workspace
from bikecast.tasks.ingest import ingest
from bikecast.tasks.status import add_status

STATIONS, DOCKS, STEP_SECONDS, DAY_SECONDS = 2000, 30, 300, 86_400
RIDES_A_DAY = 80  # From the average station, as in a New York summer.
DAY = pd.Timestamp("2024-01-01", tz="UTC")
IDS = [str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in range(STATIONS)]
# As much that is not needed as a real feed has.
UNUSED = {f"field_that_is_not_needed_{number}": 0 for number in range(7)}


class Collecting(NamedTuple):
    share_of_a_core: float
    gigabytes_a_year: float


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def publish(folder: Path) -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        names = ("station_status", "station_information", "system_information")
        write(folder / "gbfs", feeds=[{"name": name, "url": f"{address}/{name}"} for name in names])
        write(folder / "system_information", timezone="UTC")
        rows = [{"station_id": own, "short_name": f"S{at}", "capacity": DOCKS} | UNUSED for at, own in enumerate(IDS)]
        write(folder / "station_information", stations=rows)
        yield f"{address}/gbfs"
        server.shutdown()


def write(path: Path, updated: float = 0, **data: object) -> None:
    path.write_text(json.dumps({"last_updated": updated, "ttl": 60, "data": data}))


def measure_collecting(folder: Path) -> Collecting:
    """Collect a day into the workspace in `folder`."""
    random, workspace, seconds = np.random.default_rng(0), create_workspace(folder / "workspace"), 0.0
    rates = random.lognormal(-0.5, 1, STATIONS) * RIDES_A_DAY * STEP_SECONDS / DAY_SECONDS
    bikes, switches = random.integers(0, DOCKS, STATIONS), {"is_installed": 1, "is_renting": 1, "is_returning": 1}
    with publish(folder) as address:
        for offset in range(0, DAY_SECONDS, STEP_SECONDS):
            bikes, now = (
                (bikes + random.poisson(rates) - random.poisson(rates)).clip(0, DOCKS),
                DAY.timestamp() + offset,
            )
            common = switches | UNUSED | {"last_reported": now}
            rows = [
                {"station_id": own, "num_bikes_available": there, "num_docks_available": DOCKS - there} | common
                for own, there in zip(IDS, bikes.tolist(), strict=True)
            ]
            write(folder / "station_status", now, stations=rows)
            started = time.process_time()
            collect(workspace, address, with_descriptions=offset % DESCRIPTION_SECONDS == 0)
            seconds += time.process_time() - started
    size = sum(path.stat().st_size for _, path in list_collected(workspace))
    return Collecting(seconds / DAY_SECONDS, 365 * size / 1e9)


def measure_reading(workspace: Workspace, days: int) -> Iterator[tuple[str, float]]:
    """CPU seconds of the stage `status` on so many copies of the collected day, with counts for all but the last."""
    day = read_collected([path for _, path in list_collected(workspace)])
    assert day is not None

    def copy_day(later: int) -> None:
        shift = pd.Timedelta(days=later)
        path = workspace.collected / f"{DAY + shift:%Y-%m-%d}.parquet"
        day.assign(datetime=day["datetime"] + shift).to_parquet(path, compression="zstd")

    ends = [DAY, DAY + pd.Timedelta(days=days - 1, hours=-1)]
    counts = pd.DataFrame({"station": [f"S{at}" for at in range(STATIONS)]}).merge(
        pd.Series(ends, name="datetime"), "cross"
    )
    counts.assign(count=1).to_parquet(rides := workspace.root.with_name("rides.parquet"))
    for later in range(1, days):
        copy_day(later)
    with LocalRunner(TableStore(workspace), 1).running():
        history = ingest((rides,), None, Settings(timezone="UTC"))
        for work in ("the first time", "again", "with one more day"):
            if work == "with one more day":
                copy_day(days)
            started = time.process_time()
            add_status(history, None, (), Settings(gbfs_url="not asked, since the history is old"), None)
            yield work, time.process_time() - started


def main(days: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        share, gigabytes = measure_collecting(Path(name))
        print(f"Collecting: {share:.3%} of a core, and {gigabytes:.2f} GB a year", flush=True)
        for work, seconds in measure_reading(Workspace(Path(name, "workspace").resolve()), days):
            print(f"Reading {days} days, {work}: {seconds:.1f} CPU s", flush=True)
        cache = sum(path.stat().st_size for path in Path(name, "workspace/tables").iterdir())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"Its cache takes {cache / 1e9:.2f} GB, and the peak of memory is {peak / 1e6:.1f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 364)
