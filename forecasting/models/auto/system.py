"""The model of the system's total demand: a sum of terms on the log scale, and the dispersion around it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....schemas.columns import WEATHER
from ...features.table import list_readings
from ...features.target import to_log
from ...grid import Grid
from .calendar_terms import build_calendar_terms
from .conditions import Conditions, read_conditions
from .jumps import DailyLevels, doubt_last_day, find_restarts
from .level_terms import LEVEL, HistorySpan, build_level_terms
from .priors import CALENDAR_SDS, DAILY_WEATHER_SDS, LEVEL_SDS, OWN_INPUT_SDS, WEATHER_SDS
from .robust import RobustFit
from .spread import DispersionModel, LogPrediction
from .terms import Coefficients, Term, sum_terms
from .typical import TypicalWeather, fill_inputs, find_seasons
from .weather_terms import build_weather_terms, measure_ranges

LOOKBACK_DAYS = 29  # As far as any term looks back at the weather.
WEIGHT_WITHOUT_WEATHER = 0.25  # Such an hour's error is about twice as large.
SHARED_WEATHER = 0.7  # The share of the variance of the weather's effect that a day's steps have in common.
REFITS = 2  # With robust weights. A third refit improves the error by only a thousandth.
TYPICAL_FROM_SHARE = 0.2  # Flag above this share of unknown weather variance. Missing wind alone is not worth it.


@dataclass(frozen=True)
class SystemForecast:
    """The system's predicted demand, as days by slots."""

    conditions: Conditions
    mean: np.ndarray
    dispersion: np.ndarray
    day_dispersion: np.ndarray  # The part of `dispersion` that a day's steps have in common.
    weather_effect: np.ndarray  # On the log scale, against the season's usual weather.
    typical: np.ndarray  # Whether typical weather stands in for unknown weather.


