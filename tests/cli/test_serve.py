import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from cities import make_city
from commands import (
    WORKSPACE,
    ask,
    bikecast,
    digest_published,
    find_free_port,
    list_processes,
    start,
    wait_for,
    write_days,
)

REPOSITORY = Path(__file__).parents[2]


def test_init_writes_the_repositorys_deployments_and_keeps_what_exists(folder):
    bikecast("init", write_days(make_city(14), 14))
    assert Path("prefect.yaml").read_text() == (REPOSITORY / "prefect.yaml").read_text()
    assert Path("bikecast.toml").stat().st_mode & 0o777 == 0o600
    assert "--force" in bikecast("init", "rides.csv", code=2).stderr
    assert "bikecast serve" in bikecast("trigger", code=2).stderr


@pytest.mark.acceptance
def test_serve_fires_schedules_takes_triggers_and_stops_cleanly(folder, webhook, monkeypatch):
    Path("data").mkdir()
    city = make_city(42, start=(datetime.now() - timedelta(days=43)).date())
    write_days(city, 35, "data/1.csv")
    bikecast("init", "data")
    monkeypatch.setenv("BIKECAST_SEARCH", "none")
    monkeypatch.setenv("BIKECAST_ALERT_URLS", webhook.url)
    monkeypatch.setenv("BIKECAST_EXPECTED_DELAY_DAYS", "14")
    plan = yaml.safe_load(Path("prefect.yaml").read_text())
    for deployment in plan["deployments"]:
        deployment["schedules"] = []
    plan["deployments"][1]["schedules"] = [{"cron": "* * * * *"}]
    Path("prefect.yaml").write_text(yaml.safe_dump(plan))

    port = find_free_port()
    serve = start("serve", "--port", port)
    try:
        wait_for(lambda: (WORKSPACE / "prefect/served.json").exists())
        address, password = f"http://127.0.0.1:{port}", WORKSPACE / "prefect/password"
        assert httpx.post(f"{address}/api/flow_runs/filter").status_code == 401
        assert httpx.post(f"{address}/api/flow_runs/filter", auth=("bikecast", "guess")).status_code == 401
        assert password.stat().st_mode & 0o077 == 0
        listeners = [c for p in list_processes(folder) for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
        assert {connection.laddr.ip for connection in listeners} == {"127.0.0.1"}
        assert "already running" in bikecast("serve", code=2).stderr
        client = httpx.Client(
            base_url=f"{address}/api", auth=tuple(password.read_text().strip().split(":")), timeout=60
        )

        def find(kind, **body):
            return client.post(f"/{kind}/filter", json=body).json()

        for deployment in find("deployments"):
            assert all("description" in each for each in deployment["parameter_openapi_schema"]["properties"].values())

        wait_for(lambda: any(WORKSPACE.glob("runs/*/run.json")))  # Or an overdue forecast would precede the training.
        # As after a worker's downtime, three runs are overdue. Then the schedule fires by itself.
        now, [forecast] = datetime.now(UTC), find("deployments", deployments={"name": {"any_": ["forecast"]}})
        missed = {"start_time": str(now - timedelta(minutes=9)), "end_time": str(now - timedelta(minutes=6))}
        client.post(f"/deployments/{forecast['id']}/schedule", json=missed).raise_for_status()

        def list_scheduled():
            runs = [run for run in find("flow_runs", sort="EXPECTED_START_TIME_ASC") if run["auto_scheduled"]]
            return [run["state_type"] for run in runs]

        wait_for(lambda: "COMPLETED" in list_scheduled()[3:], 300, pause=1)
        client.delete(f"/deployments/{forecast['id']}/schedules/{forecast['schedules'][0]['id']}").raise_for_status()
        assert list_scheduled()[:2] == ["CANCELLED", "CANCELLED"]

        write_days(city, 42, "data/2.csv", since=35)
        run = ask("trigger", "retrain")
        assert (run["promoted"], run["version"]) == (True, 2)
        of_run = {"id": {"any_": [run["run_id"]]}}
        tasks = wait_for(lambda: len(found := find("task_runs", flow_runs=of_run)) == len(run["tasks"]) and found)
        for task in tasks:
            through_api = [log["message"] for log in find("logs", logs={"task_run_id": {"any_": [task["id"]]}})]
            in_workspace = [line["message"] for line in ask("logs", run["run_id"], "--task", task["name"])["lines"]]
            assert len(through_api) > 1
            assert sorted(through_api) == sorted(in_workspace)
            assert task["name"] == "ingest" or any(task["task_inputs"].values())
        assert {artifact["key"] for artifact in find("artifacts", flow_runs=of_run)} == {"scores", "repairs", "gate"}

        # A command joins the running server.
        assert ask("predict", "--as-of", "now")["run_id"] in {run["id"] for run in find("flow_runs")}
        before = digest_published()
        Path("data/3.csv").touch()
        assert "3.csv" in bikecast("trigger", code=2).stderr
        assert digest_published() == before
        assert webhook.kinds == ["failed"]

        serve.send_signal(signal.SIGTERM)
        assert serve.wait(60) == 0
        assert not list_processes(folder)
    finally:
        serve.kill()
        serve.wait()


def test_init_after_trying_the_example_leaves_no_foreign_champion(api):
    bikecast("run", "--search", "none")
    assert "champion no longer" in bikecast("init", write_days(make_city(14), 14)).stdout
    assert ask("run")["verdict"] == "it is the first model"
    assert "champion no longer" not in bikecast("init", "rides.csv", "--force").stdout
