import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.evaluation.metrics import score_table
from bikecast.forecasting.monitoring.live import assess, match_actuals, scale_intervals
from bikecast.schemas.records import LiveHealth
from bikecast.schemas.tables import Backtest, Scores, empty
from cities import make_city
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

DAY = pd.Timedelta(days=1)
LEVELS = {"p10": 0.1, "p50": 0.5, "p90": 0.9}


def forecast_of(counts):
    """A forecast that is one ride too high."""
    value = counts["count"] + 1.0
    return counts.filter(["datetime", "station"]).assign(count=value, p10=value / 2, p50=value, p90=value * 2, flag="")


def make_recent(days=56, mean=200.0, spread=0.2, claimed=None, stations=1, start="2023-03-06"):
    """Negative binomial counts of a relative `spread`, and forecasts that claim the same or another."""

    def describe(spread):
        return stats.nbinom(spread**-2, 1 / (1 + mean * spread**2))

    times = pd.date_range(start, periods=days * 24, freq="h").repeat(stations)
    bounds = {name: describe(claimed or spread).ppf(level) for name, level in LEVELS.items()}
    actual = describe(spread).rvs(len(times), random_state=0)
    columns = {"count": mean, **bounds, "flag": "", "origin": times[0], "actual": actual, "interval_scale": 1.0}
    return pd.DataFrame({"datetime": times, **columns})


def assess_change(recent, factor, days=7):
    """With the counts of the last days scaled, against scores from before the change."""
    late = recent["datetime"] > recent["datetime"].max() - days * DAY
    changed = recent.assign(actual=recent["actual"].mask(late, (recent["actual"] * factor).round()).astype(int))
    return assess(changed, score_table({"last-week": recent.assign(p50=0.0), "auto": recent}))


@pytest.mark.parametrize("kind", [{}, {"stations": 3}, {"daily": True}, {"zone": "America/New_York"}])
def test_only_unflagged_counts_that_have_come_are_matched(kind):
    counts = make_city(14, **kind).counts
    origin = counts["datetime"].iloc[0] + 4 * DAY
    forecast = forecast_of(counts[counts["datetime"] >= origin])
    come = counts[counts["datetime"] < origin + 5 * DAY].copy()
    come.loc[come.index[-1], "flag"] = "partial"
    matched = Backtest.validate(match_actuals(forecast, origin, come))
    assert len(matched) == (come["datetime"] >= origin).sum() - 1
    assert (matched["p50"] - matched["actual"] == 1).all()
    scores = score_table({"live": matched})
    assert scores["group"][scores["by"] == "lead_day"].tolist()[:4] == ["1", "2", "3", "4"]


def test_stations_are_matched_by_name():
    counts = make_city(2, stations=3).counts
    forecast, counts = forecast_of(counts[counts["station"] != "S000"]), counts[counts["station"] != "S002"]
    forecast, counts = (t.assign(station=t["station"].cat.remove_unused_categories()) for t in (forecast, counts))
    matched = Backtest.validate(match_actuals(forecast, counts["datetime"].min(), counts))
    assert set(matched["station"]) == {"S001"}
    assert (matched["p50"] - matched["actual"] == 1).all()


def test_a_forecast_from_before_the_zone_was_set_is_matched_on_the_local_clock():
    zoned = make_city(14, zone="America/New_York").counts
    clock = zoned.assign(datetime=zoned["datetime"].dt.tz_localize(None))
    for old, new in ((clock, zoned), (zoned, clock)):
        matched = Backtest.validate(match_actuals(forecast_of(old), old["datetime"].min(), new))
        assert (matched["p50"] - matched["actual"]).tolist() == [1] * len(new)
        assert matched["origin"].dtype == matched["datetime"].dtype == new["datetime"].dtype


@pytest.mark.parametrize("kind", [{"start": "2020-01-06"}, {"stations": 2}, {"daily": True}])
def test_counts_of_another_time_or_grain_match_nothing(kind):
    forecast = forecast_of(make_city(3).counts)
    assert Backtest.validate(match_actuals(forecast, forecast["datetime"].min(), make_city(3, **kind).counts)).empty


