"""The check of new data allows for empty stations, and doubts arrivals."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.monitoring.findings import describe_doubts
from bikecast.forecasting.monitoring.history_match import match_history
from bikecast.forecasting.screening.screen import screen_counts
from bikecast.schemas.findings import Continuation, Export, ScreenMemory
from bikecast.schemas.tables import Counts
from cities import make_city

START, EDGE, END = (pd.Timestamp(day).to_pydatetime() for day in ("2023-03-06", "2023-04-10", "2023-04-17"))
STATIONS = 8


@cache
def load():
    city = make_city(42, STATIONS, rides=6)
    return city.counts.assign(arrivals=np.random.default_rng(1).poisson(city.expected).astype("f4")), city.features


def change(column, how, counts=None):
    """`how` gets that column of the newest export as steps by stations."""
    counts = (load()[0] if counts is None else counts).copy()
    new = counts["datetime"] >= EDGE
    changed = how(counts.loc[new, column].to_numpy().reshape(-1, STATIONS))
    counts.loc[new, column] = changed.ravel().astype(counts[column].dtype)
    return counts


def screen(counts, memory=None, unseen=EDGE):
    exports = [Export("old.csv", START, EDGE), Export("new.csv", EDGE, END)]
    flagged, screening = screen_counts(
        counts, load()[1], exports, memory or ScreenMemory(), Continuation(unseen, unseen)
    )
    return Counts.validate(flagged), screening


def list_kinds(counts):
    return [doubt.kind for doubt in screen(counts)[1].memory.doubts]


@pytest.mark.parametrize(
    ("shares", "kind"),
    [
        ([0.4] * 8, "level"),
        ([0, 0, 0, 1, 1, 1, 1, 1], "vanished"),
        ([0.2, 0.2, 0.2, 0.5, 0.5, 1, 1, 1], "shares"),
    ],
)
def test_rides_that_the_status_explains_are_not_held(shares, kind):
    counts = load()[0].drop(columns="arrivals").assign(with_bike=np.float32(1))
    counts = change("count", lambda rides: np.random.default_rng(0).binomial(rides, shares), counts)
    assert list_kinds(counts) == [kind]
    assert list_kinds(change("with_bike", lambda ones: ones * shares, counts)) == []


def test_sound_arrivals_need_nobody_and_a_doubled_export_is_one_finding():
    assert list_kinds(load()[0]) == []
    assert list_kinds(change("arrivals", lambda rides: 2 * rides, change("count", lambda rides: 2 * rides))) == [
        "level"
    ]


@pytest.mark.parametrize(
    ("how", "told"),
    [
        (lambda rides: 0 * rides, "0 rides end for every 100"),
        (lambda rides: np.random.default_rng(0).binomial(rides.astype(int), 0.6), "rides end for every 100"),
        (lambda rides: np.roll(rides, 5, axis=0), "5 hours after"),
        (lambda rides: rides[:, np.argsort(rides.sum(axis=0))[::-1][rides.sum(axis=0).argsort().argsort()]], "share"),
    ],
)
def test_arrivals_that_no_longer_match_are_held_and_the_departures_are_not(how, told):
    flagged, screening = screen(change("arrivals", how))
    [finding] = describe_doubts(screening.memory.doubts)
    assert (finding.kind, screening.objection) == ("arrivals", None)
    assert told in finding.seen
    assert flagged["arrivals"].isna().equals(flagged["datetime"] >= EDGE)
    assert (flagged["flag"] == "").all()


def test_a_hold_of_arrivals_lasts_until_they_are_mended_or_accepted():
    spoilt = change("arrivals", lambda rides: np.roll(rides, 5, axis=0))
    memory = screen(spoilt)[1].memory
    assert screen(spoilt, memory, END)[0]["arrivals"].hasnans
    assert not screen(load()[0], memory, END)[0]["arrivals"].hasnans
    assert not screen(spoilt, memory.accept([memory.doubts[0].id]))[0]["arrivals"].hasnans


def test_an_export_without_arrivals_is_told():
    [finding] = describe_doubts(screen(change("arrivals", lambda rides: rides * np.nan))[1].memory.doubts)
    assert "no arrivals from 2023-04-10 to 2023-04-16" in finding.seen


def test_rewritten_arrivals_are_checked_again():
    assert match_history(load()[0], change("arrivals", lambda rides: 0 * rides)).unseen_start == EDGE
