"""Parse dates and times into naive timestamps.

A cell is split into its date, time of day and offset. pandas reads the dates, in a format chosen once for the column.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from ...schemas.errors import InputError
from .cells import Column, factorize, is_numeric, pc, read_numbers

_TIME = (
    r"(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\.?|uhr|h)?(?:\s*(?:\s-|–|to)\s*\d{1,2}:\d\d(?::\d\d)?\s*(?:[ap]m)?)?"
)
_GAP = r"(?:st|nd|rd|th)?(?:\s*[-/.,]\s*|\s+|[年月년월]\s*)"
_STAMP = (
    rf"^'?(?:\pL+\.?,?\s+)??(?P<date>(?:\d{{1,4}}|\pL{{3,}}){_GAP}(?:\d{{1,2}}|\pL{{3,}}){_GAP}(?:\d{{4}}|\d{{1,2}}))"
    rf"[.日일]?(?:(?:t|_|,?\s+(?:at\s+)?){_TIME})?"
    r"\s*(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<east>\d\d?):?(?P<past>\d\d)?(?:\s*utc)?)?$"
)
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[t ]?(\d\d(?::?\d\d){0,2})(z?))?$"
_LOOKS_DATED = re.compile(_STAMP.replace(r"\pL", r"[^\W\d]") + "|" + _COMPACT, re.IGNORECASE)
MONTHS = "jan|ene|gen|jän feb|fév|fev mar|mär|mrz apr|avr|abr may|mai|mag|mei jun|juin|giu jul|juil|lug aug|aoû|ago"
MONTHS += " sep|set oct|okt|ott|out nov dec|dez|déc|dic"
CLEAR_FORMATS = ("%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y", "%b-%d-%y")
ORDERS = {True: ("%d-%m-%Y", "%d-%m-%y"), False: ("%m-%d-%Y", "%m-%d-%y"), None: ("%y-%m-%d",)}  # By `day_first`.
EXCEL_EPOCH, EXCEL_DAYS = pd.Timestamp("1899-12-30"), (30_000, 80_000)  # 1982 to 2119.
STEPS_A_DAY = (24, 48, 96)  # Of a column that numbers a day's hours, half hours or quarters.
UNIX_SECONDS = (5e8, 5e9)  # 1985 to 2128.


class DayOrderError(InputError):
    """Neither the dates nor the settings say whether the day or the month comes first."""


@dataclass(frozen=True)
class Clock:
    """A column of times. Row `i` shows `wall[codes[i]]`, which is NaT if the cell holds no time."""

    codes: np.ndarray
    wall: np.ndarray
    offsets: np.ndarray | None = None  # Seconds east of UTC for each of `wall`; NaN where the cell does not say.
    zone: str | None = None  # Where the column's type names one.
    day_first: bool | None = None  # Where the order had to be decided.


@lru_cache(4096)  # A sheet's first cells are looked at again and again.
def looks_dated(cell: str) -> bool:
    """
    >>> [looks_dated(cell) for cell in ("Mar 6, 2019 4:45 AM", "1.2.24", "12:30", "1.234", "Rides in 2024")]
    [True, True, False, False, False]
    """
    found = _LOOKS_DATED.match(cell.strip())
    words = re.findall(r"[^\W\d]{3,}", (found and found["date"]) or "")
    return bool(found) and all(re.match(MONTHS.replace(" ", "|"), word.lower()) for word in words)


def read_clock(column: Column, day_first: bool | None, where: str, date_format: str | None = None) -> Clock:
    """`day_first` holds unless the dates contradict it. `where` starts an error message."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _read_typed(column)
    if not (is_numeric(column) or date_format) and (plain := _read_iso(column)):
        return plain
    codes, texts = factorize(column.cast(pa.string()) if is_numeric(column) else column)
    if date_format:  # It need not be that of every file.
        times = pd.to_datetime(texts, format=date_format, errors="coerce", utc="%z" in date_format)
        if times.notna().to_numpy()[codes].mean() > 0.5:
            offsets = np.zeros(len(times)) if times.dt.tz else None
            return Clock(codes, times.dt.tz_localize(None).to_numpy("datetime64[us]"), offsets)
    fields = _extract(texts.str.lower().str.replace(_COMPACT, r"\1-\2-\3 \4\5", regex=True).str.strip(), _STAMP)
    places, dates = pd.factorize(fields["date"])
    days, day_first = _read_dates(pd.Series(dates), np.bincount(places[codes], minlength=len(dates)), day_first, where)
    wall = days.to_numpy("datetime64[us]")[places] + _to_duration(_read_seconds(fields))
    if np.isnat(wall)[codes].mean() > 0.5 and (serials := _read_serials(codes, texts)):
        return serials
    east = _to_numbers(fields["east"]) * 3600 + np.nan_to_num(_to_numbers(fields["past"])) * 60
    offsets = np.where(fields["sign"] == "-", -east, np.where((fields["utc"] != "") & np.isnan(east), 0, east))
    return Clock(codes, wall, None if np.isnan(offsets).all() else offsets, day_first=day_first)


