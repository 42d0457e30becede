import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.recent_flows import tabulate_recent_flows
from bikecast.planning.calibration import USUAL_SHARE, measure_chance_share
from bikecast.planning.plan import make_plans
from bikecast.planning.scoring import score_plans
from bikecast.planning.wording import describe_plan, list_left_out
from bikecast.schemas.errors import InputError
from bikecast.schemas.tables import Plan

ORIGIN = pd.Timestamp("2024-05-06", tz="Europe/Oslo").as_unit("us")
NAMES = ["home", "idle", "work"]
STATIONS = pd.DataFrame({"station": NAMES, "name": ["Home", None, "Work"], "capacity": 20.0})


def make_rows(times, count, arrivals):
    keys = {"datetime": times.repeat(3), "station": pd.Categorical(NAMES * len(times))}
    return pd.DataFrame(keys | {"count": np.ravel(count), "arrivals": np.ravel(arrivals), "flag": ""})


def plan_day(stations=STATIONS, minutes_late=0, hour=0, as_of=None, flags=("", "", ""), **report):
    """Twelve people ride from home to work at eight. The day starts at `hour`."""
    count, arrivals = np.zeros((2, 26, 3))
    count[10 - hour, 0], arrivals[10 - hour, 2] = 12, 12
    origin = ORIGIN + pd.Timedelta(hours=hour)
    day = make_rows(pd.date_range(origin - pd.Timedelta(hours=2), periods=26, freq="h"), count, arrivals)
    day = day.assign(origin=origin, flag=list(flags) * 26)
    known = {"datetime": origin + pd.Timedelta(minutes=minutes_late), "origin": origin, "station": NAMES}
    reports = pd.DataFrame(known | {"docks": np.nan, "is_renting": True, "is_returning": True} | report)
    plans = make_plans(day, stations, reports.dropna(subset="bikes") if report else None, lambda _: day[:0], as_of)
    return Plan.validate(plans.plan).set_index("station"), plans.add_stock(day[6:].reset_index(drop=True))


def test_without_a_status_there_are_targets_and_no_moves():
    plan, rows = plan_day()
    assert plan["target"].to_dict() == {"home": 20, "work": 0, "idle": 10}
    assert plan.loc["idle", ["low", "high", "lost"]].tolist() == pytest.approx([0, 20, 0], abs=1e-6)
    assert "move" not in plan and "bikes" not in rows
    assert describe_plan(plan.reset_index())[1] == "start Home (home) with 20 of 20 bikes"


def test_bikes_go_from_where_they_do_harm_to_where_they_are_needed():
    plan, rows = plan_day(bikes=[2, 10, 19])
    assert plan["move"].sum() == 0 and plan.loc["home", "move"] >= 14 and plan.loc["work", "move"] <= -14
    assert plan.loc["home", "empty_at"] == plan.loc["work", "full_at"] == ORIGIN + pd.Timedelta(hours=8)
    assert plan.loc["idle", ["empty_at", "full_at"]].isna().all()
    assert (plan["saved"] <= plan["lost_as_is"] - plan["lost"] + 1e-9).all()
    assert rows.loc[rows["station"] == "home", "bikes"].tolist() == [2] * 8 + [0] * 16
    assert "has 2 of 20, empty from 08:00" in " ".join(describe_plan(plan.reset_index()))


def test_a_station_without_a_report_or_out_of_service_gets_no_move():
    plan, rows = plan_day(bikes=[0, np.nan, 20], is_renting=[False, True, True])
    assert plan.loc["idle", ["bikes", "move"]].isna().all() and rows.loc[rows["station"] == "idle", "bikes"].hasnans
    assert plan["move"].dropna().tolist() == [0, 0]
    assert plan.loc["home", "flag"] == "out_of_service"
    assert list_left_out(plan.reset_index()) == [
        "no move for 1 of 3 stations, which have no recent status: idle",
        "no move for 1 of 3 stations, which have reported that they are out of service: home",
    ]


