"""The share of each step in which a station had a bike to rent, and a free dock, from its reports of status.

A step's result depends only on the reports within MAX_GAP of it, so a long history can be measured in pieces.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy import linalg

from ..schemas.times import localize, midnight, steps, wall_clock

MINUTE, SECONDS_AN_HOUR = 60, 3600
MAX_GAP = 2 * SECONDS_AN_HOUR  # Seconds. An hourly feed may miss one report; beyond that the stock is unknown.
MIN_KNOWN_SHARE = 0.5  # Of a step. With less, the step has no row.
DAYTIME_HOURS, NIGHT_WEIGHT = range(6, 21), 0.2  # Nine rides in ten start by day, so an empty night hides few.
DECIMALS = 3
# Between two reports the stock is a queue. These are its rides an hour, out or in, from a quiet station to a busy one.
PACES = (0.25, 1, 4)
TRUCKS_AN_HOUR = 0.02  # Visits that leave any stock at all.
AMPLE = 12  # Bikes or docks. A station with more is no less likely to run out and recover between two reports.


def measure_availability(status: pd.DataFrame, daily: bool) -> pd.DataFrame:
    """Status as Availability. A station that is not renting has no bike, and one that is not returning no dock.

    A report holds until the feed's last report before the station's next, so rows may come only on change.
    """
    names = status["station"].astype("category")
    hours = _list_hours(status["datetime"])
    order = np.argsort(names.cat.codes.to_numpy(), kind="stable")
    shares = {name: np.zeros((0, len(names.cat.categories))) for name in ("with_bike", "with_dock")}
    times = hours
    if len(status):
        seconds = (status["datetime"] - hours[0]).to_numpy("timedelta64[s]").astype(np.int64)
        spans = _Spans(seconds, names.cat.codes.to_numpy(), order, len(hours), len(names.cat.categories))
        times, weights, starts = _group_hours(hours, daily)
        for name, stock, is_open in (("with_bike", "bikes", "is_renting"), ("with_dock", "docks", "is_returning")):
            usable = np.where(status[is_open], status[stock].to_numpy(np.float32), 0)[order]
            known, out = (np.add.reduceat(each * weights[:, None], starts) for each in spans.integrate(usable))
            enough = known.round(DECIMALS) >= MIN_KNOWN_SHARE * np.add.reduceat(weights, starts)[:, None]
            shares[name] = (1 - out / np.where(enough, known, np.nan)).clip(0, 1).round(DECIMALS)
    step, station = np.nonzero(np.isfinite(shares["with_bike"]))
    keys = {"datetime": times[step], "station": pd.Categorical.from_codes(station, names.cat.categories)}
    return pd.DataFrame(keys | {name: values[step, station].astype(np.float32) for name, values in shares.items()})


class _Spans:
    """The time after each report, in two spans: while the report surely held, and until the station's next one.

    The stations' timelines lie end to end on one axis of seconds, so that one running sum serves them all.
    """

    def __init__(self, seconds: np.ndarray, stations: np.ndarray, order: np.ndarray, hours: int, width: int) -> None:
        length = hours * SECONDS_AN_HOUR + 2 * MAX_GAP
        last_report = np.zeros(length, np.int64)  # Of the whole feed, by each second.
        last_report[seconds] = seconds
        last_report = np.maximum.accumulate(last_report)
        seconds, offsets = seconds[order], stations[order].astype(np.int64) * length
        gaps = np.diff(seconds + offsets, append=width * length + MAX_GAP)
        bridged = gaps <= MAX_GAP
        self.held = np.maximum(last_report[seconds + np.minimum(gaps - 1, MAX_GAP)] - seconds, 0)
        self.unseen = np.where(bridged, gaps - self.held, 0)
        starts = seconds + offsets
        self.knots = np.c_[starts, starts + self.held, starts + self.held + self.unseen].ravel().astype(float)
        self.edges = np.add.outer(np.arange(width) * length, np.arange(hours + 1) * SECONDS_AN_HOUR)

    def integrate(self, stock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of each hour in which the stock is known, and in which it is zero, as hours by stations."""
        known = np.isfinite(stock)
        level = np.minimum(np.nan_to_num(stock), AMPLE).astype(np.int8)
        held, unseen = self.held * known, self.unseen * (known & np.roll(known, -1))
        run_out = _tabulate_run_outs()[self.unseen // MINUTE, level, np.roll(level, -1)]
        return self._sum_by_hour(held, unseen), self._sum_by_hour(held * (level == 0), unseen * run_out)

    def _sum_by_hour(self, held: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        so_far = np.c_[np.zeros(len(held)), held, unseen].ravel().cumsum()
        return np.diff(np.interp(self.edges, self.knots, so_far)).T / SECONDS_AN_HOUR


@cache
def _tabulate_run_outs() -> np.ndarray:
    """The expected share of the time at zero between two reports, by the minutes between them and their two stocks.

    A station that ends empty mostly had bikes for a while, and one that is empty at both reports may have had some.
    """
    size = 2 * AMPLE
    at_zero = np.diag(np.arange(size) == 0)
    chance, time_at_zero = np.zeros((2, MAX_GAP // MINUTE + 1, size, size))
    for taken, returned in product(PACES, PACES):
        rates = returned * np.eye(size, k=1) + taken * np.eye(size, k=-1) + TRUCKS_AN_HOUR / size
        rates -= np.diag(rates.sum(axis=1))
        # The corner of this matrix's exponential integrates the time at zero over all paths (Van Loan, 1978).
        minute = linalg.expm(np.block([[rates, at_zero], [0 * rates, rates]]) * MINUTE / SECONDS_AN_HOUR)
        paths = taken * np.eye(size, 2 * size)  # A station counts by the rides that it could lose.
        for minutes in range(1, len(chance)):
            paths = paths @ minute
            chance[minutes] += paths[:, :size] * minutes * MINUTE / SECONDS_AN_HOUR
            time_at_zero[minutes] += paths[:, size:]
    ends = np.arange(size) == 0
    chance[0], time_at_zero[0] = 2, np.add.outer(ends, ends, dtype=float)
    return time_at_zero / chance


def _list_hours(times: pd.Series) -> pd.DatetimeIndex:
    """The hours of the local days that have reports, and of those between."""
    if times.empty:
        return pd.DatetimeIndex(times)
    return steps(midnight(times.min()), midnight(times.max(), 1), daily=False)


def _group_hours(hours: pd.DatetimeIndex, daily: bool) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
    """Each step's start, each hour's weight in its step, and each step's first hour."""
    if not daily:
        return hours, np.ones(len(hours)), np.arange(len(hours))
    clock = wall_clock(hours.to_series())
    days, starts = np.unique(clock.dt.normalize(), return_index=True)
    weights = np.where(clock.dt.hour.isin(DAYTIME_HOURS), 1, NIGHT_WEIGHT)
    return localize(pd.DatetimeIndex(days), hours.tz), weights, starts
