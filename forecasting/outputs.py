"""The tables that users get. A new column is made here, and declared as optional in the `Forecast` schema."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from ..schemas.columns import ForecastFlag
from ..schemas.findings import Finding
from ..schemas.settings import PeriodSettings
from ..schemas.times import align, is_daily, midnight, steps, wall_clock
from .cleaning.clean_table import name_stations
from .cleaning.periods import close_periods, close_usual_hours
from .features.table import DERIVED
from .first_day import can_plan, forecast_first_day, request_first_day
from .models.base import Outlook, add_flag
from .models.flows import FlowModel
from .monitoring.live import scale_intervals

PERIODS = {"daily": "D", "station_daily": "D", "weekly": "W", "monthly": "M"}


@dataclass(frozen=True)
class ExplainedOutlook(Outlook):
    drivers: pd.DataFrame  # Drivers
    first_day: pd.DataFrame | None  # FirstDays, where a plan can be made.


def make_forecast(
    model: FlowModel,
    features: pd.DataFrame,
    target: pd.DataFrame,
    request: pd.DataFrame,
    stations: pd.DataFrame,
    findings: Sequence[Finding] = (),
    interval_scale: float = 1.0,
    shut: Sequence[str] = (),
    periods: PeriodSettings | None = None,
    plan_start: datetime | None = None,
) -> ExplainedOutlook:
    """Take the level from the newest counts, and forecast each row of the request, with its totals."""
    periods = periods or PeriodSettings()
    request = _close(request, target, shut)
    outlook = model.set_params(events=periods.events).refresh(features, target).outlook(features, request)
    tables = {"rows": outlook.rows} | outlook.totals
    tables = {name: _flag_findings(scale_intervals(table, interval_scale), findings) for name, table in tables.items()}
    daily = is_daily(features["datetime"])
    for name, period in PERIODS.items():
        tables[name] = _flag_partial(tables[name], outlook.system["datetime"], period, daily)
    tables = {name: name_stations(table, stations) for name, table in tables.items()}
    first_day = None
    if plan_start and can_plan(model, features, request):
        day = request_first_day(
            request, align(plan_start, request["datetime"].dt.tz), pd.Index(request["station"].unique().astype(str))
        )
        first_day = forecast_first_day(model, features, _close(close_periods(day, periods), target, shut))
    return ExplainedOutlook(**tables, drivers=model.explain(features, request), first_day=first_day)


def select_weather_used(features: pd.DataFrame, outlook: Outlook) -> pd.DataFrame:
    """The Weather that a forecast was given, for its archive."""
    used = features[features["datetime"].isin(outlook.system["datetime"])].drop(columns=list(DERIVED), errors="ignore")
    return used.astype(dict.fromkeys(used.columns.drop(["datetime", "site"], errors="ignore"), float))


def _close(request: pd.DataFrame, target: pd.DataFrame, shut: Sequence[str]) -> pd.DataFrame:
    request = close_usual_hours(request, target)
    if shut and "station" in request:
        return request.assign(closed=request["closed"] | request["station"].isin(shut))
    return request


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
