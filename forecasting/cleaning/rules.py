"""The rules that find faulty weather readings. To add one, write a `Rule` and list it in `RULES`.

A rule sees one site's readings with a row for every step, so its windows follow the timestamps. It knows no dates and
no city: what is normal for an instrument is learnt in `fit`, from that instrument.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from ...schemas.columns import WEATHER

# Readings that change gradually. Rain, snow, sun, cloud and visibility jump about, and rest at their limits for weeks.
SMOOTH = ("temp", "atemp", "dewpoint", "humidity", "windspeed")


class Rule(TransformerMixin, BaseEstimator, ABC):
    """Finds one kind of fault in one column, and blanks it so that it is refilled."""

    reason: ClassVar[str]  # The ledger's code.
    phrase: ClassVar[str]  # For the log, after "temp: 3 hours". It may name the `{old}` values.
    columns: ClassVar[tuple[str, ...]]

    def __init__(self, column: str) -> None:
        self.column = column

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        return self

    @abstractmethod
    def find(self, readings: pd.DataFrame) -> np.ndarray:
        """Mark the faulty rows. A missing reading is never faulty."""

    def transform(self, readings: pd.DataFrame) -> pd.DataFrame:
        return self.repair(readings, self.find(readings))

    def repair(self, readings: pd.DataFrame, faulty: np.ndarray) -> pd.DataFrame:
        return readings.assign(**{self.column: np.where(faulty, np.nan, self._read(readings))})

    def _read(self, readings: pd.DataFrame) -> np.ndarray:
        return readings[self.column].to_numpy()


class Impossible(Rule):
    """A reading outside the physically possible range."""

    reason, phrase, columns = "impossible", "at an impossible {old}", tuple(WEATHER)

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        values, quantity = self._read(readings), WEATHER[self.column]
        return (values < quantity.lowest) | (values > quantity.highest)


class Sentinel(Rule):
    """A logger's code for "no reading", such as 999: a possible value, but far above all the other readings."""

    reason, phrase = "sentinel", "with the placeholder {old}"
    columns = ("windspeed", "precipitation", "snowfall", "visibility", "solar")
    NINES = (99, 99.9, 99.99, 999, 999.9, 9999, 9999.9, 99999, 999999)
    MARGIN = 1.5  # Times the highest other reading. Airports report clear air as 9999 m, just above their 9000.

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        values = self._read(readings)
        others = values[~np.isin(values, self.NINES) & ~np.isnan(values)]
        self.highest_ = self.MARGIN * others.max() if len(others) else np.inf
        return self

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        values = self._read(readings)
        return (values > self.highest_) & np.isin(values, self.NINES)


class WindZero(Rule):
    """Zero wind speeds that mean "too low to read" or "missing". With true calms, low speeds would be recorded too."""

    reason, phrase, columns = "wind_zero", "at 0 with no light wind on record", ("windspeed",)
    COMMON_VALUES = 10  # The gaps between this many commonest readings show the instrument's resolution.
    BAND_STEPS = 2.5  # The band above zero that is checked, in units of resolution. A coarse scale skips only one.
    BAND_KMH = 3.0  # The band's least width. Good cup anemometers start turning below this.
    STRAYS = 0.1  # Readings allowed in the band per zero, such as a week of forecasts from a finer source.

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        values = self._read(readings)
        speeds, counts = np.unique(values[values > 0], return_counts=True)
        self.zero_is_missing_ = False
        if len(speeds) >= self.COMMON_VALUES / 2:
            common = np.sort(speeds[np.argsort(-counts, kind="stable")[: self.COMMON_VALUES]])
            band = max(self.BAND_KMH, self.BAND_STEPS * float(np.median(np.diff(common))))
            self.zero_is_missing_ = bool(counts[speeds < band].sum() < self.STRAYS * (values == 0).sum())
        return self

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        return (self._read(readings) == 0) & self.zero_is_missing_


class Stuck(Rule):
    """A stuck sensor: one value for far longer than is usual for it, or while its counterpart (temp or atemp) moves."""

    reason, phrase, columns = "stuck", "stuck at {old}", SMOOTH
    USUAL_RUN = 0.9  # The quantile of run lengths that shows how coarse the readings are: 1 step in tenths, 4 in ones.
    TIMES_USUAL = 12  # Whole degrees under a winter sky last up to 46 hours in Baden-Württemberg, 11.5 usual runs.
    TIMES_AT_REST = 4  # Fog, calm and thawing snow hold a reading still, for up to a few days.
    AT_REST: ClassVar = {"humidity": (90, 100), "windspeed": (0, 0), "temp": (-0.5, 0.5)}
    TWINS: ClassVar = {"temp": "atemp", "atemp": "temp"}
    TWIN_SWING = 7.0  # °C. Wind and humidity alone move the feels-like temperature by less within a day.

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        values = self._read(readings)
        starts, lengths = find_runs(values)
        lengths = lengths[~np.isnan(values[starts])]
        self.limit_ = self.TIMES_USUAL * np.quantile(lengths, self.USUAL_RUN) if len(lengths) else np.inf
        return self

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        values = self._read(readings)
        starts, lengths = find_runs(values)
        low, high = self.AT_REST.get(self.column, (np.inf, np.inf))
        resting = (values[starts] >= low) & (values[starts] <= high)
        stuck = lengths >= self.limit_ * np.where(resting, self.TIMES_AT_REST, 1)
        # Daily weather that is spread over the hours stands for a day, and then for another.
        day = np.pad((lengths >= 23) & ((lengths + 1) % 24 <= 2) & ~np.isnan(values[starts]), 1)
        stuck &= ~(day[1:-1] & (day[:-2] | day[2:]))
        if self.TWINS.get(self.column) in readings:
            twin = readings[self.TWINS[self.column]].to_numpy()
            swing = np.fmax.reduceat(twin, starts) - np.fmin.reduceat(twin, starts)
            stuck |= (lengths >= self.TIMES_USUAL) & (swing > self.TWIN_SWING)
        return np.repeat(stuck, lengths)


