"""The tables that users get. A new column is made here, and declared as optional in the `Forecast` schema."""

from collections.abc import Sequence

import pandas as pd

from ..schemas.columns import ForecastFlag
from ..schemas.findings import Finding
from ..schemas.times import is_daily, midnight, steps
from .cleaning.clean_table import name_stations
from .cleaning.periods import close_usual_hours
from .features.table import DERIVED
from .models.base import DemandModel, Outlook, add_flag
from .monitoring.live import scale_intervals


def make_forecast(
    model: DemandModel,
    features: pd.DataFrame,
    target: pd.DataFrame,
    request: pd.DataFrame,
    stations: pd.DataFrame,
    findings: Sequence[Finding] = (),
    interval_scale: float = 1.0,
    shut: Sequence[str] = (),
) -> Outlook:
    """Take the level from the newest counts, and forecast each row of the request, with its totals."""
    request = close_usual_hours(request, target)
    if shut and "station" in request:
        request = request.assign(closed=request["closed"] | request["station"].isin(shut))
    outlook = model.refresh(features, target).outlook(features, request)
    tables = {
        name: _flag_findings(scale_intervals(table, interval_scale), findings) for name, table in vars(outlook).items()
    }
    if not is_daily(features["datetime"]):
        tables["daily"] = _flag_partial_days(tables["daily"], outlook.system["datetime"])
    return Outlook(**tables | {"rows": name_stations(tables["rows"], stations)})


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


def _flag_partial_days(daily: pd.DataFrame, hours: pd.Series) -> pd.DataFrame:
    """A forecast from 05:00 has only a part of its first day and of its last."""
    if daily.empty:
        return daily
    whole = steps(midnight(hours.min()), midnight(hours.max(), 1), daily=False)
    lacking = pd.Series(whole.date).value_counts().sub(hours.dt.date.value_counts(), fill_value=0)
    return add_flag(daily, ForecastFlag.PARTIAL_DAY, daily["datetime"].dt.date.map(lacking) > 0)
