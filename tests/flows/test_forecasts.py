from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bikecast.flows import backtest, predict, run, study, train
from bikecast.schemas.errors import InputError
from bikecast.store.forecasts import list_archive, read_latest
from bikecast.store.health import assess_workspace
from cities import make_city
from commands import QUICK, WORKSPACE, bikecast, digest_published, list_states, open_workspace, write_days
from webhook import SECRET

CITY = make_city(70)


def read(record, name="forecast"):
    return pd.read_parquet(record.outputs[name])


def test_a_future_file_gets_its_rows_in_its_order_and_the_rest_of_the_week():
    train(write_days(CITY, 42), **QUICK)
    future = CITY.weather.iloc[42 * 24 : 47 * 24].sample(frac=1, random_state=0)
    future.to_csv("future.csv", index=False)
    forecast = read(predict(future="future.csv"))
    assert list(forecast.columns) == ["datetime", "count", "p10", "p50", "p90", "flag"]
    assert forecast["datetime"].iloc[:120].tolist() == future["datetime"].tolist()
    assert forecast["flag"].tolist() == [""] * 120 + ["typical_weather"] * 48

    predict(future="future.csv", format="kaggle", out="submission.csv")
    submission = pd.read_csv("submission.csv", parse_dates=["datetime"])
    assert list(submission.columns) == ["datetime", "count"]
    assert submission["datetime"].tolist() == future["datetime"].tolist()

    before = digest_published()
    future.assign(temp=future["temp"] * 1.8 + 32).to_csv("future.csv", index=False)
    with pytest.raises(InputError, match="temp"):
        predict(future="future.csv")
    with pytest.raises(InputError, match="one of the input files"):
        predict(future="future.csv", out="future.csv")
    assert digest_published() == before


def test_dataframes_are_read_as_files_are():
    history, future = CITY.history.iloc[: 42 * 24], CITY.weather.iloc[42 * 24 : 49 * 24]
    future.to_csv("future.csv", index=False)
    files = run(write_days(CITY, 42), future="future.csv", workspace="files", **QUICK)
    frames = run(history[["datetime", "count"]], weather=history.drop(columns="count"), future=future, **QUICK)
    pd.testing.assert_frame_equal(read(frames), read(files))
    assert "temp" in read(frames, "weather")
    assert read(predict(CITY.history.iloc[: 49 * 24].set_index("datetime")))["datetime"].iloc[0].day == 24


def test_newer_counts_move_the_level_without_training_and_are_remembered():
    train(write_days(CITY, 42), **QUICK)
    usual = read(predict(write_days(CITY, 56, "new.csv", since=42), publish=False))
    doubled = replace(CITY, counts=CITY.counts.assign(count=2 * CITY.counts["count"]))
    predict(write_days(doubled, 49, "new.csv", since=42))
    record = predict(write_days(doubled, 56, "new.csv", since=49))
    assert "fit" not in list_states(record)
    assert read(record)["count"].sum() / usual["count"].sum() == pytest.approx(2, rel=0.15)
    pd.testing.assert_frame_equal(read(predict()), read(record))


def test_counts_after_as_of_change_nothing():
    counts = CITY.counts.assign(count=CITY.counts["count"] * np.where(CITY.counts.index >= 49 * 24, 10, 1))
    plain = run(write_days(CITY, 56), as_of="2023-04-24", **QUICK)
    train(write_days(replace(CITY, counts=counts), 56), workspace="other", **QUICK)
    pd.testing.assert_frame_equal(read(predict(as_of=datetime(2023, 4, 24), workspace="other")), read(plain))


def test_stale_data_still_gives_the_coming_week_and_one_alert(webhook):
    start = (datetime.now() - timedelta(days=60)).date()
    run(write_days(make_city(42, start=start), 42), **QUICK)
    assert assess_workspace(open_workspace(), 7).ok
    for _ in range(2):
        record = predict(as_of="now", alert_urls=webhook.url)
    forecast = read(record, "latest")
    assert len(forecast) == 168
    assert timedelta(0) <= datetime.now() - forecast["datetime"].iloc[0] < timedelta(hours=2)
    assert forecast["flag"].str.contains("stale").all()
    assert webhook.kinds == ["stale"]
    assert "stale" in assess_workspace(open_workspace(), 7).attention[0]

    older = predict()
    assert read_latest(open_workspace()).forecast.run_id == record.run_id != older.run_id
    with pytest.raises(InputError, match="years"):
        predict(as_of="2402-01-01")
    predict(as_of=datetime.now() + timedelta(days=365))
    assert not read(predict(as_of="now", expected_delay_days=30), "latest")["flag"].str.contains("stale").any()
    assert assess_workspace(open_workspace(), 30).ok


