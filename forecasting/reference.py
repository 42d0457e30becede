"""What the reference models share. They are there to be compared with, so their totals and flags are plain."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..schemas.columns import ForecastFlag
from ..schemas.errors import InputError
from ..schemas.times import localize, wall_clock
from .forecaster import Forecaster, Outlook
from .grid import mark_usable

VALUES = ["count", "p10", "p50", "p90"]


class ReferenceForecaster(Forecaster):
    """A model with one value for each row, which stands for `count`, `p50` and `geometric` alike."""

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        """Totals whose bounds are the sums of the rows' bounds, as if all rows missed together."""
        rows = self.predict(features, request)
        times = rows["datetime"]
        days = localize(pd.DatetimeIndex(wall_clock(times).dt.normalize()), times.dt.tz)
        return Outlook(rows, _add_up(rows, times), _add_up(rows, pd.Series(days, name="datetime")))


def find_usable_rows(target: pd.DataFrame) -> np.ndarray:
    """The row numbers to learn from. There is at least one."""
    rows = np.flatnonzero(mark_usable(target))
    if not len(rows):
        raise InputError("No count is left to learn from: all are closed or excluded. Check `exclude` and `closures`.")
    return rows


def build_prediction(
    request: pd.DataFrame,
    value: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    flags: Mapping[ForecastFlag, np.ndarray],
) -> pd.DataFrame:
    """A Prediction in which closed rows are zero, and the bounds are stretched to hold the value."""
    closed = request["closed"].to_numpy()
    value, low, high = (np.where(closed, 0.0, values) for values in (value, *bounds))
    return (
        request.filter(["datetime", "station"])
        .reset_index(drop=True)
        .assign(
            count=value,
            p10=np.minimum(low, value),
            p50=value,
            p90=np.maximum(high, value),
            flag=_join_flags({**flags, ForecastFlag.CLOSED: closed}),
            geometric=value,
        )
    )


def _add_up(rows: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """A total takes the weather flag from any of its rows, and the other flags only from all."""
    marks = pd.DataFrame({flag: rows["flag"].str.contains(flag.value, regex=False) for flag in ForecastFlag})
    share = marks.groupby(times).mean()
    flags = {
        flag: (share[flag] > 0 if flag == ForecastFlag.TYPICAL_WEATHER else share[flag] == 1).to_numpy()
        for flag in ForecastFlag
    }
    return rows[VALUES].groupby(times).sum().reset_index().assign(flag=_join_flags(flags))


def _join_flags(flags: Mapping[ForecastFlag, np.ndarray]) -> pd.Series:
    """Each row's flags as text. Every combination is joined once, however many rows there are."""
    labels = [
        ";".join(flag for bit, flag in enumerate(flags) if combination >> bit & 1)
        for combination in range(2 ** len(flags))
    ]
    combinations = 2 ** np.arange(len(flags)) @ np.array(list(flags.values()))
    return pd.Series(labels, dtype="str").take(combinations).reset_index(drop=True)