def read_time_of_day(column: Column) -> np.ndarray:
    """Each cell's seconds since midnight."""
    codes, texts = factorize(column)
    numbers = read_numbers(pa.chunked_array([pa.array(texts)]), None).values
    known = numbers[~np.isnan(numbers)]
    if len(known) and known.max() < 1 and known.min() >= 0:  # A spreadsheet keeps a time as a fraction of a day.
        return np.round(numbers * 86400)[codes]
    if len(known) in STEPS_A_DAY[1:] and known.min() <= 1 and np.ptp(known) + 1 == len(known):
        return ((numbers - known.min()) * 86400 / len(known))[codes]
    extras = r"^(?:1899|1900|1970)-\d\d-\d\d[ t]|[.,]0$|\s*utc$|\s*[-–]\s*\d.*"
    texts = texts.str.lower().str.replace(extras, "", regex=True)
    if len(known) and np.median(known) >= 100:  # 0, 100, ... 2300
        texts = texts.where(texts == "", texts.str.zfill(4))
    fields = _extract(texts, f"^{_TIME}$")
    return np.where(fields["hour"] == "", np.nan, _read_seconds(fields))[codes]


def add_seconds(clock: Clock, seconds: np.ndarray) -> Clock:
    """Dates with each row's time of day."""
    codes, wall = pd.factorize(clock.wall[clock.codes] + _to_duration(seconds), use_na_sentinel=False)
    return replace(clock, codes=codes, wall=np.asarray(wall), offsets=None)


def join_date(year: Column, month: Column, day: Column) -> Column:
    parts = (pc.replace_substring_regex(part.cast(pa.string()), r"^ +|\.0$", "") for part in (year, month, day))
    return pc.binary_join_element_wise(*parts, "-")


def _read_typed(column: Column) -> Clock:
    zone = getattr(column.type, "tz", None)
    codes, distinct = pd.factorize(column.cast(pa.timestamp("us", zone), safe=False).to_numpy().view(np.int64))
    times = distinct.view("datetime64[us]")
    if zone is None:
        return Clock(codes.astype(np.int32), times)
    wall = pc.local_timestamp(pa.array(times, pa.timestamp("us", zone))).to_numpy(zero_copy_only=False)
    offsets = (wall - times) / np.timedelta64(1, "s")
    return Clock(codes.astype(np.int32), wall, offsets, None if zone[0] in "+-" else zone)


def _read_iso(column: Column) -> Clock | None:
    """Arrow reads a column of plain ISO times some twenty times faster than a pattern does."""
    try:
        blank = pc.less_equal(pc.binary_length(column.cast(pa.string())), len("NULL"))
        times = (pc.if_else(blank, None, column) if pc.any(blank).as_py() else column).cast(pa.timestamp("us"))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None
    wall = times.to_numpy()
    has_seconds = (wall[:1000].view(np.int64) % 60_000_000).any()  # Such times hardly repeat.
    return Clock(np.arange(len(wall), dtype=np.int32), wall) if has_seconds else _read_typed(times)


