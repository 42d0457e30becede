"""The level on the days after the last count: the ridge's, shifted to what the filters expect."""

from dataclasses import dataclass

import numpy as np

from ...features.target import from_log
from .last_year import YEAR_DAYS, recall_last_year
from .level_filter import LevelSeries, filter_level
from .level_terms import HistorySpan
from .priors import CALENDAR_SDS
from .smoothing import average_day
from .spread import SURPRISE_DAYS, LogPrediction

# A day says less of the level by each of these. They are standard deviations on the log scale.
HOLIDAY_NOISE = 0.2  # On a holiday or next to one.
DAY_OFF_NOISE = 0.04
SLUMP_NOISE = 0.4  # For each unit of the day's usual fall.
BAD_WEATHER_NOISE = 0.3  # For each unit by which the weather lowered demand.
COUNTING_NOISE = 2  # The variance of a day's rides, over their number: people ride in pairs.
JUMP_SD, FRESH_JUMP_DAYS = 0.2, 14  # The step that the filters allow at a jump, for as long as they need the help.


@dataclass(frozen=True)
class ComingLevel:
    last_day: int
    shifts: np.ndarray  # For each day of the year after `last_day`, on the log scale.
    walk_variance: float

    @classmethod
    def learn(
        cls,
        fitted: LogPrediction,
        known: np.ndarray,
        levels: np.ndarray,
        ridge_ahead: np.ndarray,
        timeline: HistorySpan,
        agility: float,
    ) -> ComingLevel:
        """`levels` has each day's level with its residual. `ridge_ahead` is the ridge's for SURPRISE_DAYS after."""
        days = fitted.conditions.grid.day_numbers
        count = timeline.last - days[0] + 1
        last_year = recall_last_year(levels[:count], int(days[0]))
        steps = np.isin(days, timeline.restarts) * CALENDAR_SDS["restart"] ** 2
        # Older jumps are known only in hindsight, and would flatter the slow filters.
        steps += (np.isin(days, timeline.jumps) & (days > timeline.last - FRESH_JUMP_DAYS)) * JUMP_SD**2
        series = LevelSeries(levels[:count], _estimate_noise(fitted, known)[:count], steps[:count], last_year[:count])
        filtered = filter_level(series, SURPRISE_DAYS, agility)
        shifts = np.pad(filtered.ahead - ridge_ahead, (0, YEAR_DAYS - SURPRISE_DAYS), mode="edge")
        return cls(timeline.last, shifts + filtered.last_year_share * last_year[count:], filtered.walk_variance)

    def find_shifts(self, days: np.ndarray) -> np.ndarray:
        return np.r_[0, self.shifts][np.clip(days - self.last_day, 0, len(self.shifts))]


def _estimate_noise(fitted: LogPrediction, known: np.ndarray) -> np.ndarray:
    conditions, rides = fitted.conditions, (from_log(fitted.centre) * known).sum(axis=1)
    return (
        COUNTING_NOISE / np.maximum(rides, 1)
        + HOLIDAY_NOISE**2 * (conditions.kind > 0)
        + DAY_OFF_NOISE**2 * conditions.off
        + (SLUMP_NOISE * conditions.usual_change) ** 2
        + (BAD_WEATHER_NOISE * np.minimum(average_day(fitted.weather)[:, 0], 0)) ** 2
    )
