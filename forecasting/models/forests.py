"""The two random forests of the notebook that bikecast replaces, with its features, order and seed."""

from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from ...schemas.columns import WEATHER, ForecastFlag
from ..evaluation.metrics import rank_importance
from ..features.table import area_rows
from ..features.target import from_log
from ..grid import HOURS_A_DAY, find_stations
from .base import Flags
from .reference import ReferenceModel, build_prediction, find_usable_rows

SEED = 42
MAX_ROWS = 40_000  # Over four years of one system. A full-grown forest takes 9 MB for each thousand rows.
ROWS_AT_ONCE = 50_000  # In prediction, where every tree's answer is held for the quantiles.
CONDITIONS = ("holiday", "workingday", "weather", "temp", "atemp", "humidity", "windspeed")

Share = Annotated[float, Field(gt=0, le=1)]


class Forest(ReferenceModel):
    """A forest on raw counts. `p10` and `p90` show how far its trees disagree, and are not calibrated.

    In a panel, all stations get the system's weather, and a station's code is its rank by mean count.
    """

    INPUTS: ClassVar[tuple[str, ...]] = ("season", *CONDITIONS, "year", "hour", "year_month_code")
    TARGET: ClassVar[str] = "count"

    def __init__(
        self, n_estimators: PositiveInt = 100, max_depth: PositiveInt | None = None, max_features: Share = 1.0
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features

    def fit(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        from sklearn.ensemble import RandomForestRegressor  # Slow to import, and only these recipes need it here.

        rows = find_usable_rows(target)
        if len(rows) > MAX_ROWS:
            rows = np.sort(np.random.default_rng(SEED).choice(rows, MAX_ROWS, replace=False))
        learnt = target.iloc[rows]
        steps = _select_steps(features, learnt)
        self.inputs_ = [name for name in self.INPUTS if name in steps and steps[name].notna().any()]
        self.typical_ = _learn_typical(steps, self.inputs_)
        self.stations_ = []
        if "station" in learnt:
            self.stations_ = learnt.groupby("station")["count"].mean().sort_values(kind="stable").index.tolist()
        self.forest_ = RandomForestRegressor(**self.get_params(), random_state=SEED)
        self.forest_.fit(self._build_inputs(steps, learnt)[0], learnt[self.TARGET].to_numpy(float))
        return self

    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        inputs, flags = self._build_inputs(_select_steps(features, request), request)
        summary = np.zeros((3, len(request)))
        for start in range(0, len(request), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            answers = np.array([tree.predict(inputs[part], check_input=False) for tree in self.forest_.estimators_])
            summary[:, part] = answers.mean(axis=0), *np.quantile(answers, [0.1, 0.9], axis=0)
        value, low, high = self._to_counts(summary)
        return build_prediction(request, value, (low, high), flags)

    def importance(self) -> pd.DataFrame:
        names = [*self.inputs_, "station"] if self.stations_ else self.inputs_
        return rank_importance(pd.Series(self.forest_.feature_importances_, names))

    def _build_inputs(self, steps: pd.DataFrame, rows: pd.DataFrame) -> tuple[np.ndarray, Flags]:
        """The trees' matrix, and the rows of it that needed a stand-in."""
        values = steps.reindex(columns=self.inputs_).to_numpy(np.float32)
        unknown = np.isnan(values)
        values = np.where(unknown, self.typical_[steps["month"] - 1, steps["hour"]], values)
        flags = {ForecastFlag.TYPICAL_WEATHER: unknown.sum(axis=1) > 0}
        if self.stations_:
            ranks = find_stations(rows["station"], self.stations_)
            flags[ForecastFlag.NEW_STATION] = ranks < 0
            values = np.column_stack([values, np.where(ranks < 0, len(self.stations_) // 2, ranks)])
        return np.ascontiguousarray(values, np.float32), flags

    def _to_counts(self, values: np.ndarray) -> np.ndarray:
        return values


class LogForest(Forest):
    """A forest on log counts. As in the notebook, `count` is `expm1` of the mean log, so its sums run low."""

    INPUTS = (*CONDITIONS, "year", "hour", "dayofweek")
    TARGET = "log_count"

    def _to_counts(self, values: np.ndarray) -> np.ndarray:
        return from_log(values)


def _select_steps(features: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The system's calendar and weather at each row's time."""
    return area_rows(features).set_index("datetime").loc[rows["datetime"]]


def _learn_typical(steps: pd.DataFrame, inputs: list[str]) -> np.ndarray:
    """Months by hours by inputs: the median reading, or that of all months where the history lacks one."""
    readings = steps[[name for name in inputs if name in WEATHER]]
    cells = pd.MultiIndex.from_product([range(1, 13), range(HOURS_A_DAY)], names=["month", "hour"])
    by_cell = readings.groupby([steps["month"], steps["hour"]]).median().reindex(cells)
    filled = by_cell.fillna(by_cell.groupby("hour").transform("median")).fillna(readings.median())
    return filled.reindex(columns=inputs).to_numpy(np.float32).reshape(12, HOURS_A_DAY, len(inputs))
