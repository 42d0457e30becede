"""Faults in the newest export are held, real changes pass or clear, and the forecast stays right."""

from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.cleaning.outages import flag_outages
from bikecast.forecasting.evaluation.folds import cut_before
from bikecast.forecasting.evaluation.validation import validate
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.models.recipes import build_model
from bikecast.forecasting.outputs import make_forecast
from bikecast.forecasting.parallel import map_in_turn
from bikecast.forecasting.requests import build_request
from bikecast.forecasting.screening.screen import screen_counts
from bikecast.schemas.errors import InputError
from bikecast.schemas.findings import Continuation, Export, ScreenMemory
from bikecast.schemas.settings import ModelSettings, Period, PeriodSettings
from bikecast.schemas.tables import Counts
from bikecast.schemas.times import measure_span
from cities import make_city
from hypothesis import given, settings
from hypothesis import strategies as st

START, DAY, HOUR = pd.Timestamp("2023-03-06"), pd.Timedelta(days=1), pd.Timedelta(hours=1)
KINDS = {
    "system": {},
    "zoned": {"zone": "Asia/Kolkata"},
    "panel": {"stations": 12, "rides": 4},
    "tiny": {"rides": 2},
    "daily": {"daily": True},
}
HOURLY, KNOWN = [*KINDS][:4], 56  # The days that the champion has learnt.


@cache
def load(kind):
    city = make_city(91, **KINDS[kind])
    return city.counts, city.features


def at(day):
    return (START + day * DAY).to_pydatetime()


def select(counts, first=KNOWN, stop=99, stations=None):
    rows = counts["datetime"].dt.tz_localize(None).between(at(first), at(stop), inclusive="left")
    return rows & counts["station"].isin(stations) if stations else rows


def rewrite(counts, change, *where):
    """`change` gets those counts as steps by stations."""
    counts, rows = counts.copy(), select(counts, *where)
    block = counts["count"][rows].to_numpy().reshape(counts["datetime"][rows].nunique(), -1)
    counts.loc[rows, "count"] = np.asarray(change(block), int).ravel()
    return counts


def scale(factor):
    random = np.random.default_rng(0)
    return lambda counts: (
        random.binomial(counts, factor) if factor < 1 else counts * factor + random.random(counts.shape)
    )


def screen(kind, counts, end=63, memory=None, known=KNOWN, first=False, force=False, **newest):
    """With an export for each week up to the day `end`."""
    edges = [0, *range(KNOWN, int(end), 7), end]
    exports = [Export(f"from-{a}.csv", at(a), at(b), **newest if b == end else {}) for a, b in pairwise(edges)]
    counts = flag_outages(counts[select(counts, 0, end)].reset_index(drop=True))[0]
    continuation = None if first else Continuation(at(known), at(known))
    flagged, screening = screen_counts(counts, load(kind)[1], exports, memory or ScreenMemory(), continuation, force)
    return Counts.validate(flagged), screening


def list_open(screening):
    return [(doubt.kind, doubt.held) for doubt in screening.memory.doubts if doubt.open]


def forecast(kind, counts, screening):
    """The coming week's rides."""
    features, span = load(kind)[1], measure_span(counts["datetime"])
    stations = pd.DataFrame({"station": counts["station"].cat.categories if "station" in counts else [], "name": None})
    request = build_request(span, stations, None, None, 168, PeriodSettings())
    model = build_model("auto", {}).fit(features, target := build_target(counts))
    return make_forecast(model, features, target, request, stations, shut=screening.shut).system["count"].sum()


def assert_held(kind, counts, finding, **options):
    flagged, screening = screen(kind, counts, **options)
    assert list_open(screening) == [(finding, True)]
    assert "from-56.csv" in screening.memory.doubts[0].seen
    assert not (flagged["flag"][select(flagged, 0, KNOWN)] == "suspect").any()
    sound = screen(kind, load(kind)[0], options.get("end", 63))
    assert forecast(kind, flagged, screening) == pytest.approx(forecast(kind, *sound), rel=0.15)
    return flagged, screening


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("first", [False, True])
def test_sound_exports_need_nobody(kind, first):
    for end in (56.5, 57, 63, 84):
        assert not screen(kind, load(kind)[0], end, first=first)[1].memory.doubts


@pytest.mark.parametrize(("hours", "finding"), [(1, "impossible"), (24, "stuck"), (48, "stuck")])
@pytest.mark.parametrize("first", [False, True])
def test_a_station_that_reads_60000_is_held_and_no_other_count(hours, finding, first):
    counts = rewrite(load("panel")[0], lambda c: 0 * c + 60_000, 63 - hours / 24 - 1e-6, 63, ["S003"])
    flagged, screening = assert_held("panel", counts, finding, first=first)
    assert (flagged["flag"] == "suspect").equals(flagged["count"] == 60_000)
    assert not screening.objection


