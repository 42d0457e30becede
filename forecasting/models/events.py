"""Events: any recipe's forecast, times the effect that each event had before or that the user states.

The recipe does not learn from an event's counts, so it predicts the rides that there would have been without it. The
effect is the ratio of the counts to that: one for the event, refined by station and by hour as far as the rides show.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag, ForecastFlag
from ...schemas.settings import Event
from ...schemas.times import DAY
from ..cleaning.periods import match_rows
from .base import DemandModel, Outlook, add_flag
from .net_flow import Z_90
from .totals import sum_rows_into

PAST = 790 * DAY  # The model has no level for earlier days.
PRIOR_RIDES = 30  # Expected rides by which an effect is drawn to the coarser one, lest a few rides set it.
# The standard deviation of the log effect from one time to the next: at the least, and as a share of that effect.
LEAST_SD, SD_SHARE = 0.1, 0.3
UNKNOWN_SD = 0.35  # Of an event that has no past and no stated effect.
EVENT = "event: "  # Before its name, as a driver.


class WithEvents(DemandModel):
    """It wraps a model for one replay or forecast, and is never stored."""

    def __init__(self, model: DemandModel, events: Sequence[Event]) -> None:
        self.model, self.events = model, events

    def fit(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        self.model.fit(features, target)
        return self._keep_past(target)

    def refresh(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        self.model.refresh(features, target)
        return self._keep_past(target)

    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        rows = self.model.predict(features, request)
        return _scale(rows, self._lay_out_effects(features, rows))

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        outlook = self.model.outlook(features, request)
        effects = self._lay_out_effects(features, outlook.rows)
        totals = {name: _scale(table, _sum_effects(effects, table)) for name, table in outlook.totals.items()}
        return replace(outlook, rows=_scale(outlook.rows, effects), **totals)

    def explain(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        effects = self._lay_out_effects(features, self.model.predict(features, request))
        return _add_drivers(self.model.explain(features, request), effects, self.events)

    def importance(self) -> pd.DataFrame:
        return self.model.importance()

    def _keep_past(self, target: pd.DataFrame) -> Self:
        past = target[target["flag"] == CountFlag.EVENT]
        self.past_ = past[past["datetime"] > target["datetime"].max() - PAST].reset_index(drop=True)
        return self

    def _lay_out_effects(self, features: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """For each row: its rides `without` and `with` the events, the log effect's `sd`, and whether one is `new`."""
        factor, variance, new = np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows), bool)
        for name in dict.fromkeys(event.name for event in self.events):
            own, done = [event for event in self.events if event.name == name], np.zeros(len(rows), bool)
            for event in own:
                if (inside := match_rows(rows, [event], whole=False) & ~done).any():
                    effect, sd, times = self._estimate(features, rows[inside], event, own)
                    factor[inside], variance[inside] = factor[inside] * effect, variance[inside] + sd**2
                    new[inside], done = new[inside] | (times == 0), done | inside
        effects = {"without": rows["count"], "with": rows["count"] * factor, "sd": np.sqrt(variance), "new": new}
        return rows.filter(["datetime", "station"]).assign(**effects)

    def _estimate(
        self, features: pd.DataFrame, rows: pd.DataFrame, event: Event, own: list[Event]
    ) -> tuple[np.ndarray, float, int]:
        """The factor of each row, the standard deviation of its log, and how many earlier times it is learnt from."""
        earlier = [inside for each in own if (inside := match_rows(self.past_, [each], whole=False)).any()]
        if event.factor or not earlier:
            sd = np.hypot(LEAST_SD, SD_SHARE * np.log(event.factor)) if event.factor else UNKNOWN_SD
            return np.full(len(rows), event.factor or 1.0), sd, len(earlier)
        past = self.past_[np.any(earlier, axis=0)].reset_index(drop=True)
        expected = self.model.predict(features, past.filter(["datetime", "station"]).assign(closed=False))["count"]
        expected = expected * past["with_bike"].fillna(1) if "with_bike" in past else expected
        overall = (past["count"].sum() + 1) / (expected.sum() + 1)
        effect, expected = np.full(len(rows), overall), expected * overall
        for then, now in zip(_list_groups(past), _list_groups(rows), strict=True):
            ratios = (past["count"].groupby(then).sum() + PRIOR_RIDES) / (expected.groupby(then).sum() + PRIOR_RIDES)
            effect, expected = effect * now.map(ratios).fillna(1).to_numpy(), expected * then.map(ratios)
        return effect, np.hypot(LEAST_SD, SD_SHARE * np.log(overall) / np.sqrt(len(earlier))), len(earlier)


def with_events(model: DemandModel, events: Sequence[Event]) -> DemandModel:
    """These events take the place of any that the model had."""
    model = model.model if isinstance(model, WithEvents) else model
    return WithEvents(model, events) if events else model


def _list_groups(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows["datetime"].dt.hour, *([rows["station"].astype(str)] if "station" in rows else [])]


def _sum_effects(effects: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """For each row of a table of totals. An event's errors add up."""
    sums = sum_rows_into(effects.assign(sd=effects["sd"] * effects["with"]), totals)
    return sums.assign(sd=(sums["sd"] / sums["with"]).fillna(0), new=sums["new"] > 0)


def _add_drivers(drivers: pd.DataFrame, effects: pd.DataFrame, events: Sequence[Event]) -> pd.DataFrame:
    """A driver for each event that is on. Events that are on together share their step's ratio equally."""
    sums = effects.groupby("datetime")[["with", "without"]].sum()
    names = dict.fromkeys(event.name for event in events)
    on = {name: match_rows(effects, [each for each in events if each.name == name], whole=False) for name in names}
    on = pd.DataFrame(on, effects.index).groupby(effects["datetime"]).any().loc[:, lambda table: table.any()]
    ratio = (sums["with"] / sums["without"]).fillna(1) ** (1 / on.sum(axis=1).clip(1))
    added = [
        pd.DataFrame({"driver": f"{EVENT}{name}", "factor": ratio.where(on[name], 1)}).reset_index() for name in on
    ]
    return pd.concat([drivers, *added]).sort_values("datetime", kind="stable", ignore_index=True)


def _scale(table: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
    """Move each row's distribution by its factor, and widen it on the log scale."""
    factor, spread = (effects["with"] / effects["without"]).fillna(1), Z_90 * effects["sd"]
    scaled = table.assign(
        **{str(name): table[name] * factor for name in table.filter(regex="^(count|p\\d0|geometric)$")}
    )
    middle = np.log1p(scaled["p50"])
    for name, side in (("p10", -1), ("p90", 1)):
        wider = np.expm1(middle + side * np.hypot(np.log1p(scaled[name]) - middle, spread)).clip(0)
        scaled[name] = scaled[name].where((spread == 0) | (scaled["count"] == 0), wider)
    return add_flag(scaled, ForecastFlag.NEW_EVENT, effects["new"])
