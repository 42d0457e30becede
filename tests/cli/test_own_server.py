"""The installed command where the user has no Prefect server."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from cities import make_city
from commands import (
    WORKSPACE,
    ask,
    bikecast,
    digest_published,
    find_free_port,
    is_in,
    list_processes,
    start,
    wait_for,
    write_days,
)

CITY = make_city(49)
STAGES = ["ingest", "repair", "features", "target", "tune", "cross-validate", "fit", "gate", "predict", "publish"]


def query(sql):
    with closing(sqlite3.connect(WORKSPACE / "prefect/prefect.db")) as database:
        return database.execute(sql).fetchall()


def test_the_example_runs_is_recorded_and_is_cached(folder):
    first = bikecast("run")
    assert all(word in first.stdout for word in ("rows read", "humidity", "MAE", "latest.csv", "report.html"))
    assert [line.split()[0] for line in first.stderr.splitlines() if line.split()[0] in STAGES[4:]] == STAGES[4:]
    assert len(first.stderr.splitlines()) < 20
    assert not list_processes(folder)

    second = ask("run")
    assert {task["state"] for task in second["tasks"]} == {"Cached"}
    assert set(second["metrics"]) == {"mae", "mse", "rmse", "rmsle", "mape", "r2"}
    assert all(Path(path).is_file() for path in second["outputs"].values())
    assert len(pd.read_parquet(second["outputs"]["forecast"])) == 168
    states = dict(query("select state_name, count(*) from task_run group by 1"))
    # With nothing new, the second run has no `screen`.
    assert states == {"Completed": len(second["tasks"]) + 1, "Cached": len(second["tasks"])}

    lines = bikecast("logs", second["run_id"][:8], "--task", "repair").stdout.splitlines()
    assert all(" repair " in line for line in lines)
    assert any("humidity: 22 hours" in line for line in lines)
    assert ask("runs")["runs"][0]["run_id"] == second["run_id"]
    assert bikecast("report", "--no-open").stdout.strip() == second["outputs"]["report"]
    assert "1 champion" in bikecast("models").stdout
    assert "nothing needs a person" in bikecast("status").stdout
    assert "no earlier champion" in bikecast("rollback", code=2).stderr
    assert ask("prune", "--keep-runs", 1)["runs"] == 1


@pytest.mark.acceptance
def test_a_command_and_the_python_api_start_at_once_and_killed_runs_change_nothing(folder, webhook, monkeypatch):
    monkeypatch.setenv("BIKECAST_SEARCH", "none")
    monkeypatch.setenv("BIKECAST_ALERT_URLS", webhook.url)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{find_free_port()}")  # It must be bypassed.
    code = """
import asyncio
from bikecast.flows import train
async def notebook_cell():
    assert train("rides.csv", country="US").promoted
asyncio.run(notebook_cell())
"""
    both = [start("run", write_days(CITY, 35)), subprocess.Popen([sys.executable, "-c", code])]
    assert [process.wait(300) for process in both] == [0, 0]
    before = digest_published()

    write_days(CITY, 42)
    for number, task, code in ((signal.SIGKILL, "report", -signal.SIGKILL), (signal.SIGTERM, "fit", 1)):
        process = start("run", "rides.csv")
        wait_for(lambda: is_in(task))  # noqa: B023
        process.send_signal(number)
        assert process.wait(120) == code
        wait_for(lambda: not list_processes(folder), 30)
        assert digest_published() == before
        assert ask("runs")["runs"][0]["state"] == "Crashed"
        assert "crashed" in bikecast("status", code=1).stdout
        write_days(CITY, 49)

    assert ask("run", "rides.csv")["promoted"]
    assert webhook.kinds == ["crashed", "crashed"]
    assert dict(query("select state_type, count(*) from flow_run group by 1")) == {"COMPLETED": 3, "CRASHED": 2}
    bikecast("status")


@pytest.mark.parametrize("command", ["--help", "runs", "models", "status"])
def test_look_ups_import_no_heavy_library(folder, command):
    code = f"""
import sys
from bikecast.cli.main import bikecast
bikecast([{command!r}], standalone_mode=False)
assert not {{"pandas", "numpy", "prefect"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
