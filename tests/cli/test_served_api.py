"""What a person does in Prefect's UI while `serve` runs. The UI never repeats a request, so neither do these tests."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from subprocess import PIPE, Popen

import httpx
import pandas as pd
import psutil
import pytest
from cities import make_city
from commands import (
    WORKSPACE,
    ask,
    bikecast,
    digest_published,
    find_free_port,
    is_in,
    open_workspace,
    start,
    wait_for,
    write_days,
)
from gbfs import KEY, Feed
from webhook import Webhook

CITY = make_city(42, stations=2, start=date.today() - timedelta(days=43), rides=5)
CITY.counts["arrivals"] = CITY.counts["count"].to_numpy().reshape(-1, 2)[:, ::-1].ravel()  # From the other station.
FED = {"a": {"short_name": "S000", "capacity": 20}, "b": {"short_name": "S001"}}


@dataclass
class Serving:
    process: Popen
    client: httpx.Client
    webhook: Webhook

    def post(self, path, **body):
        return self.client.post(path, json=body).raise_for_status().json()

    def locate(self, deployment):
        return f"/deployments/{self.client.get(f'/deployments/name/{deployment}').json()['id']}"

    def cancel(self, run_id):
        self.post(f"/flow_runs/{run_id}/set_state", state={"type": "CANCELLING"})

    def list_states(self, kind, run_id):
        return [each["state_type"] for each in self.post(f"/{kind}/filter", flow_runs={"id": {"any_": [run_id]}})]


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    """In a folder whose name means something else in a URL."""
    (folder := tmp_path_factory.mktemp("served") / "50%25 more?").mkdir()
    feed = Feed(FED, {"a": (20, 0), "b": (0, 16)})
    with chdir(folder), feed, Webhook() as webhook, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("BIKECAST_", "PREFECT_"))]:
            patch.delenv(name)
        settings = f'history = "{write_days(CITY, 28)}"\nsearch = "none"\nalert_urls = "{webhook.url}"'
        Path("bikecast.toml").write_text(f'{settings}\ntimezone = "UTC"\ngbfs_url = "{feed.url}"\ngbfs_minutes = 0.05')
        entry = "{{name: {0}, entrypoint: bikecast.flows.{1}.{1}, work_pool: {{name: bikecast}}}}".format
        Path("prefect.yaml").write_text(f"deployments: [{entry('retrain', 'train')}, {entry('forecast', 'predict')}]")
        process = start("serve", "--port", port := find_free_port(), stderr=PIPE)
        try:
            wait_for(lambda: process.poll() is not None or (WORKSPACE / "models/champion.json").exists())
            login = tuple((WORKSPACE / "prefect/password").read_text().strip().split(":"))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", auth=login, timeout=120) as client:
                yield Serving(process, client, webhook)
        finally:
            process.terminate()
            process.communicate()


def test_the_database_stays_in_the_workspace(serving):
    assert (WORKSPACE / "prefect/prefect.db").stat().st_size
    assert list(Path.cwd().parent.iterdir()) == [Path.cwd()]


def test_thirty_runs_are_accepted_while_another_is_under_way(serving):
    retrain = serving.locate("train/retrain")
    write_days(CITY, 30)
    with open_workspace().lock():  # So that the first run cannot end before the others start.
        first = serving.post(f"{retrain}/create_flow_run")["id"]
        wait_for(lambda: serving.list_states("flow_runs", first) == ["RUNNING"], pause=0.1)
    with ThreadPoolExecutor(30) as pool:
        answers = list(pool.map(lambda _: serving.client.post(f"{retrain}/create_flow_run", json={}), range(30)))
    for answer in answers:
        if answer.is_success:
            serving.cancel(answer.json()["id"])
    assert [answer.status_code for answer in answers] == [201] * 30
    wait_for(lambda: serving.list_states("flow_runs", first) == ["COMPLETED"], pause=0.2)
    assert "locked" not in (WORKSPACE / "prefect/server.log").read_text()


@pytest.mark.parametrize(
    ("command", "days"), [(["trigger", "retrain"], 35), (["train"], 42)], ids=["worker", "command"]
)
def test_a_cancelled_run_is_called_cancelled_and_changes_nothing(serving, command, days):
    before = digest_published()
    write_days(CITY, days)
    process = start(*command, stderr=PIPE)
    wait_for(lambda: is_in("ingest"), pause=0.005)
    run_id = max(WORKSPACE.glob("runs/*")).name.partition("-")[2]
    serving.cancel(run_id)
    said = process.communicate(timeout=180)[1]
    assert process.returncode == 1
    assert said.splitlines()[-1] == "The run was cancelled in Prefect, and changed nothing."

    record = ask("runs")["runs"][0]
    assert (record["run_id"], record["state"], record["promoted"]) == (run_id, "Cancelled", None)
    assert {task["state"] for task in record["tasks"]} <= {"Completed", "Cached", "Cancelled"}
    assert "Cancelled" in bikecast("status").stdout
    assert serving.list_states("flow_runs", run_id) == ["CANCELLED"]
    assert set(serving.list_states("task_runs", run_id)) <= {"COMPLETED", "CANCELLED"}
    artifacts = serving.post("/artifacts/filter", flow_runs={"id": {"any_": [run_id]}})
    assert "Cancelled" in [artifact["description"] for artifact in artifacts]
    assert digest_published() == before
    assert serving.webhook.kinds == []


def test_the_feeds_status_is_collected_and_gives_a_plan(serving):
    def list_collected():
        return set((WORKSPACE / "collected").glob("2*.parquet"))

    with open_workspace().lock():  # So that no run fetches it.
        before = list_collected()
        wait_for(lambda: list_collected() - before)
    run_id = serving.post(f"{serving.locate('predict/forecast')}/create_flow_run", parameters={"as_of": "now"})["id"]
    wait_for(lambda: {*serving.list_states("flow_runs", run_id)} & {"COMPLETED", "FAILED", "CRASHED"}, pause=0.2)
    plan = pd.read_parquet(WORKSPACE / "forecasts/latest_plan.parquet").set_index("station").sort_index()
    assert plan[["capacity", "bikes"]].to_numpy().tolist() == [[20, 20], [16, 0]]
    assert plan["move"]["S001"] == -plan["move"]["S000"] > 0
    assert not [path for path in WORKSPACE.rglob("*.*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_serve_says_why_the_worker_ended(serving):
    """It comes last, since it ends the server."""
    children = psutil.Process(serving.process.pid).children()
    [worker] = [child for child in children if "bikecast.runtime.worker_main" in child.cmdline()]
    worker.send_signal(signal.SIGKILL)
    assert serving.process.wait(60) == 1
    assert "The worker has ended: It was stopped by signal 9" in serving.process.stderr.read()
    assert "signal 9" in (WORKSPACE / "prefect/worker.log").read_text()