def test_nothing_scored_is_no_news():
    assert assess(empty(Backtest), empty(Scores)) == LiveHealth()


def test_the_summary_agrees_with_the_scorer():
    recent = make_recent(10)
    scores = score_table({"auto": recent})
    health, row = assess(recent, scores), scores.iloc[0]
    assert (health.days, health.rows, health.alarm) == (10, 240, None)
    assert (health.mae, health.below_p10, health.above_p90) == pytest.approx((row.mae, row.below_p10, row.above_p90))
    assert health.relative_error == pytest.approx(health.expected_relative_error)


def test_intervals_are_stretched_to_cover_80_percent_after_four_weeks():
    assert assess(make_recent(27, spread=0.3, claimed=0.15), empty(Scores)).interval_scale == 1
    recent = make_recent(28, spread=0.3, claimed=0.15, stations=5)
    wide = scale_intervals(recent, assess(recent, empty(Scores)).interval_scale)
    assert wide["actual"].between(wide["p10"], wide["p90"]).mean() == pytest.approx(0.8, abs=0.02)


def test_the_stretch_does_not_feed_on_itself():
    recent = make_recent(spread=0.3, claimed=0.15)
    used = pd.Series(np.resize([0.8, 1.0, 3.0], len(recent)))
    published = scale_intervals(recent, used).assign(interval_scale=used)
    assert assess(published, empty(Scores)).interval_scale == assess(recent, empty(Scores)).interval_scale


@pytest.mark.parametrize("mean", [0.02, 0.3, 1.8, 5, 200])
def test_right_intervals_stay_at_any_size_of_station(mean):
    assert assess(make_recent(mean=mean, stations=10), empty(Scores)).interval_scale == pytest.approx(1, abs=0.051)


def test_the_stretch_is_bounded():
    assert assess(make_recent(spread=0.9, claimed=0.01), empty(Scores)).interval_scale == 3
    assert assess(make_recent(spread=0.01, claimed=0.9), empty(Scores)).interval_scale == 0.8


@given(st.lists(st.floats(0, 1e4), min_size=3, max_size=3), st.floats(0.3, 3))
def test_stretching_keeps_the_order_and_the_median(values, interval_scale):
    table = pd.DataFrame([sorted(values)], columns=list(LEVELS))
    row = scale_intervals(table, interval_scale).iloc[0]
    assert 0 <= row.p10 <= row.p50 <= row.p90
    assert row.p50 == table["p50"][0]


@pytest.mark.parametrize("kind", [{}, {"mean": 1.5, "stations": 30}])
@pytest.mark.parametrize("factor", [0.4, 2])
def test_a_week_far_off_raises_the_alarm_among_small_stations_too(kind, factor):
    recent = make_recent(14, **kind)
    assert "7 of the last 7 scored days, up to 2023-03-19" in assess_change(recent, factor).alarm
    assert assess_change(recent, 1).alarm is None


def test_storms_dead_feeds_and_the_year_end_raise_no_alarm():
    assert assess_change(make_recent(14), 0.05, days=3).alarm is None
    assert assess_change(make_recent(14), 0).alarm is None
    assert assess_change(make_recent(20, start="2023-12-13"), 0.3, days=10).alarm is None


def test_rows_on_typical_weather_may_miss_by_more():
    recent = make_recent(14)
    assert assess_change(recent, 0.72).alarm
    assert assess_change(recent.assign(flag="stale;typical_weather"), 0.72).alarm is None


def test_a_bad_week_does_not_move_the_alarms_yardstick():
    recent = make_recent(28)
    recent["origin"] = recent["datetime"].dt.to_period("W").dt.start_time
    bad = recent.assign(actual=recent["actual"].mask(recent["origin"] == recent["origin"].max(), lambda n: n // 10))
    usual, after = (assess(recent, score_table({"auto": each})).expected_relative_error for each in (recent, bad))
    assert after == pytest.approx(usual, rel=0.1)
