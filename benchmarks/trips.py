"""Time `bikecast check` on large logs, many files and wide tables: `python benchmarks/trips.py`.

Every figure is of a whole process, with a new workspace unless the row says otherwise. It takes about three minutes.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

BIKECAST = Path(sys.executable).with_name("bikecast")
# It looks for no repeated trips, knows no zone and adds no zeros.
GROUP_BY = """
import sys, duckdb
duckdb.execute('''
    SELECT date_trunc('hour', time) AS hour, station, sum(departs) AS count, sum(1 - departs) AS arrivals
    FROM (
        SELECT unnest([started_at, ended_at]) AS time, unnest([start_station_id, end_station_id]) AS station,
            unnest([1, 0]) AS departs
        FROM read_csv(?, types = {start_station_id: VARCHAR, end_station_id: VARCHAR})
    )
    GROUP BY ALL
''', [sys.argv[1:]]).df()
"""
READ_CSV = "import sys, pandas; pandas.concat(map(pandas.read_csv, sys.argv[1:]))"


class Seconds(NamedTuple):
    wall: float
    cpu: float


def write_trips(folder: Path, trips: int, periods: pd.PeriodIndex, stations: int) -> None:
    """A file for each period, in the layout that Citi Bike and Divvy share, and in no order, as they publish it."""
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(periods[0].ordinal)
    ids = pa.array([f"{5000 + number}.{number % 20:02}" for number in range(stations)])
    names = pa.array([f"W {number} St & {number % 12} Ave" for number in range(stations)])
    latitudes, longitudes = np.random.default_rng(0).random((2, stations)) / 5 + [[40.6], [-74]]
    for period in periods:
        size, span = trips // len(periods), (period.end_time - period.start_time) // pd.Timedelta(milliseconds=1)
        start = np.datetime64(period.start_time, "ms") + random.integers(span, size=size)
        here, there = (stations * random.random((2, size)) ** 2).astype(int)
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
        pyarrow.csv.write_csv(pa.table(table), folder / f"{period}-tripdata.csv")


def write_counts(folder: Path, days: pd.PeriodIndex, stations: int) -> None:
    """A file for each day, with a row for each hour and station."""
    folder.mkdir(exist_ok=True)
    for day in days:
        table = make_counters(day.start_time, 1, stations).melt("datetime", var_name="station", value_name="count")
        table.sort_values("datetime", kind="stable").to_csv(folder / f"{day}.csv", index=False)


def write_system(folder: Path, days: pd.PeriodIndex) -> None:
    """A file for each day, with the system's count and the weather of each hour."""
    folder.mkdir(exist_ok=True)
    for day in days:
        table, random = make_counters(day.start_time, 1, 1), np.random.default_rng(day.ordinal)
        weather = {"temp": random.normal(12, 4, 24), "precipitation": random.normal(-1, 1, 24).clip(0)}
        table = table.set_axis(["datetime", "count"], axis=1).join(pd.DataFrame(weather).round(1))
        table.to_csv(folder / f"{day}.csv", index=False)


def make_counters(start: pd.Timestamp, days: int, counters: int) -> pd.DataFrame:
    """A row for each hour, and a column for each counter."""
    hours = pd.date_range(start, periods=24 * days, freq="h", name="datetime")
    usual = np.outer(0.05 + np.exp(-((hours.hour - 14) ** 2) / 30), np.random.default_rng(0).uniform(5, 80, counters))
    counts = np.random.default_rng(start.toordinal()).poisson(usual)
    return pd.DataFrame(counts, hours, [f"Bridge {number:04}" for number in range(counters)]).reset_index()


def time_process(*command: object) -> Seconds:
    used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return Seconds(time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)


def time_check(history: Path) -> Seconds:
    workspace = history.with_name(f"{history.stem}-workspace")
    return time_process(BIKECAST, "check", history, "--timezone", "America/New_York", "--workspace", workspace)


def compare_cpu(work: str, history: Path) -> tuple[str, float, str]:
    files = sorted(history.iterdir()) if history.is_dir() else [history]
    ours, theirs = time_check(history).cpu, time_process(sys.executable, "-c", READ_CSV, *files).cpu
    return f"{work}, CPU", ours, f"{ours / theirs:.1f} times `read_csv` ({theirs:.1f} s)"


def time_reading(scratch: Path) -> Iterator[tuple[str, float, str]]:
    """For each row of the table: the work, its seconds, and its yardstick."""
    write_trips(trips := scratch / "trips", 10_000_000, pd.period_range("2024-01", periods=12, freq="M"), 700)
    both = time_check(trips), time_process(sys.executable, "-c", GROUP_BY, *trips.iterdir())
    for clock, ours, theirs in zip(("elapsed", "CPU"), *both, strict=True):
        yardstick = f"{ours / theirs:.2f} times DuckDB's `GROUP BY` ({theirs:.1f} s)"
        yield f"`check` of ten million trips, {clock}", ours, yardstick

    days = pd.period_range("2022-01-01", periods=1001, freq="D")
    kinds = {
        "a system's counts and weather": write_system,
        "50 stations' counts": lambda folder, some: write_counts(folder, some, 50),
        "1,000 trips": lambda folder, some: write_trips(folder, 1000 * len(some), some, 50),
    }
    for number, (kind, write) in enumerate(kinds.items()):
        write(files := scratch / f"daily-{number}", days[:1000])
        yield compare_cpu(f"`check` of 1,000 daily files of {kind}", files)
        write(files, days[1000:])
        yield compare_cpu("The same with one more file", files)

    make_counters(days[0].start_time, 90, 3000).to_csv(wide := scratch / "wide.csv", index=False)
    yield compare_cpu("`check` of 3,000 counters side by side for 90 days", wide)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for work, seconds, yardstick in time_reading(Path(folder)):
            print(f"| {work} | {seconds:.1f} | {yardstick} |", flush=True)
