"""The estimator of the `auto` recipe: it forecasts the system's total, splits it by station, and adds quantiles."""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field
from xxhash import xxh3_128

from ....schemas.columns import ForecastFlag
from ....schemas.errors import InputError
from ....schemas.tables import Prediction, empty
from ....schemas.times import is_daily
from ...cleaning.outages import assess_stations, find_outages
from ...evaluation.metrics import rank_importance
from ...features.table import area_rows
from ...grid import HOURS_A_DAY, Grid, Panel, build_panel, find_cells, find_stations, mark_any
from ..base import DemandModel, Outlook
from ..totals import USUAL, group_by_period, group_by_station_day, group_by_time, tabulate_drivers
from .demand import Demand, tabulate
from .drivers import CLOSURES
from .exposure import weigh_counts
from .spikes import find_spikes
from .stations import StationModel
from .system import LOOKBACK_DAYS, SystemForecast, SystemModel
from .total import estimate_total

SEARCH_SPACE = {"agility": [1.0, 2.0, 0.5], "weather_trust": [1.0, 2.0, 0.5], "tolerance": [1.5, 1.0, 3.0]}
SYSTEM_DAYS = 800  # Two of each season and holiday. Older counts cost time and add nothing.
STATION_DAYS = 392  # A year, and the weeks that led up to this one a year ago.
MIN_HOURS, MIN_DAYS = 48, 7  # Either is enough: each hour of the day twice, or each day of the week once.
SHORT_HISTORY_DAYS = 28  # With fewer, the weather's effects come mostly from the priors.
STAYS_DEAD = 0.6  # Each day that a counter has been dead cuts the probability that it works by this share.

Factor = Annotated[float, Field(ge=0.01, le=100)]


