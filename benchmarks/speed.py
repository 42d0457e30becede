"""Time bikecast as its users meet it, beside its yardsticks: `PUBLIC_DATA_DIR=... python benchmarks/speed.py`.

Every figure is the wall time of a whole process. Short ones are the median of a few. It takes about ten minutes.
"""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

BIKECAST = str(Path(sys.executable).with_name("bikecast"))
EMPTY_FLOW = """
from prefect import flow, task
nothing = task(lambda number: None, name="nothing")
flow(lambda: [nothing(number) for number in range(8)], name="empty")()
"""
EPHEMERAL = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
}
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


def measure(*command: object, repeats: int = 1, **variables: str) -> Cost:
    costs = []
    for _ in range(repeats):
        meter = [sys.executable, "-c", METER, *map(str, command)]
        done = subprocess.run(meter, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        costs.append(Cost(*map(float, done.stdout.split())))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def show(work: str, cost: Cost, name: str, yardstick: Cost, memory: bool = False) -> None:
    ratio = f"{cost.seconds / yardstick.seconds:.2f}"
    ratio += f"; memory {cost.gigabytes / yardstick.gigabytes:.1f}" if memory else ""
    print(
        f"| {work} | {cost.seconds:.2f} | {cost.gigabytes:.2f} | {name} ({yardstick.seconds:.2f} s) | {ratio} |",
        flush=True,
    )


def make_city(days: int, stations: int) -> pd.DataFrame:
    """Commuter peaks, seasons, rain and counting noise. With no stations, one system."""
    random = np.random.default_rng(0)
    times = pd.date_range(end="2024-12-31 23:00", periods=24 * days, freq="h")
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
        names = [f"S{number}" for number in range(stations)]
        table["station"] = pd.Categorical.from_codes(np.tile(np.arange(stations), len(times)), names)
    return table.reset_index(drop=True)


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


def time_kaggle(data: Path) -> Cost:
    train, test = data / "kaggle/train.csv", data / "kaggle/test.csv"
    notebook = measure(sys.executable, Path(__file__).with_name("notebook.py"), train, test, "notebook.csv")
    own_database = EPHEMERAL | {"PREFECT_HOME": str(Path("prefect-home").absolute())}
    measure(sys.executable, "-c", EMPTY_FLOW, **own_database)
    empty = measure(sys.executable, "-c", EMPTY_FLOW, repeats=3, **own_database)
    pandas = measure(sys.executable, "-c", "import pandas", repeats=9)

    run = (BIKECAST, "run", train, "--future", test, "--format", "kaggle", "--out", "submission.csv")
    show("`run` on Kaggle's files, in a new workspace", measure(*run), "notebook", notebook)
    show("The same again", measure(*run, repeats=3), "empty flow", empty)
    show("`check`, in a new workspace", measure(BIKECAST, "check", train, "--workspace", "check"), "empty flow", empty)
    code = f"from bikecast.flows import run; run({str(train)!r}, future={str(test)!r}, workspace='python')"
    show("The first run through the Python API", measure(sys.executable, "-c", code), "notebook", notebook)
    for recipe in ("forest", "forest-log"):
        cost = measure(BIKECAST, "train", train, "--recipe", recipe, "--workspace", recipe)
        show(f"`train --recipe {recipe}`", cost, "notebook", notebook)
    cost = measure(BIKECAST, "study", data / "pima/diabetes.csv", "--target", "Outcome", "--workspace", "study")
    show("`study` of 768 rows", cost, "notebook", notebook)

    multiply_runs(Path("bikecast-workspace"), 100)
    hundred = measure(BIKECAST, "runs", repeats=9)
    multiply_runs(Path("bikecast-workspace"), 1000)
    for command in ("--help", "runs", "logs", "models", "status"):
        show(f"`{command}`, with 1,000 runs", measure(BIKECAST, command, repeats=9), "`import pandas`", pandas)
    show("`runs`, with 1,000 runs", measure(BIKECAST, "runs", repeats=9), "100 runs", hundred, memory=True)
    return notebook


def time_serving(data: Path, notebook: Cost) -> None:
    table = pd.read_parquet(data / "bench/washington.parquet")
    days = iter(pd.date_range("2012-12-01", periods=9))

    def add_a_day() -> None:
        table[table["datetime"] < next(days)].to_csv("rides.csv", index=False)

    add_a_day()
    measure(BIKECAST, "init", "rides.csv")
    measure(BIKECAST, "run")
    cost = measure(BIKECAST, "backtest", "--origins", 24)
    show("`backtest` of two years, 24 origins", cost, "notebook", notebook)
    with serving():
        costs = sorted(add_a_day() or measure(BIKECAST, "predict") for _ in range(3))
        show("`predict` with a day of new counts, while `serve` runs", costs[1], "notebook", notebook)
        add_a_day()
        cost = measure(BIKECAST, "trigger", "forecast", "--as-of", "2012-12-05")
        show("The same through `trigger` and the worker", cost, "notebook", notebook)


def time_growth(notebook: Cost) -> None:
    def run_on(days: int, stations: int) -> Cost:
        make_city(days, stations).to_parquet("city.parquet")
        return measure(BIKECAST, "run", "city.parquet", "--workspace", f"city-{days}-{stations}")

    def check_files(count: int) -> Cost:
        Path(f"files-{count}").mkdir()
        for number, part in enumerate(np.array_split(np.arange(24 * 7 * count * 10), count)):
            weeks.iloc[part].to_csv(f"files-{count}/{number:03}.csv", index=False)
        return measure(BIKECAST, "check", f"files-{count}", "--workspace", f"checked-{count}")

    one_year = run_on(365, 0)
    show("`run` on 10 years", run_on(3650, 0), "1 year", one_year, memory=True)
    town, city = run_on(365, 200), run_on(365, 2000)
    show("`run` on 2,000 stations by a year", city, "200 stations", town, memory=True)
    show("The same", city, "notebook", notebook)
    weeks = make_city(7 * 120, 10)
    few = check_files(12)
    show("`check` of 120 files", check_files(120), "12 files", few, memory=True)


def main() -> None:
    data = Path(os.environ["PUBLIC_DATA_DIR"]).resolve()
    print("| work | s | GB | yardstick | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as root:
        for name in ("kaggle", "serving", "growth"):
            Path(root, name).mkdir()
        os.chdir(Path(root, "kaggle"))
        notebook = time_kaggle(data)
        os.chdir(Path(root, "serving"))
        time_serving(data, notebook)
        os.chdir(Path(root, "growth"))
        time_growth(notebook)


if __name__ == "__main__":
    main()