class SystemModel:
    def __init__(self, agility: float, weather_trust: float, tolerance: float, daily: bool) -> None:
        self.prior_sds = CALENDAR_SDS | OWN_INPUT_SDS
        self.prior_sds |= {name: agility * sd for name, sd in LEVEL_SDS.items()}
        weather = DAILY_WEATHER_SDS if daily else WEATHER_SDS
        self.prior_sds |= {name: weather_trust * sd for name, sd in weather.items()}
        self.tolerance = tolerance
        self.coefficients: Coefficients = {}

    def fit(self, features: pd.DataFrame, grid: Grid, total: np.ndarray, keep_weather: bool = False) -> SystemForecast:
        """Learn from `total`, which is NaN where unknown, and return the prediction for its days.

        With `keep_weather`, the effects of the weather and of the user's inputs stay as the last fit left them.
        """
        known = np.isfinite(total)
        days = grid.day_numbers[known.any(axis=1)]
        self.timeline = HistorySpan(int(days[0]), int(days[-1]), restarts=find_restarts(days))
        if not keep_weather:
            self.ranges = measure_ranges(read_conditions(features, grid, list_readings(features)), known)
        conditions = read_conditions(features, grid, list(self.ranges))
        weather = build_weather_terms(conditions, self.ranges)
        filled = [replace(term, inputs=fill_inputs(term.inputs, conditions.season)) for term in weather]
        free, kept = ([], filled) if keep_weather else (filled, [])
        total = self._learn_coefficients(conditions, total, free, kept)

        effects = self._sum_by_driver([*self._build_dated_terms(conditions), *weather])
        self.importance = {name: _measure_sd(effect[known]) for name, effect in effects.items()}
        if not keep_weather:
            self.typical = TypicalWeather.learn(self._stack_weather(effects, grid), conditions.season)
        fitted = self._predict_log(effects, conditions)
        self.spread = DispersionModel.learn(fitted, total, effects[LEVEL][:, 0])
        return self._to_counts(fitted)

    def predict(self, features: pd.DataFrame, grid: Grid) -> SystemForecast:
        """Predict each step. Start the grid LOOKBACK_DAYS early, since the weather terms look back that far."""
        conditions = read_conditions(features, grid, list(self.ranges))
        terms = [*self._build_dated_terms(conditions), *build_weather_terms(conditions, self.ranges)]
        return self._to_counts(self._predict_log(self._sum_by_driver(terms), conditions))

    @property
    def _weather_drivers(self) -> list[str]:
        return [name for name in self.ranges if name in WEATHER]

    def _build_dated_terms(self, conditions: Conditions) -> list[Term]:
        return [*build_calendar_terms(conditions), *build_level_terms(conditions, self.timeline)]

    def _learn_coefficients(
        self, conditions: Conditions, total: np.ndarray, free: list[Term], kept: list[Term]
    ) -> np.ndarray:
        """Fit the terms, and return `total` without the days that are too far off to learn from."""
        known = np.isfinite(total)
        log = to_log(np.where(known, total, 0))
        lacking = np.mean([np.isnan(conditions.readings[name]) for name in self._weather_drivers] or [0.0], axis=0)
        trust = known * WEIGHT_WITHOUT_WEATHER**lacking
        self.offset = float(log[known].mean())
        fixed = self.offset + sum_terms(kept, self.coefficients)

        dated = self._build_dated_terms(conditions)
        fit = RobustFit([*dated, *free], self.prior_sds, log, trust, fixed, doubt_last_day(total))
        levels = DailyLevels.measure(conditions, fit, dated)
        jumps, gross, day_weights = levels.find_jumps(), levels.mark_gross_days()[:, None], levels.weigh_days()
        if jumps or gross.any():
            self.timeline = replace(self.timeline, jumps=jumps)
            terms = [*self._build_dated_terms(conditions), *free]
            fit = RobustFit(terms, self.prior_sds, log, trust * ~gross, fixed, day_weights)
        for _ in range(REFITS):
            fit.downweight_outliers(self.tolerance, day_weights)
        self.coefficients = {term.name: self.coefficients[term.name] for term in kept} | fit.ridge.get_coefficients()
        return np.where(gross, np.nan, total)

    def _sum_by_driver(self, terms: list[Term]) -> dict[str, np.ndarray]:
        drivers = dict.fromkeys(term.driver for term in terms)
        return {name: sum_terms([term for term in terms if term.driver == name], self.coefficients) for name in drivers}

    def _stack_weather(self, effects: dict[str, np.ndarray], grid: Grid) -> np.ndarray:
        stack = np.array([effects[name] for name in self._weather_drivers], np.float32)
        return stack.reshape(-1, grid.days, grid.slots)

    def _predict_log(self, effects: dict[str, np.ndarray], conditions: Conditions) -> LogPrediction:
        stack, unknown = self.typical.complete(self._stack_weather(effects, conditions.grid), conditions.season)
        weather, usual = stack.sum(axis=0), self.typical.means.sum(axis=0)[find_seasons(conditions.season)]
        rest = np.sum([effect for name, effect in effects.items() if name not in self._weather_drivers], axis=0)
        return LogPrediction(conditions, self.offset + rest + weather, weather - usual, unknown)

    def _to_counts(self, fitted: LogPrediction) -> SystemForecast:
        mean, dispersion, day_dispersion = self.spread.predict(fitted)
        seasons = find_seasons(fitted.conditions.season)
        unknown_variance = fitted.unknown * self.typical.variance[seasons]
        mean = mean * np.exp(fitted.unknown * self.typical.lift[seasons])
        dispersion, day_dispersion = dispersion + unknown_variance, day_dispersion + SHARED_WEATHER * unknown_variance
        typical = fitted.unknown > TYPICAL_FROM_SHARE
        return SystemForecast(fitted.conditions, mean, dispersion, day_dispersion, fitted.weather, typical)


def _measure_sd(effect: np.ndarray) -> float:
    effect = effect[np.isfinite(effect)]
    return float(effect.std()) if len(effect) else 0.0
