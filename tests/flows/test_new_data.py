"""Bad exports in a running system, from the files to the published forecast, `status` and the alerts."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bikecast.flows import predict, run, train
from bikecast.schemas.errors import InputError
from bikecast.store.health import assess_workspace
from bikecast.store.models import read_champion
from cities import make_city
from commands import QUICK, WORKSPACE, ask, bikecast, open_workspace, write_days

CITY = make_city(63, stations=6, rides=3)
EDGE = pd.Timestamp("2023-04-17")  # After 42 days.


def change(city, new_count):
    counts = city.counts
    return replace(city, counts=counts.assign(count=counts["count"].mask(counts["datetime"] >= EDGE, new_count)))


def total(record):
    return pd.read_parquet(record.outputs["latest"])["count"].sum()


def status():
    return assess_workspace(open_workspace(), 7)


@pytest.fixture
def sound():
    """A champion on data/1.csv, and the total that the next sound export would give."""
    Path("data").mkdir()
    CITY.weather.to_csv("weather.csv", index=False)
    Path("bikecast.toml").write_text('history = "data"\nweather = "weather.csv"\nsearch = "none"')
    write_days(CITY, 42, "data/1.csv")
    run()
    write_days(CITY, 49, "data/2.csv", since=42)
    return pd.read_parquet(predict(publish=False).outputs["forecast"])["count"].sum()


def test_a_doubled_export_is_held_everywhere_until_it_is_accepted(sound, webhook):
    write_days(change(CITY, 2 * CITY.counts["count"]), 49, "data/2.csv", since=42)
    for flow in (predict, run, predict):
        state = flow(alert_urls=[webhook.url], return_state=True)
        record = state.result()
        assert total(record) == pytest.approx(sound, rel=0.15)
        assert (state.name, record.promoted) == (("Refused", False) if flow is run else ("Held", None))
    forecast, [finding] = pd.read_parquet(record.outputs["latest"]), record.findings
    assert forecast["datetime"].min() == EDGE + timedelta(days=7)
    assert forecast["flag"].str.contains("suspect_data").all()
    assert "2.csv" in finding.seen
    assert [alert["body"] for alert in webhook.received] == record.attention == ask("status", code=1)["attention"]
    assert escape(finding.mend, quote=False) in Path(record.outputs["report"]).read_text("utf-8")

    assert finding.id in bikecast("accept", "another", code=2).stderr
    bikecast("accept", finding.id)
    record = run()
    assert (record.promoted, record.findings, status().ok) == (True, [], True)
    assert total(record) == pytest.approx(2 * sound, rel=0.15)


def test_the_retrain_form_accepts_and_a_mended_file_needs_no_one(sound):
    write_days(change(CITY, 3 * CITY.counts["count"]), 49, "data/2.csv", since=42)
    [finding] = train().findings
    accepted = train(accept=finding.id, publish=False)
    assert "passed the check" in accepted.verdict
    assert (accepted.findings, status().findings) == ([], [finding])
    write_days(CITY, 49, "data/2.csv", since=42)
    assert train().promoted
    assert status().ok


def test_a_stuck_counter_is_held_while_the_rest_is_learnt_and_stays_held_in_the_champion(sound):
    counts = CITY.counts["count"]
    stuck = (CITY.counts["station"] == "S002") & (CITY.counts["datetime"] >= EDGE + timedelta(days=5))
    write_days(change(CITY, counts.mask(stuck, 60_000)), 49, "data/2.csv", since=42)
    for _ in range(2):
        record = run()
        assert (record.promoted, record.version, [each.kind for each in record.findings]) == (True, 2, ["stuck"])
    rows = pd.read_parquet(record.outputs["latest"])
    assert set(rows["station"][rows["flag"].str.contains("suspect_data")]) == {"S002"}
    assert total(record) == pytest.approx(sound, rel=0.15)
    (WORKSPACE / "models/0002/model.zip").unlink()
    assert total(predict(history=[])) == pytest.approx(total(record))

    write_days(CITY, 56, "data/3.csv", since=49)
    record = run()
    assert (record.findings, len(read_champion(open_workspace()).model.holds)) == ([], 1)


def test_a_file_that_is_sorted_by_station_and_cut_is_held(sound):
    pd.read_csv("data/2.csv").sort_values(["station", "datetime"]).to_csv("data/2.csv", index=False)
    text = Path("data/2.csv").read_text()
    Path("data/2.csv").write_text(text[: text.index("\n", len(text) * 6 // 10) + 22])
    record = run()
    assert "cut_off" in [finding.kind for finding in record.findings]
    assert total(record) == pytest.approx(sound, rel=0.15)


def test_renumbered_stations_are_held_in_a_running_system_and_refused_in_a_first_one(sound):
    table = pd.read_csv("data/2.csv")
    table.assign(station="N" + table["station"]).to_csv("data/2.csv", index=False)
    record = run()
    assert ([finding.kind for finding in record.findings], record.promoted) == (["renumbered"], False)
    assert total(record) == pytest.approx(sound, rel=0.15)
    with pytest.raises(InputError, match="stations all change"):
        run(workspace="first")


def test_a_corrected_export_beside_the_bad_one_is_asked_about(sound):
    write_days(change(CITY, (1.25 * CITY.counts["count"]).round().astype(int)), 50, "data/bad.csv", since=42)
    [finding] = [each for each in predict().findings if each.kind == "disagreement"]
    assert "bad.csv and 2.csv" in finding.seen
    Path("data/bad.csv").unlink()
    assert predict().findings == []


def test_half_of_a_trip_log_in_no_order_is_held():
    rides = CITY.counts.loc[CITY.counts.index.repeat(CITY.counts["count"])].reset_index(drop=True)
    seconds = pd.to_timedelta(np.random.default_rng(0).integers(0, 3600, len(rides)), "s")
    trips = pd.DataFrame({"ride_id": rides.index, "started_at": rides["datetime"] + seconds})
    trips = trips.assign(start_station_id=rides["station"], member="yes").sample(frac=1, random_state=0)
    Path("data").mkdir()
    trips[trips["started_at"] < EDGE].to_csv("data/1.csv", index=False)
    run("data", **QUICK)
    trips[trips["started_at"].between(EDGE, EDGE + timedelta(days=7))].to_csv("data/2.csv", index=False)
    sound = pd.read_parquet(predict("data", publish=False).outputs["forecast"])["count"].sum()
    text = Path("data/2.csv").read_text()
    for cut, kind in ((1, "level"), (12, "cut_off")):
        Path("data/2.csv").write_text(text[: text.index("\n", len(text) // 2) + cut])
        record = predict("data")
        assert [finding.kind for finding in record.findings] == [kind]
        assert total(record) == pytest.approx(sound, rel=0.15)


def test_a_history_that_shrank_moves_neither_the_champion_nor_the_forecast(webhook):
    before = pd.read_parquet(run(write_days(CITY, 63), **QUICK).outputs["latest"])
    assert not train("rides.csv", as_of="2023-04-01", **QUICK).promoted
    assert predict("rides.csv").findings == []
    for flow, options in ((run, QUICK), (predict, {})):
        record = flow(write_days(CITY, 21), alert_urls=[webhook.url], **options)
        assert [finding.kind for finding in record.findings] == ["shrunk"]
        pd.testing.assert_frame_equal(pd.read_parquet(record.outputs["latest"]), before)
    assert (read_champion(open_workspace()).number, len(webhook.received)) == (1, 1)
    bikecast("accept")
    assert train("rides.csv", **QUICK).promoted


def test_a_future_file_that_is_over_gives_the_coming_week():
    train(write_days(CITY, 42), **QUICK)
    CITY.weather.iloc[35 * 24 : 42 * 24].to_csv("future.csv", index=False)
    for as_of, start in ((None, EDGE), ("2023-04-19", EDGE + timedelta(days=2))):
        record = predict(future="future.csv", as_of=as_of)
        rows = pd.read_parquet(record.outputs["latest_system"])
        assert (rows["datetime"].min(), len(rows)) == (start, 168)
        assert rows["flag"].str.contains("typical_weather").all()
        assert [finding.kind for finding in record.findings] == ["past_future"]


def test_periods_that_were_given_to_train_still_hold_unless_the_settings_file_has_dropped_them():
    closure = {"start": "2023-04-18", "end": "2023-04-19"}
    Path("bikecast.toml").write_text('closures = [{start = "2023-04-20", end = "2023-04-21"}]')
    train(write_days(CITY, 42), **QUICK)
    Path("bikecast.toml").write_text("")
    assert pd.read_parquet(predict().outputs["daily"])["count"].all()
    train("rides.csv", closures=[closure], **QUICK)
    assert (pd.read_parquet(predict().outputs["daily"])["count"] == 0).tolist() == [False, True] + [False] * 5


def test_days_that_a_forecast_from_five_covers_in_part_are_flagged():
    daily = pd.read_parquet(run(write_days(CITY, 42), as_of="2023-04-17T05:00", **QUICK).outputs["daily"])
    assert daily["flag"].str.contains("partial").tolist() == [True] + [False] * 6 + [True]


def test_status_sees_a_forecast_that_is_gone_or_has_run_out():
    start = (datetime.now() - timedelta(days=28)).date()
    run(write_days(make_city(28, start=start), 28), **QUICK)
    assert status().ok
    (WORKSPACE / "forecasts/latest.csv").unlink()
    assert [finding.kind for finding in status().findings] == ["lost_forecast"]
    predict()
    record = json.loads((path := WORKSPACE / "forecasts/latest.json").read_text())
    record["forecast"] |= {"created": f"{start}T00:00Z", "end": f"{start + timedelta(days=7)}T00:00"}
    path.write_text(json.dumps(record))
    assert [finding.kind for finding in status().findings] == ["run_out"]