class Spike(Rule):
    """A single reading that differs from both its neighbours, in the same direction, by more than weather can."""

    reason, phrase, columns = "spike", "with a lone spike to {old}", SMOOTH
    # Above the sharpest real one-hour swings, which thunderstorms make. In each column's unit.
    LEAPS: ClassVar = {"temp": 12, "atemp": 15, "dewpoint": 15, "humidity": 50, "windspeed": 50}
    USUAL_CHANGE = 0.9  # The quantile of changes between steps. Days and deserts swing more than hours and coasts.
    TIMES_USUAL = 5

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        changes = np.abs(np.diff(self._read(readings)))
        changes = changes[~np.isnan(changes)]
        usual = float(np.quantile(changes, self.USUAL_CHANGE)) if len(changes) else 0
        self.leap_ = max(self.LEAPS[self.column], self.TIMES_USUAL * usual)
        return self

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        change = np.diff(self._read(readings), prepend=np.nan, append=np.nan)
        into, out = change[:-1], change[1:]
        return (into * out < 0) & (np.minimum(np.abs(into), np.abs(out)) > self.leap_)


class FeelsWrong(Rule):
    """A feels-like temperature far from the value that a robust line on this site's `temp` predicts."""

    reason, phrase, columns = "disagrees", "at odds with temp", ("atemp",)
    MIN_RESIDUAL = 12.0  # °C from the fitted line. Wind chill and humid heat stay within it.
    TIMES_USUAL = 8  # Times the median absolute residual, for sites where gales widen it.

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        pairs = readings.reindex(columns=["temp", self.column]).dropna().to_numpy()
        self.slope_, self.offset_, self.max_residual_ = 1.0, 0.0, np.inf
        if len(pairs):
            temp, feels = pairs.T
            # Quartiles and medians, so that the faults do not pull the line towards themselves.
            temp_spread, feels_spread = np.diff(np.quantile(pairs, [0.25, 0.75], axis=0), axis=0)[0]
            self.slope_ = np.clip(feels_spread / temp_spread, 1, 1.5) if temp_spread else 1.0
            self.offset_ = np.median(feels - self.slope_ * temp)
            usual = np.median(np.abs(feels - self.slope_ * temp - self.offset_))
            self.max_residual_ = max(self.MIN_RESIDUAL, self.TIMES_USUAL * float(usual))
        return self

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        temp = readings["temp"].to_numpy() if "temp" in readings else np.nan
        return np.abs(self._read(readings) - self.slope_ * temp - self.offset_) > self.max_residual_


class RareClass(Rule):
    """A weather class with too few steps to learn from. It joins the nearest class that has enough."""

    reason, phrase, columns = "rare_class", "of class {old}, too rare to learn", ("weather",)
    LEAST_STEPS = 10
    LEAST_SHARE = 0.002  # Lowers that limit in a short table, so that under 500 steps no class counts as rare.

    def fit(self, readings: pd.DataFrame, y: object = None) -> Self:
        values = self._read(readings)
        classes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        common = counts >= min(self.LEAST_STEPS, self.LEAST_SHARE * counts.sum())
        self.common_ = classes[common] if common.any() else classes
        return self

    def find(self, readings: pd.DataFrame) -> np.ndarray:
        values = self._read(readings)
        return ~np.isnan(values) & ~np.isin(values, self.common_)

    def repair(self, readings: pd.DataFrame, faulty: np.ndarray) -> pd.DataFrame:
        values = self._read(readings).copy()
        values[faulty] = self.common_[np.abs(values[faulty, None] - self.common_).argmin(axis=1)]
        return readings.assign(**{self.column: values})


# In order: each rule sees the readings without the faults that those before it found.
RULES: tuple[type[Rule], ...] = (Impossible, Sentinel, WindZero, Stuck, Spike, FeelsWrong, RareClass)


def find_runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length. Each NaN is a run of its own.

    >>> [part.tolist() for part in find_runs(np.array([4, 4, 7]))]
    [[0, 2], [2, 1]]
    """
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return starts, np.diff(starts, append=len(values))
