"""Parse dates and times, as people, spreadsheets and databases write them, into naive timestamps."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ...schemas.errors import InputError
from .cells import Column, factorize, is_numeric, pc, read_numbers

_CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\.?|uhr|h)?"
)
_RANGE_END = r"(?:\s*(?:\s-|–|to)\s*\d{1,2}:\d\d(?::\d\d)?\s*(?:[ap]m)?)?"
_GAP = r"(?:\s*[-/.,]\s*|\s+|[年月년월]\s*)"
_STAMP = (
    r"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    rf"(?P<a>\d{{1,4}}|\pL{{3,}})(?:st|nd|rd|th)?(?P<gap>{_GAP})(?P<b>\d{{1,2}}|\pL{{3,}})(?:st|nd|rd|th)?{_GAP}"
    rf"(?P<c>\d{{4}}|\d{{1,2}})[.日일]?(?:(?:t|_|,?\s+(?:at\s+)?){_CLOCK}{_RANGE_END})?"
    r"\s*(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<east>\d\d?):?(?P<past>\d\d)?(?:\s*utc)?)?$"
)
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[t ]?(\d\d(?::?\d\d){0,2})(z?))?$"
_LOOKS_DATED = re.compile(_STAMP.replace(r"\pL", r"[^\W\d]") + "|" + _COMPACT, re.IGNORECASE)
_MONTHS = (
    "jan ene gen jän|feb fév fev|mar mär mrz|apr avr abr|may mai mag mei|jun juin giu|"
    "jul juil lug|aug aoû ago|sep set|oct okt ott out|nov|dec dez déc dic"
)
MONTHS = {name: number for number, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()}
NOT_A_TIME = np.datetime64("NaT", "us")
EXCEL_EPOCH = np.datetime64("1899-12-30", "us")
EXCEL_DAYS = (30_000, 80_000)  # 1982 to 2119.
UNIX_SECONDS = (5e8, 5e9)  # 1985 to 2128.
LAST_SHORT_YEAR = 68  # As in POSIX: 68 is 2068, and 69 is 1969.


@dataclass(frozen=True)
class Clock:
    """A column of times. Row `i` shows `wall[codes[i]]`, which is NaT if the cell holds no time."""

    codes: np.ndarray
    wall: np.ndarray
    offsets: np.ndarray | None = None  # Seconds east of UTC for each of `wall`; NaN where the cell does not say.
    zone: str | None = None  # Where the column's type names one.
    day_first: bool | None = None  # Where the order had to be decided.


def looks_dated(cell: str) -> bool:
    """
    >>> [looks_dated(cell) for cell in ("Mar 6, 2019 4:45 AM", "1.2.24", "12:30", "1.234", "Rides in 2024")]
    [True, True, False, False, False]
    """
    found = _LOOKS_DATED.match(cell.strip())
    return bool(found) and all(not word or word.isdigit() or _find_month(word) > 0 for word in found.group("a", "b"))


def read_clock(column: Column, day_first: bool | None, where: str) -> Clock:
    """`day_first` is used only where the values do not tell; `where` starts an error message."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _read_typed(column)
    if not is_numeric(column) and (plain := _read_iso(column)):
        return plain
    codes, texts = factorize(column.cast(pa.string()) if is_numeric(column) else column)
    texts = texts.str.lower().str.replace("[\u00a0\u202f]", " ", regex=True)
    spelled = texts.str.replace(_COMPACT, r"\1-\2-\3 \4\5", regex=True).str.strip()
    fields = _extract(spelled, _STAMP)
    days, decided = _read_days(fields, texts, day_first, where)
    wall = days + _to_duration(_read_seconds(fields))
    east = _to_numbers(fields["east"]) * 3600 + np.nan_to_num(_to_numbers(fields["past"])) * 60
    offsets = np.where(fields["sign"] == "-", -east, np.where((fields["utc"] != "") & np.isnan(east), 0, east))
    if np.isnat(wall).mean() > 0.5:
        wall, offsets = _read_serials(texts, wall, offsets)
    return Clock(codes, wall, None if np.isnan(offsets).all() else offsets, day_first=decided)


