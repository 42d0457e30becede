"""A sentence for each unusual day of a forecast, from its drivers."""

import numpy as np
import pandas as pd

from ..schemas.columns import WEATHER
from .features.table import area_rows
from .models.auto.drivers import CLOSURES, HOLIDAYS, SCHOOL_HOLIDAYS, WEATHER_RISK
from .models.events import EVENT
from .models.totals import USUAL

UNUSUAL = 0.15  # Of a usual day's rides. A day's own error is hardly less.
MOST_REASONS, LEAST_SHARE = 2, 0.3  # A second reason must weigh that share of the first.
PLEASANT_CELSIUS = 28  # Above it, a temperature that costs rides is heat.
WET_MM = 0.5  # In a day.
WITH_RAIN = ["weather", "humidity", "cloudcover", "visibility", "solar"]  # On a wet day they tell of the same rain.
FIXED = {CLOSURES: "closures", SCHOOL_HOLIDAYS: "school holidays", WEATHER_RISK: "the chance of other weather"}


def explain_days(drivers: pd.DataFrame, features: pd.DataFrame) -> tuple[str, ...]:
    """Such as "Tuesday is 66% below a usual Tuesday: 23 mm of rain". A part of a day counts as that day."""
    if drivers.empty:
        return ()
    factors = drivers.pivot(index="datetime", columns="driver", values="factor")
    conditions = area_rows(features).set_index("datetime").reindex(factors.index)
    dates = pd.DatetimeIndex(factors.index).tz_localize(None).normalize()
    one_week, sentences = dates.nunique() <= 7, []
    for date in dates.unique():
        day, given = factors[dates == date], conditions[dates == date]
        usual, count = day[USUAL].sum(), day.prod(axis=1).sum()
        if usual > 0 and abs(change := count / usual - 1) >= UNUSUAL:
            reasons = " and ".join(_word(name, given, change > 0) for name in _rank_drivers(day, given, change > 0))
            way, name = "above" if change > 0 else "below", f"{date:%A}" + f" {date.day} {date:%B}" * (not one_week)
            sentences.append(f"{name} is {abs(change):.0%} {way} a usual {date:%A}: {reasons}")
    return tuple(sentences)


def _rank_drivers(day: pd.DataFrame, given: pd.DataFrame, up: bool) -> list[str]:
    """Those that move the day its way, the strongest first."""
    effects = np.log(day.drop(columns=USUAL).mul(day[USUAL], axis=0).sum().clip(1e-9) / day[USUAL].sum())
    effects = pd.Series(effects) * (1 if up else -1)
    if not up and "precipitation" in effects and given["precipitation"].sum() >= WET_MM:
        effects = effects.rename(dict.fromkeys(WITH_RAIN, "precipitation")).groupby(level=0).sum()
    effects = effects.nlargest(MOST_REASONS)
    return effects.index[effects >= LEAST_SHARE * effects.iloc[0]].tolist()


def _word(driver: str, given: pd.DataFrame, up: bool) -> str:
    if driver == HOLIDAYS:
        return "a holiday" if given["holiday"].any() else "the days around a holiday"
    if driver not in WEATHER:
        return FIXED.get(driver, driver.removeprefix(EVENT))
    values = given[driver].dropna() if driver in given else given.index[:0].to_series()
    if values.empty:
        return "the weather of the days around it"
    if driver in ("precipitation", "snowfall"):
        amount, what = (f"{values.sum():.0f}" if values.sum() >= 2 else f"{values.sum():.1f}"), WEATHER[driver].unit
        name = "rain" if driver == "precipitation" else "snow"
        if values.sum() < WET_MM or up:
            return f"less {name} than usual" if up else f"{name} before or after it"
        return f"{amount} {what} of {name}"
    if driver == "temp":
        feel = "milder" if up else "hotter" if values.max() > PLEASANT_CELSIUS else "colder"
        return f"{feel} than usual, with {'a high' if len(values) > 1 else 'a mean'} of {round(values.max())} °C"
    if driver == "windspeed":
        return f"wind of {values.mean():.0f} km/h"
    if driver in ("humidity", "cloudcover"):
        return f"{values.mean():.0f}% {WEATHER[driver].label.lower()}"
    return "fair weather" if up else "poor weather"
