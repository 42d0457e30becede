"""Whole runs on a real database and a real bucket."""

import json
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sql
from bikecast.cli.checks import init
from bikecast.flows import predict, run, train
from bikecast.runtime import run as running
from bikecast.schemas.errors import UnreachableError
from bikecast.store.health import assess_workspace
from bikecast.store.runs import list_runs
from cities import make_city
from click.testing import CliRunner
from commands import QUICK, WORKSPACE, digest_published, find_free_port, list_states, open_workspace, write_days
from made_trips import make_trips
from prefect.client.orchestration import get_client
from servers import execute

CITY = make_city(28)


def assert_nowhere(secret, server):
    """In the workspace, or in what Prefect has stored of the runs and their logs."""
    files = [*WORKSPACE.rglob("*"), *server.workspace.root.rglob("*")]
    assert [path for path in files if path.is_file() and secret.encode() in path.read_bytes()] == []


def test_trips_come_from_postgresql_and_the_forecast_goes_to_it(postgres, api, monkeypatch):
    trips = make_trips(3000, days=21).drop(columns="ended_at")
    trips["started_at"] = trips["started_at"].dt.tz_localize("Europe/Oslo")
    trips.to_sql("trips", sql.create_engine(postgres, poolclass=sql.NullPool), index=False)
    source = {"url": postgres, "query": "SELECT * FROM trips"}
    settings = {"destinations": postgres, "timezone": "Europe/Oslo", "horizon": 24}
    first = run(source, **settings, **QUICK)
    counts = pd.read_parquet(first.outputs["counts"]).groupby("datetime")["count"].sum()
    assert counts[counts > 0].to_dict() == trips["started_at"].dt.floor("h").value_counts().to_dict()

    columns, latest = ["datetime", "station", "count", "issued", "latitude"], pd.read_parquet(first.outputs["latest"])
    delivered = f"SELECT {', '.join(columns)} FROM bikecast_forecast ORDER BY 1, 2"
    assert execute(postgres, delivered) == list(latest[columns].itertuples(index=False))
    again = list_states(predict(source, **settings))
    assert {again[name] for name in ("fetch", "ingest", "publish", "deliver")} == {"Cached"}
    assert len(execute(postgres, delivered)) == len(latest)

    monkeypatch.setattr(running, "RETRY_DELAYS_SECONDS", [0.0])
    before, url = digest_published(), sql.make_url(postgres)
    down = url.set(port=find_free_port()).render_as_string(hide_password=False)
    with pytest.raises(UnreachableError, match=r"postgresql://\*\*\*@127.* cannot be reached"):
        predict(source | {"url": down}, **settings)
    assert digest_published() == before
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(first.run_id).parameters["history"] == [source | {"url": "*" * 10}]
    assert_nowhere(url.password, api)


def test_trips_come_from_a_bucket_and_the_forecast_goes_to_it(bucket, api):
    trips = make_trips(3000, days=21)
    for week, rows in trips.groupby(trips["started_at"].dt.isocalendar().week):
        bucket.put(f"trips/{week}.csv", rows.to_csv(index=False).encode())
    record = run(bucket.setting("trips"), destinations=[bucket.setting("forecasts")], horizon=24, **QUICK)
    assert pd.read_parquet(record.outputs["counts"])["count"].sum() == len(trips)
    pointer = json.loads(bucket.read("forecasts/latest.json"))
    assert (
        bucket.read(f"forecasts/{pointer['files']['forecast.csv']}") == Path(record.outputs["latest_csv"]).read_bytes()
    )
    assert_nowhere(bucket.keys["secret"], api)


def test_a_destination_that_is_down_is_a_finding_until_it_has_what_it_missed(webhook):
    Path("share").touch()  # No folder can be made there.
    settings = {"destinations": ["share/out", "sqlite:///sound.db"], "alert_urls": [webhook.url], "horizon": 24}
    first = run(write_days(CITY, 21), **settings, **QUICK)
    second = predict(write_days(CITY, 22), **settings)
    [finding] = second.findings
    assert (finding.kind, first.findings, webhook.kinds) == ("undelivered", [finding], ["undelivered"])
    assert assess_workspace(open_workspace(), 7).findings == next(list_runs(open_workspace())).findings == [finding]
    assert "share/out cannot be written to" in Path(second.outputs["report"]).read_text()

    Path("share").unlink()
    assert "deliver" not in list_states(predict(write_days(CITY, 23), publish=False, **settings))
    assert train(write_days(CITY, 21), **settings, **QUICK).findings == []
    assert assess_workspace(open_workspace(), 7).ok
    names = [Path(record.outputs["forecast"]).parent.name for record in (first, second)]
    assert sorted(path.name for path in Path("share/out").iterdir()) == [*names, "latest.json"]
    assert json.loads(Path("share/out/latest.json").read_text())["bikecast_id"] == names[1]
    assert execute("sqlite:///sound.db", "SELECT count(*) FROM bikecast_forecast") == [(48,)]


def test_init_takes_a_url_and_writes_it_down(site):
    site.files["/rides.csv"] = Path(write_days(CITY, 14)).read_bytes()
    url = f"{site.url}/rides.csv?signature=t0ken"
    assert CliRunner().invoke(init, [url]).exit_code == 0
    assert f'history = ["{url}"]' in Path("bikecast.toml").read_text()
