"""The tables that users get. A new column is made here, and declared as optional in the `Forecast` schema."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..schemas.columns import ForecastFlag
from ..schemas.findings import Finding
from ..schemas.times import is_daily, midnight, steps, wall_clock
from .cleaning.clean_table import name_stations
from .cleaning.periods import close_usual_hours
from .features.table import DERIVED
from .models.base import DemandModel, Outlook, add_flag
from .monitoring.live import scale_intervals

PERIODS = {"daily": "D", "station_daily": "D", "weekly": "W", "monthly": "M"}


@dataclass(frozen=True)
class ExplainedOutlook(Outlook):
    drivers: pd.DataFrame  # Drivers


def make_forecast(
    model: DemandModel,
    features: pd.DataFrame,
    target: pd.DataFrame,
    request: pd.DataFrame,
    stations: pd.DataFrame,
    findings: Sequence[Finding] = (),
    interval_scale: float = 1.0,
    shut: Sequence[str] = (),
) -> ExplainedOutlook:
    """Take the level from the newest counts, and forecast each row of the request, with its totals."""
    request = close_usual_hours(request, target)
    if shut and "station" in request:
        request = request.assign(closed=request["closed"] | request["station"].isin(shut))
    outlook = model.refresh(features, target).outlook(features, request)
    tables = {"rows": outlook.rows} | outlook.totals
    tables = {name: _flag_findings(scale_intervals(table, interval_scale), findings) for name, table in tables.items()}
    daily = is_daily(features["datetime"])
    for name, period in PERIODS.items():
        tables[name] = _flag_partial(tables[name], outlook.system["datetime"], period, daily)
    tables = {name: name_stations(table, stations) for name, table in tables.items()}
    return ExplainedOutlook(**tables, drivers=model.explain(features, request))


def select_weather_used(features: pd.DataFrame, outlook: Outlook) -> pd.DataFrame:
    """The Weather that a forecast was given, for its archive."""
    used = features[features["datetime"].isin(outlook.system["datetime"])].drop(columns=list(DERIVED), errors="ignore")
    return used.astype(dict.fromkeys(used.columns.drop(["datetime", "site"], errors="ignore"), float))


def _flag_findings(table: pd.DataFrame, findings: Sequence[Finding]) -> pd.DataFrame:
    """A finding about some stations flags their rows, and no total."""
    for flag in dict.fromkeys(finding.flag for finding in findings if finding.flag):
        scopes = [finding.stations for finding in findings if finding.flag == flag]
        if not all(scopes):
            table = add_flag(table, flag, pd.Series(True, table.index))
        elif "station" in table:
            table = add_flag(table, flag, table["station"].isin(sum(scopes, ())))
    return table


def _flag_partial(totals: pd.DataFrame, times: pd.Series, period: str, daily: bool) -> pd.DataFrame:
    """Flag the periods that lack some of their steps. A forecast from 05:00 covers two days in part."""
    if totals.empty:
        return totals
    whole = pd.Series(steps(midnight(times.min(), -31), midnight(times.max(), 32), daily))
    due, given, own = (wall_clock(each).dt.to_period(period) for each in (whole, times, totals["datetime"]))
    lacking = due.value_counts().sub(given.value_counts(), fill_value=0)
    return add_flag(totals, ForecastFlag.PARTIAL, own.isin(lacking.index[lacking > 0]))
