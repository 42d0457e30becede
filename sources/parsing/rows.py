"""Read each row's time and station, and set aside the rows that are not data. Every kind of table starts here."""

import re
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.settings import InputSettings
from ..files import limits
from ..files.sheets import Sheet
from ..layouts.catalogue import UTC, Headers
from ..layouts.roles import BY_FILE, TIME, FileKind, MisreadError, Roles, list_given
from .cells import Column, factorize, read_labels, read_numbers, read_texts, repeat_label
from .dates import Clock, add_seconds, join_date, read_clock, read_time_of_day
from .quarantine import Reason, Rejects

OVERLONG = Reason("more cells than the other rows", "Put quotes around cells that hold the delimiter.")
NO_TIME = Reason("not a date and time", "Mend those cells, or give --date-format or --column datetime=NAME.")
STRAY = Reason("a date far from those of the other rows", "Mend those dates.")
LATE = Reason("dated days after the other rows")
CUT_OFF = Reason("the file ends in the middle of this row")
NOT_DATA = Reason("a heading, total or note")
STRAY_GAP_DAYS = 366
LATE_GAP_DAYS, LATE_GAP_ROWS = 4, 10  # A gap before a file's last rows is no chance if it lacks so many days and rows.
SYSTEM = ""  # The series of a table that names no station.
YEARS = (np.datetime64("1800", "us"), np.datetime64("2200", "us"))


@dataclass(frozen=True)
class Rows:
    sheet: Sheet
    roles: Roles
    kind: FileKind
    clock: Clock
    stations: pd.Categorical | None
    rejects: Rejects
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # Notes that need a look.

    @property
    def series(self) -> np.ndarray:
        """Each row's station as a number."""
        return np.zeros(len(self.clock.codes), np.int8) if self.stations is None else self.stations.codes

    def column(self, role: str) -> Column:
        return self.sheet.column(self.roles[role])

    def name_rows(self, rows: np.ndarray) -> pd.Categorical:
        """The series of these rows: a station, NO_STATION or SYSTEM."""
        stations = repeat_label(SYSTEM, len(rows)) if self.stations is None else self.stations[rows]
        if (stations.codes < 0).any():
            stations = stations.set_categories(stations.categories.union([NO_STATION])).fillna(NO_STATION)
        return stations

    def number_rows(self, names: list[str], rows: np.ndarray) -> np.ndarray:
        """What these rows say in these columns, as a number that rows which say the same share."""
        cells = [read_texts(self.sheet.column(name), rows).str.strip() for name in names]
        return pd.factorize(reduce(lambda a, b: a + "|" + b, cells))[0] if cells else np.zeros(len(rows), np.int8)


def read_rows(sheet: Sheet, roles: Roles, settings: InputSettings, kind: FileKind, also: list[str]) -> Rows:
    """Load the columns that have a role, and `also` these; set aside the rows that have no usable time."""
    headers, wanted = Headers(sheet.header), roles.layout.only | settings.only
    only = {found: value for name, value in wanted.items() for found in headers.find(name)[:1]}
    names = list(dict.fromkeys([*roles.list_headers(), *also, *only]))
    sheet.load(names)
    notes: list[str] = []
    clock = read_time(sheet, roles, settings, notes)
    rejects = Rejects(sheet, len(clock.codes))
    rejects.add(sheet.overlong, OVERLONG)
    rejects.add(np.arange(len(clock.codes) - sheet.is_cut_off, len(clock.codes)), CUT_OFF)
    if len(timeless := np.flatnonzero(np.isnat(clock.wall)[clock.codes])):
        _sort_timeless(rejects, timeless, roles.time, names, kind)
    for name, value in only.items():
        codes, texts = factorize(sheet.column(name))
        others = np.flatnonzero(~texts.isin(value.split("|")).to_numpy()[codes] & rejects.kept)
        rejects.skip(others)
        notes.append(f"{len(others):,} rows are left out, as their `{name}` is not {value}")
    stray = (clock.wall < YEARS[0]) | (clock.wall >= YEARS[1])
    far, late = _find_strays(clock, stray)
    rejects.add((stray if kind == "weather" else stray | far)[clock.codes], STRAY, roles.time)
    if kind == "history" and late.any():
        rejects.add(late[clock.codes], LATE, roles.time)
    if not rejects.kept.all():
        used = np.bincount(clock.codes[rejects.kept], minlength=len(stray)) > 0
        clock = replace(clock, wall=np.where(used, clock.wall, np.datetime64("NaT", "us")))
    if not rejects.kept.any():
        rejects.close()
    stations = read_stations(sheet, roles, rejects.kept) if "station" in roles else None
    if stations is None and kind == "history" and list_given(settings).get("station") == BY_FILE:
        name = re.sub(r"[\s_-]*(?:19|20)\d\d(?:[_-]?\d\d){0,2}\b|(\.\w+)+$", "", sheet.name.rpartition("/")[2])
        stations = repeat_label(name.strip("_- ") or sheet.name, len(clock.codes))
    return Rows(sheet, roles, kind, clock, stations, rejects, notes)


def choose_zone(clock: Clock, settings: InputSettings) -> str | None:
    """The system's zone. Offsets such as +02:00 name none, since they do not say when the clocks change."""
    in_utc = clock.offsets is not None and not np.nan_to_num(clock.offsets).any()
    return settings.timezone or clock.zone or ("UTC" if in_utc else None)


