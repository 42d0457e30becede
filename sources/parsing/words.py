"""Columns of words or codes: weather classes, holidays, seasons, and yes or no. NaN is what is not understood."""

import numpy as np
import pandas as pd

from .cells import is_absent

# The first class whose pattern matches wins. The classes are those of the Kaggle and UCI tables.
WEATHER_WORDS = (
    (4, r"(heavy|violent|extreme|intense).*(rain|snow|shower|thunder)|hail|ice pellets|blizzard|freezing rain|tornado"),
    (3, r"rain|drizzle|shower|snow|sleet|thunder|storm|squall|flurr"),
    (1, r"(few|partly|partially|scattered).*cloud"),
    (2, r"cloud|overcast|mist|fog|haz[ey]|smoke|dust"),
    (1, r"clear|sun|fair|fine"),
)
# WMO code table 4677, as weather services abridge it. Each pair is the first code of a range, and its class.
WMO_CLASSES = ((0, 1), (3, 2), (50, 3), (65, 4), (68, 3), (75, 4), (76, 3), (82, 4), (83, 3), (86, 4), (91, 3), (96, 4))
SEASON_WORDS = ((1, "winter"), (2, "spring|frühling"), (3, "summer|sommer"), (4, "autumn|fall|herbst"))
YES = r"yes|y|true|t|ja|oui|s[ií]|wahr|vrai|x"
NO = r"no|n|false|f|nein|non|falsch|faux"
NO_HOLIDAY = r"(no|not|non)\b.*|kein.*|(work|week|regular|normal|ordinary)(ing)? ?(day|end)?"


def classify_weather(texts: pd.Series) -> np.ndarray:
    """
    >>> classify_weather(pd.Series(["Light rain", "Broken clouds", "few clouds", "Heavy snow", "Windy"]))
    array([ 3.,  2.,  1.,  4., nan])
    """
    return _look_up(texts.str.lower().str.replace(r"\b(no|without) \w+", "", regex=True), WEATHER_WORDS)


def classify_wmo(codes: np.ndarray) -> np.ndarray:
    firsts, classes = np.array(WMO_CLASSES).T
    return np.where((codes >= 0) & (codes < 100), classes[np.searchsorted(firsts, codes, "right") - 1], np.nan)


def read_seasons(texts: pd.Series) -> np.ndarray:
    return _look_up(texts, SEASON_WORDS)


def read_yes_no(texts: pd.Series) -> np.ndarray:
    return _look_up(texts, ((1, f"^(?:{YES})$"), (0, f"^(?:{NO})$")))


def read_workdays(texts: pd.Series) -> np.ndarray:
    words = ((0, f"^(?:{NO})$|^no[nt]?\\b|weekend|holiday"), (1, f"^(?:{YES})$|work|weekday"))
    return _look_up(texts, words)


def read_holidays(texts: pd.Series) -> np.ndarray:
    """Any name is a holiday, and a blank among names is none."""
    none = texts.str.lower().str.fullmatch(f"{NO}|{NO_HOLIDAY}").to_numpy() | is_absent(texts)
    return np.where(none, 0.0, 1.0)


def _look_up(texts: pd.Series, table: tuple[tuple[int, str], ...]) -> np.ndarray:
    found = [texts.str.lower().str.count(pattern) > 0 for _, pattern in table]
    return np.select(found, [float(value) for value, _ in table], np.nan)
