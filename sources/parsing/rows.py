"""Read each row's time and station, and set aside the rows that are not data. Every kind of table starts here."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ...schemas.times import MAX_SPAN_YEARS
from ..files import limits
from ..files.sheets import Sheet
from ..layouts.names import OFFSET_KEY, UTC, simplify
from ..layouts.roles import Roles
from .cells import read_labels, read_numbers, read_texts, take_few
from .dates import Clock, add_seconds, join_date, read_clock, read_time_of_day
from .quarantine import Reason, Rejects

OVERLONG = Reason("more cells than the other rows", "Put quotes around cells that hold the delimiter.")
NO_TIME = Reason("not a date and time", "Mend those cells, or name the right column with --column datetime=NAME.")
STRAY = Reason("years away from the other rows", "Mend those dates.")
NOT_DATA = Reason("a heading, total or note")
STRAY_GAP_DAYS = 366
YEARS = (np.datetime64("1900", "us"), np.datetime64("2200", "us"))


@dataclass(frozen=True)
class Rows:
    sheet: Sheet
    roles: Roles
    clock: Clock
    stations: pd.Categorical | None
    rejects: Rejects
    notes: list[str]

    @property
    def series(self) -> np.ndarray:
        """Each row's station as a number."""
        return np.zeros(len(self.clock.codes), np.int8) if self.stations is None else self.stations.codes


def read_rows(sheet: Sheet, roles: Roles, settings: InputSettings, also: list[str]) -> Rows:
    """Load the columns that have a role, and `also` these; set aside the rows that have no usable time."""
    names = list(dict.fromkeys([*roles.columns.values(), *also]))
    sheet.load(names)
    notes: list[str] = []
    clock = _read_time(sheet, roles, settings, notes)
    rejects = Rejects(sheet, len(clock.codes))
    rejects.add(sheet.overlong, OVERLONG)
    time_name = roles["datetime" if "datetime" in roles else "year"]
    if len(timeless := np.flatnonzero(np.isnat(clock.wall)[clock.codes])):
        _sort_timeless(rejects, timeless, time_name, names)
    if (stray := _find_strays(clock, sheet.name)).any():
        rejects.add(stray[clock.codes], STRAY, time_name)
        clock = replace(clock, wall=np.where(stray, np.datetime64("NaT", "us"), clock.wall))
    stations = read_labels(sheet.column(roles["station"])) if "station" in roles else None
    if stations is not None and len(stations.categories) > limits.STATIONS:
        raise InputError(
            f"{sheet.name}: column `{roles['station']}` names {len(stations.categories):,} stations, and the limit is "
            f"{limits.STATIONS:,}.\nName the right column with --column station=NAME."
        )
    return Rows(sheet, roles, clock, stations, rejects, notes)


def choose_zone(clock: Clock, settings: InputSettings) -> str | None:
    """The system's zone. Offsets such as +02:00 name none, since they do not say when the clocks change."""
    in_utc = clock.offsets is not None and not np.nan_to_num(clock.offsets).any()
    return settings.timezone or clock.zone or ("UTC" if in_utc else None)