def read_time_of_day(column: Column) -> tuple[np.ndarray, bool]:
    """Each cell's seconds since midnight, and whether the hours were numbered 1 to 24, by their ends."""
    codes, texts = factorize(column)
    texts = texts.str.lower().str.replace("[\u00a0\u202f]", " ", regex=True)
    numbers = read_numbers(pa.chunked_array([pa.array(texts)]), None).values
    known = numbers[~np.isnan(numbers)]
    if len(known) and known.max() < 1 and known.min() >= 0:  # A spreadsheet keeps a time as a fraction of a day.
        return np.round(numbers * 86400)[codes], False
    texts = texts.str.replace(r"^(?:1899|1900|1970)-\d\d-\d\d[ t]|[.,]0$", "", regex=True)
    if len(known) and np.median(known) >= 100:  # 0, 100, ... 2300
        texts = texts.where(texts == "", texts.str.zfill(4))
    fields = _extract(texts, rf"^{_CLOCK}(?:\s*(?:-|–|to)\s*\d.*)?$")
    seconds = np.where(fields["hour"] == "", np.nan, _read_seconds(fields))
    by_ends = bool((seconds == 86400).any() and np.nanmin(seconds) == 3600)
    return (seconds - 3600 * by_ends)[codes], by_ends


def add_seconds(clock: Clock, seconds: np.ndarray) -> Clock:
    """Dates with each row's time of day."""
    places, distinct = pd.factorize(seconds, use_na_sentinel=False)
    codes, pairs = pd.factorize(clock.codes.astype(np.int64) * len(distinct) + places)
    wall = clock.wall[pairs // len(distinct)] + _to_duration(distinct[pairs % len(distinct)])
    return replace(clock, codes=codes, wall=wall, offsets=None)


def join_date(year: Column, month: Column, day: Column) -> Column:
    return pc.binary_join_element_wise(*(part.cast(pa.string()) for part in (year, month, day)), "-")


def _read_typed(column: Column) -> Clock:
    zone = getattr(column.type, "tz", None)
    codes, distinct = pd.factorize(column.cast(pa.timestamp("us", zone), safe=False).to_numpy().view(np.int64))
    times = distinct.view("datetime64[us]")
    if zone is None:
        return Clock(codes.astype(np.int32), times)
    local = pd.DatetimeIndex(pa.array(times, pa.timestamp("us", zone)).to_pandas())
    wall = local.tz_localize(None).to_numpy("datetime64[us]")
    named = None if zone[0] in "+-" else zone
    return Clock(codes.astype(np.int32), wall, (wall - times) / np.timedelta64(1, "s"), named)


def _read_iso(column: Column) -> Clock | None:
    """Arrow reads a column of plain ISO times some twenty times faster than a pattern does."""
    try:
        blank = pc.equal(column, "")
        times = (pc.if_else(blank, None, column) if pc.any(blank).as_py() else column).cast(pa.timestamp("us"))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    wall = times.to_numpy()
    if (wall[:1000].view(np.int64) % 60_000_000).any():  # Times with seconds hardly repeat.
        return Clock(np.arange(len(wall), dtype=np.int32), wall)
    return _read_typed(times)


def _extract(texts: pd.Series, pattern: str) -> pd.DataFrame:
    found = pc.extract_regex(pa.array(texts), pattern)
    return pd.DataFrame(
        {field.name: pd.Series(pc.struct_field(found, field.name).fill_null(""), dtype="str") for field in found.type}
    )


def _to_numbers(texts: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(texts)
    return pd.to_numeric(pd.Series(distinct).str.replace(",", "."), errors="coerce").to_numpy(float)[codes]


def _to_duration(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def _find_month(word: str) -> float:
    return MONTHS.get(word[:4].lower()) or MONTHS.get(word[:3].lower(), np.nan)


def _read_seconds(fields: pd.DataFrame) -> np.ndarray:
    hour, minute, second = (np.nan_to_num(_to_numbers(fields[name])) for name in ("hour", "minute", "second"))
    twelve = (fields["half"] != "").to_numpy() & (hour <= 12)
    hour = np.where(twelve, hour % 12 + 12 * (fields["half"] == "p").to_numpy(), hour)
    seconds = hour * 3600 + minute * 60 + second
    return np.where((seconds <= 86400) & (minute < 60) & (second < 61), seconds, np.nan)


def _read_days(
    fields: pd.DataFrame, texts: pd.Series, day_first: bool | None, where: str
) -> tuple[np.ndarray, bool | None]:
    a, b, c = (_to_numbers(fields[name]) for name in "abc")
    named_a, named_b = (_read_month_names(fields[name]) for name in "ab")
    year_first = (fields["a"].str.len() == 4).to_numpy() & ~np.isnan(a)
    year = np.where(fields["c"].str.len() <= 2, _widen_year(c), c)
    days = np.select(
        [year_first, ~np.isnan(named_a), ~np.isnan(named_b)],
        [_make_days(a, np.fmax(b, named_b), c), _make_days(year, named_a, b), _make_days(year, named_b, a)],
        NOT_A_TIME,
    )
    open_ = ~year_first & ~np.isnan(a + b + c)
    if not open_.any():
        return days, None

    by_day, by_month = _make_days(year, b, a)[open_], _make_days(year, a, b)[open_]
    by_year = _make_days(_widen_year(a), b, c)[open_]
    fits = [int((~np.isnat(reading)).sum()) for reading in (by_day, by_month, by_year)]
    # 24-01-05, 24-01-06, ... read with the year last would lie years apart.
    if fits[2] >= max(*fits[:2], 1) and _measure_span(by_year) * 2 < min(map(_measure_span, (by_day, by_month))):
        days[open_] = by_year
        return days, None
    if fits[0] != fits[1]:
        day_first = fits[0] > fits[1]
    elif day_first is None and fields["gap"][open_].str.startswith(".").all():
        day_first = True  # No country writes the month first with dots.
    elif day_first is None and (unclear := ~np.isnat(by_day) & (by_day != by_month)).any():
        first = int(unclear.argmax())
        raise InputError(
            f"{where}: '{texts[open_].iloc[first]}' can be {pd.Timestamp(by_day[first]):%d %B} or "
            f"{pd.Timestamp(by_month[first]):%d %B}, and no other date tells which.\n"
            "Add --day-first or --month-first (the setting `day_first`)."
        )
    if year_first.any() and c[year_first].max() <= 12 < np.fmax(a, b)[open_].min():
        _check_unswapped(days[year_first], (by_day if day_first else by_month), where)
    days[open_] = by_day if day_first else by_month
    return days, day_first


def _check_unswapped(converted: np.ndarray, left: np.ndarray, where: str) -> None:
    """A spreadsheet in another locale converts the dates up to the 12th, wrongly, and leaves the others as text."""
    month = np.timedelta64(31, "D")
    if np.nanmin(converted) < np.nanmin(left) - month or np.nanmax(converted) > np.nanmax(left) + month:
        raise InputError(
            f"{where}: the days up to the 12th are dates and the later ones are text, so a spreadsheet has "
            "probably swapped days and months.\nUse the file as it was before it was opened there."
        )


def _read_month_names(words: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(words)
    return np.array([_find_month(word) for word in distinct], float)[codes]


def _widen_year(year: np.ndarray) -> np.ndarray:
    return year + np.where(year <= LAST_SHORT_YEAR, 2000, 1900)


def _make_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    valid = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.where(valid, day - 1, 0).astype(np.int64)
    return np.where(valid & (days.astype("datetime64[M]") == months), days.astype("datetime64[us]"), NOT_A_TIME)


def _measure_span(days: np.ndarray) -> float:
    known = days[~np.isnat(days)]
    return float(np.ptp(known.view(np.int64))) if len(known) else np.inf


def _read_serials(texts: pd.Series, wall: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Excel's days since 1900, and Unix seconds or milliseconds, where the cell held no date."""
    numbers = np.where(np.isnat(wall), read_numbers(pa.chunked_array([pa.array(texts)]), None).values, np.nan)
    excel = (numbers > EXCEL_DAYS[0]) & (numbers < EXCEL_DAYS[1])
    seconds = np.where(numbers > UNIX_SECONDS[1], numbers / 1000, numbers)
    unix = (seconds > UNIX_SECONDS[0]) & (seconds < UNIX_SECONDS[1])
    wall = np.where(excel, EXCEL_EPOCH + _to_duration(np.round(np.where(excel, numbers, 0) * 86400)), wall)
    wall = np.where(unix, np.datetime64(0, "us") + _to_duration(np.where(unix, seconds, 0)), wall)
    return wall, np.where(unix, 0, offsets)