def read_stations(sheet: Sheet, roles: Roles, kept: np.ndarray) -> pd.Categorical:
    """A row that has a station's name but no id gets the name, which `stations/identity.py` then matches to an id."""
    stations = read_labels(sheet.column(roles["station"]))
    if "station_name" in roles and len(blank := np.flatnonzero(stations.isna() & kept)):
        names = read_labels(sheet.column(roles["station_name"]).take(blank))
        stations = stations.set_categories(stations.categories.union(names.categories)).copy()
        stations[blank] = names.set_categories(stations.categories)
    if pattern := roles.layout.no_station:
        stations = stations.remove_categories(stations.categories[stations.categories.str.fullmatch(pattern)])
    if (size := len(stations.categories)) > (most := limits.STATIONS):
        raise MisreadError(f"{sheet.name}: `{roles['station']}` names {size:,} stations, and the limit is {most:,}")
    return stations


def read_time(sheet: Sheet, roles: Roles, settings: InputSettings, notes: list[str]) -> Clock:
    name = roles.time
    dates = sheet.column(name) if "datetime" in roles else join_date(*(sheet.column(roles[role]) for role in TIME[3:]))
    day_first = roles.layout.day_first if settings.day_first is None else settings.day_first
    clock = read_clock(dates, day_first, f"{sheet.name}, column `{name}`", settings.date_format)
    known = clock.wall[~np.isnat(clock.wall)]
    dates_only = not (known.view(np.int64) % 86_400_000_000).any()
    if dates_only and "hour" in roles:
        seconds = read_time_of_day(sheet.column(roles["hour"]))
        if (seconds == 86400).any() and np.nanmin(seconds) > 0 and roles.layout.totals_stamped == "start":
            notes.append(f"`{roles['hour']}` runs up to 24, so each row is taken to be stamped with its end")
            seconds = seconds - min(np.nanmin(seconds), 3600)
        if "minute" in roles and not np.nansum(seconds % 3600):
            seconds = seconds + 60 * read_numbers(sheet.column(roles["minute"])).values
        clock, name = add_seconds(clock, seconds), " ".join([name, roles["hour"], *sheet.peek(roles["hour"])[:1]])
    elif dates_only and len(known) > 1:  # A day is a day, in whichever zone its midnight was written.
        return replace(clock, offsets=None)
    above = {key: value for rows in pairwise(sheet.preamble) for key, value in zip(*rows, strict=False)}
    stated = re.match(r"[+-]?\d+", above.get("utc_offset_seconds", "").strip())
    in_utc = UTC.search(name) or any(
        sheet.peek(column, 1) in (["UTC"], ["GMT"]) and len({*sheet.peek(column)}) == 1 for column in sheet.header[:50]
    )
    if clock.offsets is None and (offset := "0" if in_utc else stated and stated[0]):
        clock = replace(clock, offsets=np.full(len(clock.wall), float(offset)))
    return clock


def _sort_timeless(rejects: Rejects, rows: np.ndarray, time_name: str, names: list[str], kind: FileKind) -> None:
    """Empty rows are dropped, and headings and footers are set aside without counting as faults."""
    sheet, size = rejects.sheet, len(rejects.kept)
    table = pd.DataFrame({name: read_texts(sheet.column(name), rows).str.strip("# \t") for name in names})
    cells, filled = table[time_name], (table != "").sum(axis=1).to_numpy()
    rejects.skip(rows[(filled == 0) & rejects.kept[rows]])
    headers = table.isin([*names, time_name]).any(axis=1).to_numpy()
    if len(others := rows[headers & (table != table.columns).any(axis=1).to_numpy() & (filled > 1)]):
        # Open-Meteo puts its days below its hours. Rides below another header must not be lost in silence.
        mend = None if kind != "history" and 2 * others[0] > size else "Save each table as a file of its own."
        rejects.add(np.arange(others[0], size), Reason("under the header of another table", mend))
    if len(rows) < size:
        below = rows > np.setdiff1d(np.arange(max(0, size - len(rows) - 1), size), rows).max()
        footer = below & ~cells.str.match(r"\d").to_numpy() & ((below & (filled > 0)).sum() <= 20)
        alone = (filled == 1) & (len(names) > 1) & cells.str.match(r"\D").to_numpy()
        totals = cells.str.match(r"(?i)(sub|grand )?total|sum").to_numpy()
        rejects.add(rows[footer | alone | headers | totals], NOT_DATA)
    rejects.add(rows, NO_TIME, time_name)


def _find_strays(clock: Clock, impossible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which times are slips of the pen: a handful of rows over a year from all the others, and some days after them.

    At the end of a history, even one such row would move the whole forecast to another week.
    """
    known = np.flatnonzero(~np.isnat(clock.wall) & ~impossible)
    far, late = np.zeros((2, len(impossible)), bool)
    if not len(known):
        return far, late
    days = clock.wall[known].view(np.int64) // 86_400_000_000
    days -= days.min()
    by_day = np.bincount(days, np.bincount(clock.codes, minlength=len(far))[known])
    distinct = np.flatnonzero(by_day)
    rows, gaps = by_day[distinct], np.diff(distinct, prepend=0) - 1
    group = np.cumsum(gaps >= STRAY_GAP_DAYS)
    sizes = np.bincount(group, rows)
    few = (sizes < limits.UNUSABLE_SHARE * sizes.max()) & (np.bincount(group) < 7)
    slips = (few | (sizes == 1) & (sizes.max() > 2))[group]
    usual, remaining = np.median(rows[rows > limits.UNUSABLE_SHARE * rows.max()]), np.cumsum(rows[::-1])[::-1]
    dense = rows.sum() > 7 and len(gaps) > 1 and np.median(gaps[:-1].clip(0)) == 0
    unlikely = dense & (gaps >= LATE_GAP_DAYS) & (gaps * usual >= LATE_GAP_ROWS)
    trailing = np.maximum.accumulate(unlikely & (remaining <= max(1, limits.UNUSABLE_SHARE * usual)))
    for found, marks in ((far, slips), (late, trailing)):
        if marks.any():
            found[known] = np.isin(days, distinct[marks])
    return far, late
