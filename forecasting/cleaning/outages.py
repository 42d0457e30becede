"""Detect outages (zeros from a dead feed or counter), and find which stations end the history closed, new or dead.

A run of zeros is an outage when it is long and many rides were expected in it. Expected rides come from the same
hours of other weeks, so a station that is quiet each night or each Sunday has no outage. Nor has one that
had no bike to rent.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.times import is_daily
from ..grid import EMPTY_SHARE, HOURS_A_DAY, Panel, build_panel, locate_counts, mark_any, mark_usable
from .off_season import CLOSED_AFTER_DAYS, OffSeason, find_off_season

MIN_OUTAGE_HOURS = 20  # Longer than a night with a wet evening before it.
MIN_FEED_OUTAGE_HOURS = 6  # A whole system seldom has no ride for so long, and a feed may have only just stopped.
MIN_EXPECTED_RIDES = 25  # Even at a fifth of the usual demand, chance leaves fewer than 1 in 100 such runs empty.
MIN_EXPECTED_RIDES_IN_SHORT_RUN = 300  # Rain or frost can empty a small system for part of a day.
# Where riders come in rare groups, empty days are normal. Such intermittent demand has at least this many long
# runs of zeros, and at least one in this many days.
INTERMITTENT_RUNS, INTERMITTENT_EVERY_DAYS = 6, 10
INTERMITTENT_FACTOR = 4  # With such demand, an outage must last this many times the median long run.
MAX_EMPTY_DAYS = 28  # Nobody leaves a working station empty for so long, but feeds go on listing removed ones.
NEW_FOR_DAYS = 14  # Until a station has seen each weekday twice, its pattern is mostly borrowed.
NAMES_IN_A_LINE = 5


@dataclass(frozen=True)
class StationStates:
    """Each station's state at the end of the history, judged at the last step at which the feed worked."""

    dead_feed: bool
    shut: bool  # Whether the whole system is in its off-season, or has closed for good.
    closed: np.ndarray
    new: np.ndarray
    dead_days: np.ndarray  # The length in days of the outage with which each station's counts end.


@dataclass(frozen=True)
class Outages:
    dead: np.ndarray  # Days by slots by stations: the zeros from a dead feed or a dead counter.
    off_season: OffSeason

    @property
    def cells(self) -> np.ndarray:
        """The counts that say nothing about demand."""
        return self.dead | self.off_season.days[:, None, None]


def find_outages(counts: np.ndarray, with_bike: np.ndarray | None = None) -> Outages:
    """Both arrays are days by slots by stations, and NaN where unknown."""
    days, slots, stations = counts.shape
    off_season = find_off_season(counts)
    if off_season.days.any():
        counts = np.where(off_season.days[:, None, None], np.nan, counts)
    empty = _mark_empty(counts, with_bike).reshape(-1, stations)
    counts = counts.reshape(-1, stations)
    reported = np.isfinite(counts)
    rides = np.where(reported.any(axis=1), counts.sum(axis=1, where=reported), np.nan)
    all_empty = ~mark_any(reported & ~empty, 1)
    dead_feed = _find_dead_runs(rides, all_empty, np.ones(len(rides)), slots, MIN_FEED_OUTAGE_HOURS)
    dead = reported & dead_feed[:, None]
    if stations > 1:
        # On a day of snow little is expected anywhere, and an empty station is no surprise.
        daily = np.nansum(rides.reshape(days, slots), axis=1)
        busy = np.minimum(daily / max(daily.mean(), 1e-9), 1).repeat(slots)
        for station, series in enumerate(zip(*map(np.ascontiguousarray, (counts.T, empty.T)), strict=True)):
            dead[_find_dead_runs(series[0], series[1], busy, slots, MIN_OUTAGE_HOURS), station] = True
    return Outages(dead.reshape(days, slots, stations), off_season)


