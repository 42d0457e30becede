"""Last year's ups and downs of the level, such as a summer holiday or a term's end, laid on this year's days."""

import numpy as np
import pandas as pd

YEAR_DAYS = 364  # Whole weeks, since holidays and terms start on a weekday of their own.
NEAR_DAYS, AROUND_DAYS = 7, 85  # An up or down is a week's level against that of the three months around it.
EASTER_DAYS = 8  # So many days before Easter Sunday and after it move with it.


def recall_last_year(levels: np.ndarray, first_day: int) -> np.ndarray:
    """For each day of `levels` and of the year after them, the up or down of its twin a year before, or else 0."""
    series = pd.Series(np.r_[levels, np.full(YEAR_DAYS, np.nan)])
    near = series.rolling(NEAR_DAYS, center=True, min_periods=NEAR_DAYS // 2).median()
    around = series.rolling(AROUND_DAYS, center=True, min_periods=AROUND_DAYS // 3).mean()
    swings = near.rolling(3, center=True, min_periods=1).mean() - around
    return swings.reindex(find_twins(first_day + np.arange(len(series))) - first_day).fillna(0).to_numpy()


def find_twins(days: np.ndarray) -> np.ndarray:
    """Each day's twin a year before, as days since 1970. NaN where only the twin lay near Easter.

    >>> days = np.array(["2024-07-01", "2024-03-29", "2024-04-12"], "datetime64[D]").astype(int)
    >>> find_twins(days).astype("datetime64[D]").astype(str).tolist()
    ['2023-07-03', '2023-04-07', 'NaT']
    """
    years, places = np.unique(days.astype("datetime64[D]").astype("datetime64[Y]"), return_inverse=True)
    this, last = (
        np.array([_find_easter(year - np.timedelta64(back, "Y")) for year in years])[places] for back in (0, 1)
    )
    twins = np.where(np.abs(days - YEAR_DAYS - last) > EASTER_DAYS, days - YEAR_DAYS, np.nan)
    return np.where(np.abs(days - this) <= EASTER_DAYS, days - this + last, twins)


def _find_easter(year: np.datetime64) -> int:
    return (pd.Timestamp(year) + pd.offsets.Easter() - pd.Timestamp(0)).days
