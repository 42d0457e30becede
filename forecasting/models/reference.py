"""Shared code of the reference models. They serve only for comparison, so their totals and flags are kept simple."""

import numpy as np
import pandas as pd

from ...schemas.columns import ForecastFlag
from ...schemas.errors import InputError
from ..grid import mark_usable
from .base import DemandModel, Flags, Outlook, join_flags
from .totals import Groups, group_by_period, group_by_station_day, group_by_time

VALUES = ["count", "p10", "p50", "p90"]
Bounds = tuple[np.ndarray, np.ndarray]  # Lower and upper.


class ReferenceModel(DemandModel):
    """A model with one point forecast for each row, which it reports as `count`, `p50` and `geometric`."""

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        """Predict, and total. Bounds are summed, as if the rows' errors were perfectly correlated."""
        rows = self.predict(features, request)
        marks = pd.DataFrame({flag: rows["flag"].str.contains(flag.value, regex=False) for flag in ForecastFlag})
        steps = group_by_time(rows["datetime"])
        periods = [group_by_period(steps.times, period) for period in ("D", "W", "M")]
        groups = [steps, *(Groups(each.codes[steps.codes], each.keys) for each in periods)]
        groups.append(group_by_station_day(rows, steps, periods[0]) if "station" in rows else groups[1])
        return Outlook(rows, *(_add_up(rows, marks, each) for each in groups))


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


def _add_up(rows: pd.DataFrame, marks: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Sum the rows. A total gets the weather flag if any row has it, and other flags only if all rows do."""
    share = marks.groupby(groups.codes).mean()
    flags = {flag: (share[flag] == 1).to_numpy() for flag in ForecastFlag}
    flags[ForecastFlag.TYPICAL_WEATHER] = (share[ForecastFlag.TYPICAL_WEATHER] > 0).to_numpy()
    return (
        groups.keys.join(rows[VALUES].groupby(groups.codes).sum()).assign(flag=join_flags(flags)).astype({"flag": str})
    )
