"""The system's total demand: a sum of terms on the log scale, and how far from it the counts may fall."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...schemas.columns import WEATHER
from ..features import list_readings
from ..grid import HOURS_A_DAY, Grid
from ..target import from_log, to_log
from .calendar_terms import build_calendar_terms
from .conditions import Conditions, read_conditions
from .knobs import K
from .ridge import Coefficients, Ridge, Term
from .spread import Spread
from .typical import TypicalWeather, fill_inputs, find_seasons
from .weather_terms import Ranges, build_weather_terms

NOISE = 0.2
LOOKBACK_DAYS = 29
HOOK = []


@dataclass(frozen=True)
class Expectation:
    """Days by slots."""

    conditions: Conditions
    mean: np.ndarray
    dispersion: np.ndarray
    day_dispersion: np.ndarray
    weather_effect: np.ndarray
    typical: np.ndarray


@dataclass
class SystemModel:
    agility: float
    trust: float
    robustness: float

    def fit(self, features: pd.DataFrame, grid: Grid, total: np.ndarray) -> Expectation:
        known = np.isfinite(total)
        days = grid.day_numbers[known.any(axis=1)]
        self.history = int(days[0]), int(days[-1])
        conditions = read_conditions(features, grid, list_readings(features))
        self.ranges = _measure_ranges(conditions, known)
        conditions = replace(conditions, readings={name: conditions.readings[name] for name in self.ranges})
        terms = self._build_terms(conditions)
        self.drivers = [name for name in self.ranges if name in WEATHER]
        lacking = np.mean([np.isnan(conditions.readings[name]) for name in self.drivers] or [0.0], axis=0)
        ridge = Ridge([replace(term, inputs=fill_inputs(term.inputs, conditions.season)) for term in terms], grid.slots)

        log = to_log(np.where(known, total, 0))
        self.offset = float(log[known].mean())
        base = known / (1 + 3 * lacking) * (HOURS_A_DAY / grid.slots) ** K("daily_power", 0.7) / NOISE**2
        centre, damping = log, 1.0
        for _ in range(K("fits", 3)):
            size = np.exp(K("power", 0.5) * (centre - self.offset))
            size /= size[known].mean()
            if _:
                miss = np.abs(log - centre) * np.sqrt(size) + 1e-9
                damping = np.minimum(1, self.robustness * np.median(miss[known]) / miss)
            solution = ridge.solve(log - self.offset, base * size * damping)
            centre = self.offset + ridge.predict(solution)
        for hook in HOOK:
            hook(ridge, solution)
        self.coefficients: Coefficients = ridge.split(solution)
        effects = self._sum_by_driver(terms)
        self.typical = TypicalWeather.learn(self._stack_weather(effects, grid), conditions.season)
        self.importance = {name: float(np.nanstd(effect[known])) for name, effect in effects.items()}
        centre, weather, share = self._add_up(effects, conditions)
        self.spread = Spread.learn(conditions, centre, weather, np.where(known, total, np.nan), share, self.history)
        return self._expect(conditions, centre, weather, share)

    def predict(self, features: pd.DataFrame, grid: Grid) -> Expectation:
        conditions = read_conditions(features, grid, list(self.ranges))
        return self._expect(conditions, *self._add_up(self._sum_by_driver(self._build_terms(conditions)), conditions))

    def _build_terms(self, conditions: Conditions) -> list[Term]:
        return [
            *build_calendar_terms(conditions, self.history, self.agility),
            *build_weather_terms(conditions, self.ranges, self.trust),
        ]

    def _sum_by_driver(self, terms: list[Term]) -> dict[str, np.ndarray]:
        effects = {}
        for term in terms:
            effects[term.driver] = effects.get(term.driver, 0) + term.apply(self.coefficients[term.name])
        return effects

    def _stack_weather(self, effects: dict[str, np.ndarray], grid: Grid) -> np.ndarray:
        return np.array([effects[name] for name in self.drivers], np.float32).reshape(-1, grid.days, grid.slots)

    def _add_up(self, effects, conditions):
        stack, share = self.typical.complete(self._stack_weather(effects, conditions.grid), conditions.season)
        rest = np.sum([effect for name, effect in effects.items() if name not in self.drivers], axis=0, dtype=float)
        usual = self.typical.means.sum(axis=0)[find_seasons(conditions.season)]
        return self.offset + rest + stack.sum(axis=0), stack.sum(axis=0) - usual, share

    def _expect(self, conditions, centre, weather, share) -> Expectation:
        seasons = find_seasons(conditions.season)
        mean, dispersion = self.spread.describe(conditions, centre, weather)
        mean = mean * np.exp(share * self.typical.lift[seasons])
        dispersion = dispersion + share * self.typical.variance[seasons]
        return Expectation(conditions, mean, dispersion, dispersion[:, 0] / 2, weather, share > 0.2)


def _measure_ranges(conditions: Conditions, known: np.ndarray) -> Ranges:
    ranges = {}
    for name, values in conditions.readings.items():
        values = values[known & np.isfinite(values)]
        if len(values) >= 2 * conditions.grid.slots:
            low, high = np.quantile(values, [0.002, 0.998]) if name in WEATHER else (values.min(), values.max())
            if high > low or name == "precipitation":
                ranges[name] = float(low), float(high)
    return ranges