def _read_dates(texts: pd.Series, rows: np.ndarray, given: bool | None, where: str) -> tuple[pd.Series, bool | None]:
    """Distinct dates, each on so many `rows`, and whether the day comes first if that had to be decided."""
    plain = texts.str.replace(rf"(\d){_GAP}|[-/.,\s]+", r"\1-", regex=True)
    for names in MONTHS.split():
        plain = plain.str.replace(rf"(^|-)(?:{names})[^-]*", rf"\1{names[:3]}", regex=True)
    clear = _parse(plain, CLEAR_FORMATS)
    readings = {order: _parse(plain.where(clear.isna()), formats) for order, formats in ORDERS.items()}
    fits = {order: rows[dates.notna()].sum() for order, dates in readings.items()}
    if not any(fits.values()):
        return clear, None
    # The wrong order scatters the days of a month over the year.
    spans = {order: (dates.max() - dates.min()).days + 1 for order, dates in readings.items() if fits[order]}
    density = {order: readings[order].nunique() / days for order, days in spans.items()}
    if fits[None] >= max(fits.values()) and density[None] > 2 * max(density.get(True, 0), density.get(False, 0)):
        return clear.fillna(readings[None]), None
    order, lead = bool(fits[True] > fits[False]), abs(fits[True] - fits[False])
    shown = (lead > (given is not None) and density[order] >= density.get(not order, 0)) or not fits[not order]
    if given is None and texts[readings[True].notna()].str.match(r"\d+\.").all():
        given = True  # No country writes the month first with dots.
    unclear = readings[True].notna() & readings[False].notna() & (readings[True] != readings[False])
    if not shown and given is None and unclear.any():
        first = int(unclear.argmax())
        raise DayOrderError(
            f"{where}: '{texts[first]}' can be {readings[True][first]:%d %B} or {readings[False][first]:%d %B}, and "
            "no other date tells which.\nAdd --day-first or --month-first (the setting `day_first`)."
        )
    chosen = order if shown or given is None else given
    dates, month = readings[chosen], pd.Timedelta(days=31)
    # A spreadsheet in another locale converts the dates up to the 12th, wrongly, and leaves the others as text.
    scattered = not clear.dropna().between(dates.min() - month, dates.max() + month).all()
    if clear.dt.day.max() <= 12 < dates.dt.day.min() and scattered:
        raise InputError(
            f"{where}: the days up to the 12th are dates and the later ones are text, so a spreadsheet has "
            "probably swapped days and months.\nUse the file as it was before it was opened there."
        )
    return clear.fillna(dates), chosen if shown else given


def _parse(texts: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    def parse(form: str) -> pd.Series:
        dates = pd.to_datetime(texts, format=form, errors="coerce").dt.as_unit("us")
        far_ahead = ("%y" in form) & (dates.dt.year > pd.Timestamp.now().year + 10)  # Then 60 is 1960.
        return dates.mask(far_ahead, dates - pd.DateOffset(years=100)) if far_ahead.any() else dates

    return reduce(pd.Series.fillna, map(parse, formats))


def _read_serials(codes: np.ndarray, texts: pd.Series) -> Clock | None:
    """Excel's days since 1900, or Unix seconds, milliseconds, microseconds or nanoseconds."""
    numbers = pd.Series(read_numbers(pa.chunked_array([pa.array(texts)]), None).values)
    if (days := numbers.where(numbers.between(*EXCEL_DAYS))).count() * 2 > numbers.count():
        return Clock(codes, (EXCEL_EPOCH + pd.to_timedelta((days * 86400).round(), "s")).to_numpy("datetime64[us]"))
    for scale in (1, 1e3, 1e6, 1e9):
        if (seconds := (numbers / scale).where((numbers / scale).between(*UNIX_SECONDS))).count() * 2 > numbers.count():
            return Clock(codes, np.datetime64(0, "us") + _to_duration(seconds.to_numpy()), np.zeros(len(texts)))
    return None


def _extract(texts: pd.Series, pattern: str) -> pd.DataFrame:
    found = pc.extract_regex(pa.array(texts.str.replace("[\u00a0\u202f]", " ", regex=True)), pattern)
    return pa.table(found.flatten(), [part.name for part in found.type]).to_pandas().fillna("").astype("str")


def _to_numbers(texts: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(texts)
    return pd.to_numeric(pd.Series(distinct).str.replace(",", "."), errors="coerce").to_numpy(float)[codes]


def _to_duration(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def _read_seconds(fields: pd.DataFrame) -> np.ndarray:
    hour, minute, second = (np.nan_to_num(_to_numbers(fields[name])) for name in ("hour", "minute", "second"))
    twelve = (fields["half"] != "").to_numpy() & (hour <= 12)
    seconds = np.where(twelve, hour % 12 + 12 * (fields["half"] == "p").to_numpy(), hour) * 3600 + minute * 60 + second
    return np.where((seconds <= 86400) & (minute < 60) & (second < 61), seconds, np.nan)
