import pickle
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from bikecast.forecasting.evaluation.folds import backtest_splits, split_at
from bikecast.forecasting.evaluation.replay import replay
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.models.baseline import LastWeek
from bikecast.forecasting.models.forests import Forest
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.schemas.tables import Backtest
from cities import make_city


def map_far_away(function, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(pickle.loads(pickle.dumps(function)), pickle.loads(pickle.dumps(items))[::-1]))[::-1]


@pytest.mark.parametrize("estimator", [LastWeek(), Forest(n_estimators=3), build_estimator("auto", {})])
def test_counts_from_the_cutoff_on_change_nothing_but_actual(estimator):
    city = make_city(35, 2, zone="Europe/Berlin")
    splits = backtest_splits(city.target, 1, 8, 168, gap_days=2)
    late = city.counts["datetime"] >= splits[0].cutoff
    inflated = build_target(city.counts.assign(count=city.counts["count"].mask(late, city.counts["count"] * 10)))
    plain, changed = (replay(estimator, city.features, target, splits) for target in (city.target, inflated))
    pd.testing.assert_frame_equal(Backtest.validate(changed), plain.assign(actual=plain["actual"] * 10))


def test_where_the_folds_run_makes_no_difference():
    city = make_city(30)
    estimator = Forest(n_estimators=3)
    job = (estimator, city.features, city.target, backtest_splits(city.target, 3, 2, 72, 0))
    pd.testing.assert_frame_equal(replay(*job, map_far_away), replay(*job))
    assert not hasattr(estimator, "forest_")


def test_every_reported_row_is_scored_and_closed_ones_are_forecast_as_zero():
    city = make_city(15)
    target = city.target.drop([340, 341])
    target.loc[[344, 353], "flag"] = ["closed", "excluded"]
    backtest = replay(LastWeek(), city.features, target, [split_at(target["datetime"][336], 24)])
    assert backtest["actual"].tolist() == target["count"].loc[336:].tolist()
    assert backtest["count"].tolist() == [0 if row == 344 else target["count"][row - 168] for row in target.index[336:]]


def test_a_split_in_a_hole_adds_no_row():
    city = make_city(15)
    hole = split_at(pd.Timestamp("2024-01-01"), 24)
    assert Backtest.validate(replay(LastWeek(), city.features, city.target, [hole])).empty