@pytest.mark.parametrize("kind", ["system", "daily"])
def test_a_system_that_repeats_one_plausible_count_is_held(kind):
    usual = load(kind)[0]["count"].median()
    assert_held(kind, rewrite(load(kind)[0], lambda counts: 0 * counts + usual, 58), "stuck")


def test_counts_that_never_varied_are_not_stuck():
    assert not screen("system", load("system")[0].assign(count=50))[1].memory.doubts


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3)
@given(factor=st.floats(2, 8), down=st.booleans())
def test_counts_doubled_or_halved_or_more_at_an_edge_are_held(kind, factor, down):
    counts = rewrite(load(kind)[0], scale(1 / factor if down else factor))
    assert assert_held(kind, counts, "level")[1].objection


def test_a_smaller_step_is_a_finding_that_holds_nothing():
    flagged, screening = screen("system", rewrite(load("system")[0], scale(0.67)))
    assert (list_open(screening), screening.objection) == ([("level", False)], None)
    assert not (flagged["flag"] == "suspect").any()


@pytest.mark.parametrize("absent", [False, True], ids=["zeros", "no rows"])
@pytest.mark.parametrize("end", [63, 77])
def test_a_missing_district_is_held_and_not_taken_for_closed(absent, end):
    counts = rewrite(load("panel")[0], np.zeros_like, KNOWN, 99, district := ["S000", "S001", "S002", "S003"])
    counts = counts[~select(counts, KNOWN, 99, district)] if absent else counts
    exports, known = [Export("from-56.csv", at(KNOWN), at(end))], Continuation(at(KNOWN), at(KNOWN))
    counts = flag_outages(counts[select(counts, 0, end)].reset_index(drop=True))[0]
    flagged, screening = screen_counts(counts, load("panel")[1], exports, ScreenMemory(), known)
    assert list_open(screening) == [("vanished", True)]
    assert set(flagged["station"][flagged["flag"] == "suspect"]) == set(district)
    sound = forecast("panel", *screen("panel", load("panel")[0], end))
    assert forecast("panel", flagged, screening) == pytest.approx(sound, rel=0.15)


def test_renumbered_stations_count_once_while_held_and_once_accepted():
    counts = load("panel")[0]
    ids = counts["station"].astype(str)
    counts = counts.assign(station=ids.mask(select(counts), "new-" + ids).astype("category"))
    flagged, screening = assert_held("panel", counts, "renumbered")
    memory = screening.memory.accept([screening.memory.doubts[0].id])
    accepted = screen("panel", counts, memory=memory)
    assert not accepted[1].memory.doubts
    assert forecast("panel", *accepted) == pytest.approx(forecast("panel", flagged, screening), rel=0.15)


@pytest.mark.parametrize("kind", HOURLY)
@pytest.mark.parametrize("hours", [2, -2, 12])
def test_a_shifted_clock_is_held(kind, hours):
    _, screening = assert_held(kind, rewrite(load(kind)[0], lambda counts: np.roll(counts, hours, axis=0)), "clock")
    assert f"about {abs(hours)} hours {'later' if hours > 0 else 'earlier'}" in screening.memory.doubts[0].seen


@pytest.mark.parametrize("kind", HOURLY)
def test_shuffled_counts_are_held(kind):
    assert_held(kind, rewrite(load(kind)[0], np.random.default_rng(0).permutation), "shape")


def test_shuffled_days_are_held():
    counts, features = load("daily")
    counts = rewrite(counts, np.random.default_rng(0).permutation)
    _, screening = screen_counts(counts, features, (), ScreenMemory(), Continuation(at(KNOWN), at(KNOWN)))
    assert list_open(screening) == [("shape", True)]


def test_a_file_that_is_cut_off_is_held_whole_unless_it_runs_in_the_order_of_time():
    counts = load("system")[0]
    assert assert_held("system", rewrite(counts, scale(0.8)), "cut_off", cut_off=True)[1].objection
    flagged, _ = assert_held("system", counts, "cut_off", cut_off=True, in_order=True)
    assert (flagged["flag"] == "suspect").sum() == 24


def test_a_first_history_that_is_all_cut_off_is_refused():
    with pytest.raises(InputError, match="middle of a row"):
        screen("system", load("system")[0], KNOWN, first=True, cut_off=True)


def test_two_exports_that_disagree_are_asked_about():
    assert list_open(screen("system", load("system")[0], overrules="fixed.csv")[1]) == [("disagreement", False)]


@pytest.mark.parametrize("kind", ["system", "panel", "daily"])
@pytest.mark.parametrize("first", [KNOWN, 59])
def test_a_dead_feed_is_a_finding_and_no_other_fault(kind, first):
    assert list_open(screen(kind, rewrite(load(kind)[0], np.zeros_like, first))[1]) == [("dead_feed", False)]


