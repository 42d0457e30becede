"""The model that is stored and replayed: a recipe for the departures and, where they are known, for the arrivals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, Self, cast

import pandas as pd
from sklearn.base import clone

from ...schemas.errors import InputError
from ...schemas.settings import Event
from ...schemas.times import WEEK
from ..features.target import to_log
from ..parallel import Mapper, map_in_turn
from ..recent_flows import tabulate_recent_flows
from .base import DemandModel, Outlook
from .events import with_events
from .net_flow import NetSpread
from .totals import sum_rows_into

MIN_KNOWN_SHARE = 0.5  # Of the rides of the last weeks. With fewer arrivals their level, and so the net flow, is old.
LAST_WEEKS = 2 * WEEK


class FlowModel(DemandModel):
    """One copy of the `recipe` for each measure, times the events' effects. New `events` take effect at `refresh`."""

    def __init__(self, recipe: DemandModel, events: Sequence[Event] = ()) -> None:
        self.recipe, self.events = recipe, events

    @property
    def has_arrivals(self) -> bool:
        return self.arrivals_ is not None

    def fit(self, features: pd.DataFrame, target: pd.DataFrame, mapper: Mapper = map_in_turn) -> Self:
        return self._learn_measures(features, target, None, None, mapper)

    def refresh(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        return self._learn_measures(features, target, self.departures_, self.arrivals_, map_in_turn)

    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        return self._add_arrivals(self.departures_.predict(features, request), features, request)

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        outlook = self.departures_.outlook(features, request)
        if not self.has_arrivals:
            return outlook
        rows = self._add_arrivals(outlook.rows, features, request)
        arrivals = rows.filter(["datetime", "station", "arrivals"])
        totals = {
            name: _add_net(each, sum_rows_into(arrivals, each)["arrivals"]) for name, each in outlook.totals.items()
        }
        return replace(outlook, rows=rows, **totals)

    def explain(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        return self.departures_.explain(features, request)

    def importance(self) -> pd.DataFrame:
        return self.departures_.importance()

    def _learn(self, known: DemandModel | None, features: pd.DataFrame, target: pd.DataFrame) -> DemandModel:
        if known is None:
            return with_events(cast(DemandModel, clone(self.recipe)), self.events).fit(features, target)
        return with_events(known, self.events).refresh(features, target)

    def _learn_measures(
        self,
        features: pd.DataFrame,
        target: pd.DataFrame,
        departures: DemandModel | None,
        arrivals: DemandModel | None,
        mapper: Mapper,
    ) -> Self:
        """Refresh the models that are given, and fit the others."""
        jobs = [
            partial(self._learn, departures, features, target),
            partial(self._learn_arrivals, arrivals, features, target),
        ]
        learnt: list[Any] = mapper(call, jobs) if _has_recent_arrivals(target) else [jobs[0](), None]
        self.departures_: DemandModel = learnt[0]
        self.arrivals_: DemandModel | None = learnt[1]
        if self.has_arrivals:
            self.spread_ = NetSpread().fit(tabulate_recent_flows(target))
        return self

    def _learn_arrivals(
        self, known: DemandModel | None, features: pd.DataFrame, target: pd.DataFrame
    ) -> DemandModel | None:
        try:
            return self._learn(known, features, _count_arrivals(target))
        except InputError:  # Only the newest export has arrivals, and they are too few to learn from.
            return None

    def _add_arrivals(self, rows: pd.DataFrame, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        if self.arrivals_ is None:
            return rows
        return self.spread_.add_interval(_add_net(rows, self.arrivals_.predict(features, request)["count"]))


def _add_net(table: pd.DataFrame, arrivals: pd.Series) -> pd.DataFrame:
    return table.assign(arrivals=arrivals.to_numpy(float), net=arrivals.to_numpy(float) - table["count"])


def _has_recent_arrivals(target: pd.DataFrame) -> bool:
    if "arrivals" not in target or not target["arrivals"].any():
        return False
    last = target.iloc[target["datetime"].searchsorted(target["datetime"].iloc[-1] - LAST_WEEKS) :]
    return bool(last["count"][last["arrivals"].notna()].sum() >= MIN_KNOWN_SHARE * last["count"].sum())


def _count_arrivals(target: pd.DataFrame) -> pd.DataFrame:
    """The Target of the arrivals. A full station hides them, as an empty one hides departures."""
    rows = target.drop(columns="with_bike", errors="ignore").rename(columns={"with_dock": "with_bike"})
    if rows["arrivals"].hasnans:
        rows = rows.dropna(subset="arrivals", ignore_index=True)
    arrivals = rows.pop("arrivals").astype(int)
    return rows.assign(count=arrivals, log_count=to_log(arrivals))
