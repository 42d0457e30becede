"""The stages `status` and `stock`, and the collector, without a Prefect server."""

import logging
import time
from datetime import UTC, datetime, timedelta
from itertools import repeat
from pathlib import Path

import pandas as pd
import pytest
from bikecast.runtime.collector import collecting
from bikecast.runtime.local import LocalRunner
from bikecast.schemas.settings import Settings
from bikecast.sources.status import feed as fetching
from bikecast.sources.status import files
from bikecast.sources.status.gbfs import parse_document, read_snapshot
from bikecast.store import status as collected
from bikecast.store.formats import create_workspace
from bikecast.store.retention import prune
from bikecast.store.tables import TableStore
from bikecast.tasks import status as status_task
from bikecast.tasks.cut import cut
from bikecast.tasks.ingest import ingest
from bikecast.tasks.status import add_status
from bikecast.tasks.stock import list_stock_findings, take_stock
from commands import wait_for
from gbfs import KEY, Feed, make_document, make_status

STATIONS = {"a": {"short_name": "1", "capacity": 20}, "b": {"short_name": "2"}, "c": {"short_name": "9", "capacity": 9}}
STOCK = {"a": (3, 15), "b": (0, 12), "c": (4, 5)}


@pytest.fixture
def runner(folder):
    runner = LocalRunner(TableStore(create_workspace(folder / "workspace")), 1)
    with runner.running():
        yield runner


def make_history(end, zone="UTC"):
    times = pd.date_range(end=pd.Timestamp(end).floor("h") - pd.Timedelta(hours=1), periods=24 * 14, freq="h")
    table = pd.DataFrame(
        {"datetime": times.repeat(2), "station": ["1", "2"] * len(times), "count": times.hour.repeat(2)}
    )
    table.to_csv("rides.csv", index=False)
    return ingest((Path("rides.csv"),), None, Settings(timezone=zone))


def forecast_now(runner, history, feed):
    now = datetime.now(UTC) - timedelta(seconds=5)  # The run has taken a while to get here.
    origin = now.replace(minute=0, second=0, microsecond=0)
    history = add_status(history, None, (), Settings(gbfs_url=feed.url), now)
    stock = take_stock(history, (origin,), now)
    findings = history.findings + list_stock_findings(history, stock, origin)
    return history, stock and runner.tables.read(stock).set_index("station")["bikes"].to_dict(), findings


def test_files_give_capacity_availability_and_stock_and_only_new_ones_are_read(runner, monkeypatch):
    history, settings = make_history("2024-05-20", None), Settings()
    assert add_status(history, None, (), settings, None) is history
    assert take_stock(history, (history.end,), None) is None
    Path("status").mkdir()
    times = pd.date_range("2024-05-01", "2024-05-19 23:45", freq="15min")
    table = pd.DataFrame({"datetime": times, "station": "1", "bikes": 50 * (times.hour >= 12), "docks": 50})
    table.to_csv("status/1.csv", index=False)
    monkeypatch.setattr(status_task, "BATCH_BYTES", 0)
    first = add_status(history, None, (Path("status"),), settings, None)
    assert runner.tables.read(first.stations)["capacity"].fillna(0).tolist() == [100, 0]
    assert cut(first, datetime(2024, 5, 19)) == cut(first, datetime(2024, 5, 19))  # The second from the cache.
    shares = runner.tables.read(first.availability).set_index("datetime")["with_bike"]
    assert (shares.index[0], shares.at_time("03:00").max() < 0.1, shares.at_time("15:00").min()) == (
        history.start,
        1,
        1,
    )
    stock = runner.tables.read(take_stock(first, (datetime(2024, 5, 13), datetime(2024, 5, 13, 11)), None))
    assert stock["datetime"].equals(stock["origin"].rename("datetime"))

    Path("status/2.csv").write_text("datetime,station,bikes\n2024-05-23 07:10,2,6\n")
    read, reduced = [], []
    for module, name, calls in ((files, "read_status_sheet", read), (status_task, "reduce_week", reduced)):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real, calls=calls, **k: calls.append(a) or real(*a, **k))
    as_of = datetime(2024, 5, 23, 7, 20)
    second = add_status(history, None, (Path("status"),), settings, as_of)
    assert (len(read), len(reduced), second.availability) == (1, 1, first.availability)
    assert add_status(history, None, (Path("status"),), settings, as_of) == second
    assert runner.tables.read(take_stock(second, (as_of.replace(minute=0),), as_of))["bikes"].tolist() == [6]

    # Without --as-of the forecast starts where the counts end, and with an earlier one the report lies ahead.
    alone = add_status(history, None, (Path("status/2.csv"),), settings, None)
    [finding] = list_stock_findings(alone, take_stock(alone, (history.end,), None), history.end)
    assert "--as-of 2024-05-23T07:10" in finding.mend
    [finding] = add_status(history, None, (Path("status/2.csv"),), settings, as_of.replace(minute=0)).findings
    assert "lies after --as-of" in finding.seen


