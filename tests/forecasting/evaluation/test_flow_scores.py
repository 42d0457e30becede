"""Scores allow for the hours without bikes, and cover arrivals and the net flow."""

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.evaluation.metrics import allow_for_availability, describe_flows, measure, score_table
from bikecast.forecasting.monitoring.live import assess, score_published
from bikecast.schemas.tables import Backtest, Scores
from cities import make_city
from scipy import stats

LEVELS = {"p10": 0.1, "p50": 0.5, "p90": 0.9}


def make_backtest(status=True, days=35):
    """A perfect forecast of demand. With `status`, half of the steps lacked bikes or docks for a part of the time."""
    city, random = make_city(days, 8, rides=20), np.random.default_rng(1)
    rows, demand = city.counts[["datetime", "station"]], city.expected
    shares = np.where(random.random((2, len(rows))) < 0.5 * status, random.random((2, len(rows))), 1).astype(np.float32)
    rows = rows.assign(count=demand, **{name: stats.poisson.ppf(at, demand) for name, at in LEVELS.items()}, flag="")
    low, high = (np.rint(stats.norm.ppf(at, -0.2 * demand, np.sqrt(1.8 * demand))) for at in (0.1, 0.9))
    rows = rows.assign(arrivals=0.8 * demand, net=-0.2 * demand, net_p10=low, net_p90=high, origin=rows["datetime"][0])
    came = random.poisson(0.8 * demand * shares[1]).astype(float)
    rows = rows.assign(actual=random.poisson(demand * shares[0]), actual_arrivals=came)
    return Backtest.validate(rows.assign(with_bike=shares[0], with_dock=shares[1]) if status else rows)


def score(backtest):
    return Scores.validate(score_table({"auto": backtest})).set_index(["by", "group"])


def test_a_right_forecast_of_demand_scores_as_right_where_bikes_lacked():
    backtest = make_backtest()
    scores, stocked = score(backtest), score(make_backtest(status=False)).loc["all", "all"]
    overall, tails = scores.loc["all", "all"], ["below_p10", "above_p90"]
    assert score(backtest.drop(columns="with_bike")).loc[("all", "all"), "bias"] > 0.25
    assert overall["rows"] == len(backtest)
    assert [overall["bias"], scores.loc[("measure", "arrivals"), "bias"]] == pytest.approx([0, 0], abs=0.01)
    assert overall[tails].tolist() == pytest.approx(stocked[tails].tolist(), abs=0.02)
    assert scores.loc[("measure", "net"), tails].tolist() == pytest.approx([0.1, 0.1], abs=0.03)
    assert measure(backtest).mae == pytest.approx(overall["mae"])


def test_the_allowance_is_made_once_and_leaves_stocked_and_unknown_rows_alone():
    backtest = make_backtest(days=3)
    backtest.loc[:9, ["with_bike", "with_dock"]] = np.nan
    allowed = allow_for_availability(backtest)
    untouched = ~(backtest[["with_bike", "with_dock"]] < 1).any(axis=1)
    pd.testing.assert_frame_equal(allowed[untouched], backtest[allowed.columns][untouched])
    pd.testing.assert_frame_equal(allow_for_availability(allowed), allowed)
    assert allowed["actual"].equals(backtest["actual"])


def test_ties_count_half_for_the_net_and_unknown_arrivals_are_left_out():
    rows = make_backtest(status=False, days=1)[:5].assign(arrivals=3.0, net=0.0, net_p10=-1.0, net_p90=1.0, actual=2)
    rows = rows.assign(actual_arrivals=[0, 1, 2, 3, np.nan])
    assert score(rows).loc[("measure", "net"), ["rows", "mae", "below_p10", "above_p90"]].tolist() == [
        4,
        1,
        0.375,
        0.125,
    ]
    told = describe_flows(score_table({"auto": rows}), "auto")
    assert told == ["arrivals: MAE 1.50", "net: MAE 1.00, with 38% below net_p10 and 12% above net_p90"]
    assert "measure" not in score(rows.assign(actual_arrivals=np.nan)).index


@pytest.mark.parametrize("days_of_status", [35, 28])
def test_empty_stations_raise_no_live_alarm_and_widen_no_interval(days_of_status):
    """Every station has bikes for two fifths of each hour. The status may end before the counts do."""
    stocked = make_backtest(status=False)
    rides = np.random.default_rng(0).binomial(stocked["actual"], 0.4)
    known = stocked["datetime"] < stocked["origin"] + pd.Timedelta(days=days_of_status)
    counts = stocked[["datetime", "station", "flag"]].assign(count=rides, arrivals=stocked["actual_arrivals"])
    published = [("first", stocked.loc[:, :"net_p90"], stocked["origin"][0], 1.0)]
    expected = score_table({"auto": stocked})
    _, blind = score_published(published, counts)
    scores, recent = score_published(published, counts.assign(with_bike=np.where(known, 0.4, np.nan)))
    assert assess(blind, expected).alarm
    assert assess(blind, expected).interval_scale > 2
    assert assess(recent, expected).alarm is None
    assert assess(recent, expected).interval_scale == pytest.approx(1, abs=0.15)
    assert scores["first"].query("by == 'measure'")["group"].tolist() == ["arrivals", "net"]
