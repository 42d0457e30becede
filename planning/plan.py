"""The plan for one day, and the stock if nobody follows it, as tables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..schemas.errors import InputError
from ..schemas.times import HOUR
from .calibration import correct_losses, measure_chance_share, temper_net_flow
from .moves import choose_moves, choose_targets, find_ranges
from .queue import expect_losses
from .stock import follow_stock

LIKELY = 0.5  # The chance of empty or full from which the plan names the hour.
MAX_CAPACITY = 5000  # Bikes. The largest depots hold fewer.
STOCK_COLUMNS = ["bikes", "p_empty", "p_full"]


@dataclass(frozen=True)
class Plans:
    plan: pd.DataFrame  # Plan
    stock: pd.DataFrame | None  # `origin`, `datetime`, `station` and the STOCK_COLUMNS. None without a recent status.

    def add_stock(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A Forecast or a Backtest with the stock's columns."""
        if self.stock is None:
            return rows
        keys = list(rows.filter(["origin", "datetime", "station"]))
        stock = self.stock[self.stock["station"].isin(rows["station"].cat.categories)]
        return rows.merge(stock[keys + STOCK_COLUMNS].astype(rows[keys].dtypes.to_dict()), how="left", on=keys)


def make_plans(
    first_days: pd.DataFrame,
    stations: pd.DataFrame,
    reports: pd.DataFrame | None,
    recall_flows: Callable[[pd.Timestamp], pd.DataFrame],
) -> Plans | None:
    """A plan for each origin of FirstDays, or None if no station has a capacity.

    `reports` is a Stock table, and `recall_flows` gives the recent flows that were known at an origin.
    """
    listed = stations.reindex(columns=["station", "name", "capacity"]).dropna(subset="capacity").set_index("station")
    if len(huge := listed[listed["capacity"] > MAX_CAPACITY]):
        size = f"{huge['capacity'].iloc[0]:,.0f} bikes, and the limit is {MAX_CAPACITY:,}"
        raise InputError(f"The station {huge.index[0]} has a capacity of {size}. Correct it in the table of stations.")
    plans, stocks = [], []
    for _, rows in first_days[first_days["station"].isin(listed.index)].groupby("origin"):
        origin = rows["origin"].iloc[0]
        day = _Day(rows, listed["capacity"], None if reports is None else reports[reports["origin"] == origin])
        plan, stock = day.plan(measure_chance_share(recall_flows(origin), day.capacity))
        plans.append(plan.assign(origin=pd.Series(origin, plan.index, rows["origin"].dtype)))
        stocks += [] if stock is None else [stock.assign(origin=origin)]
    if not plans:
        return None
    plan = pd.concat(plans, ignore_index=True)
    if listed["name"].notna().any():
        plan.insert(1, "station_name", plan["station"].map(listed["name"]).astype(str))
    return Plans(
        plan[[*plan.columns.drop("origin"), "origin"]], pd.concat(stocks, ignore_index=True) if stocks else None
    )


class _Day:
    """The expected flows of one day as hours by stations, and the report that each station starts from."""

    def __init__(self, rows: pd.DataFrame, capacity: pd.Series, reports: pd.DataFrame | None) -> None:
        flows = rows.astype({"station": str}).pivot(index="datetime", columns="station", values=["count", "arrivals"])
        self.times, self.stations = pd.DatetimeIndex(flows.index), flows["count"].columns
        self.departures, self.arrivals = (flows[name].to_numpy(float) for name in ("count", "arrivals"))
        self.capacity, self.reports = capacity[self.stations].astype(int), None
        self.room = self.capacity.to_numpy()
        if reports is not None and reports["station"].isin(self.stations).any():
            self.reports = reports.astype({"station": str}).set_index("station").reindex(self.stations)
            bikes, docks = self.reports["bikes"].clip(upper=MAX_CAPACITY), self.reports["docks"]
            self.capacity = self.capacity.clip(lower=bikes.fillna(0).astype(int))
            # A capacity counts broken docks, and those that hold a broken bike. A shut station reports none as free.
            usable = (bikes + docks).where(self.reports["is_returning"].eq(True) & (bikes + docks > 0))
            self.room = np.fmin(self.capacity.to_numpy(), usable.to_numpy(float)).astype(int)

    def plan(self, chance_share: float) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        losses = expect_losses(self.departures, self.arrivals, self.room)
        losses = correct_losses(losses, self.arrivals - self.departures, self.room, chance_share)
        target = choose_targets(losses, self.room)
        lost = _pick(losses, target)
        low, high = find_ranges(losses, lost)
        columns = {"capacity": self.capacity.to_numpy(), "target": target, "low": low, "high": high, "lost": lost}
        plan = pd.DataFrame({"station": self.stations.astype(str), **columns})
        if self.reports is None:
            return plan.sort_values("lost", ascending=False, kind="stable"), None
        known = np.flatnonzero(self.reports["bikes"].notna())
        moves, stock = self._start_from(self.reports.iloc[known], known, losses[known])
        plan = plan.join(moves.set_axis(known))
        order = plan.assign(moved=plan["move"].fillna(0) != 0).sort_values(["moved", "saved"], ascending=False).index
        return plan.loc[order], stock

    def _start_from(
        self, reports: pd.DataFrame, known: np.ndarray, losses: np.ndarray
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The plan's columns that need a status, and the stock, for the stations that have one."""
        room = self.room[known]
        bikes = np.minimum(reports["bikes"].to_numpy(int), room)
        renting, returning = (reports[name].to_numpy(bool) for name in ("is_renting", "is_returning"))
        # The first hour runs from the report, which may be older or newer than the forecast's start.
        late = ((reports["datetime"] - self.times[0]) / HOUR).to_numpy(float)
        hours = np.diff(np.maximum(np.arange(1, len(self.times) + 1)[:, None], late), axis=0, prepend=late[None])
        departures, arrivals = temper_net_flow(self.departures[:, known], self.arrivals[:, known])
        median, empty, full = follow_stock(departures * hours * renting, arrivals * hours * returning, room, bikes)

        move, in_service = np.zeros(len(known), int), renting & returning
        move[in_service] = choose_moves(losses[in_service], bikes[in_service])
        as_is = np.maximum(_pick(losses, bikes), _pick(losses, choose_targets(losses, room)))
        moves = {
            "bikes": pd.array(bikes, "Int64"),
            "lost_as_is": as_is,
            "empty_at": self._find_first(empty, bikes == 0),
            "full_at": self._find_first(full, bikes == room),
            "move": pd.array(move, "Int64"),
            "saved": np.where(move != 0, as_is - _pick(losses, bikes + move), 0),
        }
        keys = pd.MultiIndex.from_product([self.times, self.stations[known]], names=["datetime", "station"])
        stock = pd.DataFrame(np.stack([median, empty, full], axis=-1).reshape(-1, 3).round(6), keys, STOCK_COLUMNS)
        return pd.DataFrame(moves), stock.reset_index()

    def _find_first(self, chances: np.ndarray, already: np.ndarray) -> pd.DatetimeIndex:
        """The start of the hour in which it first becomes likely, or NaT."""
        likely = chances >= LIKELY
        likely[0] |= already
        return self.times[likely.argmax(axis=0)].where(likely.any(axis=0))


def _pick(losses: np.ndarray, stocks: np.ndarray) -> np.ndarray:
    return np.maximum(losses[np.arange(len(stocks)), stocks], 0)