@pytest.mark.parametrize("version", ["1.1", "3.0"])
def test_a_run_fetches_a_snapshot_if_it_starts_about_now(runner, version, caplog):
    caplog.set_level(logging.DEBUG)
    history = make_history(datetime.now() - timedelta(days=2))
    with Feed(STATIONS, STOCK, version) as feed:
        linked, bikes, findings = forecast_now(runner, history, feed)
        assert (bikes, findings) == ({"1": 3, "2": 0}, ())
        assert runner.tables.read(linked.stations)["capacity"].tolist() == [20, 12]
        feed.asked.clear()
        replayed = add_status(history, None, (), Settings(gbfs_url=feed.url), history.end)
    assert (feed.asked, replayed.status) == ([], None)
    assert KEY not in caplog.text + str(runner.lines)
    assert not [path for path in Path("workspace").rglob("*.*") if KEY.encode() in path.read_bytes()]


def trickle():
    for _ in range(100):
        time.sleep(0.05)
        yield b" "


LOCAL = make_document({"feeds": [{"name": "station_status", "url": "file:rides.csv"}]}, 1e9)


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("gbfs", 503, "HTTP 503"),
        ("gbfs", LOCAL, "does not start with https://"),
        ("gbfs", make_document({}, 1e9), "does not list it"),
        ("station_status", b"<html>", "not valid JSON"),
        ("station_status", make_document({"stations": []}, 1e9), "not a GBFS station_status"),
        ("station_status", lambda: make_status(STOCK, time.time() - 86_400), "stale"),
        ("station_status", lambda: make_status({"x": (1, 1)}, time.time()), "No station of the status"),
        ("station_status", lambda: repeat(b" " * 2**20), "larger than 50 MB"),
        ("station_status", trickle, "no full answer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_feed_costs_only_the_stock_with_one_finding(runner, monkeypatch, name, answer, cause):
    monkeypatch.setattr(fetching, "DEADLINE_SECONDS", 1 if answer is trickle else 60)
    with Feed(STATIONS, STOCK) as feed:
        feed.documents[name] = answer
        _, bikes, [finding] = forecast_now(runner, make_history(datetime.now()), feed)
    assert bikes is None
    assert cause in finding.seen
    assert KEY not in finding.text


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/Denver"])
def test_now_beside_a_history_without_a_zone_asks_for_it(runner, zone):
    with Feed(STATIONS, STOCK, zone=zone) as feed:
        _, bikes, [finding] = forecast_now(runner, make_history(datetime.now(), None), feed)
    assert bikes is None
    assert finding.mend.startswith("Set `timezone")


def test_the_collector_goes_on_through_faults_and_locks_and_respects_the_ttl(runner):
    workspace, told = runner.tables.workspace, []
    answers = [make_status(STOCK, 1e9), 500, 500, make_status(STOCK, 1e9 + 60, ttl=600)]
    with Feed(STATIONS, STOCK) as feed, workspace.lock(), collected.holding_collected(workspace):
        feed.documents["station_status"] = lambda: answers.pop(0)
        with collecting(workspace, feed.url, 1e-4, told.append):
            wait_for(lambda: len(told) == 3)
            time.sleep(0.2)
    assert ["HTTP 500" in line for line in told] == [False, True, False]
    assert (feed.asked.count("station_status"), feed.asked.count("station_information")) == (4, 1)
    assert len(collected.list_collected(workspace)) == 2


def test_no_report_is_lost_to_packing_a_kill_or_retention(runner, monkeypatch):
    workspace, start = runner.tables.workspace, datetime(2024, 5, 1, 23, tzinfo=UTC).timestamp()

    def keep(at):
        status = make_status({"a": (at, 1), f"new {at}": (1, 1)}, start + 600 * at)
        collected.keep_snapshot(workspace, read_snapshot(parse_document("status", status)), {})

    def list_bikes():
        reports = collected.read_collected([path for _, path in collected.list_collected(workspace)])
        return sorted(reports["bikes"][reports["station"] == "a"])

    def die(path, missing_ok=False):
        if not path.name.startswith("."):
            raise KeyboardInterrupt

    for at in range(11):
        keep(at)
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(Path, "unlink", die)
        keep(11)
    assert set(list_bikes()) == set(range(12))
    keep(12)
    prune(workspace, 1, 1)
    assert list_bikes() == list(range(13))
    assert [path.name for path in sorted(workspace.collected.iterdir())] == ["2024-05-01.parquet", "2024-05-02.parquet"]

    (workspace.collected / "2024-05-01.parquet").write_bytes(b"damaged")
    assert (list_bikes(), len(collected.list_damaged(workspace))) == (list(range(6, 13)), 1)