def test_a_system_that_is_shut_for_the_night_gets_its_moves_and_one_that_is_shut_in_its_rush_none():
    open_all_night, shut = (plan_day(hour=4, bikes=[2, 10, 19], is_renting=renting) for renting in (True, False))
    for ours, theirs in zip(shut, open_all_night, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    plan, rows = plan_day(hour=4, bikes=[2, 10, 19], is_renting=False, is_returning=[False, True, True])
    assert plan.loc["home", "flag"] == "out_of_service" and set(rows.loc[rows["station"] == "home", "bikes"]) == {2}
    plan, _ = plan_day(hour=8, bikes=[2, 10, 19], is_renting=False)
    assert not plan["move"].any() and set(plan["flag"]) == {"out_of_service"}


def test_broken_docks_make_a_station_smaller_and_more_bikes_than_docks_larger():
    plan, _ = plan_day(bikes=[2, 25, 19], docks=[6, 0, 1])
    assert plan.loc["home", ["capacity", "target"]].tolist() == [20, 8]
    assert plan.loc["idle", ["capacity", "bikes"]].tolist() == [25, 25]


def test_no_move_is_made_for_a_rush_that_is_over():
    assert plan_day(hour=8, bikes=[6, 10, 14])[0].loc["home", "move"] > 8
    plan, rows = plan_day(hour=8, minutes_late=58, bikes=[6, 10, 14])
    assert not plan["move"].any() and rows.loc[0, "bikes"] == 6
    plan, _ = plan_day(hour=8, as_of=ORIGIN + pd.Timedelta(minutes=8 * 60 + 59), bikes=[16, 10, 4])
    assert not plan["move"].any() and plan.loc["home", "bikes"] == pytest.approx(6, abs=1)


@pytest.mark.parametrize(("minutes_late", "bikes", "then"), [(-120, 10, 10), (-60, 10, 10), (-15, 20, 18), (0, 20, 20)])
def test_an_older_report_is_brought_forward(minutes_late, bikes, then):
    plan, rows = plan_day(hour=9, minutes_late=minutes_late, bikes=[20, 10, 0])
    assert plan.loc["home", "bikes"] == bikes and rows.loc[0, "bikes"] == pytest.approx(then, abs=1)


@pytest.mark.parametrize("flag", ["closed", "dead_feed"])
def test_a_station_whose_forecast_says_nothing_keeps_its_bikes(flag):
    plan, _ = plan_day(flags=("", flag, ""), bikes=[0, 20, 0])
    assert not plan["move"].any() and plan.loc["idle", "flag"] == flag
    assert plan_day(flags=["dead_feed"] * 3, bikes=[0, 20, 0])[0].loc["home", "move"] > 12


def test_a_station_without_a_working_dock_is_sent_no_bike():
    plan, rows = plan_day(bikes=[0, 10, 0], docks=[0, 10, 20])
    assert plan.loc["home", ["target", "move"]].tolist() == [0, 0] and rows.loc[0, "p_empty"] == 1


def test_an_impossible_capacity_is_refused():
    with pytest.raises(InputError, match="idle has a capacity of 99,999"):
        plan_day(STATIONS.assign(capacity=[20, 99_999, 20]))


def test_flows_that_even_out_lose_less_than_poissons():
    random, times = np.random.default_rng(0), pd.date_range("2024-04-01", periods=24 * 28, freq="h")
    left, came = random.poisson(3, (2, len(times), 3))
    capacity = pd.Series(12, NAMES)
    apart, back = (tabulate_recent_flows(make_rows(times, left, each)) for each in (came, np.roll(left, 1, axis=0)))
    assert measure_chance_share(apart, capacity) == pytest.approx(1, abs=0.2)
    assert measure_chance_share(back, capacity) < 0.1
    assert measure_chance_share(back[:9], capacity) == USUAL_SHARE


def test_a_plan_is_scored_on_its_day_at_stations_with_counts():
    count, arrivals = np.zeros((2, 48, 3))
    count[8, 0], arrivals[8, 2], count[30, 0], arrivals[:, 1] = 23, 12, 99, np.nan
    target = make_rows(pd.date_range(ORIGIN, periods=48, freq="h"), count, arrivals)
    [scores] = score_plans(plan_day()[0].reset_index(), target).to_dict("records")
    assert (scores["stations"], scores["lost"], scores["half_full"]) == (2, 3 / 2, (13 + 2) / 2)
    assert score_plans(plan_day()[0].reset_index(), target.assign(flag="suspect")).empty


def test_a_plans_score_counts_the_rides_that_an_empty_station_hid():
    count = np.zeros((48, 3))
    count[8, 0] = 30  # On the Friday before. On the plan's own day it had no bike then.
    target = make_rows(pd.date_range(ORIGIN - pd.Timedelta(days=3), periods=48, freq="h"), count, 0 * count)
    target["datetime"] += pd.to_timedelta(2 * (target.index >= 72), "D")
    target["with_bike"] = (target.index != 3 * 32).astype(float)
    [scores] = score_plans(plan_day()[0].reset_index(), target).to_dict("records")
    assert (scores["lost"], scores["half_full"]) == pytest.approx((10 / 3, 20 / 3))
