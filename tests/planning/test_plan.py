import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.recent_flows import tabulate_recent_flows
from bikecast.planning.calibration import USUAL_SHARE, measure_chance_share
from bikecast.planning.plan import make_plans
from bikecast.planning.scoring import score_plans
from bikecast.planning.wording import describe_plan
from bikecast.schemas.errors import InputError
from bikecast.schemas.tables import Plan

ORIGIN = pd.Timestamp("2024-05-06", tz="Europe/Oslo").as_unit("us")
NAMES = ["home", "idle", "work"]
STATIONS = pd.DataFrame({"station": NAMES, "name": ["Home", None, "Work"], "capacity": 20.0})


def make_rows(times, count, arrivals):
    keys = {"datetime": times.repeat(3), "station": pd.Categorical(NAMES * len(times))}
    return pd.DataFrame(keys | {"count": np.ravel(count), "arrivals": np.ravel(arrivals), "flag": ""})


def plan_day(stations=STATIONS, minutes_late=0, **report):
    """Twelve people ride from home to work at eight. With a late report, the idle station has a ride at once."""
    count, arrivals = np.zeros((2, 24, 3))
    count[8, 0], arrivals[8, 2], count[0, 1] = 12, 12, 1e-9 + bool(minutes_late)
    day = make_rows(pd.date_range(ORIGIN, periods=24, freq="h"), count, arrivals).assign(origin=ORIGIN)
    known = {"datetime": ORIGIN + pd.Timedelta(minutes=minutes_late), "origin": ORIGIN, "station": NAMES}
    reports = pd.DataFrame(known | {"docks": np.nan, "is_renting": True, "is_returning": True} | report)
    plans = make_plans(day, stations, reports.dropna(subset="bikes") if report else None, lambda origin: day[:0])
    return Plan.validate(plans.plan).set_index("station"), plans.add_stock(day)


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


def test_broken_docks_make_a_station_smaller_and_more_bikes_than_docks_larger():
    plan, _ = plan_day(bikes=[2, 25, 19], docks=[6, 0, 1])
    assert plan.loc["home", ["capacity", "target"]].tolist() == [20, 8]
    assert plan.loc["idle", ["capacity", "bikes"]].tolist() == [25, 25]


@pytest.mark.parametrize(("minutes_late", "hours"), [(-60, 2), (45, 0.25), (90, 0)])
def test_the_first_hour_runs_from_the_report(minutes_late, hours):
    _, rows = plan_day(minutes_late=minutes_late, bikes=[1, 1, 1])
    assert rows.loc[1, "p_empty"] == pytest.approx(1 - np.exp(-hours), abs=0.09) and bool(
        rows.loc[1, "p_empty"]
    ) == bool(hours)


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
