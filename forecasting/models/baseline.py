"""The forecast that an operator would make without a model, against which every model is scored."""

from typing import Self

import numpy as np
import pandas as pd

from ...schemas.columns import ForecastFlag
from ...schemas.times import is_daily
from ..grid import HOURS_A_DAY, find_cells, find_stations, locate_counts
from .reference import ReferenceModel, build_prediction, find_usable_rows


class LastWeek(ReferenceModel):
    """Seasonal naive forecast: each station's last known count at the same wall-clock hour of the week.

    An hour of the week that a station never reported gets its mean, and an unknown station the mean of the others.
    It has no prediction interval: all quantiles are equal.
    """

    def fit(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        rows = find_usable_rows(target)
        self.slots_ = 1 if is_daily(features["datetime"]) else HOURS_A_DAY
        cells, places, self.stations_ = locate_counts(target, self.slots_)
        latest = np.full((7 * self.slots_, len(self.stations_)), -1)
        np.maximum.at(latest.ravel(), (cells % len(latest) * latest.shape[1] + places)[rows], rows)
        known = latest >= 0
        counts = np.where(known, target["count"].to_numpy()[latest], 0)
        week = np.where(known, counts, counts.sum(axis=0) / known.sum(axis=0).clip(1))
        self.week_ = np.column_stack([week, week.mean(axis=1)])  # An unknown station's index is -1, the last column.
        return self

    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        cells = find_cells(request["datetime"], self.slots_)
        places = find_stations(request["station"], self.stations_) if "station" in request else np.zeros_like(cells)
        value = self.week_[cells % len(self.week_), places]
        return build_prediction(request, value, (value, value), {ForecastFlag.NEW_STATION: places < 0})

    def importance(self) -> pd.DataFrame:
        return pd.DataFrame({"feature": ["same hour last week"], "share": [1.0]})
