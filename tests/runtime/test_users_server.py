"""A Prefect server of the user's, which other folders share, or which is down."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime
from pathlib import Path

import pytest
from bikecast.flows import train
from bikecast.runtime.client import close_open_runs
from bikecast.runtime.deployments import Owner, deploy, find_deployment, list_deployments, start_run
from bikecast.runtime.project import write_deployments
from bikecast.runtime.recovery import recover
from bikecast.runtime.serving import start_worker
from bikecast.schemas.errors import InputError
from bikecast.store.files import write_record
from bikecast.store.formats import create_workspace
from bikecast.store.runs import RunRecord, TaskRecord, list_runs, locate_run
from cities import make_city
from commands import QUICK, WORKSPACE, bikecast, find_free_port, wait_for, write_days
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelling

NAMES = {"retrain", "forecast", "backtest"}


@pytest.fixture
def client(api):
    """The server is left without deployments or the default pool."""
    with get_client(sync_client=True) as client:
        yield client
        while found := client.read_deployments():
            for deployment in found:
                client.delete_deployment(deployment.id)
        with suppress(ObjectNotFound):
            client.delete_work_pool("bikecast")


def set_up(name):
    (folder := Path(name).resolve()).mkdir()
    (folder / "prefect.yaml").write_text(write_deployments(None))
    return Owner(folder, create_workspace(folder / WORKSPACE).label, has_own_server=False)


def describe(deployment):
    [step] = deployment.pull_steps
    return deployment.name, deployment.work_pool_name, Path(*next(iter(step.values())).values())


def test_two_folders_that_start_at_once_each_have_their_deployments_and_pool(client):
    owners = [set_up("Oslo"), set_up("Bergen 50%")]
    with ThreadPoolExecutor() as threads:
        started = [threads.submit(copy_context().run, deploy, owner, os.environ) for owner in owners]
    pools = {each.result(): owner for each, owner in zip(started, owners, strict=True)}
    first, [(pool, second)] = pools.pop("bikecast"), pools.items()
    assert pool == f"bikecast-{second.label}"

    flow = client.create_flow_from_name("other")
    for number in range(201):
        client.create_deployment(flow, name=f"a{number}")
    assert set(list_deployments(first)) == set(list_deployments(second)) == NAMES
    assert describe(find_deployment(first, "train/retrain")) == ("retrain", "bikecast", first.folder)
    assert describe(find_deployment(second, "retrain")) == (f"retrain-{second.label}", pool, second.folder)
    assert start_run(second, f"retrain-{second.label}", {}).work_pool_name == pool

    client.delete_work_pool("bikecast")
    assert deploy(second, os.environ) == pool
    assert (second.folder / "prefect.yaml").read_text() == write_deployments(None)


def test_what_prefect_deployed_stays_its_folders(client):
    """As the manual's steps by hand leave it, and as release 0.1.0 did."""
    oslo, bergen = set_up("oslo"), set_up("bergen")
    client.create_work_pool(WorkPoolCreate(name="bikecast", type="process"))
    command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
    subprocess.run(command, cwd=oslo.folder, check=True, capture_output=True)
    retrain = find_deployment(oslo, "retrain").id
    assert find_deployment(Owner(Path.cwd(), "elsewhere", has_own_server=False), "retrain").id == retrain
    with pytest.raises(InputError, match="`bikecast serve` deploys"):
        find_deployment(bergen, "retrain")

    assert [deploy(owner, os.environ) for owner in (bergen, oslo)] == [f"bikecast-{bergen.label}", "bikecast"]
    assert find_deployment(oslo, "retrain").id == retrain != find_deployment(bergen, "retrain").id


def test_two_workspaces_have_their_own_artifacts(client):
    keys = []
    for name in ("oslo", "bergen"):
        run = train(write_days(make_city(21), 21), workspace=name, **QUICK)
        of_run = ArtifactFilter(flow_run_id={"any_": [run.run_id]})
        keys.append({artifact.key for artifact in client.read_artifacts(artifact_filter=of_run)})
    assert f"scores-{create_workspace(Path('oslo')).label}" in keys[0]
    assert not keys[0] & keys[1]


def test_a_cancelled_run_that_had_to_be_killed_is_no_crash(client):
    workspace, run = create_workspace(WORKSPACE), client.create_flow_run(train)
    client.set_flow_run_state(run.id, Cancelling(), force=True)
    tasks = [TaskRecord(name="fit", state="Running", seconds=0)]
    record = RunRecord(run_id=str(run.id), flow="train", started=datetime.now(UTC), tasks=tasks)
    write_record(locate_run(workspace, record) / "run.json", record)
    close_open_runs()
    assert recover(workspace) == []
    [record] = list_runs(workspace)
    assert record.state == record.tasks[0].state == client.read_flow_run(run.id).state_name == "Cancelled"


def test_the_workers_log_says_why_it_failed_and_outlives_a_restart(api):
    workspace, log = create_workspace(WORKSPACE), WORKSPACE / "prefect/worker.log"
    wrong = {"PREFECT_API_AUTH_STRING": "bikecast:old", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
    with start_worker(workspace, "pool", os.environ | wrong):
        wait_for(lambda: "401 Unauthorized" in log.read_text())
    with start_worker(workspace, "pool", os.environ | wrong):
        assert "401 Unauthorized" in log.with_name("worker.previous.log").read_text()


def test_a_stopped_server_is_named_with_its_source_and_the_way_out(folder, monkeypatch):
    url = f"http://127.0.0.1:{find_free_port()}/api"
    Path("profiles.toml").write_text(f'active = "work"\n[profiles.work]\nPREFECT_API_URL = "{url}"')
    monkeypatch.setenv("PREFECT_PROFILES_PATH", str(folder / "profiles.toml"))
    for command in ("run", "trigger"):
        said = bikecast(command, code=1).stderr
        assert all(part in said for part in ("profile `work`", url, "prefect config unset PREFECT_API_URL"))
    monkeypatch.setenv("PREFECT_API_URL", url.replace("//", "//ann:s3cret@"))
    assert f"The variable PREFECT_API_URL names the Prefect server {url}" in bikecast("trigger", code=1).stderr
    monkeypatch.setenv("PREFECT_API_URL", "")
    assert "Start one with `bikecast serve`" in bikecast("trigger", code=2).stderr
