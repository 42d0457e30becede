"""Shared code of the reference models. They serve only for comparison, so their totals and flags are kept simple."""

import numpy as np
import pandas as pd

from ...schemas.columns import ForecastFlag
from ...schemas.errors import InputError
from ...schemas.times import localize, wall_clock
from ..grid import mark_usable
from .base import DemandModel, Flags, Outlook, join_flags

VALUES = ["count", "p10", "p50", "p90"]
Bounds = tuple[np.ndarray, np.ndarray]  # Lower and upper.


class ReferenceModel(DemandModel):
    """A model with one point forecast for each row, which it reports as `count`, `p50` and `geometric`."""

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        """Predict, and total by step and day. Bounds are summed, as if the rows' errors were perfectly correlated."""
        rows = self.predict(features, request)
        times = rows["datetime"]
        days = localize(pd.DatetimeIndex(wall_clock(times).dt.normalize()), times.dt.tz)
        return Outlook(rows, _add_up(rows, times), _add_up(rows, pd.Series(days, name="datetime")))


def find_usable_rows(target: pd.DataFrame) -> np.ndarray:
    """The numbers of the rows to train on. Raises InputError if there are none."""
    rows = np.flatnonzero(mark_usable(target))
    if not len(rows):
        raise InputError("No count is left to learn from: all are closed or excluded. Check `exclude` and `closures`.")
    return rows


def build_prediction(request: pd.DataFrame, value: np.ndarray, bounds: Bounds, flags: Flags) -> pd.DataFrame:
    """Build a Prediction in which closed rows are zero, and the bounds are widened to include the value."""
    closed = request["closed"].to_numpy()
    value, low, high = (np.where(closed, 0.0, values) for values in (value, *bounds))
    keys = request.filter(["datetime", "station"]).reset_index(drop=True)
    rows = keys.assign(count=value, p10=np.minimum(low, value), p50=value, p90=np.maximum(high, value))
    return rows.assign(flag=join_flags({**flags, ForecastFlag.CLOSED: closed}), geometric=value).astype({"flag": str})


def _add_up(rows: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """Sum the rows by time. A total gets the weather flag if any row has it, and other flags only if all rows do."""
    marks = pd.DataFrame({flag: rows["flag"].str.contains(flag.value, regex=False) for flag in ForecastFlag})
    share = marks.groupby(times).mean()
    flags = {flag: (share[flag] == 1).to_numpy() for flag in ForecastFlag}
    flags[ForecastFlag.TYPICAL_WEATHER] = (share[ForecastFlag.TYPICAL_WEATHER] > 0).to_numpy()
    return rows[VALUES].groupby(times).sum().reset_index().assign(flag=join_flags(flags)).astype({"flag": str})
