"""Split a history into training rows and held-out rows, for cross-validation and backtests.

Cuts are timestamps, so all stations of a step fall on one side. Lengths follow the local clock: a week from a midnight
ends at a midnight, also across a clock change.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.errors import InputError
from ...schemas.times import DAY, HOUR, find_step_starts, localize, midnight, wall_clock

MIN_TRAINING_DAYS = 7  # With less, a fit has not seen every day of the week.
MIN_TRAINING_SHARE = 0.5  # The least share of the days with rides to train on. Less says little about a full fit.
MAX_FOLD_SHARE = 1 / 3  # A fold's largest share of the days with rides, so that a short history still gets one.
MIN_COVERAGE = 0.8  # Relative to the fold with the most days of rides. A fold that lies mostly in a gap is skipped.
ROW_FOLDS = 5  # As in the notebook.


@dataclass(frozen=True)
class Split:
    """Rows from `origin` up to `end` are held out; rows before `cutoff` are learnt from.

    Its methods take a table that is sorted by time, and slice it.
    """

    cutoff: pd.Timestamp
    origin: pd.Timestamp
    end: pd.Timestamp
    learns_later: bool = False  # Whether rows from `end` on are learnt from too, as in the notebook's folds.

    def select_training(self, target: pd.DataFrame) -> pd.DataFrame:
        before = cut_before(target, self.cutoff)
        if not self.learns_later:
            return before
        return pd.concat([before, target.iloc[_locate(target, self.end) :]], ignore_index=True)

    def select_held(self, target: pd.DataFrame) -> pd.DataFrame:
        return target.iloc[_locate(target, self.origin) : _locate(target, self.end)]


def cut_before(target: pd.DataFrame, time: pd.Timestamp) -> pd.DataFrame:
    """The rows before `time`, of a table that is sorted by time. Nothing is copied."""
    return target.iloc[: _locate(target, time)]


def split_at(origin: pd.Timestamp, horizon_hours: int, gap_days: int = 0) -> Split:
    """The forecast made at `origin`, when counts arrive `gap_days` late.

    >>> split_at(pd.Timestamp("2024-03-04"), 168, gap_days=2).cutoff
    Timestamp('2024-03-02 00:00:00')
    """
    cutoff = _shift_clock(origin, -gap_days * DAY) if gap_days else origin
    return Split(cutoff, origin, _shift_clock(origin, horizon_hours * HOUR))


def backtest_splits(target: pd.DataFrame, origins: int, step_days: int, horizon: int, gap_days: int) -> list[Split]:
    """Rolling-origin splits at midnights `step_days` apart, oldest first. The last starts a horizon before the end."""
    last, horizon_days = target["datetime"].iloc[-1], math.ceil(horizon / 24)
    days = _find_riding_days(target)
    fitting = 0
    if len(days) >= MIN_TRAINING_DAYS:
        spare_days = (last.tz_localize(None) - days[MIN_TRAINING_DAYS - 1]).days - horizon_days - gap_days
        fitting = max(0, spare_days // step_days + 1)
    if origins > fitting:
        needed = MIN_TRAINING_DAYS + gap_days + (origins - 1) * step_days + horizon_days
        advice = f"Use --origins {fitting}, or a smaller --step-days" if fitting else "Use a shorter --horizon"
        raise InputError(
            f"The history has {len(days)} days with rides, and this backtest needs {needed}: {MIN_TRAINING_DAYS} to "
            f"learn from before the first of {origins} origins {step_days} days apart. {advice}, or give more history."
        )
    starts = (midnight(last, 1 - horizon_days - back * step_days) for back in reversed(range(origins)))
    splits = [split_at(origin, horizon, gap_days) for origin in starts]
    if all(split.select_held(target).empty for split in splits):
        raise InputError(f"No count lies within {horizon} hours after any origin's midnight. Use a longer --horizon.")
    return splits


def past_splits(target: pd.DataFrame, folds: int, horizon: int, apart_days: int = 0) -> list[Split]:
    """Up to `folds` expanding-window folds of the latest whole days, oldest first. Each trains only on its past.

    Folds do not overlap, and avoid holes, closures and dead feeds. Their origins lie `apart_days` apart where the
    history has room. A short history gets fewer folds, then a shorter one, then none.
    """
    days = _find_riding_days(target)
    length = min(math.ceil(horizon / 24), int(len(days) * MAX_FOLD_SHARE), len(days) - MIN_TRAINING_DAYS)
    if length < 1:
        return []
    starts = days[max(MIN_TRAINING_DAYS, int(len(days) * MIN_TRAINING_SHARE)) :]
    starts = starts[starts + (length - 1) * DAY <= days[-1]]
    # The day before counts too: a fold that follows a gap is forecast from further back than its lead days say.
    covered = days.searchsorted(starts + length * DAY) - days.searchsorted(starts - DAY)
    starts = starts[covered >= MIN_COVERAGE * covered.max()]
    stride = max(length, min(apart_days, len(starts) // folds)) * DAY
    origins: list[pd.Timestamp] = []
    while len(starts) and len(origins) < folds:
        origins.insert(0, starts[-1])
        starts = starts[starts <= starts[-1] - stride]
    return [split_at(origin, 24 * length) for origin in localize(pd.DatetimeIndex(origins), target["datetime"].dt.tz)]


def row_splits(target: pd.DataFrame) -> list[Split]:
    """The notebook's five unshuffled folds of equal size. Each trains on all the others, including later ones."""
    times = target["datetime"]
    size, longer = divmod(len(times), ROW_FOLDS)
    cuts = sorted({times.iloc[min(fold * size + min(fold, longer), len(times) - 1)] for fold in range(ROW_FOLDS)})
    splits = [Split(start, start, end, learns_later=True) for start, end in pairwise([*cuts, times.iloc[-1] + HOUR])]
    learnable = times[target["flag"] == CountFlag.NONE]
    return [split for split in splits if ((learnable < split.origin) | (learnable >= split.end)).any()]


def _find_riding_days(target: pd.DataFrame) -> pd.DatetimeIndex:
    """The local dates that have at least one unflagged ride."""
    riding = (target["count"].to_numpy() > 0) & (target["flag"] == CountFlag.NONE).to_numpy()
    starts = find_step_starts(target["datetime"])
    times = target["datetime"].iloc[starts[np.logical_or.reduceat(riding, starts)]]
    return pd.DatetimeIndex(np.unique(wall_clock(times).dt.normalize()))


def _shift_clock(time: pd.Timestamp, by: pd.Timedelta) -> pd.Timestamp:
    return localize(pd.DatetimeIndex([time.tz_localize(None) + by]), time.tz)[0]


def _locate(target: pd.DataFrame, time: pd.Timestamp) -> int:
    return int(target["datetime"].searchsorted(time))
