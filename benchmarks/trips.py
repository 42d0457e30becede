"""Time the way from monthly trip files to hourly counts, against pandas.read_csv and groupby.

    python benchmarks/trips.py [--trips 10000000] [--folder DIR]

Each reader runs in a process of its own, so that its peak memory is its own. Imports are not timed. bikecast reads
files on one thread for each core, as its `ingest` task does; the ratio is of elapsed times.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bikecast.schemas.settings import InputSettings
from bikecast.sources.counts.history import read_history
from bikecast.sources.counts.per_file import read_file

MONTHS, STATIONS = 12, 700
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def write_trips(folder: Path, trips: int) -> None:
    """A year in the layout that Citi Bike, Divvy and Capital Bikeshare share, in no order, as they publish it."""
    random = np.random.default_rng(0)
    ids = pa.array([f"{5000 + number}.{number % 20:02}" for number in range(STATIONS)])
    names = pa.array([f"W {number} St & {number % 12} Ave" for number in range(STATIONS)])
    latitudes, longitudes = 40.6 + random.random(STATIONS) / 5, -74 + random.random(STATIONS) / 5
    for month in pd.period_range("2024-01", periods=MONTHS, freq="M"):
        size = trips // MONTHS
        start = np.datetime64(month.start_time, "ms") + random.integers(month.days_in_month * 86_400_000, size=size)
        here, there = (STATIONS * random.random((2, size)) ** 2).astype(int)
        table = {
            "ride_id": np.frombuffer(random.bytes(8 * size).hex().upper().encode(), "S16").astype(str),
            "rideable_type": pa.array(["classic_bike", "electric_bike"]).take(random.integers(2, size=size)),
            "started_at": start,
            "ended_at": start + random.integers(60_000, 3_000_000, size=size),
            "start_station_name": names.take(here),
            "start_station_id": ids.take(here),
            "end_station_name": names.take(there),
            "end_station_id": ids.take(there),
            "start_lat": latitudes[here].round(6),
            "start_lng": longitudes[here].round(6),
            "end_lat": latitudes[there].round(6),
            "end_lng": longitudes[there].round(6),
            "member_casual": pa.array(["member", "casual"]).take(random.integers(2, size=size)),
        }
        pyarrow.csv.write_csv(pa.table(table), folder / f"{month}-tripdata.csv")


def count_with_bikecast(files: list[Path]) -> int:
    settings = InputSettings(timezone="America/New_York")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        history = read_history(files, settings, lambda some, how: list(pool.map(lambda f: read_file(f, how), some)))
    return int(history.counts["count"].sum())


def count_with_pandas(files: list[Path], columns: list[str] | None = None) -> int:
    """It looks for no repeats, knows no zone and adds no zeros."""
    months = []
    for file in files:
        trips = pd.read_csv(file, usecols=columns, dtype={"start_station_id": str}, parse_dates=["started_at"])
        months.append(trips.groupby([trips["started_at"].dt.floor("h"), "start_station_id"]).size())
    return int(pd.concat(months).groupby(level=[0, 1]).sum().sum())


def count_with_two_columns(files: list[Path]) -> int:
    return count_with_pandas(files, ["started_at", "start_station_id"])


def measure(reader: Callable[[list[Path]], int], files: list[Path]) -> tuple[int, float, float, float]:
    """The total, the elapsed and the processor seconds, and the peak memory in GB."""
    start, used = time.perf_counter(), time.process_time()
    total = reader(files)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES / 1e9
    return total, time.perf_counter() - start, time.process_time() - used, peak


def run_apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trips", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them if they are there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.glob("*-tripdata.csv")):
            run_apart(write_trips, folder, options.trips)
        files = sorted(folder.glob("*-tripdata.csv"))
        readers = {
            "bikecast": count_with_bikecast,
            "pandas": count_with_pandas,
            "pandas, two columns": count_with_two_columns,
        }
        results = {name: run_apart(measure, reader, files) for name, reader in readers.items()}
        check = [Path(sys.executable).with_name("bikecast"), "check", *files, "--timezone", "America/New_York"]
        start = time.perf_counter()
        subprocess.run([*check, "--workspace", Path(scratch, "workspace")], check=True, stdout=subprocess.DEVNULL)
        command = time.perf_counter() - start
    for name, (total, seconds, used, peak) in results.items():
        ratio = seconds / results["bikecast"][1]
        print(f"{name:20} {total:,} trips {seconds:5.1f} s ({used:4.1f} s of CPU) {peak:5.2f} GB  ratio {ratio:.2f}")
    print(f"{'bikecast check':20} {command:5.1f} s, with its start, its repair and the tables that it stores")
    if len({total for total, *_ in results.values()}) > 1:
        sys.exit("The totals differ.")


if __name__ == "__main__":
    main()
