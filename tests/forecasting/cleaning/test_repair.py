import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.cleaning.rules import RULES, Spike, Stuck
from bikecast.forecasting.cleaning.weather import repair_weather
from bikecast.schemas.columns import WEATHER
from bikecast.schemas.tables import Ledger, Weather
from cities import make_city
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.pipeline import make_pipeline


@pytest.fixture
def weather():
    table = make_city(40).weather
    return table.assign(atemp=(1.1 * table["temp"] - 0.05 * table["windspeed"]).round(1))


def repair(weather, unreadable=None):
    repaired = repair_weather(weather, unreadable)
    Weather.validate(repaired.weather)
    Ledger.validate(repaired.ledger)
    return repaired


def tally(repaired):
    return repaired.ledger.groupby(["column", "reason"]).size().to_dict()


def spoil(weather, column, rows, value):
    spoilt = weather.copy()
    spoilt.loc[list(rows), column] = value
    return spoilt


def list_unreadable(weather, column, rows, station=""):
    cells = weather.loc[list(rows), ["datetime"]]
    return cells.assign(station=station, column=column, old="n/a", new=np.nan, reason="unreadable")


@pytest.mark.parametrize("kind", [{}, {"zone": "America/New_York"}, {"daily": True, "zone": "Europe/Berlin"}])
def test_sound_weather_is_left_alone(kind):
    weather = make_city(60, **kind).weather
    repaired = repair(weather)
    pd.testing.assert_frame_equal(repaired.weather, weather)
    assert repaired.ledger.empty
    assert repaired.notes == ()


@pytest.mark.parametrize("rows", [0, 1, 2, 30])
@pytest.mark.parametrize("columns", [[], ["atemp"], ["temp", "windspeed", "precipitation"]])
def test_any_rows_and_columns_will_do(weather, rows, columns):
    table = weather[["datetime", *columns]].head(rows).assign(event=-999.0, holiday=np.nan, weather=np.nan)
    pd.testing.assert_frame_equal(repair(table).weather, table)


@pytest.mark.parametrize(
    ("column", "rows", "value", "reason", "tolerance"),
    [
        ("humidity", range(100, 122), 0, "impossible", 12),
        ("temp", [200], -999, "impossible", 1),
        ("temp", [200], 45, "spike", 1),
        ("temp", range(240, 264), 9.99, "stuck", 1),
        ("atemp", range(240, 264), 12.12, "stuck", 1),
        ("windspeed", [300], 99.9, "sentinel", 20),
        ("precipitation", [300], 99.9, "sentinel", 2),
        ("temp", range(50, 53), np.nan, "missing", 1.5),
    ],
)
def test_a_fault_is_found_and_refilled_near_the_truth(weather, column, rows, value, reason, tolerance):
    repaired = repair(spoil(weather, column, rows, value))
    assert tally(repaired) == {(column, reason): len(rows)}
    assert (repaired.weather[column] - weather[column])[list(rows)].abs().mean() < tolerance


def test_the_log_line_says_what_when_and_how(weather):
    notes = repair(spoil(weather, "atemp", range(240, 264), 12.12)).notes
    assert notes == ("atemp: 24 hours stuck at 12.12 on 2023-03-16, refilled from temp",)


def test_atemp_that_disagrees_with_temp_follows_temp_again(weather):
    rows = range(400, 430)
    repaired = repair(spoil(weather, "atemp", rows, weather["atemp"][list(rows)] + 25))
    assert tally(repaired) == {("atemp", "disagrees"): 30}
    assert (repaired.weather["atemp"] - weather["atemp"]).abs().max() < 0.5


def test_wind_zeros_below_a_void_are_refilled(weather):
    knots = (weather["windspeed"] / 1.852).round()
    zeros = knots < 3
    repaired = repair(weather.assign(windspeed=knots.mask(zeros, 0) * 1.852))
    assert tally(repaired) == {("windspeed", "wind_zero"): zeros.sum()}
    assert repaired.weather["windspeed"].min() == pytest.approx(3 * 1.852)


@pytest.mark.parametrize("step", [0.36, 1, 3.6, 5])
def test_true_calm_is_left_alone_at_any_resolution(weather, step):
    calm = ((weather["windspeed"] - 6).clip(lower=0) / step).round() * step
    assert (calm == 0).mean() > 0.1
    assert repair(weather.assign(windspeed=calm)).ledger.empty


def test_readings_at_rest_and_coarse_readings_are_not_stuck(weather):
    table = weather.drop(columns="atemp").assign(
        temp=(weather["temp"] / 3).round(), precipitation=0.0, solar=0.0, visibility=9999.0, cloudcover=100.0
    )
    table = spoil(spoil(table, "humidity", range(100, 130), 100), "temp", range(300, 336), 4)
    assert repair(table).ledger.empty


def test_a_rare_class_joins_its_neighbour_unless_the_table_is_short(weather):
    table = spoil(weather.assign(weather=np.resize([1.0, 2, 3], len(weather))), "weather", [5], 4)
    assert repair(table).ledger[["old", "new", "reason"]].values.tolist() == [["4", 3.0, "rare_class"]]
    assert repair(table.head(168)).ledger.empty


def test_long_holes_and_the_hours_past_the_last_reading_stay_unknown(weather):
    rows = [*range(100, 136), *range(len(weather) - 2, len(weather))]
    repaired = repair(spoil(weather, "temp", rows, np.nan))
    assert np.flatnonzero(repaired.weather["temp"].isna()).tolist() == rows
    assert repaired.ledger.empty