def test_published_forecasts_are_scored_and_a_large_error_alerts_once(webhook):
    CITY.weather.to_csv("weather.csv", index=False)
    settings = {"weather": "weather.csv", "alert_urls": [webhook.url]}
    forecast = read(run(write_days(CITY, 42), **QUICK, **settings))
    predict(write_days(CITY, 49), **settings)
    scores = pd.read_parquet(WORKSPACE / list_archive(open_workspace(), 1)[0].scores.path).set_index(["by", "group"])
    misses = np.abs(forecast["p50"] - CITY.counts["count"].to_numpy()[42 * 24 : 49 * 24])
    assert scores.loc[("all", "all"), "mae"] == pytest.approx(misses.mean())
    assert scores.loc[("lead_day", "2"), "mae"] == pytest.approx(misses[24:48].mean())
    assert assess_workspace(open_workspace(), 7).ok

    # A fall that begins within an export is told of, and not held.
    predict("rides.csv", horizon=336, **settings)
    counts = CITY.counts.assign(count=CITY.counts["count"] // np.where(CITY.counts.index >= 54 * 24, 4, 1))
    for days in (62, 63):
        record = predict(write_days(replace(CITY, counts=counts), days), **settings)
    assert sorted(webhook.kinds) == ["doubt", "live_error"]
    assert "missed by far more" in assess_workspace(open_workspace(), 7).attention[-1]
    assert "Live scores" in Path(record.outputs["report"]).read_text("utf-8")


def test_a_failure_alerts_once_even_if_the_webhook_was_down_and_leaks_no_secret(webhook, api):
    Path("empty.csv").touch()
    webhook.status = 503
    with pytest.raises(InputError):
        train("empty.csv", alert_urls=[webhook.url])
    webhook.status = 200
    for _ in range(2):
        train(write_days(CITY, 21), alert_urls=[webhook.url], **QUICK)
    assert webhook.kinds == ["failed"]
    assert "empty.csv" in webhook.received[0]["body"]
    files = [path for root in (WORKSPACE, api.workspace.root) for path in root.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_stations_get_names_totals_and_text_that_stays_text():
    history = make_city(35, stations=3, zone="America/New_York", start="2023-09-28").history
    names = {"S000": "=1+1", "S001": "<script>alert(1)</script>", "S002": "Pier 4"}
    history.assign(station_name=history["station"].map(names)).to_csv("rides.csv", index=False)
    closure = {"start": "2023-11-03", "end": "2023-11-04", "stations": ["S002"]}
    record = run("rides.csv", timezone="America/New_York", closures=[closure], **QUICK)
    rows, system, daily = (read(record, name) for name in ("forecast", "system", "daily"))
    assert (len(rows), len(system), len(daily)) == (3 * 169, 169, 7)
    assert rows.groupby("datetime")["count"].sum().to_numpy() == pytest.approx(system["count"].to_numpy())
    assert daily["count"].sum() == pytest.approx(system["count"].sum())
    closed = rows[rows["flag"].str.contains("closed")]
    assert (len(closed), closed["count"].max(), set(closed["station_name"])) == (24, 0, {"Pier 4"})
    assert "'=1+1" in set(pd.read_csv(record.outputs["latest_csv"])["station_name"])
    for name in ("report", "page"):
        html = Path(record.outputs[name]).read_text("utf-8")
        assert "<script>alert" not in html
        assert "&lt;script&gt;alert" in html
    assert Path(record.outputs["page"]).name == "latest.html"
    assert "by model version 1" in html


def test_a_daily_history_is_forecast_by_the_day():
    record = run(write_days(make_city(120, daily=True), 120))
    assert read(record)["datetime"].tolist() == list(pd.date_range("2023-07-04", periods=7))


def test_ten_days_give_a_flagged_forecast_and_ten_hours_an_error():
    assert read(run(write_days(CITY, 10)))["flag"].str.contains("short_history").all()
    CITY.history.head(10).to_csv("hours.csv", index=False)
    with pytest.raises(InputError, match="need"):
        run("hours.csv", workspace="other")
    CITY.history.assign(count=0).to_csv("zeros.csv", index=False)
    with pytest.raises(InputError, match="Every count is 0"):
        run("zeros.csv", workspace="other")


def test_a_service_that_is_down_gives_a_flagged_forecast(webhook):
    # The webhook answers every GET with 501.
    address = {"weather_archive_url": webhook.url, "weather_forecast_url": webhook.url}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tenacity.nap.time.sleep", lambda seconds: None)
        record = run(write_days(CITY, 28), latitude=48, longitude=9, timezone="Europe/Berlin", **address, **QUICK)
    assert read(record)["flag"].str.contains("typical_weather").all()
    assert "weather service" in record.attention[0]


def test_a_backtest_has_its_origins_and_publishes_nothing():
    record = backtest(write_days(CITY, 70), origins=3, step_days=4, out="backtest.parquet")
    table = pd.read_parquet("backtest.parquet")
    assert table["origin"].unique().tolist() == list(pd.date_range(end="2023-05-08", periods=3, freq="4D"))
    assert record.metrics.mae == pytest.approx((table["actual"] - table["p50"]).abs().mean())
    assert record.metrics.mae < record.baseline.mae
    assert not digest_published()


def test_a_study_fills_only_what_is_missing():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"code": [f"{n:03}" for n in range(120)], "x": random.normal(size=120).round(3)})
    table["y"] = np.where(table.index % 4, (20 + 3 * table["x"]).round(1), 0)
    table.to_csv("table.csv", index=False)
    study("table.csv", "y", zero_is_missing=["y"], out="filled.csv")
    before, after = (pd.read_csv(name, dtype=str) for name in ("table.csv", "filled.csv"))
    missing = table["y"] == 0
    pd.testing.assert_frame_equal(after.assign(y=after["y"].mask(missing, before["y"])), before)
    assert after["y"].astype(float)[missing].to_numpy() == pytest.approx(20 + 3 * table["x"][missing], abs=2)


