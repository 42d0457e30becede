"""The Features table as arrays on the grid: calendar values for each day, and weather for each day and slot."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....schemas.columns import AREA, WEATHER, WEATHER_LEAD
from ...features.day_kinds import DayKind
from ...features.table import area_rows
from ...grid import Grid, find_cells, find_stations
from .priors import USUAL_DAYS

DAYS_A_YEAR = 365.25
SATURDAY = 5
WEEKDAY_OF_DAY_ZERO = 3  # 1 January 1970 was a Thursday.
MAX_GAP_HOURS = 3  # Weather changes little in so short a gap, such as the hour that a clock change skips.
DAY_TYPE_CORRELATION = np.array([[1, 0.5], [0.5, 1]])  # An effect on working days tends to hold on days off too.


@dataclass(frozen=True)
class Conditions:
    """Calendar arrays have one value a day. Readings are days by slots, and NaN where unknown."""

    grid: Grid
    weekday: np.ndarray
    season: np.ndarray  # The part of the year that has passed, from 0 to 1.
    kind: np.ndarray
    school_holiday: np.ndarray
    off: np.ndarray  # From 0 on an ordinary working day to 1 on a day off.
    usual_change: np.ndarray  # The change in log demand that this kind of day brings in other cities.
    readings: dict[str, np.ndarray]
    weather_lead: np.ndarray  # Days by slots: how many days ahead the readings were forecast. NaN if observed.

    @property
    def day_types(self) -> np.ndarray:
        """Two inputs that sum to 1: each day's weight as a working day, and as a day off."""
        return np.array([1 - self.off, self.off], np.float32)

    @property
    def seasons(self) -> np.ndarray:
        """The annual cosine and sine: winter against summer, and spring against autumn."""
        return np.array([np.cos(2 * np.pi * self.season), np.sin(2 * np.pi * self.season)], np.float32)


def read_conditions(features: pd.DataFrame, grid: Grid, readings: list[str]) -> Conditions:
    """Put the area's features on the grid. A missing day counts as ordinary, and a missing reading as unknown."""
    area = area_rows(features)
    cells = find_cells(area["datetime"], grid.slots)

    def lay_out(name: str) -> np.ndarray:
        values = area[name].to_numpy() if name in area else np.full(len(area), np.nan)
        return grid.lay_out(cells, 0, 1, values)[:, :, 0]

    def read_daily(name: str, default: np.ndarray | int) -> np.ndarray:
        values = np.fmax.reduce(lay_out(name), axis=1)
        return np.where(np.isnan(values), default, values).astype(int)

    weekday = (grid.day_numbers + WEEKDAY_OF_DAY_ZERO) % 7
    day_off = 1 - read_daily("workingday", weekday < SATURDAY)
    kind = read_daily("day_kind", DayKind.ORDINARY)
    usual = np.array([USUAL_DAYS[each] for each in DayKind])
    return Conditions(
        grid=grid,
        weekday=weekday,
        season=grid.day_numbers / DAYS_A_YEAR % 1,
        kind=kind,
        school_holiday=_fill_by_date(np.fmax.reduce(lay_out("school_holiday"), axis=1), grid),
        off=usual[kind, day_off, 0],
        usual_change=usual[kind, day_off, 1],
        readings={name: _interpolate_gaps(lay_out(name)) if name in WEATHER else lay_out(name) for name in readings},
        weather_lead=lay_out(WEATHER_LEAD),
    )


def read_site_weather(features: pd.DataFrame, grid: Grid, stations: list[str], name: str) -> np.ndarray:
    """One reading as days by slots by stations, with an extra last column for the area as a whole."""
    cells = find_cells(features["datetime"], grid.slots)
    places = find_stations(features["site"], [*stations, AREA])
    return grid.lay_out(cells, places, len(stations) + 1, features[name].to_numpy())


def _interpolate_gaps(values: np.ndarray) -> np.ndarray:
    series = values.ravel()
    known, gaps = np.flatnonzero(np.isfinite(series)), np.flatnonzero(np.isnan(series))
    if values.shape[1] > 1 and len(known) > 1:
        gaps = gaps[(gaps > known[0]) & (gaps < known[-1])]
        after = np.searchsorted(known, gaps)
        gaps = gaps[known[after] - known[after - 1] <= MAX_GAP_HOURS + 1]
        series[gaps] = np.interp(gaps, known, series[known])
    return series.reshape(values.shape)


def _fill_by_date(values: np.ndarray, grid: Grid) -> np.ndarray:
    """Unknown days get the mean of the same date in the known years, or else 0."""
    usual = pd.Series(values).groupby((grid.day_numbers % DAYS_A_YEAR).astype(int)).transform("mean")
    return np.where(np.isnan(values), usual.fillna(0), values)
