"""What a table of counts means by the rows that it leaves out, and what the models then learn."""

import numpy as np
import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.forecasting.preparation import prepare_tables
from bikecast.schemas.settings import TrainingSettings
from bikecast.schemas.times import measure_span
from cities import make_city
from made_trips import make_trips

TRIPS = make_trips(1500, days=28)
GROUPED = (
    pd.DataFrame({"datetime": TRIPS["started_at"].dt.floor("h"), "station": TRIPS["start_station_id"]})
    .groupby(["datetime", "station"])
    .size()
    .reset_index(name="count")
)
BUSY = make_city(42, rides=30).counts[["datetime", "count"]].assign(count=lambda table: table["count"] + 1)
OPEN_HOURS = BUSY[BUSY["datetime"].dt.hour.between(7, 17)]
WEEKDAYS = BUSY[BUSY["datetime"].dt.day_of_week < 5]


def test_an_export_without_its_empty_hours_gives_the_counts_of_its_trips(read):
    history = read(GROUPED, stored=True)
    columns = ["datetime", "station", "count"]
    pd.testing.assert_frame_equal(history.counts[columns], read(TRIPS).counts[columns], check_dtype=False)
    assert history.counts["implied"].tolist() == (history.counts["count"] == 0).tolist()
    assert any("taken for zeros" in note and "--absent-rows" in note for note in history.notes)


def test_an_export_without_its_empty_hours_gives_the_forecast_of_its_trips():
    grouped, trips = (Forecaster(search="none").fit(table).predict()["count"] for table in (GROUPED, TRIPS))
    np.testing.assert_allclose(grouped, trips, atol=0.1)  # Rides in a station's hour.
    assert grouped.sum() == pytest.approx(trips.sum(), rel=0.03)


def test_whole_absent_days_stay_unknown(read):
    gap = pd.date_range("2023-05-23", periods=2)
    days = read(GROUPED[~GROUPED["datetime"].dt.normalize().isin(gap)]).counts["datetime"].dt.normalize()
    assert not days.isin(gap).any()
    assert (days == "2023-05-25").sum() == 4 * 24


def test_absent_rows_stay_unknown_in_a_table_that_writes_its_zeros(read):
    table = make_city(28, rides=2).counts[["datetime", "count"]].sample(frac=0.9, random_state=0).sort_index()
    assert read(table).counts["datetime"].tolist() == table["datetime"].tolist()


def test_gaps_that_fall_on_busy_hours_too_stay_unknown(read):
    table = BUSY.sample(frac=0.9, random_state=0)
    assert len(read(table).counts) == len(table)


@pytest.mark.parametrize("table", [GROUPED, OPEN_HOURS], ids=["quiet hours", "opening hours"])
def test_the_setting_unknown_adds_no_rows(read, table):
    assert len(read(table, absent_rows="unknown").counts) == len(table)


def test_the_setting_zero_fills_gaps_that_would_stay_unknown(read):
    absent = [100, 300, 301, 500]
    assert len(read(BUSY.drop(absent)).counts) == len(BUSY) - len(absent)
    counts = read(BUSY.drop(absent), absent_rows="zero").counts
    assert counts["count"].tolist() == BUSY["count"].mask(BUSY.index.isin(absent), 0).tolist()


@pytest.mark.parametrize("table", [OPEN_HOURS, WEEKDAYS], ids=["opening hours", "weekdays"])
def test_hours_that_never_appear_are_forecast_as_zero_and_flagged(table):
    def hour_of_week(rows):
        return rows["datetime"].dt.day_of_week * 24 + rows["datetime"].dt.hour

    forecast = Forecaster(search="none").fit(table).predict()
    shut = ~hour_of_week(forecast).isin(hour_of_week(table))
    assert (forecast.loc[shut, "count"] == 0).all()
    assert forecast.loc[shut, "flag"].astype(str).str.contains("closed").all()
    latest = table[table["datetime"] >= forecast["datetime"].min() - pd.Timedelta(weeks=2)]  # Spring raises the level.
    assert forecast["count"].sum() == pytest.approx(latest["count"].sum() / 2, rel=0.2)


@pytest.mark.parametrize(("recipe", "sees_zeros"), [("auto", True), ("forest", False), ("forest-log", False)])
def test_the_reference_forests_learn_only_from_the_rows_that_were_given(read, recipe, sees_zeros):
    history = read(GROUPED)
    span, settings = measure_span(history.counts["datetime"]), TrainingSettings(recipe=recipe)
    _, target = prepare_tables(history.counts, history.weather, history.ledger, span, settings)
    learnt = target.loc[target["flag"] == "", "count"]
    assert (learnt == 0).any() == sees_zeros
    assert learnt[learnt > 0].tolist() == GROUPED["count"].tolist()


def test_rows_with_arrivals_alone_do_not_hide_that_the_empty_ones_are_left_out(read):
    whole = read(TRIPS).counts
    counts = read(
        whole.loc[whole["count"] + whole["arrivals"] > 0, ["datetime", "station", "count", "arrivals"]]
    ).counts
    assert len(counts) == len(whole) and (counts["arrivals"] == whole["arrivals"]).all()
