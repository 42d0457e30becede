"""Time bikecast beside its yardsticks: `PUBLIC_DATA_DIR=... python benchmarks/speed.py [GROUP...]`.

A figure is the wall time of a whole process, unless its row says CPU. Short ones are the median of three.
"""

import argparse
import compileall
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import feed
import numpy as np
import pandas as pd
import trips

BIKECAST = str(Path(sys.executable).with_name("bikecast"))
NOTEBOOK = Path(__file__).with_name("notebook.py").resolve()
DATA = Path(os.environ.get("PUBLIC_DATA_DIR", "")).resolve()
TRAIN, TEST = DATA / "kaggle/train.csv", DATA / "kaggle/test.csv"
END, DOCKS = pd.Timestamp("2025-01-01"), 30  # Of the synthetic cities.
API = "import sys; from bikecast.api import Forecaster; Forecaster().fit(sys.argv[1]).predict(sys.argv[2])"
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
METER = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def measure(*command: object, repeats: int = 1) -> Cost:
    costs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", METER, *map(str, command)], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        costs.append(Cost(*map(float, done.stdout.split())))
    return take_median(costs)


def take_median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def show(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(work: str, cost: Cost, name: str, yardstick: Cost, memory: bool = False) -> None:
    ratio = f"{cost.seconds / yardstick.seconds:.2f} times {name} ({yardstick.seconds:.1f} s)"
    ratio += f", and {cost.gigabytes / yardstick.gigabytes:.1f} times its memory" if memory else ""
    show(work, f"{cost.seconds:.1f}", f"{cost.gigabytes:.2f}", ratio)


@cache
def measure_notebook() -> Cost:
    return measure(sys.executable, NOTEBOOK, TRAIN, TEST, "notebook.csv")


def compare_with_notebook(work: str, cost: Cost) -> None:
    compare(work, cost, "the notebook", measure_notebook())


def make_city(days: int, stations: int) -> pd.DataFrame:
    """Commuter peaks, seasons, rain and counting noise. With no stations, one system."""
    random = np.random.default_rng(0)
    times = pd.date_range(end=END - pd.Timedelta(hours=1), periods=24 * days, freq="h")
    hour, width = times.hour.to_numpy(), max(stations, 1)
    temp = 12 - 10 * np.cos(times.day_of_year.to_numpy() / 58.1) + random.normal(0, 3, days).repeat(24)
    temp += 4 * np.sin((hour - 9) / 3.82) + random.normal(0, 0.3, len(times))
    rain = random.gamma(2, 0.7, len(times)) * (random.random(days * 4) < 0.1).repeat(6)
    peaks = np.exp(-((hour - 8) ** 2) / 2) + np.exp(-((hour - 17) ** 2) / 4)
    demand = (0.1 + np.exp(-((hour - 14) ** 2) / 30) + 2 * peaks * (times.day_of_week < 5)) * np.exp(
        temp / 30 - rain / 2
    )
    sizes = random.lognormal(0, 1, width) if stations else np.array([100])
    table = pd.DataFrame({"datetime": times, "temp": temp.round(1), "precipitation": rain.round(1)})
    table = table.take(np.arange(len(times)).repeat(width)).assign(
        count=random.poisson(np.outer(demand, sizes)).ravel()
    )
    if stations:
        table["arrivals"] = random.poisson(np.outer(demand, sizes * random.uniform(0.8, 1.2, width)).ravel())
        names = [f"S{number}" for number in range(stations)]
        table["station"] = pd.Categorical.from_codes(np.tile(np.arange(stations), len(times)), names)
    return table.reset_index(drop=True)


def write_city(days: int, stations: int, snapshots: int) -> list[str]:
    """Write the counts, the stations and their last snapshots, five minutes apart. Gives a command's arguments."""
    make_city(days, stations).to_parquet("city.parquet")
    random, names = np.random.default_rng(0), [f"S{number}" for number in range(stations)]
    places = {"latitude": random.uniform(40.6, 40.8, stations), "longitude": random.uniform(-74, -73.8, stations)}
    pd.DataFrame({"station": names, "capacity": DOCKS, **places}).to_csv("stations.csv", index=False)
    times = pd.date_range(end=END, periods=snapshots, freq="5min")
    walk = random.integers(-1, 2, (snapshots, stations)).cumsum(axis=0) + random.integers(DOCKS, size=stations)
    bikes = np.abs(walk % (2 * DOCKS) - DOCKS).ravel()  # It turns back at empty and at full.
    status = pd.MultiIndex.from_product([times, names], names=["datetime", "station"]).to_frame(index=False)
    status.assign(bikes=bikes, docks=DOCKS - bikes).to_parquet("status.parquet")
    workspace = f"city-{days}-{stations}-{snapshots}"
    return ["city.parquet", "--stations", "stations.csv", "--status", "status.parquet", "--workspace", workspace]


def multiply_runs(workspace: Path, count: int) -> None:
    """Copies of the oldest run's record and log, dated before it."""
    oldest = min((workspace / "runs").iterdir())
    for number in range(count - len(list((workspace / "runs").iterdir()))):
        shutil.copytree(oldest, workspace / "runs" / f"2000-{count}-{number}", ignore=shutil.ignore_patterns("*.html"))


@contextmanager
def serving() -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with subprocess.Popen([BIKECAST, "serve", "--port", str(port)], stderr=subprocess.PIPE, text=True) as serve:
        try:
            next(line for line in serve.stderr or () if line.startswith("Ready"))
            time.sleep(10)  # For the worker to finish starting.
            yield
        finally:
            serve.terminate()


def time_kaggle() -> None:
    run = (BIKECAST, "run", TRAIN, "--future", TEST, "--format", "kaggle", "--out", "submission.csv")
    compare_with_notebook("A first `run` on Kaggle's files", measure(*run))
    compare_with_notebook("The same again, with nothing changed", measure(*run, repeats=3))
    cost = measure(sys.executable, "-c", API, TRAIN, TEST, repeats=3)
    compare_with_notebook("The API's `fit` and `predict` on them, with imports", cost)
    multiply_runs(Path("bikecast-workspace"), 1000)
    slowest = max(measure(BIKECAST, command, repeats=3) for command in ("runs", "logs", "models", "status"))
    pandas = measure(sys.executable, "-c", "import pandas", repeats=3)
    compare("The slowest of `runs`, `logs`, `models` and `status`, with 1,000 runs", slowest, "`import pandas`", pandas)


def time_worker() -> None:
    table = pd.read_parquet(DATA / "bench/washington.parquet")
    days = iter(pd.date_range("2012-12-01", periods=7))

    def run_next_day(*command: str) -> Cost:
        table[table["datetime"] < (day := next(days))].to_csv("rides.csv", index=False)
        return measure(BIKECAST, *command, "--as-of", day.isoformat())

    Path("bikecast.toml").write_text('history = "rides.csv"')
    run_next_day("run")
    with serving():
        pairs = [(run_next_day("predict"), run_next_day("trigger", "forecast")) for _ in range(3)]
    command, worker = map(take_median, zip(*pairs, strict=True))
    work = "`predict` with a day of new counts, while `serve` runs"
    show(work, f"{command.seconds:.1f}", f"{command.gigabytes:.2f}", "")
    ratio = f"{worker.seconds / command.seconds:.2f} times the command"
    show("The same through `trigger` and the worker", f"{worker.seconds:.1f}", "", ratio)


def time_stations() -> None:
    def run_on(stations: int) -> Cost:
        cost = measure(BIKECAST, "run", *(arguments := write_city(365, stations, snapshots=12)))
        if pd.read_parquet(Path(arguments[-1], "forecasts/latest_plan.parquet"))["move"].count() != stations:
            sys.exit("The plan lacks moves.")
        return cost

    town, city = run_on(200), run_on(2000)
    compare_with_notebook("`run` on 2,000 stations by a year, with arrivals and the plan", city)
    compare("The same", city, "200 stations", town, memory=True)


def time_growth() -> None:
    def run_on_years(years: int) -> Cost:
        make_city(365 * years, 0).to_parquet("system.parquet")
        return measure(BIKECAST, "run", "system.parquet", "--workspace", f"years-{years}")

    def check_files(count: int) -> Cost:
        trips.write_counts(Path(f"files-{count}"), pd.period_range(end=END, periods=count, freq="D"), 50)
        return measure(BIKECAST, "check", f"files-{count}", "--workspace", f"checked-{count}")

    def check_snapshots(count: int) -> Cost:
        return measure(BIKECAST, "check", *write_city(90, 200, count))

    compare("`run` on 10 years", run_on_years(10), "1 year", run_on_years(1), memory=True)
    compare("`check` of 1,000 files", check_files(1000), "100 files", check_files(100), memory=True)
    many, few = check_snapshots(25_000), check_snapshots(2500)
    compare("`check` of 25,000 snapshots of 200 stations", many, "2,500 snapshots", few, memory=True)


def time_reading() -> None:
    for work, seconds, yardstick in trips.time_reading(Path.cwd()):
        show(work, f"{seconds:.1f}", "", yardstick)


def time_feed() -> None:
    share, gigabytes = feed.measure_collecting(Path.cwd())
    costs = f"{share:.2%} of a core, and {gigabytes:.2f} GB of disk a year"
    show("Collecting a 2,000-station feed for a day, CPU", f"{share * feed.DAY_SECONDS:.1f}", "", costs)


def time_recipes() -> None:
    for recipe in ("forest", "forest-log"):
        cost = measure(BIKECAST, "train", TRAIN, "--recipe", recipe, "--workspace", recipe)
        compare_with_notebook(f"`train --recipe {recipe}`", cost)
    cost = measure(BIKECAST, "backtest", DATA / "bench/washington.parquet", "--origins", 24)
    compare_with_notebook("`backtest` of two years, 24 origins", cost)
    cost = measure(BIKECAST, "study", DATA / "pima/diabetes.csv", "--target", "Outcome", "--workspace", "study")
    compare_with_notebook("`study` of 768 rows", cost)


def main() -> None:
    usual = (time_kaggle, time_worker, time_stations, time_reading, time_feed, time_growth)
    groups = {group.__name__.removeprefix("time_"): group for group in (*usual, time_recipes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups)}; with none, all but the last")
    names = parser.parse_args().groups
    if unknown := set(names) - set(groups):
        parser.error(f"there is no group {min(unknown)}: choose from {', '.join(groups)}")
    for package in NOTEBOOK.parent.parent.glob("*/__init__.py"):  # As an install from the wheel would.
        compileall.compile_dir(package.parent, quiet=1)
    print("| work | s | GB | against |\n|---|---|---|---|")
    for group in [groups[name] for name in names] or usual:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            measure_notebook.cache_clear()  # A shared machine's speed drifts, so each group has its own yardstick.
            group()


if __name__ == "__main__":
    main()
