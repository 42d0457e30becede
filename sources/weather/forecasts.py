"""Weather that was forecast: which of an hour's forecasts holds, and its lead.

A Weather table keeps each forecast's lead and not its age, so what is stored stays true as time passes.
"""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from ...schemas.columns import WEATHER, WEATHER_LEAD
from ...schemas.times import DAY
from ..parsing.cells import join_tables
from .sites import stack_weather, without_needless_site

LEAD_TOLERANCE = 1e-6  # Days. A lead is a float, and must give its time of issue back.


def pick_forecasts(forecasts: pd.DataFrame, start: datetime) -> pd.DataFrame:
    """The Weather as it was foreseen at `start`. Each reading is from the newest of the forecasts that have it."""
    known = forecasts[forecasts["issued"] <= start].sort_values("issued", kind="stable")
    lead = _measure_lead(known, known["issued"]).where(has_readings(known))
    return without_needless_site(stack_weather([known.drop(columns="issued").assign(**{WEATHER_LEAD: lead})]))


def pick_for_origins(forecasts: pd.DataFrame, origins: Sequence[pd.Timestamp]) -> pd.DataFrame:
    """OriginWeather: what was foreseen at each origin, for the steps from then on."""
    picked = (pick_forecasts(forecasts[forecasts["datetime"] >= origin], origin) for origin in origins)
    tables = [stack_weather([weather]).assign(origin=origin) for weather, origin in zip(picked, origins, strict=True)]
    return without_needless_site(join_tables(tables, "site"))


def mark_as_forecast(weather: pd.DataFrame, since: datetime, issued: datetime) -> pd.DataFrame:
    """Give the readings from `since` on a lead, unless they have one."""
    unmarked = (weather["datetime"] >= since) & has_readings(weather) & read_lead(weather).isna()
    if not unmarked.any():
        return weather
    return weather.assign(**{WEATHER_LEAD: read_lead(weather).mask(unmarked, _measure_lead(weather, issued))})


def drop_issued_after(weather: pd.DataFrame, start: datetime) -> pd.DataFrame:
    return blank_readings(weather, read_lead(weather) < _measure_lead(weather, start) - LEAD_TOLERANCE)


def blank_readings(weather: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """The calendar and the user's own inputs stay."""
    names = weather.columns.intersection([*WEATHER, WEATHER_LEAD])
    return weather.assign(**{name: weather[name].mask(rows) for name in names}) if rows.any() else weather


def may_hold_forecasts(weather: pd.DataFrame, counts_end: datetime) -> bool:
    return WEATHER_LEAD in weather or (not weather.empty and weather["datetime"].max() >= counts_end)


def has_readings(weather: pd.DataFrame) -> pd.Series:
    return weather.filter(list(WEATHER)).notna().any(axis=1)


def read_lead(weather: pd.DataFrame) -> pd.Series:
    return weather[WEATHER_LEAD] if WEATHER_LEAD in weather else pd.Series(float("nan"), weather.index)


def _measure_lead(weather: pd.DataFrame, issued: pd.Series | datetime) -> pd.Series:
    """A forecast often starts some hours before its issue. Those have no lead."""
    return (pd.to_timedelta(weather["datetime"] - issued) / DAY).clip(lower=0)
