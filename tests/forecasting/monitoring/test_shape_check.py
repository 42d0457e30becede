from functools import cache

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.evaluation.folds import cut_before
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.forecasting.monitoring.new_data import flag_suspect
from bikecast.forecasting.monitoring.shape_check import check_shape
from bikecast.schemas.tables import Target
from cities import make_city
from hypothesis import given, settings
from hypothesis import strategies as st

DAY = pd.Timedelta(days=1)
KINDS = {
    "system": {},
    "zoned": {"zone": "Asia/Kolkata"},
    "panel": {"stations": 6, "rides": 3},
    "tiny": {"rides": 1.5},
    "daily": {"daily": True},
}


@cache
def prepare(kind="system"):
    """A champion that has not seen the last four weeks, and when they start."""
    city = make_city(112, **KINDS[kind])
    features, target = city.features, city.target
    since = target["datetime"].iloc[0] + 84 * DAY
    return build_estimator("auto", {}).fit(features, cut_before(target, since)), features, target, since


def rewrite(kind, change, first=0, end=28, days=28):
    """The verdict and the table, with the new days from `first` up to `end` changed, as steps by stations."""
    champion, features, target, since = prepare(kind)
    target = cut_before(target, since + days * DAY).copy()
    rows = target["datetime"].between(since + first * DAY, since + end * DAY, inclusive="left")
    counts = target["count"][rows].to_numpy().reshape(target["datetime"][rows].nunique(), -1)
    target.loc[rows, "count"] = np.asarray(change(counts), int).ravel()
    return check_shape(champion, features, target, since), target


def shift(counts):
    return np.roll(counts, 12, axis=0)


def shuffle(counts):
    return np.random.default_rng(0).permutation(counts)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5)
@given(factor=st.floats(0.3, 10), first=st.integers(0, 27))
def test_a_change_of_level_is_sound(kind, factor, first):
    result, target = rewrite(kind, lambda counts: (counts * factor).round(), first)
    assert result.sound
    assert not (flag_suspect(target, result)["flag"] == "suspect").any()


@pytest.mark.parametrize(("kind", "change"), [(kind, shuffle) for kind in KINDS] + [(k, shift) for k in [*KINDS][:4]])
def test_four_weeks_shuffled_or_shifted_are_unsound_and_flagged(kind, change):
    result, target = rewrite(kind, change)
    suspect = Target.validate(flag_suspect(target, result))["flag"] == "suspect"
    new = target["datetime"] >= prepare(kind)[3]
    assert not result.sound
    assert "2023-06-25" in result.reason
    assert not suspect[~new].any()
    assert suspect[new].mean() > 0.8


def test_one_new_day_that_is_shifted_is_caught_and_named():
    result, _ = rewrite("system", shift, days=1)
    assert not result.sound
    assert "the counts of 2023-05-29" in result.reason
    assert "shifted by about 12 hours" in result.reason


def test_only_the_bad_days_are_strange():
    result, _ = rewrite("system", shift, 7, 14)
    assert list(result.suspect_steps) == list(pd.date_range("2023-06-05", periods=168, freq="h"))


@pytest.mark.parametrize(("first", "end"), [(10, 13), (26, 28)])
def test_a_few_odd_days_pass(first, end):
    assert rewrite("system", shuffle, first, end)[0].sound


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("first", [0, 26.4])
def test_a_dead_feed_is_not_a_strange_shape(kind, first):
    assert rewrite(kind, np.zeros_like, first)[0].sound


def test_a_feed_that_repeats_one_count_is_unsound():
    assert not rewrite("system", lambda counts: np.full_like(counts, 50), 21)[0].sound


def test_a_few_hours_or_none_pass_unjudged():
    champion, features, target, since = prepare()
    assert "too few" in rewrite("system", shift, days=0.25)[0].reason
    assert "no new counts" in check_shape(champion, features, cut_before(target, since), since).reason


def test_excluding_the_bad_days_mends_the_history():
    champion, features, _, since = prepare()
    result, target = rewrite("system", shift, 14)
    target.loc[target["datetime"].isin(result.suspect_steps), "flag"] = "excluded"
    assert check_shape(champion, features, target, since).sound
    assert not (flag_suspect(target, result)["flag"] == "suspect").any()


def test_a_large_panel_is_judged_on_its_busiest_stations(monkeypatch):
    monkeypatch.setattr("bikecast.forecasting.monitoring.shape_check.MAX_ROWS", 1000)
    monkeypatch.setattr("bikecast.forecasting.monitoring.shape_check.MIN_STATIONS", 2)
    assert rewrite("panel", np.copy)[0].sound
    assert not rewrite("panel", shift)[0].sound
