"""The plan of each origin, and the stock if nobody follows it, as tables."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from ..schemas.errors import InputError
from .calibration import measure_chance_share
from .day import MAX_CAPACITY, STOCK_COLUMNS, Day
from .wording import list_left_out


@dataclass(frozen=True)
class Plans:
    plan: pd.DataFrame  # Plan
    stock: pd.DataFrame | None  # `origin`, `datetime`, `station` and the STOCK_COLUMNS. None without a recent status.
    cautions: tuple[str, ...]  # On the last origin's plan.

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
    as_of: datetime | None = None,
) -> Plans | None:
    """A plan for each origin of FirstDays, or None if no station has a capacity.

    `reports` is a Stock table, and `recall_flows` gives the recent flows that were known at an origin.
    """
    listed = stations.reindex(columns=["station", "name", "capacity"]).dropna(subset="capacity").set_index("station")
    if len(huge := listed[listed["capacity"] > MAX_CAPACITY]):
        size = f"{huge['capacity'].iloc[0]:,.0f} bikes, and the limit is {MAX_CAPACITY:,}"
        raise InputError(f"The station {huge.index[0]} has a capacity of {size}. Correct it in the table of stations.")
    plans, stocks, cautions = [], [], ()
    for _, rows in first_days[first_days["station"].isin(listed.index)].groupby("origin"):
        origin = rows["origin"].iloc[0]
        own = None if reports is None else reports[reports["origin"] == origin]
        day = Day(rows, listed["capacity"], own, as_of)
        plan, stock = day.plan(measure_chance_share(recall_flows(origin), day.capacity))
        plans.append(plan.assign(origin=pd.Series(origin, plan.index, rows["origin"].dtype)))
        stocks += [] if stock is None else [stock.assign(origin=origin)]
        cautions = (*day.cautions, *list_left_out(plan))
    if not plans:
        return None
    plan = pd.concat(plans, ignore_index=True)
    if listed["name"].notna().any():
        plan.insert(1, "station_name", plan["station"].map(listed["name"]).astype(str))
    stock = pd.concat(stocks, ignore_index=True) if stocks else None
    return Plans(plan[[*plan.columns.drop("origin"), "origin"]], stock, cautions)
