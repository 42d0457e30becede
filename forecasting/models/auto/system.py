"""The model of the system's total demand: a sum of terms on the log scale, and the dispersion around it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....schemas.columns import WEATHER
from ...features.table import list_readings
from ...features.target import to_log
from ...grid import Grid
from .calendar_terms import build_calendar_terms
from .coming_level import ComingLevel
from .conditions import Conditions, read_conditions
from .drivers import (
    HOLIDAYS,
    SCHOOL_HOLIDAYS,
    WEATHER_RISK,
    compare_weather,
    find_factors,
    find_usual_days_off,
    strip_holidays,
)
from .jumps import DailyLevels, doubt_last_day, find_restarts, measure_levels
from .level_terms import LEVEL, HistorySpan, build_level_terms
from .priors import CALENDAR_SDS, DAILY_WEATHER_SDS, LEVEL_SD_WITHOUT_WEATHER, LEVEL_SDS, OWN_INPUT_SDS, WEATHER_SDS
from .quantiles import LEVELS
from .robust import RobustFit
from .scenarios import WeatherRisk, draw_scenarios, weigh_warmth
from .seasons import UNSEEN_FROM_DAYS, estimate_season_variance, measure_season_gap
from .spread import SURPRISE_DAYS, DispersionModel, LogPrediction
from .terms import Coefficients, Term, sum_terms
from .typical import TypicalWeather, fill_inputs, find_seasons
from .weather_terms import build_weather_terms, measure_day_off_effects, measure_ranges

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
    level_dispersion: np.ndarray  # The part of that which later days have in common too.
    skew: np.ndarray  # For each quantile, the log of the factor that the weather's scenarios put on it.
    weather_effect: np.ndarray  # On the log scale, against the season's usual weather.
    centre: np.ndarray  # The predicted log count, with the weather's risk allowed for.
    typical: np.ndarray  # Whether typical weather stands in for unknown weather.
    unseen: np.ndarray  # Whether the history has no day near this time of year.


class SystemModel:
    def __init__(self, agility: float, weather_trust: float, tolerance: float, daily: bool) -> None:
        self.prior_sds = CALENDAR_SDS | OWN_INPUT_SDS
        self.prior_sds |= {name: agility * sd for name, sd in LEVEL_SDS.items()}
        weather = DAILY_WEATHER_SDS if daily else WEATHER_SDS
        self.prior_sds |= {name: weather_trust * sd for name, sd in weather.items()}
        self.agility, self.tolerance = agility, tolerance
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
            if not self._weather_drivers:
                self.prior_sds["level"] = self.agility * LEVEL_SD_WITHOUT_WEATHER
        conditions = read_conditions(features, grid, list(self.ranges))
        self.usually_off = find_usual_days_off(conditions)
        weather = build_weather_terms(conditions, self.ranges)
        filled = [replace(term, inputs=fill_inputs(term.inputs, conditions.season)) for term in weather]
        free, kept = ([], filled) if keep_weather else (filled, [])
        levels = self._learn_coefficients(conditions, total, free, kept)
        total = np.where(np.isfinite(levels)[:, None], total, np.nan)

        effects = self._sum_by_driver([*self._build_dated_terms(conditions), *weather])
        self.importance = {name: _measure_sd(effect[known]) for name, effect in effects.items()}
        stack = self._stack_weather(effects, grid)
        if not keep_weather or np.isfinite(stack).any(axis=(1, 2)).all():
            day_off = dict.fromkeys(effects, np.zeros(total.shape)) | measure_day_off_effects(
                weather, self.coefficients
            )
            self.typical = TypicalWeather.learn(
                self._weather_drivers, stack, self._stack_weather(day_off, grid), conditions
            )
        fitted, departures = self._predict_log(effects, conditions)
        ahead = read_conditions(features, Grid(self.timeline.last + 1, SURPRISE_DAYS, grid.slots), [])
        ridge_ahead = self._sum_by_driver(build_level_terms(ahead, self.timeline))[LEVEL][:, 0]
        self.coming = ComingLevel.learn(fitted, known, levels, ridge_ahead, self.timeline, self.agility)
        self.spread = DispersionModel.learn(fitted, total, effects[LEVEL][:, 0], self.coming.walk_variance)
        return self._to_counts(fitted, departures, self.timeline.last + 1)

    def predict(self, features: pd.DataFrame, grid: Grid, first_day: int) -> SystemForecast:
        """Predict each step. Weather that is unknown or only forecast is allowed for from `first_day` on.

        Start the grid LOOKBACK_DAYS early, since the weather terms look back that far.
        """
        conditions = read_conditions(features, grid, list(self.ranges))
        effects = self._sum_dated(conditions) | self._sum_by_driver(build_weather_terms(conditions, self.ranges))
        return self._to_counts(*self._predict_log(effects, conditions), first_day)

    def explain(self, forecast: SystemForecast) -> dict[str, np.ndarray]:
        """Each driver's factor on each step, against an ordinary day of that weekday with the season's weather."""
        conditions = forecast.conditions
        no_holiday = strip_holidays(conditions, self.usually_off)
        no_school = replace(no_holiday, school_holiday=np.zeros(conditions.grid.days))
        dated, school, usual = (sum(self._sum_dated(each).values()) for each in (conditions, no_holiday, no_school))
        effects = self._sum_by_driver(build_weather_terms(conditions, self.ranges))
        weather, ordinary = self._stack_weather(effects, conditions.grid), self.typical.find_ordinary(conditions.season)
        day_type, usual_day_type = (self.typical.find_day_type_effects(each) for each in (conditions, no_holiday))
        drivers = compare_weather(self._weather_drivers, weather, ordinary + day_type, conditions.weather_lead)
        drivers |= {name: effect for name, effect in effects.items() if name not in WEATHER}
        holidays = np.subtract(dated, school) + (day_type - usual_day_type).sum(axis=0)
        drivers |= {HOLIDAYS: holidays, SCHOOL_HOLIDAYS: np.subtract(school, usual)}
        explained = self.offset + usual + (ordinary + usual_day_type).sum(axis=0) + sum(drivers.values())
        return find_factors(forecast.centre, {WEATHER_RISK: forecast.centre - explained} | drivers)

    @property
    def _weather_drivers(self) -> list[str]:
        return [name for name in self.ranges if name in WEATHER]

    def _build_dated_terms(self, conditions: Conditions) -> list[Term]:
        return [*build_calendar_terms(conditions), *build_level_terms(conditions, self.timeline)]

    def _sum_dated(self, conditions: Conditions) -> dict[str, np.ndarray]:
        effects = self._sum_by_driver(self._build_dated_terms(conditions))
        effects[LEVEL] += self.coming.find_shifts(conditions.grid.day_numbers)[:, None]
        return effects

    def _learn_coefficients(
        self, conditions: Conditions, total: np.ndarray, free: list[Term], kept: list[Term]
    ) -> np.ndarray:
        """Fit the terms. Return each day's level with its residual, or NaN if the day was not learnt from."""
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
            dated = self._build_dated_terms(conditions)
            fit = RobustFit([*dated, *free], self.prior_sds, log, trust * ~gross, fixed, day_weights)
        for _ in range(REFITS):
            fit.downweight_outliers(self.tolerance, day_weights)
        self.coefficients = {term.name: self.coefficients[term.name] for term in kept} | fit.ridge.get_coefficients()
        return measure_levels(fit, dated)

    def _sum_by_driver(self, terms: list[Term]) -> dict[str, np.ndarray]:
        drivers = dict.fromkeys(term.driver for term in terms)
        return {name: sum_terms([term for term in terms if term.driver == name], self.coefficients) for name in drivers}

    def _stack_weather(self, effects: dict[str, np.ndarray], grid: Grid) -> np.ndarray:
        stack = np.array([effects[name] for name in self._weather_drivers], np.float32)
        return stack.reshape(-1, grid.days, grid.slots)

    def _predict_log(self, effects: dict[str, np.ndarray], conditions: Conditions) -> tuple[LogPrediction, np.ndarray]:
        """The prediction if the given weather is right, and each driver's effect in it less the usual one."""
        usual = self.typical.find_usual(conditions)
        departures, unknown = self.typical.complete(self._stack_weather(effects, conditions.grid) - usual)
        weather = (usual + departures).sum(axis=0)
        seasonal = self.typical.means.sum(axis=0)[find_seasons(conditions.season)]
        rest = np.sum([effect for name, effect in effects.items() if name not in self._weather_drivers], axis=0)
        return LogPrediction(conditions, self.offset + rest + weather, weather - seasonal, unknown), departures

    def _to_counts(self, fitted: LogPrediction, departures: np.ndarray, first_day: int) -> SystemForecast:
        conditions, shift = fitted.conditions, np.zeros(fitted.centre.shape)
        unsure = ((fitted.unknown > 0) | np.isfinite(conditions.weather_lead)).any(axis=1)
        days = np.flatnonzero(unsure & (conditions.grid.day_numbers >= first_day) & (len(self.typical.days) > 0))
        scenarios = np.zeros((1, 0, conditions.grid.slots))
        if len(days):
            warmth, sky = self.typical.group(departures)
            given = np.array([weigh_warmth(warmth, fitted.unknown, conditions.weather_lead), sky])[:, days]
            surprises = self.typical.find_surprises(conditions.season[days])
            scenarios = draw_scenarios(given, surprises, fitted.unknown[days], conditions.weather_lead[days])
            middle = np.median(scenarios, axis=0)
            shift[days], scenarios = middle - (warmth + sky)[days], scenarios - middle
        fitted = replace(fitted, centre=fitted.centre + shift, weather=fitted.weather + shift)
        mean, dispersion, day_dispersion = self.spread.predict(fitted)
        dates = conditions.grid.day_numbers
        level_variance = self.spread.measure_level_variance(dates)[:, None]
        residual_variance = (np.maximum(dispersion - level_variance, 0) + 1 / (1 + mean))[days]
        widening = residual_variance * (self.spread.scale_variance(fitted, days, scenarios) - 1)
        risk = WeatherRisk.measure(scenarios, mean[days], dispersion[days], widening)
        skew = np.zeros((len(LEVELS), *mean.shape))
        mean[days] *= risk.lift
        dispersion[days] += risk.dispersion
        day_dispersion[days] += SHARED_WEATHER * risk.dispersion
        skew[:, days] = risk.skew
        centre = fitted.centre.copy()
        centre[days] += np.log(risk.lift)

        gap = np.broadcast_to(measure_season_gap(dates, self.spread.days)[:, None], mean.shape)
        season_variance = estimate_season_variance(gap)
        level_variance = np.minimum(level_variance, day_dispersion)
        return SystemForecast(
            conditions=conditions,
            mean=mean,
            dispersion=dispersion + season_variance,
            day_dispersion=day_dispersion + season_variance,
            level_dispersion=level_variance + season_variance,
            skew=skew,
            weather_effect=fitted.weather,
            centre=centre,
            typical=fitted.unknown > TYPICAL_FROM_SHARE,
            unseen=gap > UNSEEN_FROM_DAYS,
        )


def _measure_sd(effect: np.ndarray) -> float:
    effect = effect[np.isfinite(effect)]
    return float(effect.std()) if len(effect) else 0.0
