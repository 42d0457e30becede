"""Check that two tables of weather are in the same units. Only differences that no weather makes are refused."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ..parsing.units import UNITS

SEASON_DAYS = 30  # To each side: the days of any year with which a day is compared.
FEWEST_DAYS = 3
WARMER_THAN_ANY_SPELL = 22  # °C, between the medians of a spell and of its season.
NEAR = 10  # °C, between the same, once °F are converted.
SAMPLE_ROWS = 200_000
# How many times higher or lower a high reading may be than in the same season. Units differ by more.
RATIOS = {"windspeed": 3.0, "humidity": 10, "visibility": 80, "solar": 30}


def check_same_units(history_weather: pd.DataFrame, other_weather: pd.DataFrame, name: str) -> None:
    """Raise an InputError that names the first column of the file `name` whose unit is not the history's."""
    for column in ("temp", "atemp", "dewpoint", *RATIOS):
        if column not in history_weather or column not in other_weather:
            continue
        history, other = _sample(history_weather, column), _sample(other_weather, column)
        if history.empty or other.empty:
            continue
        tests = {"a unit that differs": _is_scaled(RATIOS[column])} if column in RATIOS else TEMPERATURE_TESTS
        for cause, test in tests.items():
            if found := _compare(history, other, test):
                unit = "F" if "°F" in cause else "UNIT"
                target = "HISTORY_FILE" if "history" in cause else name
                mend = f"State the unit in the header, or add --unit '{target}:{column}={unit}'"
                raise InputError(
                    f"{name}, column `{column}`: values around {found[1]:.3g}, where the history has {found[0]:.3g} "
                    f"at that time of year. That looks like {cause}.\n"
                    f"{mend if column in UNITS else 'Convert it'}; --column {column}= leaves the column out."
                )


Test = Callable[[pd.Series, pd.Series], bool]


def _sample(weather: pd.DataFrame, column: str) -> pd.Series:
    """Known readings, by day of the year."""
    rows = np.flatnonzero(weather[column].notna())
    some = weather.iloc[rows[:: max(1, len(rows) // SAMPLE_ROWS)]]
    return pd.Series(some[column].to_numpy(), some["datetime"].dt.day_of_year.to_numpy())


def _compare(history: pd.Series, other: pd.Series, test: Test) -> tuple[float, float] | None:
    """The two medians, if most of the fortnights that history has seen fail the test."""
    failed, compared = [], 0
    for _, spell in other.groupby(other.index.to_numpy() // 14):
        apart = np.abs((history.index.to_numpy() - np.median(spell.index.to_numpy()) + 183) % 366 - 183)
        season = history[apart <= SEASON_DAYS]
        if season.index.nunique() >= FEWEST_DAYS:
            compared += len(spell)
            failed += [(season, spell)] if test(season, spell) else []
    if sum(len(spell) for _, spell in failed) * 2 <= compared or not _lasts(test, other):
        return None
    return float(failed[0][0].median()), float(failed[0][1].median())


def _lasts(test: Test, other: pd.Series) -> bool:
    """A day may be calm, stormy or foggy beyond any ratio; several days are not."""
    return test in (_is_fahrenheit, _is_celsius) or other.index.nunique() > FEWEST_DAYS


def _is_fahrenheit(celsius: pd.Series, other: pd.Series) -> bool:
    usual, found = celsius.median(), other.median()
    return found - usual > WARMER_THAN_ANY_SPELL and abs((found - 32) / 1.8 - usual) < max(NEAR, (found - usual) / 2.5)


def _is_celsius(fahrenheit: pd.Series, other: pd.Series) -> bool:
    # A cold snap can take 25 °C off a mild month, but that month's median is not above 33.
    return fahrenheit.median() > 33 and _is_fahrenheit(other, fahrenheit)


def _is_normalized(season: pd.Series, other: pd.Series) -> bool:
    return bool(other.between(0, 1).mean() > 0.98 and other.nunique() > 2 and season.between(0, 1).mean() < 0.5)


def _is_scaled(ratio: float) -> Test:
    def test(season: pd.Series, other: pd.Series) -> bool:
        usual, found = season.quantile(0.9), other.quantile(0.9)
        return bool(min(usual, found) > 0 and not 1 / ratio < found / usual < ratio)

    return test


TEMPERATURE_TESTS: dict[str, Test] = {
    "°F": _is_fahrenheit,
    "°C, and the history like °F": _is_celsius,
    "a scale from 0 to 1": _is_normalized,
}