def describe_stations(rows: Rows) -> pd.DataFrame:
    """Stations: each one's newest name, and the median of its positions, since a bike's own GPS scatters."""
    labels = pd.Index([], dtype="str") if rows.stations is None else rows.stations.categories
    table = pd.DataFrame({"station": labels, "name": pd.Series(index=range(len(labels)), dtype="str")})
    table["latitude"] = table["longitude"] = np.nan
    if not len(labels) or not any(role in rows.roles for role in ("station_name", "latitude", "longitude")):
        return table
    chosen = np.flatnonzero(rows.rejects.kept & (rows.series >= 0))
    # A sample is enough for the busy stations; the last rows of each make sure of the quiet ones.
    last = np.full(len(labels), -1)
    last[rows.series[chosen]] = chosen
    chosen = np.union1d(chosen[:: max(1, len(chosen) // 10_000)], last[last >= 0])
    by_time = np.argsort(rows.clock.wall[rows.clock.codes[chosen]], kind="stable")
    owners = rows.series[chosen]
    if "station_name" in rows.roles:
        names = pd.Series(read_labels(take_few(rows.sheet.column(rows.roles["station_name"]), chosen))).astype("str")
        table["name"] = names.iloc[by_time].groupby(owners[by_time]).last().reindex(table.index).astype("str")
    for role, most in (("latitude", 90), ("longitude", 180)):
        if role in rows.roles:
            degrees = pd.Series(read_numbers(take_few(rows.sheet.column(rows.roles[role]), chosen), None).values)
            table[role] = degrees.where((degrees.abs() <= most) & (degrees != 0)).groupby(owners).median()
    return table


def _read_time(sheet: Sheet, roles: Roles, settings: InputSettings, notes: list[str]) -> Clock:
    if "datetime" in roles:
        name, dates = roles["datetime"], sheet.column(roles["datetime"])
    else:
        name, dates = roles["year"], join_date(*(sheet.column(roles[role]) for role in ("year", "month", "day")))
    clock = read_clock(dates, settings.day_first, f"{sheet.name}, column `{name}`")
    known = clock.wall[~np.isnat(clock.wall)]
    dates_only = not (known.view(np.int64) % 86_400_000_000).any()
    if dates_only and "hour" in roles:
        seconds, by_ends = read_time_of_day(sheet.column(roles["hour"]))
        if "minute" in roles and not np.nansum(seconds % 3600):
            seconds = seconds + 60 * read_numbers(sheet.column(roles["minute"])).values
        if by_ends:
            notes.append(f"`{roles['hour']}` runs from 1 to 24, so hour 1 is taken to start at midnight")
        clock, name = add_seconds(clock, seconds), f"{name} {roles['hour']}"
    elif dates_only and len(known) > 1:  # A day is a day, in whichever zone its midnight was written.
        return replace(clock, offsets=None)
    stated = 0 if UTC.search(name) else _find_stated_offset(sheet)
    if stated is not None and clock.offsets is None:
        clock = replace(clock, offsets=np.full(len(clock.wall), float(stated)))
    return clock


def _find_stated_offset(sheet: Sheet) -> int | None:
    for keys, values in zip(sheet.preamble, sheet.preamble[1:], strict=False):
        for key, value in zip(keys, values, strict=False):
            if simplify(key) == OFFSET_KEY and value.strip().lstrip("+-").isdigit():
                return int(value)
    return None


def _sort_timeless(rejects: Rejects, rows: np.ndarray, time_name: str, names: list[str]) -> None:
    """Empty rows are dropped, and headings and footers are set aside without counting as faults."""
    sheet = rejects.sheet
    filled = sum((read_texts(sheet.column(name), rows).str.strip() != "").to_numpy(int) for name in names)
    rejects.skip(rows[(filled == 0) & rejects.kept[rows]])
    timed = np.ones(len(rejects.kept), bool)
    timed[rows] = False
    if timed.any():
        cells = read_texts(sheet.column(time_name), rows).str.strip()
        below = rows >= len(timed) - timed[::-1].argmax()
        wordy = ~cells.str.match(r"\d").to_numpy()
        alone = (filled == 1) & (len(names) > 1) & cells.str.match(r"\D|$").to_numpy()
        few_below = (below & (filled > 0)).sum() <= 20
        heading = cells.str.lower().str.match(r"(sub|grand )?total|sum").to_numpy() | (cells == time_name).to_numpy()
        notes = rows[(below & wordy & few_below) | heading | (alone & (cells != "").to_numpy())]
        rejects.add(notes, NOT_DATA)
    rejects.add(rows, NO_TIME, time_name)


def _find_strays(clock: Clock, name: str) -> np.ndarray:
    """Which times are slips of the pen: a handful of rows, more than a year from all the others."""
    stray = (clock.wall < YEARS[0]) | (clock.wall >= YEARS[1])
    known = np.flatnonzero(~np.isnat(clock.wall) & ~stray)
    days = clock.wall[known].astype("datetime64[D]").view(np.int64)
    if not len(days) or np.ptp(days) <= STRAY_GAP_DAYS:
        return stray
    distinct = np.unique(days)
    group = np.searchsorted(distinct[1:][np.diff(distinct) > STRAY_GAP_DAYS], days, side="right")
    sizes = np.bincount(group, np.bincount(clock.codes, minlength=len(clock.wall))[known])
    lengths = np.bincount(group[np.unique(days, return_index=True)[1]])
    slips = (sizes < limits.UNUSABLE_SHARE * sizes.max()) & (lengths < 7) | (sizes == 1) & (sizes.max() > 2)
    stray[known] = slips[group]
    check_span(clock.wall[known][~slips[group]], name)
    return stray


def check_span(times: np.ndarray, name: str) -> None:
    first, last = (np.datetime64(time, "D") for time in (times.min(), times.max()))
    if last - first > np.timedelta64(MAX_SPAN_YEARS * 366, "D"):
        raise InputError(
            f"{name}: the times run from {first} to {last}, and the limit is {MAX_SPAN_YEARS} years. Check them."
        )
