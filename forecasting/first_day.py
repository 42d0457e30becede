"""The expected flows of a forecast's first 24 hours, which the plan needs whole, whichever rows were asked for."""

import pandas as pd

from ..schemas.status import RECENT
from ..schemas.times import is_daily, steps
from .evaluation.folds import split_at
from .grid import repeat_rows
from .models.flows import FlowModel

PLAN_HOURS = 24


def can_plan(model: FlowModel, features: pd.DataFrame, request: pd.DataFrame) -> bool:
    return model.has_arrivals and "station" in request and not is_daily(features["datetime"])


def request_first_day(request: pd.DataFrame, origin: pd.Timestamp, stations: pd.Index) -> pd.DataFrame:
    """The Request of every station's first day, and of the hours before it in which its report may lie.

    A row is closed or reopened if the given request says so.
    """
    hours = pd.DataFrame({"datetime": steps(origin - RECENT, split_at(origin, PLAN_HOURS).end, daily=False)})
    rows = repeat_rows(hours, "station", stations)
    given = request[request["datetime"] <= hours["datetime"].max()].drop_duplicates(["datetime", "station"])
    marks = rows.astype({"station": str}).merge(given.astype({"station": str}), how="left")
    return rows.join(marks.drop(columns=["datetime", "station"]).eq(True))


def forecast_first_day(model: FlowModel, features: pd.DataFrame, request: pd.DataFrame) -> pd.DataFrame:
    """FirstDays, for the rows of `request_first_day`."""
    rows = model.predict(features, request)[["datetime", "station", "count", "arrivals", "flag"]]
    return rows.assign(origin=pd.Series(rows["datetime"].iloc[0] + RECENT, rows.index, rows["datetime"].dtype))
