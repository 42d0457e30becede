"""Detect outages (zeros from a dead feed or counter), and find which stations end the history closed, new or dead.

A run of zeros is an outage when it is long and many rides were expected in it. Expected rides come from the same
hours of other weeks, so a station that is quiet each night or each Sunday has no outage.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.times import is_daily
from ..grid import HOURS_A_DAY, Panel, build_panel, locate_counts, mark_any, mark_usable

MIN_OUTAGE_HOURS = 20  # Longer than a night with a wet evening before it.
MIN_FEED_OUTAGE_HOURS = 6  # A whole system seldom has no ride for so long, and a feed may have only just stopped.
MIN_EXPECTED_RIDES = 25  # Even at a fifth of the usual demand, chance leaves fewer than 1 in 100 such runs empty.
MIN_EXPECTED_RIDES_IN_SHORT_RUN = 300  # Rain or frost can empty a small system for part of a day.
# Where riders come in rare groups, empty days are normal. Such intermittent demand has at least this many long
# runs of zeros, and at least one in this many days.
INTERMITTENT_RUNS, INTERMITTENT_EVERY_DAYS = 6, 10
INTERMITTENT_FACTOR = 4  # With such demand, an outage must last this many times the median long run.
CLOSED_AFTER_DAYS = 14  # Most repairs take less; a station that is silent for longer seldom returns within a week.
NEW_FOR_DAYS = 14  # Until a station has seen each weekday twice, its pattern is mostly borrowed.
NAMES_IN_A_LINE = 5


@dataclass(frozen=True)
class StationStates:
    """Each station's state at the end of the history, judged at the last step at which the feed worked."""

    dead_feed: bool
    closed: np.ndarray
    new: np.ndarray
    dead_days: np.ndarray  # The length in days of the outage with which each station's counts end.


def find_outages(panel: Panel) -> np.ndarray:
    """Which of the panel's counts are zeros from a dead feed or a dead counter."""
    days, slots, stations = panel.counts.shape
    counts = panel.counts.reshape(-1, stations)
    reported = np.isfinite(counts)
    rides = np.where(reported.any(axis=1), counts.sum(axis=1, where=reported), np.nan)
    dead_feed = _find_empty_runs(rides, np.ones(len(rides)), slots, MIN_FEED_OUTAGE_HOURS)
    dead = reported & dead_feed[:, None]
    if stations > 1:
        # On a day of snow little is expected anywhere, and an empty station is no surprise.
        daily = np.nansum(rides.reshape(days, slots), axis=1)
        busy = np.minimum(daily / max(daily.mean(), 1e-9), 1).repeat(slots)
        for station, series in enumerate(np.ascontiguousarray(counts.T)):
            dead[_find_empty_runs(series, busy, slots, MIN_OUTAGE_HOURS), station] = True
    return dead.reshape(panel.counts.shape)


def assess_stations(panel: Panel, dead: np.ndarray) -> StationStates:
    slots, stations = panel.counts.shape[1:]
    dead = dead.reshape(-1, stations)
    alive = np.isfinite(panel.counts).reshape(dead.shape) & ~dead
    working = np.flatnonzero(alive.any(axis=1))
    end = working[-1] + 1 if len(working) else len(alive)
    silent_steps = np.where(alive.any(axis=0), alive[:end][::-1].argmax(axis=0), end)
    # Counts that were excluded or marked suspect do not make a station silent.
    silent_steps = np.minimum(silent_steps, np.maximum(end - 1 - panel.last_set_aside, 0))
    dead_steps = np.array([dead[end - steps : end, station].sum() for station, steps in enumerate(silent_steps)])
    closed = silent_steps >= CLOSED_AFTER_DAYS * slots
    # New stations and reopened ones alike have reported on few of the last weeks' days, and on fewer than the rest.
    days_seen = mark_any(alive.reshape(panel.counts.shape), 1)[: -(-end // slots)][-4 * NEW_FOR_DAYS :].sum(axis=0)
    new = ~closed & (days_seen < min(NEW_FOR_DAYS, days_seen.max() / 2))
    return StationStates(bool(dead[end:].any()), closed, new, dead_steps / slots)


def flag_outages(counts: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Flag the zeros of dead feeds and dead counters as DEAD, keeping other flags. Return the Counts and log lines."""
    if counts.empty:
        return counts, []
    panel = build_panel(counts, 1 if is_daily(counts["datetime"]) else HOURS_A_DAY)
    cells, places, stations = locate_counts(counts, panel.grid.slots)
    outages = find_outages(panel)
    dead = outages.reshape(-1, len(stations))[cells - panel.grid.first_cell, places]
    usable = mark_usable(counts)
    flags = counts["flag"].cat.set_categories([flag.value for flag in CountFlag])
    flags = flags.mask(usable, CountFlag.NONE.value)
    flags = flags.mask(usable & dead & (counts["count"] == 0), CountFlag.DEAD.value)
    return counts.assign(flag=flags), _describe(panel, outages)


def _describe(panel: Panel, dead: np.ndarray) -> list[str]:
    """A few lines for the log on outages and on closed and new stations; none if all is well."""
    health = assess_stations(panel, dead)
    feed = mark_any(dead, 2) & ~mark_any(~dead & np.isfinite(panel.counts), 2)
    lines = []
    if feed.any():
        last = np.datetime64(int(panel.grid.day_numbers[feed.any(axis=1)][-1]), "D")
        hours = feed.sum() * HOURS_A_DAY // panel.grid.slots
        state = "the history ends with them" if health.dead_feed else f"the last on {last}"
        lines.append(f"dead feed: {hours:,} hours with no ride anywhere are not learnt from; {state}")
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


def _find_empty_runs(series: np.ndarray, busy: np.ndarray, slots: int, min_hours: int) -> np.ndarray:
    """Which steps of one series are zeros in an outage. `busy` scales the rides that are expected at each step."""
    zero = series == 0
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
        dead[start:end] = zero[start:end]
    return dead
