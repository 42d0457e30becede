"""Check that two tables of weather are in the same units. Only differences that no weather makes are refused."""

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.times import DAY, WEEK
from ..parsing.units import FAHRENHEIT, TEMPERATURES, UNITS

SEASON_DAYS = 30  # To each side: the days of any year with which a day is compared.
FEWEST_DAYS = 3  # A day may be calm, stormy or foggy beyond any ratio; more days are not.
WARMER_THAN_ANY_SPELL = 19  # °C, between the medians of a spell and of its season.
NEAR = 10  # °C, between the same, once °F are converted.
SAMPLE_ROWS = 200_000
STEEPER_THAN_ANY_RISE = 17  # °C, from one reading to the next, and from the days before to the week after.
# How many times higher or lower a high reading may be than in the same season. Units differ by more.
RATIOS = {"windspeed": 3.0, "humidity": 10, "visibility": 80, "solar": 30}


def check_same_units(history_weather: pd.DataFrame, other_weather: pd.DataFrame, name: str) -> None:
    """Refuse a column of the file `name` whose unit differs in most of the fortnights that can be compared."""
    for column in (name for name in (*TEMPERATURES, *RATIOS) if name in history_weather and name in other_weather):
        history, other = _sample(history_weather, column), _sample(other_weather, column)
        lasting, compared, failed = other.index.nunique() > FEWEST_DAYS, 0, []
        for _, spell in other.groupby(other.index.to_numpy() // 14):
            apart = np.abs((history.index.to_numpy() - np.median(spell.index.to_numpy()) + 183) % 366 - 183)
            if (season := history[apart <= SEASON_DAYS]).index.nunique() >= FEWEST_DAYS:
                compared += len(spell)
                failed += [(spell, season, cause)] if (cause := _find_cause(column, season, spell, lasting)) else []
        if sum(len(spell) for spell, *_ in failed) * 2 > compared:
            spell, season, cause = failed[0]
            option = f"{'HISTORY_FILE' if 'history' in cause else name}:{column}={'F' if '°F' in cause else 'UNIT'}"
            mend = f"State the unit in the header, or add --unit '{option}'" if column in UNITS else "Convert it"
            raise InputError(
                f"{name}, column `{column}`: values around {spell.median():.3g}, where the history has "
                f"{season.median():.3g} at that time of year. That looks like {cause}.\n"
                f"{mend}; --column {column}= leaves the column out."
            )


def check_steady_unit(weather: pd.DataFrame, name: str) -> None:
    """Refuse temperatures that leap to °F and stay there. In a cold month, only the leap shows it."""
    for column in weather.columns.intersection(list(TEMPERATURES)):
        series = weather[["datetime", column]].tail(10 * SAMPLE_ROWS).groupby("datetime")[column].mean().dropna()
        rises = series.diff()[series.index.to_series().diff() <= 2 * DAY]
        steep = rises[rises > STEEPER_THAN_ANY_RISE]
        for time, rise in zip(pd.DatetimeIndex(steep.index), steep, strict=True):
            before, after = series[time - 2 * DAY : time].iloc[:-1], series[time : time + WEEK]
            lasts = len(after) > 2 and after.median() - before.median() > STEEPER_THAN_ANY_RISE
            if lasts and abs(FAHRENHEIT.convert(after.to_numpy())[0] - before.iloc[-1]) < min(rise / 2, NEAR):
                raise InputError(
                    f"{name}, column `{column}`: it leaps from {before.iloc[-1]:.3g} to {after.iloc[0]:.3g} on "
                    f"{time:%Y-%m-%d}, and stays there. That looks like °F after °C.\nConvert it, or state the unit of "
                    f"that file, as in --unit 'FILE:{column}=F'; --column {column}= leaves the column out."
                )


def _sample(weather: pd.DataFrame, column: str) -> pd.Series:
    """Known readings, by day of the year."""
    rows = np.flatnonzero(weather[column].notna())
    some = weather.iloc[rows[:: max(1, len(rows) // SAMPLE_ROWS)]]
    return pd.Series(some[column].to_numpy(), some["datetime"].dt.day_of_year.to_numpy())


def _find_cause(column: str, season: pd.Series, spell: pd.Series, lasting: bool) -> str | None:
    if column in RATIOS:
        low, high = sorted((season.quantile(0.9), spell.quantile(0.9)))
        return "a unit that differs" if lasting and low > 0 and high / low >= RATIOS[column] else None
    usual, found = season.median(), spell.median()
    if _is_fahrenheit(found, usual):
        return "°F"
    # A cold snap can take 25 °C off a mild month, but not off a hot one.
    if usual > 33 and _is_fahrenheit(usual, found):
        return "°C, and the history like °F"
    scaled = spell.between(0, 1).mean() > 0.98 and spell.nunique() > 2 and season.between(0, 1).mean() < 0.5
    return "a scale from 0 to 1" if lasting and scaled else None


def _is_fahrenheit(found: float, usual: float) -> bool:
    return found - usual > WARMER_THAN_ANY_SPELL and abs((found - 32) / 1.8 - usual) < max(NEAR, (found - usual) / 1.5)
