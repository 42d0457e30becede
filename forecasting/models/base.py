"""What every recipe's estimator offers. Training, prediction and replay know no more of a model than this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ...schemas.columns import ForecastFlag
from .totals import USUAL, tabulate_drivers

Flags = Mapping[ForecastFlag, np.ndarray]  # Whether each row has the flag.


@dataclass(frozen=True)
class Outlook:
    """A forecast at several grains. Each coarser `count` is the sum of the finer ones; the intervals are its own.

    A total has the `datetime` at which its period starts, and sums only the requested rows, which may be a part of it.
    """

    rows: pd.DataFrame  # Prediction, one row for each row of the request, in its order.
    system: pd.DataFrame  # Forecast, one row for each step, over all stations.
    daily: pd.DataFrame  # Forecast, one row for each local day, over all stations.
    weekly: pd.DataFrame  # The same for each week from Monday.
    monthly: pd.DataFrame
    station_daily: pd.DataFrame  # Forecast, one row for each day and station. For one system, it is `daily`.

    @property
    def totals(self) -> dict[str, pd.DataFrame]:
        return {part.name: getattr(self, part.name) for part in fields(Outlook) if part.name != "rows"}


class DemandModel(BaseEstimator, ABC):
    """An estimator over Features and Target tables. Its fitted state is stored without pickle, so keep it plain.

    `features` may reach past `target` on both sides, since weather and calendar are inputs for the hours to forecast.
    Nothing is learnt from a row of `target` that has a flag.
    """

    @abstractmethod
    def fit(self, features: pd.DataFrame, target: pd.DataFrame) -> Self: ...

    @abstractmethod
    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        """A Prediction for each row of a Request, in its order."""

    @abstractmethod
    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        """The prediction with its totals."""

    @abstractmethod
    def importance(self) -> pd.DataFrame:
        """An Importance table."""

    def explain(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        """The drivers: `datetime`, `driver`, `factor`. A step's factors multiply to the system's `count` in `outlook`.

        A model that cannot take its forecast apart has only `usual`, which is then the whole count.
        """
        system = self.outlook(features, request).system
        return tabulate_drivers(pd.DatetimeIndex(system["datetime"]), {USUAL: system["count"].to_numpy()})

    def refresh(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        """Take the recent level from the whole history, newer counts included. A model with no level stays as it is."""
        return self


def join_flags(flags: Flags) -> np.ndarray:
    """Each row's flags, joined with ";". Every combination is joined once, however many rows there are."""
    codes = np.sum([rows * 2**bit for bit, rows in enumerate(flags.values())], axis=0, dtype=int)
    texts = [";".join(flag for bit, flag in enumerate(flags) if code >> bit & 1) for code in range(2 ** len(flags))]
    return np.array(texts, object)[codes]


def add_flag(table: pd.DataFrame, flag: ForecastFlag, rows: pd.Series) -> pd.DataFrame:
    return table.assign(flag=table["flag"].mask(rows, (table["flag"] + f";{flag}").str.lstrip(";")))