def assess_stations(panel: Panel, outages: Outages) -> StationStates:
    slots, stations = panel.counts.shape[1:]
    dead = outages.dead.reshape(-1, stations)
    alive = (np.isfinite(panel.counts) & ~outages.cells).reshape(dead.shape)
    working = np.flatnonzero(alive.any(axis=1))
    end = working[-1] + 1 if len(working) else len(alive)
    # Counts that were excluded or marked suspect make a station neither silent nor new.
    heard = (alive | panel.set_aside.repeat(slots, axis=0))[:end]
    silent_steps = np.where(heard.any(axis=0), heard[::-1].argmax(axis=0), end)
    dead_steps = np.array([dead[end - steps : end, station].sum() for station, steps in enumerate(silent_steps)])
    closed = silent_steps >= CLOSED_AFTER_DAYS * slots
    # New stations and reopened ones alike have reported on few of the last weeks' days, and on fewer than the rest.
    days_alive = mark_any(alive.reshape(panel.counts.shape), 1)
    known_before = days_alive.sum(axis=0) >= NEW_FOR_DAYS
    days_seen = (days_alive | panel.set_aside & known_before)[: -(-end // slots)][-4 * NEW_FOR_DAYS :].sum(axis=0)
    new = ~closed & (days_seen < min(NEW_FOR_DAYS, days_seen.max() / 2))
    shut = outages.off_season.ongoing
    return StationStates(bool(dead[end:].any()) and not shut, shut, closed, new, dead_steps / slots)


def flag_outages(counts: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Flag the zeros of dead feeds and dead counters as DEAD, keeping other flags. Return the Counts and log lines."""
    if counts.empty:
        return counts, []
    panel = build_panel(counts, 1 if is_daily(counts["datetime"]) else HOURS_A_DAY)
    cells, places, stations = locate_counts(counts, panel.grid.slots)
    outages = find_outages(panel.counts, panel.with_bike)
    dead = outages.cells.reshape(-1, len(stations))[cells - panel.grid.first_cell, places]
    usable = mark_usable(counts)
    flags = counts["flag"].cat.set_categories([flag.value for flag in CountFlag])
    flags = flags.mask(usable, CountFlag.NONE.value)
    flags = flags.mask(usable & dead & (counts["count"] == 0), CountFlag.DEAD.value)
    return counts.assign(flag=flags), _describe(panel, outages)


def _describe(panel: Panel, outages: Outages) -> list[str]:
    """A few lines for the log on outages and on closed and new stations; none if all is well."""
    health, dead = assess_stations(panel, outages), outages.dead
    feed = mark_any(dead, 2) & ~mark_any(~dead & np.isfinite(panel.counts), 2)
    lines = []
    if feed.any():
        last = np.datetime64(int(panel.grid.day_numbers[feed.any(axis=1)][-1]), "D")
        hours = feed.sum() * HOURS_A_DAY // panel.grid.slots
        state = "the history ends with them" if health.dead_feed else f"the last on {last}"
        lines.append(f"dead feed: {hours:,} hours with no ride anywhere are not learnt from; {state}")
    if (shut := outages.off_season.days).any():
        last = np.datetime64(int(panel.grid.day_numbers[shut][-1]), "D")
        state = "the history ends with them, so the forecast is zero" if health.shut else f"the last on {last}"
        lines.append(f"system shut: {shut.sum():,} days with next to no rides are not learnt from; {state}")
    if panel.stations == [""]:
        return lines
    had_outage = (dead & ~feed[:, :, None]).any(axis=(0, 1))
    groups = {
        "stations that have had an outage, a run of zeros that is not learnt from": had_outage,
        f"closed stations, with no ride for {CLOSED_AFTER_DAYS} days or more, forecast as zero": health.closed,
        "new or reopened stations, whose pattern is borrowed from the others": health.new,
    }
    for label, members in groups.items():
        names = [panel.stations[place] for place in np.flatnonzero(members)]
        if names:
            more = f" and {len(names) - NAMES_IN_A_LINE:,} more" if len(names) > NAMES_IN_A_LINE else ""
            lines.append(f"{label}: {', '.join(names[:NAMES_IN_A_LINE])}{more}")
    return lines


def _mark_empty(counts: np.ndarray, with_bike: np.ndarray | None) -> np.ndarray:
    """The steps in which the lack of a bike explains a zero."""
    if with_bike is None:
        return np.zeros(counts.shape, bool)
    days, riding = np.arange(len(counts))[:, None], mark_any(counts > 0, 1)
    last_ride = np.maximum.accumulate(np.where(riding, days, -1))
    next_ride = np.minimum.accumulate(np.where(riding, days, len(days))[::-1])[::-1]
    return (with_bike < EMPTY_SHARE) & (next_ride - last_ride <= MAX_EMPTY_DAYS)[:, None]


def _find_dead_runs(series: np.ndarray, empty: np.ndarray, busy: np.ndarray, slots: int, min_hours: int) -> np.ndarray:
    """Which steps of one series are zeros in an outage. `busy` scales the rides that are expected at each step."""
    zero = (series == 0) & ~empty
    edges = np.r_[-1, np.flatnonzero(series > 0), len(series)]
    long = np.flatnonzero((np.diff(edges) - 1) * (HOURS_A_DAY // slots) >= min_hours)
    dead = np.zeros(len(series), bool)
    if not len(long) or not zero.any():
        return dead
    starts, ends = edges[long] + 1, edges[long + 1]
    step_of_week, reported = np.arange(len(series)) % (7 * slots), np.isfinite(series)
    usual = np.bincount(step_of_week, np.where(reported, series, 0)) / np.bincount(step_of_week, reported).clip(1)
    expected, zeros = (np.r_[0, np.cumsum(values)] for values in (usual[step_of_week] * busy * zero, zero))
    hours = (zeros[ends] - zeros[starts]) * (HOURS_A_DAY // slots)
    enough = np.where(hours >= MIN_OUTAGE_HOURS, MIN_EXPECTED_RIDES, MIN_EXPECTED_RIDES_IN_SHORT_RUN)
    outage = (hours >= min_hours) & (expected[ends] - expected[starts] >= enough)
    long_runs = hours[hours >= MIN_OUTAGE_HOURS]
    if len(long_runs) >= max(INTERMITTENT_RUNS, reported.sum() / slots / INTERMITTENT_EVERY_DAYS):
        outage &= hours >= INTERMITTENT_FACTOR * np.median(long_runs)
    for start, end in zip(starts[outage], ends[outage], strict=True):
        dead[start:end] = series[start:end] == 0
    return dead