def test_a_long_fault_is_refilled_only_from_a_column_that_tells_it(weather):
    repaired = repair(spoil(spoil(weather, "windspeed", range(100, 300), 7), "atemp", range(500, 700), 3))
    assert repaired.weather["windspeed"].isna().sum() == 200
    assert (repaired.weather["atemp"] - weather["atemp"]).abs().max() < 1.5
    assert repaired.notes[1] == "windspeed: 200 hours stuck at 7 from 2023-03-10 to 2023-03-18, left unknown"


def test_windows_follow_timestamps_and_not_rows(weather):
    table = spoil(weather.drop(columns="atemp"), "temp", [99, 136], [np.nan, 45]).drop(range(100, 136))
    repaired = repair(table)
    assert repaired.weather["temp"][136] == 45  # With no hour before it, it is no lone spike.
    assert repaired.weather["temp"][99] == pytest.approx(table["temp"][98] + (45 - table["temp"][98]) / 38)


def test_unreadable_cells_keep_their_text_and_gain_their_value(weather):
    rows = [0, 77, *range(500, 548)]
    repaired = repair(spoil(weather, "temp", rows, np.nan), list_unreadable(weather, "temp", rows))
    temp = weather["temp"]
    assert repaired.ledger["old"].tolist() == ["n/a"] * 50
    np.testing.assert_allclose(repaired.ledger["new"], [temp[1], (temp[76] + temp[78]) / 2, *[np.nan] * 48])


def test_each_site_is_repaired_from_its_own_readings(weather):
    sound = pd.concat([weather.assign(site="hill", temp=weather["temp"] - 9), weather.assign(site="town")])
    sound = sound.sort_values("datetime", kind="stable", ignore_index=True).astype({"site": "category"})
    spoilt = spoil(spoil(sound, "temp", [400], 999), "humidity", [601], np.nan)
    repaired = repair(spoilt, list_unreadable(sound, "humidity", [601], "town"))
    assert repaired.ledger[["station", "reason"]].values.tolist() == [["hill", "impossible"], ["town", "unreadable"]]
    assert repaired.ledger["new"].tolist() == [
        pytest.approx(sound["temp"][400], abs=1),
        sound["humidity"][[599, 603]].mean(),
    ]


def test_a_daily_table_counts_in_days():
    repaired = repair(spoil(make_city(60, daily=True).weather, "humidity", [20], 0))
    assert repaired.notes[0].startswith("humidity: 1 day at an impossible 0 on 2023-03-26")


def test_rules_are_transformers_whose_bounds_come_from_fit(weather):
    pipeline = clone(make_pipeline(Stuck("temp"), Spike("temp"))).fit(weather)
    all_stuck = weather.head(24).assign(temp=5.0, atemp=5.0)
    assert pipeline.transform(all_stuck)["temp"].isna().all()
    assert all(set(rule.columns) <= set(WEATHER) for rule in RULES)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["temp", "humidity", "windspeed", "precipitation"]),
            st.integers(0, 239),
            st.integers(1, 240),
            st.sampled_from([np.nan, -999, 0, 3, 50, 99.9, 9999]),
        ),
        max_size=5,
    )
)
def test_the_ledger_lists_exactly_the_changed_cells_and_nothing_impossible_is_left(faults):
    table = make_city(10).weather
    for column, start, length, value in faults:
        table.loc[start : start + length - 1, column] = value
    given_table = table.copy()
    repaired = repair(table)
    replayed = table.set_index("datetime")
    for cell in repaired.ledger.itertuples():
        replayed.loc[cell.datetime, cell.column] = cell.new
    pd.testing.assert_frame_equal(replayed.reset_index(), repaired.weather)
    pd.testing.assert_frame_equal(table, given_table)
    assert not repaired.ledger.duplicated(["datetime", "column"]).any()
    for name in table.columns[1:]:
        assert repaired.weather[name].dropna().between(WEATHER[name].lowest, WEATHER[name].highest).all()


def select_weather(table):
    return table.filter(["datetime", "site", *WEATHER]).astype({name: float for name in WEATHER if name in table})


def test_kaggles_known_faults_and_no_others(public_data):
    table = pd.read_csv(public_data / "kaggle/train.csv", parse_dates=["datetime"])
    assert tally(repair(select_weather(table))) == {
        ("atemp", "stuck"): 24,
        ("humidity", "impossible"): 22,
        ("weather", "rare_class"): 1,
        ("windspeed", "wind_zero"): 1313,
    }


def test_seouls_calm_and_baden_wuerttembergs_whole_degrees_raise_no_alarm(public_data):
    seoul, counters = (
        pd.read_parquet(public_data / f"bench/{name}.parquet") for name in ("seoul", "baden_wuerttemberg")
    )
    assert tally(repair(select_weather(seoul))) == {("humidity", "impossible"): 17}
    assert repair_weather(select_weather(counters.assign(site=counters["station"].astype("category")))).ledger.empty


def test_daily_weather_after_hourly_weather_is_not_stuck():
    weather = make_city(35).weather[["datetime", "temp"]]
    days = weather.groupby(weather["datetime"].dt.date)["temp"].transform("mean").round(1)
    mixed = weather.assign(temp=weather["temp"].mask(weather.index >= 28 * 24, days))
    assert repair_weather(mixed).ledger.empty
