import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.monitoring.history_match import Mismatch, extend_counts, match_history, merge_counts
from bikecast.schemas.findings import Continuation
from bikecast.schemas.tables import Counts
from cities import make_city
from hypothesis import given
from hypothesis import strategies as st

START, DAY = pd.Timestamp("2023-03-06"), pd.Timedelta(days=1)
ONE, PANEL = make_city(140).counts, make_city(140, stations=4).counts
DAILY = make_city(140, daily=True).counts


def find_mismatch(known, new, **options):
    match = match_history(known, new, **options)
    return match.reason if isinstance(match, Mismatch) else None


def find_unseen_start(known, new):
    return match_history(known, new).unseen_start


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
    assert find_unseen_start(days(clock, 0, 20), zoned) == pd.Timestamp("2023-03-26")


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


def test_one_old_count_that_has_become_huge_is_unseen():
    spiked = ONE.assign(count=ONE["count"].mask(ONE.index == 100 * 24 + 8, 60_000))
    assert find_unseen_start(ONE, spiked) == START + 100 * DAY


def test_only_a_history_that_shares_nothing_is_unrelated():
    assert not match_history(ONE, shuffle_from(ONE, 0)).unrelated
    assert match_history(ONE, make_city(20, start="2021-01-04").counts).unrelated


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (days(PANEL, 0, 47), "it covers 2023-03-06 to 2023-04-21"),
        (PANEL.assign(count=np.random.default_rng(0).binomial(PANEL["count"], 0.5)), "lacks 50% of the rides"),
        (PANEL[PANEL["station"].isin(["S000", "S001"])], "lacks 2 stations"),
    ],
    ids=["its first third", "half of its trips", "half of its stations"],
)
@pytest.mark.parametrize("may_continue", [False, True])
def test_a_history_that_shrank_is_the_same_one_and_replaces_no_count(new, words, may_continue):
    loss = match_history(PANEL, new, may_continue=may_continue).loss
    assert words in loss
    pd.testing.assert_frame_equal(merge_counts(PANEL, new, loss), PANEL)


def test_the_last_weeks_alone_are_newer_counts_for_a_forecast_and_too_few_for_a_model():
    known, new = days(ONE, 0, 126), days(ONE, 119, 140)
    assert "it covers" in match_history(known, new).loss
    assert not match_history(known, new, may_continue=True).loss
    assert not match_history(known, days(ONE, 14, 140)).loss


def test_mending_some_doubled_weeks_or_cutting_off_padded_zeros_is_no_loss():
    late = ONE["datetime"] >= START + 126 * DAY
    doubled, padded = (ONE.assign(count=ONE["count"].mask(late, factor * ONE["count"])) for factor in (2, 0))
    assert match_history(doubled, ONE) == Continuation(START + 140 * DAY, START + 126 * DAY)
    assert match_history(padded, days(ONE, 0, 130)).loss is None
    pd.testing.assert_frame_equal(merge_counts(padded, days(ONE, 120, 130), None), days(ONE, 0, 130))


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