class AutoModel(DemandModel):
    """Level, weekly pattern, holidays and weather, added up on the log scale. docs/method.md explains each term.

    `agility` scales how fast the level and the daily profile may change, and `weather_trust` how far the weather's
    effects may depart from the usual ones. Residuals above `tolerance` times the median one are down-weighted.
    """

    def __init__(self, agility: Factor = 1.0, weather_trust: Factor = 1.0, tolerance: Factor = 1.5) -> None:
        self.agility = agility
        self.weather_trust = weather_trust
        self.tolerance = tolerance

    def fit(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        self.slots_ = 1 if is_daily(area_rows(features)["datetime"]) else HOURS_A_DAY
        self.system_ = SystemModel(self.agility, self.weather_trust, self.tolerance, daily=self.slots_ == 1)
        return self._learn(features, build_panel(target, self.slots_, SYSTEM_DAYS), keep_weather=False)

    def refresh(self, features: pd.DataFrame, target: pd.DataFrame) -> Self:
        """Refit the level, the calendar terms and the stations on newer counts. Keep the weather's effects."""
        panel = build_panel(target, self.slots_, SYSTEM_DAYS)
        return self if _digest(panel) == self.digest_ else self._learn(features, panel, keep_weather=True)

    def predict(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        if request.empty:
            return request.filter(["datetime", "station"]).join(empty(Prediction).drop(columns="datetime"))
        return tabulate(request.filter(["datetime", "station"]), self._predict_demand(features, request)[0])

    def outlook(self, features: pd.DataFrame, request: pd.DataFrame) -> Outlook:
        if request.empty:
            rows = self.predict(features, request)
            totals = rows.drop(columns=["station", "geometric"], errors="ignore")
            return Outlook(rows, totals, totals, totals, totals, rows.drop(columns="geometric"))
        demand, system, cells = self._predict_demand(features, request)
        steps = group_by_time(request["datetime"])
        days = group_by_period(steps.times, "D")
        weeks, months = (group_by_period(days.times, period) for period in ("W", "M"))
        day_numbers = find_cells(days.keys["datetime"], 1)
        by_step = demand.sum_stations(steps.codes, system.mean.ravel()[cells])
        by_day = by_step.sum_days(days.codes)
        totals = {
            "system": (steps, by_step),
            "daily": (days, by_day),
            "weekly": (weeks, by_day.sum_periods(weeks.codes, day_numbers)),
            "monthly": (months, by_day.sum_periods(months.codes, day_numbers)),
            "station_daily": (days, by_day),
        }
        if "station" in request:
            station_days = group_by_station_day(request, steps, days)
            totals["station_daily"] = station_days, demand.sum_station_days(station_days.codes)
        return Outlook(
            rows=tabulate(request.filter(["datetime", "station"]), demand),
            **{name: tabulate(groups.keys, sums).drop(columns="geometric") for name, (groups, sums) in totals.items()},
        )

    def explain(self, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
        if request.empty:
            return super().explain(features, request)
        demand, system, _ = self._predict_demand(features, request)
        steps = group_by_time(request["datetime"])
        cells = find_cells(steps.keys["datetime"], self.slots_) - system.conditions.grid.first_cell
        factors = {name: values.ravel()[cells] for name, values in self.system_.explain(system).items()}
        if_open, count = (np.bincount(steps.codes, each) for each in (demand.mean, demand.rides))
        usual = if_open / np.prod(list(factors.values()), axis=0)
        return tabulate_drivers(steps.times, {USUAL: usual, **factors, CLOSURES: count / if_open})

    def importance(self) -> pd.DataFrame:
        """Feature importance: the standard deviation of each driver's effect on the log total, as a share."""
        return rank_importance(pd.Series(self.system_.importance))

    def _learn(self, features: pd.DataFrame, panel: Panel, keep_weather: bool) -> Self:
        counts = np.where(find_spikes(panel.counts), np.nan, panel.counts)
        outages = find_outages(counts, panel.with_bike)
        counts[outages.cells] = np.nan
        _require_history(counts)
        self.digest_, self.stations_, self.health_ = _digest(panel), panel.stations, assess_stations(panel, outages)
        counts, exposure = weigh_counts(counts, panel.with_bike)
        total = estimate_total(counts, exposure)
        system = self.system_.fit(features, panel.grid, total, keep_weather)
        self.shares_ = None
        if panel.stations != [""]:
            if panel.grid.days > STATION_DAYS:
                grid = panel.grid.widen(STATION_DAYS - panel.grid.days, 0)
                system = self.system_.predict(features, grid, grid.first_day + grid.days)
            shares = StationModel(panel.stations, self.system_.ranges)
            recent = (each[-STATION_DAYS:] for each in (total, counts, exposure) if each is not None)
            self.shares_ = shares.fit(features, system, *recent)
        return self

    def _predict_demand(
        self, features: pd.DataFrame, request: pd.DataFrame
    ) -> tuple[Demand, SystemForecast, np.ndarray]:
        """The distribution of each row of a Request, the whole system's forecast, and each row's step in that."""
        cells = find_cells(request["datetime"], self.slots_)
        grid = Grid.around(cells, self.slots_).widen(LOOKBACK_DAYS, 1)
        system, steps = self.system_.predict(features, grid, grid.first_day + LOOKBACK_DAYS), cells - grid.first_cell
        mean, dispersion, day, level = (
            each.ravel()[steps]
            for each in (system.mean, system.dispersion, system.day_dispersion, system.level_dispersion)
        )
        noise = share = np.zeros(len(steps))
        alive = ~request["closed"].to_numpy(bool)
        health, days_seen = self.health_, self.system_.spread.days
        reopened = request["reopened"].to_numpy(bool) if "reopened" in request else np.zeros(len(steps), bool)
        alive &= ~(health.shut & (cells // self.slots_ > days_seen[-1]) & ~reopened)
        flags = {
            ForecastFlag.TYPICAL_WEATHER: system.typical.ravel()[steps],
            ForecastFlag.SHORT_HISTORY: np.full(len(steps), len(days_seen) < SHORT_HISTORY_DAYS),
            ForecastFlag.UNSEEN_SEASON: system.unseen.ravel()[steps],
            ForecastFlag.DEAD_FEED: np.full(len(steps), health.dead_feed),
        }
        if self.shares_ and "station" in request:
            places = find_stations(request["station"], self.stations_)  # An unknown station gets -1, the extra entry.
            mean, noise, share = self.shares_.predict(features, system, steps, places)
            # A station's final state (closed or dead) applies only from its last count on, not to earlier gaps.
            ended = cells // self.slots_ >= self.shares_.last_seen[places]
            ended &= ~reopened
            dead_days = np.r_[health.dead_days, 0][places] * ended
            alive = alive * ~(np.r_[health.closed, False][places] & ended) * (1 - STAYS_DEAD) ** dead_days
            flags[ForecastFlag.DEAD_FEED] |= dead_days > 0
            flags[ForecastFlag.NEW_STATION] = np.r_[health.new, True][places] | reopened
        skew = system.skew.reshape(len(system.skew), -1).astype(np.float32)[:, steps]
        demand = Demand(mean, alive.astype(float), day, dispersion - day, noise + share, level, share, skew, flags)
        return demand, system, steps


def _require_history(counts: np.ndarray) -> None:
    known = mark_any(np.isfinite(counts), 2)
    hourly, steps, days = known.shape[1] > 1, int(known.sum()), int(known.any(axis=1).sum())
    if steps < MIN_HOURS and days < MIN_DAYS:
        have, need = (f"{steps} hours", f"{MIN_HOURS} hours") if hourly else (f"{days} days", f"{MIN_DAYS} days")
        raise InputError(
            f"The history has {have} of counts to learn from, and a forecast needs at least {need}. Give more "
            f"history: {SHORT_HISTORY_DAYS} days make a usable forecast, and a year a good one."
        )


def _digest(panel: Panel) -> str:
    digest = xxh3_128(repr((panel.grid, panel.stations)).encode())
    digest.update(panel.counts.data)
    if panel.with_bike is not None:
        digest.update(panel.with_bike.data)
    return digest.hexdigest()
