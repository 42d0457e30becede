"""The estimator of the `auto` recipe: the system's total, times each station's share, with a count's quantiles."""

from typing import Self

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag, ForecastFlag
from ...schemas.errors import InputError
from ...schemas.times import is_daily, localize
from ..forecaster import Forecaster, Outlook
from ..grid import HOURS_A_DAY, Grid, Panel, build_panel, find_cells, find_stations
from ..outages import assess_health, find_outages
from .quantiles import summarise_counts
from .stations import StationModel
from .system import LOOKBACK_DAYS, SystemModel
from .total import estimate_total

SEARCH_SPACE: dict[str, list] = {"agility": [1.0, 2.0], "weather_trust": [1.0, 0.5], "robustness": [1.5, 3.0]}
SYSTEM_DAYS, STATION_DAYS = 800, 392


class DemandForecaster(Forecaster):
    def __init__(self, agility: float = 1.0, weather_trust: float = 1.0, robustness: float = 1.5) -> None:
        self.agility = agility
        self.weather_trust = weather_trust
        self.robustness = robustness

    def fit(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        self.slots_ = slots = 1 if is_daily(features["datetime"]) else HOURS_A_DAY
        if len(target) < (48 if slots > 1 else 7):
            raise InputError("At least 48 hours or 7 days of counts are needed.")
        panel = build_panel(target, slots)
        days = min(panel.grid.days, SYSTEM_DAYS)
        panel = Panel(panel.grid.widen(days - panel.grid.days, 0), panel.stations, panel.counts[-days:])
        dead = find_outages(panel)
        self.health_, self.stations_ = assess_health(panel, dead), panel.stations
        counts = np.where(dead, np.nan, panel.counts)
        total = estimate_total(counts)
        self.system_ = SystemModel(self.agility, self.weather_trust, self.robustness)
        self.system_.fit(features, panel.grid, total)
        days = min(days, STATION_DAYS)
        self.shares_ = None
        if len(panel.stations) > 1:
            e = self.system_.predict(features, panel.grid.widen(days - panel.grid.days, 0))
            self.shares_ = StationModel().fit(features, panel.stations, e, total[-days:], counts[-days:])
        return self

    def refresh(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        return self.fit(features, target)

    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        cells = find_cells(request["datetime"], self.slots_)
        grid = Grid.around(cells, self.slots_).widen(LOOKBACK_DAYS, 1)
        e = self.system_.predict(features, grid)
        at = cells - grid.first_cell
        mean, dispersion, alive = e.mean.ravel()[at], e.dispersion.ravel()[at], np.ones(len(at))
        if self.shares_:
            place = find_stations(request["station"], self.stations_)
            mean, own = (
                v.reshape(-1, len(self.stations_))[at, place] for v in self.shares_.predict(features, self.stations_, e)
            )
            dispersion = dispersion + own
            alive = (0.4**self.health_.dead_days * ~self.health_.closed)[place]
        alive = alive * ~request["closed"].to_numpy()
        flag = np.where(alive == 0, "closed", np.where(e.typical.ravel()[at], "typical_weather", ""))
        return (
            request.drop(columns="closed")
            .reset_index(drop=True)
            .assign(**summarise_counts(mean, dispersion, alive), flag=flag)
        )

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        rows = self.predict(features, request)
        times = rows["datetime"]
        days = pd.Series(localize(pd.DatetimeIndex(times).tz_localize(None).normalize(), times.dt.tz), name="datetime")
        system, daily = (
            rows.groupby(by)[["count", "p10", "p50", "p90"]].sum().reset_index().assign(flag="") for by in (times, days)
        )
        return Outlook(rows, system, daily)

    def importance(self) -> pd.DataFrame:
        sizes = pd.Series(self.system_.importance).sort_values(ascending=False)
        return pd.DataFrame({"feature": sizes.index, "share": sizes.to_numpy() / (sizes.sum() or 1)})