@pytest.mark.parametrize(("first", "stop"), [(56, 57), (59, 61), (62, 63)])
def test_a_storm_passes(first, stop):
    assert not screen("system", rewrite(load("system")[0], scale(0.2), first, stop))[1].memory.doubts


def test_a_season_that_opens_after_a_few_test_rides_passes():
    assert not screen("system", rewrite(load("system")[0], scale(0.01), 21, KNOWN))[1].holds


@pytest.mark.parametrize("factor", [2.2, 0.4])
def test_a_lasting_change_is_released_by_the_next_export(factor):
    counts = rewrite(load("system")[0], scale(factor))
    _, held = screen("system", counts)
    flagged, later = screen("system", counts, 70, held.memory)
    assert (held.holds != (), later.memory.doubts, later.objection) == (True, (), None)
    sound = forecast("system", *screen("system", load("system")[0], 70))
    assert forecast("system", flagged, later) == pytest.approx(factor * sound, rel=0.15)


def test_one_file_that_grows_is_borne_out_too():
    counts, features = rewrite(load("system")[0], scale(2.2)), load("system")[1]
    memory, known, holds = ScreenMemory(), Continuation(at(KNOWN), at(KNOWN)), []
    for end in (63, 63, 70):
        exports = [Export("rides.csv", at(0), at(end))]
        _, screening = screen_counts(cut_before(counts, at(end)), features, exports, memory, known)
        memory, holds = screening.memory, [*holds, len(screening.holds)]
    assert holds == [1, 1, 0]


def test_a_bad_export_between_sound_ones_stays_held_and_needs_nobody():
    counts = rewrite(load("system")[0], scale(2.2), KNOWN, 63)
    _, screening = screen("system", counts)
    for end, known in ((70, KNOWN), (77, 70)):
        flagged, screening = screen("system", counts, end, screening.memory, known)
        assert (list_open(screening), screening.objection) == ([], None)
        assert (flagged["flag"] == "suspect").equals(select(flagged, KNOWN, 63))


def test_a_hold_ends_when_the_file_is_mended_or_accepted_or_forced():
    sound = load("system")[0]
    counts = rewrite(sound, scale(2.2))
    memory = screen("system", counts)[1].memory
    assert not screen("system", sound, memory=memory)[1].memory.doubts
    assert not screen("system", counts, memory=memory, force=True)[1].memory.doubts
    accepted = memory.accept([memory.doubts[0].id])
    assert not screen("system", counts, memory=accepted)[1].memory.doubts
    assert screen("system", rewrite(sound, scale(4)), memory=accepted)[1].holds


def test_force_releases_no_spike_and_validation_does_not_score_it():
    counts = rewrite(load("panel")[0], lambda counts: 0 * counts + 60_000, 60, 61, ["S003"])
    flagged, screening = screen("panel", counts, force=True)
    result = validate(ModelSettings(), {}, load("panel")[1], build_target(flagged), map_in_turn)
    assert screening.holds
    assert result.backtest["actual"].max() < 60_000


def test_a_step_that_goes_on_through_several_exports_is_one_doubt_until_newer_counts_bear_it_out():
    counts = rewrite(load("system")[0], scale(2.2))
    flagged, screening = screen("system", counts, 70)
    assert list_open(screening) == [("level", True)]
    assert (flagged["flag"] == "suspect").equals(select(flagged))
    assert not screen("system", counts, 77, screening.memory)[1].memory.doubts


def test_daily_exports_are_held_together_and_released_together():
    counts, features = rewrite(load("system")[0], scale(2.2)), load("system")[1]
    memory, held = ScreenMemory(), []
    for end in range(57, 67):
        exports = [Export(f"{day}.csv", at(day), at(day + 1)) for day in range(end)]
        known = Continuation(at(KNOWN), at(KNOWN))
        flagged, screening = screen_counts(cut_before(counts, at(end)), features, exports, memory, known)
        memory, held = screening.memory, [*held, (flagged["flag"] == "suspect").sum() // 24]
    assert held == [1, 2, 3, 4, 5, 0, 0, 0, 0, 0]


def test_a_doubling_within_an_export_is_a_finding_that_holds_nothing():
    assert list_open(screen("system", rewrite(load("system")[0], scale(2.2), 60))[1]) == [("level", False)]


def test_columns_that_have_slipped_are_held():
    assert_held("panel", rewrite(load("panel")[0], lambda counts: np.roll(counts, 1, axis=1)), "shares")


def test_excluding_what_is_held_ends_its_finding_at_once():
    counts = cut_before(rewrite(load("system")[0], scale(2.2)), at(63))
    memory, unchanged = screen("system", counts)[1].memory, Continuation(at(63), at(63))
    named = [Period(start=at(KNOWN), end=at(63))]
    assert screen_counts(counts, load("system")[1], (), memory, unchanged)[1].memory.doubts
    assert not screen_counts(counts, load("system")[1], (), memory, unchanged, named=named)[1].memory.doubts
