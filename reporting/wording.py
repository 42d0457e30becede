"""Format numbers, dates and codes as text for the pages."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime

import pandas as pd

from ..schemas.columns import WEATHER

UNDEFINED = "–"
SAME_WITHIN = 0.005  # A change that would be printed as 0%.
COPY_NAME = re.compile(r"(\d+-)?(history|\w+-query\.parquet)")  # Of a query, or of a URL that names no file.
METRIC_NAMES = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE", "rmsle": "RMSLE", "mape": "MAPE", "r2": "R²"}


def name_system(name: str | None, files: Iterable[str]) -> str:
    """The setting `name`, or else the first file of the history, unless bikecast made up that file's name."""
    first = next(iter(files), "")
    return name or ("" if COPY_NAME.fullmatch(first) else first)


def say_number(value: float | None) -> str:
    """Format with three significant digits, but keep every digit before the decimal point.

    >>> [say_number(value) for value in (12345.6, 31.24, 7.0, 0.04567, None)]
    ['12,346', '31.2', '7', '0.0457', '–']
    """
    if value is None or math.isnan(value):
        return UNDEFINED
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def say_share(share: float | None, decimals: int = 0) -> str:
    return UNDEFINED if share is None or math.isnan(share) else f"{share:z,.{decimals}%}"


def say_metric(name: str, value: float | None) -> str:
    """Format a metric with trailing zeros, so that a column lines up."""
    if name == "mape":
        return say_share(value, 1)
    if value is None or math.isnan(value) or abs(value) >= 99.95:
        return say_number(value)
    return f"{value:z.3f}" if name in ("rmsle", "r2") else f"{value:#.3g}"


def say_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say_unit(step: str) -> str:
    return "rides a day" if step == "day" else "rides an hour"


def say_column(name: str) -> str:
    return WEATHER[name].label if name in WEATHER else name


def say_change(value: float, reference: float) -> str:
    """Describe how a value compares with a reference. Neither may be negative.

    >>> [say_change(value, 10) for value in (6, 10, 12, 35)]
    ['40% lower than', 'about the same as', '20% higher than', '3.5 times as high as']
    """
    if abs(value - reference) <= SAME_WITHIN * reference:
        return "about the same as"
    if reference == 0:
        return "higher than"
    ratio = value / reference
    if ratio >= 2:
        return f"{ratio:,.1f} times as high as"
    return f"{abs(ratio - 1):.0%} {'higher' if ratio > 1 else 'lower'} than"


def say_short_date(time: pd.Timestamp) -> str:
    return f"{time.day} {time:%b}"


def say_day(time: pd.Timestamp) -> str:
    return f"{time:%a} {say_short_date(time)}"


def say_date(time: pd.Timestamp) -> str:
    return f"{time.day} {time:%b %Y}"


def say_time(time: pd.Timestamp, step: str) -> str:
    return f"{say_date(time)}, {time:%H:%M}" if step == "hour" else say_date(time)


def say_issue(issued: datetime, version: int, zone: str | None) -> str:
    """
    >>> say_issue(datetime.fromisoformat("2024-07-01T04:10+00:00"), 3, "Europe/Berlin")
    'Issued 1 Jul 2024, 06:10 CEST, by model version 3'
    """
    time = pd.Timestamp(issued).tz_convert(zone or "UTC")
    return f"Issued {say_time(time, 'hour')} {time:%Z}, by model version {version}"


def say_span(first: pd.Timestamp, last: pd.Timestamp) -> str:
    """Format a range of dates.

    >>> say_span(pd.Timestamp("2024-02-26"), pd.Timestamp("2024-03-03 23:00"))
    '26 Feb to 3 Mar 2024'
    """
    if first.date() == last.date():
        return say_date(first)
    start = say_short_date(first) if first.year == last.year else say_date(first)
    return f"{start} to {say_date(last)}"


def say_code(code: str) -> str:
    return code.replace("_", " ")


def say_params(params: Mapping[str, object]) -> str:
    shown = {name: say_number(value) if isinstance(value, float) else value for name, value in params.items()}
    return ", ".join(f"{name}={value}" for name, value in shown.items())


def say_shown(shown: int, total: int, which: str) -> str:
    """A note that says how much of a truncated table is shown; empty if all of it is."""
    return f"The {which} {shown} of {total:,}." if shown < total else ""


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