def test_a_station_is_forecast_again_from_the_end_of_its_planned_closure():
    history = make_city(70, stations=3).history
    shut = (history["station"] == "S000") & (history["datetime"] >= "2023-04-17")
    history.assign(count=history["count"].mask(shut, 0)).to_csv("rides.csv", index=False)
    closure = {"start": "2023-04-17", "end": "2023-05-18", "stations": ["S000"]}
    rows = read(run("rides.csv", closures=[closure], **QUICK)).query("station == 'S000'")
    before, after = rows.iloc[: 3 * 24], rows.iloc[3 * 24 :]
    assert before["count"].max() == 0
    assert after["count"].mean() == pytest.approx(history.loc[shut, "count"].mean(), rel=0.4)
    assert after["flag"].str.contains("new_station").all()


def test_an_export_that_stops_inside_an_hour_does_not_lower_the_level():
    history = CITY.history.iloc[: 45 * 24 + 15]
    history.assign(count=history["count"].mask(history.index == history.index[-1], lambda count: count // 10)).to_csv(
        "cut.csv", index=False
    )
    history.to_csv("rides.csv", index=False)
    whole, cut = (read(run(f"{name}.csv", workspace=name, **QUICK)) for name in ("rides", "cut"))
    assert cut["count"].sum() == pytest.approx(whole["count"].sum(), rel=0.01)


def test_a_scenario_shows_both_forecasts_and_publishes_nothing():
    CITY.weather.to_csv("weather.csv", index=False)
    real, before = read(run(write_days(CITY, 42), weather="weather.csv", **QUICK)), digest_published()
    Path("rain.csv").write_text("date,precipitation\n2023-04-18,40\n")
    said = bikecast("predict", "--scenario", "rain.csv", "--out", "what-if.parquet").stdout
    both = pd.read_parquet("what-if.parquet")
    ratios = both.groupby(both["datetime"].dt.day)[["count", "count_as_is"]].sum().eval("`count` / count_as_is")
    assert both["count_as_is"].tolist() == real["count"].tolist()
    assert (ratios[18] < 0.7, ratios[23]) == (True, pytest.approx(1, abs=0.02))
    assert "Tue 18 Apr" in said
    assert digest_published() == before

    for text, words in (("2023-04-18,snowfall", "has not learnt"), ("2023-01-01,temp", "no value for the forecast")):
        Path("odd.csv").write_text("date,{1}\n{0},4\n".format(*text.split(",")))
        with pytest.raises(InputError, match=words):
            predict(scenario="odd.csv")
    for cells, words in (("90,0\n2023-04-19,95,0", "odd.csv:temp=F"), ("20,0\n2023-04-19,20,-5", "impossible")):
        Path("odd.csv").write_text(f"date,temp,precipitation\n2023-04-18,{cells}\n")
        with pytest.raises(InputError, match=words):
            predict(scenario="odd.csv")


def test_an_event_that_is_added_after_training_holds_from_the_next_forecast():
    usual = read(run(write_days(CITY, 42), **QUICK), "daily")["count"]
    strike = {"name": "Strike", "start": "2023-04-18", "end": "2023-04-19", "factor": 1.5}
    assert (read(predict(events=[strike]), "daily")["count"] / usual).tolist() == pytest.approx([1, 1.5, 1, 1, 1, 1, 1])


def test_the_terminal_says_that_an_earlier_forecast_is_not_published():
    run(write_days(CITY, 42), **QUICK)
    end, latest = CITY.history["datetime"].iloc[42 * 24], WORKSPACE / "forecasts/latest.csv"
    predict(as_of=end + timedelta(hours=7))
    before = latest.read_bytes()
    printed = bikecast("predict", "--as-of", (end + timedelta(hours=4)).isoformat()).stdout
    assert "this forecast is only archived" in printed and latest.read_bytes() == before
