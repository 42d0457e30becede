from itertools import pairwise

import pandas as pd
import pytest
from bikecast.forecasting.evaluation.folds import backtest_splits, past_splits, row_splits, split_at
from bikecast.schemas.errors import InputError
from cities import make_city
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold


def list_origins(splits):
    return [split.origin.strftime("%m-%d") for split in splits]


def test_backtest_origins_are_midnights_back_from_the_end_of_the_history():
    target = make_city(40).target.iloc[:-9]  # It ends at 14:00 on 14 April.
    splits = backtest_splits(target, origins=3, step_days=8, horizon=168, gap_days=2)
    assert [split.origin for split in splits] == list(pd.to_datetime(["2023-03-23", "2023-03-31", "2023-04-08"]))
    assert splits[0].select_training(target)["datetime"].max() == pd.Timestamp("2023-03-20 23:00")
    assert [len(split.select_held(target)) for split in splits] == [168, 168, 159]


def test_a_backtest_that_does_not_fit_says_what_does():
    target = make_city(30).target
    with pytest.raises(InputError, match=r"has 30 days with rides, and this backtest needs 38.*--origins 3"):
        backtest_splits(target, 4, 8, 168, 0)
    assert len(backtest_splits(target, 3, 8, 168, 0)[0].select_training(target)) == 7 * 24
    with pytest.raises(InputError, match="shorter --horizon"):
        backtest_splits(target.head(10), 1, 8, 168, 0)
    with pytest.raises(InputError, match="longer --horizon"):
        backtest_splits(target[target["datetime"].dt.hour >= 6], 2, 8, 6, 0)


@pytest.mark.parametrize(("start", "daily", "rows"), [("03-06", False, 167), ("10-30", False, 169), ("03-06", True, 7)])
def test_a_week_is_seven_local_days_across_a_clock_change(start, daily, rows):
    target = make_city(14, start=f"2023-{start}", zone="America/New_York", daily=daily).target
    assert len(split_at(target["datetime"][0], 168).select_held(target)) == rows


def test_past_folds_keep_out_of_holes():
    target = make_city(120, start="2023-01-01").target
    target = target[target["datetime"].dt.day < 20]
    assert list_origins(past_splits(target, 4, 168)) == ["03-07", "03-14", "04-06", "04-13"]


@pytest.mark.parametrize("change", [{"count": 0}, {"flag": "closed"}])
def test_past_folds_end_before_a_dead_or_closed_end(change):
    target = make_city(60).target
    for column, value in change.items():
        target.loc[50 * 24 :, column] = value
    assert past_splits(target, 2, 168)[-1].end == pd.Timestamp("2023-04-25")


@pytest.mark.parametrize(("days", "lengths"), [(1, []), (7, []), (8, [1]), (10, [3]), (28, [7, 7]), (90, [7] * 4)])
def test_a_short_history_gets_fewer_and_shorter_folds(days, lengths):
    assert [(split.end - split.origin).days for split in past_splits(make_city(days).target, 4, 168)] == lengths


def test_folds_spread_out_where_there_is_room():
    assert list_origins(past_splits(make_city(365, start="2023-01-01").target, 3, 168, 35)) == [
        "10-16",
        "11-20",
        "12-25",
    ]


@given(st.sets(st.integers(0, 79), max_size=70), st.integers(1, 1000), st.sampled_from([None, "America/Havana"]))
def test_past_folds_learn_only_from_their_past_and_never_overlap(holes, horizon, zone):
    target = make_city(80, 2, start="2023-01-10", zone=zone, daily=True).target
    target = target[~(target.index // 2).isin(holes)]
    splits = past_splits(target, 4, horizon)
    assert splits
    assert all(earlier.end <= later.origin for earlier, later in pairwise(splits))
    for split in splits:
        training, held = split.select_training(target), split.select_held(target)
        assert training["datetime"].nunique() >= 7
        assert training["datetime"].max() < split.origin <= held["datetime"].min()


def test_row_folds_are_scikit_learns():
    target = make_city(9).target.iloc[:-3]
    for split, (training, held) in zip(row_splits(target), KFold(5).split(target), strict=True):
        assert split.select_held(target).equals(target.iloc[held])
        assert split.select_training(target)["datetime"].tolist() == target["datetime"][training].tolist()


def test_row_folds_keep_the_stations_of_an_hour_together():
    target = make_city(2, 7).target
    held = [split.select_held(target) for split in row_splits(target)]
    assert pd.concat(held).equals(target)
    assert all(len(fold) % 7 == 0 for fold in held)
