"""Many kills, and half a year of weeks."""

import json
import random
import signal
import time

import pandas as pd
import psutil
import pytest
from bikecast.flows import run
from bikecast.store.cache import list_files
from bikecast.store.forecasts import list_archive, read_latest
from bikecast.store.journal import hold_workspace
from bikecast.store.models import read_champion
from cities import make_city
from commands import WORKSPACE, ask, list_processes, open_workspace, start, wait_for, write_days

pytestmark = pytest.mark.acceptance


def test_a_run_that_is_killed_at_any_moment_leaves_all_whole(folder):
    city, moments, workspace = make_city(100), random.Random(0), open_workspace()
    ask("run", write_days(city, 35), "--search", "none")
    started = time.monotonic()
    ask("run", write_days(city, 36), "--search", "none")
    seconds = time.monotonic() - started

    for kill in range(30):
        process = start("run", write_days(city, 37 + kill), "--search", "none", "--out", "out.csv")
        time.sleep(moments.uniform(0, seconds))
        process.send_signal(signal.SIGKILL if kill % 3 else signal.SIGTERM)
        process.wait(120)
        wait_for(lambda: not list_processes(folder), 30)

        assert len(pd.read_csv(WORKSPACE / "forecasts/latest.csv")) == 168
        with hold_workspace(workspace):
            champion, latest = read_champion(workspace), read_latest(workspace)
        assert all(map(workspace.is_intact, list_files((champion, latest))))
        assert (latest.forecast.version, latest.forecast.origin) == (champion.number, champion.model.history.end)
        assert ask("predict", "--no-publish")["state"] == "Completed"

    assert ask("run", "rides.csv", "--search", "none")["promoted"]
    states = {json.loads(path.read_text())["state"] for path in WORKSPACE.glob("runs/*/run.json")}
    assert states == {"Completed", "Crashed"}
    assert not list(folder.glob(".*"))


def test_an_idle_server_leaves_the_cores_free(api):
    server = psutil.Process(api.source.pid)
    server.cpu_percent(interval=3)  # Its start-up work.
    assert server.cpu_percent(interval=5) < 20


def test_half_a_year_of_washington_a_week_at_a_time(api, public_data):
    table = pd.read_parquet(public_data / "bench/washington.parquet")
    table.drop(columns=["count", "casual", "registered"], errors="ignore").to_parquet("weather.parquet")
    promoted = []
    for end in pd.date_range(end="2013-01-01", periods=27, freq="7D"):
        table[table["datetime"] < end].to_parquet("rides.parquet")
        promoted.append((record := run("rides.parquet", weather="weather.parquet")).promoted)
    assert sum(promoted[1:]) >= 24

    archive = list_archive(open_workspace(), 1)
    assert len(archive) == 27
    table = pd.read_parquet(record.outputs["clean_counts"]).query("flag == ''")  # With the zeros that the file implies.
    for entry in archive[:-1]:
        forecast = pd.read_parquet(WORKSPACE / entry.tables["forecast"].path)
        rows = forecast.merge(table[["datetime", "count"]].rename(columns={"count": "actual"}))
        rows = rows.assign(
            mae=(rows["actual"] - rows["p50"]).abs(),
            below_p10=rows["actual"] < rows["p10"],
            above_p90=rows["actual"] > rows["p90"],
        )
        direct = rows.groupby((rows["datetime"] - entry.origin).dt.days + 1)[["mae", "below_p10", "above_p90"]].mean()
        scores = pd.read_parquet(WORKSPACE / entry.scores.path).query("by == 'lead_day'")
        assert scores["group"].tolist() == direct.index.astype(str).tolist()
        assert scores[direct.columns].to_numpy() == pytest.approx(direct.to_numpy(float))
