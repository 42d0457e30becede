import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.monitoring.history_match import extend_counts, find_mismatch, find_unseen_start
from bikecast.schemas.tables import Counts
from cities import make_city
from hypothesis import given
from hypothesis import strategies as st

START, DAY = pd.Timestamp("2023-03-06"), pd.Timedelta(days=1)
ONE, PANEL = make_city(140).counts, make_city(140, stations=4).counts
DAILY = make_city(140, daily=True).counts


def days(table, first, end):
    clock = table["datetime"].dt.tz_localize(None)
    return table[(clock >= START + first * DAY) & (clock < START + end * DAY)].reset_index(drop=True)


def on_wall_clock(table):
    return table.assign(datetime=table["datetime"].dt.tz_localize(None)).drop_duplicates("datetime")


def shuffle_from(table, day):
    late = table["datetime"] >= START + day * DAY
    table = table.copy()
    table.loc[late, "count"] = np.random.default_rng(0).permutation(table["count"][late])
    return table


@pytest.mark.parametrize("table", [ONE, PANEL, DAILY])
def test_a_history_that_grew_slid_or_was_revised_is_kin(table):
    known = days(table, 0, 112)
    revised = table.assign(count=(table["count"] * 0.97).round().astype(int))
    for new in (table, days(table, 100, 140), revised, shuffle_from(known, 84)):
        assert find_mismatch(known, new) is None


@pytest.mark.parametrize(
    ("known", "new", "reason"),
    [
        (ONE, make_city(140, seed=1).counts, "are different"),
        (ONE, make_city(20, start="2021-01-04").counts, "no hour in common"),
        (ONE, PANEL, "it counts stations"),
        (PANEL, ONE, "it counts one system"),
        (ONE, DAILY, "it is daily"),
        (DAILY, ONE, "it is hourly"),
        (PANEL, PANEL.assign(station=PANEL["station"].cat.rename_categories(str.lower)), "no station in common"),
        (ONE, ONE.iloc[:0], "no count in common"),
    ],
)
@pytest.mark.parametrize("may_continue", [False, True])
def test_a_stranger_gets_its_reason(known, new, reason, may_continue):
    assert reason in find_mismatch(known, new, may_continue=may_continue)


def test_two_sparse_cities_do_not_agree_on_their_zeros():
    known, new = (make_city(30, stations=5, rides=0.1, seed=seed).counts for seed in (0, 1))
    assert (known["count"] == new["count"]).mean() > 0.7
    assert "are different" in find_mismatch(known, new)


def test_setting_or_correcting_the_zone_makes_no_stranger():
    zoned = make_city(30, zone="America/New_York").counts
    clock = on_wall_clock(zoned)
    assert find_mismatch(clock, zoned) is None
    assert find_mismatch(zoned, clock) is None
    assert find_mismatch(clock.assign(datetime=clock["datetime"].dt.tz_localize("UTC")), zoned) is None
    assert find_mismatch(zoned.assign(datetime=zoned["datetime"].dt.tz_convert("UTC")), zoned) is None
    assert find_unseen_start(days(clock, 0, 20), zoned) == pd.Timestamp("2023-03-26", tz="America/New_York")


@pytest.mark.parametrize("table", [ONE, PANEL, DAILY])
def test_newer_counts_alone_continue_the_history_if_allowed(table):
    known, new = days(table, 0, 70), days(table, 90, 97)
    assert "in common" in find_mismatch(known, new)
    for continuation in (new, days(table, 70, 71), new.head(1), new.assign(count=0)):
        assert find_mismatch(known, continuation, may_continue=True) is None
    assert "times higher" in find_mismatch(known, new.assign(count=new["count"] * 20), may_continue=True)
    assert "days after" in find_mismatch(known, days(table, 110, 140), may_continue=True)


def test_an_export_may_complete_the_hour_at_which_the_last_one_stopped():
    known = ONE.iloc[:1000].copy()
    known.loc[999, "count"] //= 3
    assert find_mismatch(known, ONE.iloc[999:1200], may_continue=True) is None


@pytest.mark.parametrize("table", [ONE, PANEL])
def test_the_unseen_counts_start_at_the_end_or_where_they_were_rewritten(table):
    known = days(table, 0, 112)
    assert find_unseen_start(known, table) == START + 112 * DAY
    assert find_unseen_start(known, shuffle_from(known, 84)) == START + 84 * DAY


ROWS = st.dictionaries(st.tuples(st.integers(0, 5), st.sampled_from("abc")), st.integers(0, 9), min_size=1)


def tabulate(rows):
    table = pd.DataFrame(
        [(START + hour * DAY / 24, station, count, "") for (hour, station), count in sorted(rows.items())],
        columns=["datetime", "station", "count", "flag"],
    )
    return table.astype({"station": "category", "flag": "category"})


@given(ROWS, ROWS)
def test_extending_is_a_sorted_union_in_which_the_new_counts_win(known, new):
    extended = Counts.validate(extend_counts(tabulate(known), tabulate(new)))
    pd.testing.assert_frame_equal(extended.drop(columns="flag"), tabulate(known | new).drop(columns="flag"))


@pytest.mark.parametrize("start", ["2023-03-06", "2023-10-30"])
def test_extending_takes_the_new_kind_of_time_across_a_clock_change(start):
    zoned = make_city(14, start=start, zone="America/New_York").counts
    clock = on_wall_clock(zoned)
    for known, new in ((zoned, clock), (clock, zoned)):
        extended = Counts.validate(extend_counts(known.iloc[:-24], new.tail(48)))
        assert extended["datetime"].dtype == new["datetime"].dtype
        assert extended["count"].size == len(clock)
        assert extended["datetime"].is_monotonic_increasing


def test_another_real_city_on_the_same_hours_is_a_stranger(public_data):
    names = ("washington", "seoul")
    known, other = (pd.read_parquet(public_data / f"bench/{name}.parquet").assign(flag="") for name in names)
    other["datetime"] -= 6 * 364 * DAY
    other["count"] = (other["count"] * known["count"].mean() / other["count"].mean()).round()
    assert "are different" in find_mismatch(known, other)
