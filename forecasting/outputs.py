"""The tables that users get. A new column is made here, and declared as optional in the `Forecast` schema."""

from collections.abc import Sequence

import pandas as pd

from ..schemas.records import Finding
from .cleaning.clean_table import name_stations
from .cleaning.periods import close_usual_hours
from .features.table import DERIVED
from .models.base import DemandModel, Outlook
from .monitoring.live import scale_intervals


def make_forecast(
    model: DemandModel,
    features: pd.DataFrame,
    target: pd.DataFrame,
    request: pd.DataFrame,
    stations: pd.DataFrame,
    findings: Sequence[Finding] = (),
    interval_scale: float = 1.0,
) -> Outlook:
    """Take the level from the newest counts, and forecast each row of the request, with its totals."""
    outlook = model.refresh(features, target).outlook(features, close_usual_hours(request, target))
    tables = [scale_intervals(table, interval_scale) for table in (outlook.rows, outlook.system, outlook.daily)]
    if flags := ";".join(finding.flag for finding in findings if finding.flag):
        tables = [table.assign(flag=(table["flag"] + ";" + flags).str.lstrip(";")) for table in tables]
    return Outlook(name_stations(tables[0], stations), *tables[1:])


def select_weather_used(features: pd.DataFrame, outlook: Outlook) -> pd.DataFrame:
    """The Weather that a forecast was given, for its archive."""
    used = features[features["datetime"].isin(outlook.system["datetime"])].drop(columns=list(DERIVED), errors="ignore")
    return used.astype(dict.fromkeys(used.columns.drop(["datetime", "site"], errors="ignore"), float))
