"""What a person does in Prefect's UI while `serve` runs. The UI never repeats a request, so neither do these tests."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen

import httpx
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
from webhook import Webhook

CITY = make_city(42)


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
    with chdir(folder), Webhook() as webhook, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("BIKECAST_", "PREFECT_"))]:
            patch.delenv(name)
        settings = f'history = "{write_days(CITY, 28)}"\nsearch = "none"\nalert_urls = "{webhook.url}"'
        Path("bikecast.toml").write_text(settings)
        entry = "{name: retrain, entrypoint: bikecast.flows.train.train, work_pool: {name: bikecast}}"
        Path("prefect.yaml").write_text(f"deployments: [{entry}]")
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


def test_serve_says_why_the_worker_ended(serving):
    """It comes last, since it ends the server."""
    children = psutil.Process(serving.process.pid).children()
    [worker] = [child for child in children if "bikecast.runtime.worker_main" in child.cmdline()]
    worker.send_signal(signal.SIGKILL)
    assert serving.process.wait(60) == 1
    assert "The worker has ended: It was stopped by signal 9" in serving.process.stderr.read()
    assert "signal 9" in (WORKSPACE / "prefect/worker.log").read_text()
