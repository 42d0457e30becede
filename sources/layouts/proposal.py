"""Guessing the columns' roles from their values and the words in their headers. A guess is only ever proposed."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd

from ...schemas.columns import WEATHER
from ...schemas.settings import InputSettings
from ..counts.checks import behaves_like_counts, find_count_fault
from ..files.limits import STATIONS
from ..files.sheets import Sheet
from ..parsing.cells import factorize, is_absent, read_numbers
from ..parsing.dates import add_seconds, join_date, read_clock, read_time_of_day
from ..parsing.units import split_unit
from ..parsing.zones import is_on_grid
from .catalogue import Headers, hints_at
from .roles import FileKind, look_up_plain_names

MOST_ROWS, MOST_COLUMNS = 500_000, 400
GUESSED_READINGS = ("temp", "temp_max", "temp_min", "precipitation", "humidity", "windspeed")


@dataclass(frozen=True)
class Proposal:
    """It is false if the sheet has times, but no reading of it can be proposed."""

    summary: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    only: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.columns)


class _Table:
    """A sheet's first rows that have a time: each column as codes of its distinct texts, and as numbers."""

    def __init__(self, sheet: Sheet, times: np.ndarray) -> None:
        rows = np.flatnonzero(~np.isnat(times))
        self.times, self.codes, self.texts, self.numbers = times[rows], {}, {}, {}
        for name in sheet.header[:MOST_COLUMNS]:
            codes, texts = factorize(cells := sheet.column(name)[:MOST_ROWS].take(rows))
            if (filled := ~is_absent(texts)[codes]).any():
                self.codes[name], self.texts[name] = codes, set(texts[np.unique(codes[filled])])
                if not np.isnan((values := read_numbers(cells, whole=True).values)[filled]).mean() > 0.1:
                    self.numbers[name] = values

    def count_distinct(self, *names: str, by_time: bool = False) -> int:
        keys = {name: self.codes[name] for name in names} | ({"": self.times} if by_time else {})
        return len(pd.DataFrame(keys).drop_duplicates())

    def is_whole(self, name: str) -> bool:
        return name in self.numbers and bool((np.nan_to_num(self.numbers[name]) % 1 == 0).mean() > 0.95)

    def find_name_of(self, station: str, candidates: list[str]) -> dict[str, str]:
        """The station's id and name, if another column goes with this one and either holds words."""
        twins = [
            name
            for name in candidates
            if self.count_distinct(station, name) < 1.2 * min(len(self.texts[each]) for each in (station, name)) + 1
        ]
        ranked = sorted(
            {station, *twins},
            key=lambda name: (name not in self.numbers and np.mean(list(map(len, self.texts[name]))), name != station),
        )
        worded = [
            name
            for name in twins + [station]
            if name != ranked[0] and name not in self.numbers and not hints_at(name, "not_station")
        ]
        return {"station": ranked[0]} | {
            "station_name": name for name in sorted(worded, key=lambda name: hints_at(name, "name"))
        }


def propose_reading(sheet: Sheet, settings: InputSettings, kind: FileKind) -> Proposal | None:
    """None if the sheet has no times or no values, so that it is no table of this kind at all."""
    sheet.load(sheet.header)
    if not (found := _guess_time(sheet, settings)):
        return None
    time, times = found
    table = _Table(sheet, times)
    # Tables may stand side by side, each behind an empty column and with times of its own.
    beside = [
        name
        for gap, name in pairwise(sheet.header)
        if gap not in table.codes and name not in time.values() and sheet.is_dated(name) and gap.startswith("column ")
    ]
    own = takewhile(lambda name: name not in beside, table.codes)
    rest = [name for name in own if name not in time.values() and not sheet.is_dated(name)]
    if kind != "history":
        return _guess_weather(sheet, table, time, rest, kind)
    origins = _rank_origins(table, rest)
    counted = [name for name in rest if hints_at(name, "count") and not hints_at(name, "id") and table.is_whole(name)]
    paired = any(hints_at(name, "end") for name in rest if hints_at(name, "station")) or any(
        hints_at(name, "trip") and hints_at(name, "id") for name in rest
    )
    timed = bool((table.times != table.times.astype("datetime64[D]")).any())
    if (timed and not is_on_grid(pd.DatetimeIndex(table.times))) or (paired and not counted):
        return _guess_trips(table, time, rest, origins) if len(table.times) > 1 else None
    return _guess_counts(table, time, rest)


def guess_readings(sheet: Sheet, names: list[str]) -> dict[str, str]:
    """Columns of numbers whose headers hint at a reading, by role."""
    numeric = [
        name
        for name in names
        if not hints_at(name, "not_reading") and any(re.fullmatch(r"-?[\d.,]+", cell) for cell in sheet.peek(name))
    ]
    found: dict[str, str] = {}
    for role in ("temp_max", "temp_min", *GUESSED_READINGS):
        fitting = [name for name in numeric if hints_at(name, role) and name not in found.values()]
        fitting = [name for name in fitting if "_" in role or not hints_at(name, "extreme")]
        found |= (
            {role: max(fitting, key=lambda name: bool(split_unit(role, name)[1]))}
            if fitting and role not in found
            else {}
        )
    return found


def _guess_time(sheet: Sheet, settings: InputSettings) -> tuple[dict[str, str], np.ndarray] | None:
    """The columns of the earliest time that tells the most rows apart, and each row's time."""
    names, readings = sheet.header[:MOST_COLUMNS], []
    hours = [name for name in names if not sheet.is_dated(name) and _holds_times_of_day(sheet, name)]
    sources = [
        ({"datetime": name}, sheet.column(name))
        for name in names
        if sheet.is_dated(name)
        or hints_at(name, "time")
        or re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", "".join(sheet.peek(name)[:1]))
    ]
    apart = {
        role: name
        for role in ("year", "month", "day")
        for name in names[::-1]
        if hints_at(name, role) and not sheet.is_dated(name)
    }
    sources += [(apart, join_date(*map(sheet.column, apart.values())))] if len({*apart.values()}) == 3 else []
    for columns, cells in sources:
        name = next(iter(columns.values()))
        clock = read_clock(cells[:MOST_ROWS], settings.day_first is not False, "", settings.date_format)
        times = clock.wall[clock.codes]
        if hours and (times == times.astype("datetime64[D]"))[~np.isnat(times)].all():
            hour = min(
                hours,
                key=lambda hour: (
                    hints_at(hour, "end") != hints_at(name, "end"),
                    (names.index(hour) - names.index(name)) % len(names),
                ),
            )
            clock = add_seconds(clock, read_time_of_day(sheet.column(hour)[:MOST_ROWS]))
            columns, times = columns | {"hour": hour}, clock.wall[clock.codes]
        if (known := times[~np.isnat(times)]).size * 2 > len(times):
            readings.append(
                (
                    len(np.unique(known)) / (1 + 99 * hints_at(name, "other_date")),
                    known.view(np.int64).mean(),
                    columns,
                    times,
                )
            )
    telling = [reading for reading in readings if reading[0] >= 0.8 * max(reading[0] for reading in readings)]
    best = min(
        telling, key=lambda reading: (hints_at(next(iter(reading[2].values())), "end"), reading[1] // 6e7), default=None
    )
    return best and best[2:]


def _holds_times_of_day(sheet: Sheet, name: str) -> bool:
    cells = sheet.peek(name)[:50]
    clock = sum(bool(re.match(r"(\S+[ T])?\d{1,2}:\d\d", cell)) for cell in cells) * 2 > len(cells)
    numbered = bool(cells) and all(re.fullmatch(r"([01]?\d|2[0-4])(00|\.0|\s*-\s*\d+)?", cell) for cell in cells)
    return not re.search(r"(?i)dur|dauer", name) and (clock or (numbered and hints_at(name, "hour")))


def _rank_origins(table: _Table, names: list[str]) -> list[str]:
    """The columns that may be a trip's station, the likeliest first. Origins and destinations share their values."""
    names = [name for name in names if table.is_whole(name) or name not in table.numbers]
    names = [
        name
        for name in names
        if 1 < len(table.texts[name]) <= min(STATIONS, len(table.times) / 1.5)
        and not any(":" in text for text in list(table.texts[name])[:3])
    ]

    def score(name: str) -> float:
        own = table.texts[name]
        twinned = any(
            len(own & table.texts[other]) > 0.6 * max(len(own), len(table.texts[other]))
            for other in names
            if other != name
        )
        hints = {"station": 2, "start": 1.5, "end": -1, "not_station": -2.2}
        return (
            2 * twinned
            + sum(weight for hint, weight in hints.items() if hints_at(name, hint))
            + min(np.log10(len(own)), 2) / 2
        )

    return sorted((name for name in names if score(name) > 2), key=lambda name: -round(score(name), 1))


def _guess_trips(table: _Table, time: dict[str, str], rest: list[str], origins: list[str]) -> Proposal:
    columns = {"start" if role == "datetime" else role: name for role, name in time.items()}
    origins = [name for name in origins if not hints_at(name, "end") or hints_at(name, "start")]
    columns |= table.find_name_of(origins[0], origins[1:]) if origins else {"station": ""}
    for role in ("latitude", "longitude") if origins else ():
        places = [name for name in rest if hints_at(name, role) and name in table.numbers and not hints_at(name, "end")]
        columns |= {role: name for name in places[:1]}
    ids = [name for name in rest if hints_at(name, "id") and len(table.texts[name]) > 0.95 * len(table.times)]
    columns |= {"trip": name for name in ids[:1] if not hints_at(name, "bike")}
    return Proposal("It seems to have a row for each trip.", columns)


def _guess_counts(table: _Table, time: dict[str, str], rest: list[str]) -> Proposal | None:
    keys, distinct = _guess_keys(table, rest), table.count_distinct(by_time=True)
    columns, only = dict(time), {}
    for name in keys:
        labels = sorted(table.texts[name])
        bikes, totals = ([text for text in labels if hints_at(text, hint)] for hint in ("bike", "total"))
        if len(labels) < 12 and bikes and any(hints_at(text, "not_bike") for text in labels):
            only[name] = "|".join(text for text in bikes if not hints_at(text, "not_bike"))
            columns |= {"direction": name} if "|" in only[name] and "station" in columns else {}
        elif "station" not in columns and not (
            len(labels) <= 4
            and (
                hints_at(name, "direction")
                or all(hints_at(text, "direction") and not text.isdigit() for text in labels)
            )
        ):
            columns |= table.find_name_of(
                name, [other for other in rest if other != name and other not in table.numbers]
            )
        elif totals:
            only[name] = totals[0]
        else:
            columns["direction"] = "|".join(filter(None, [columns.get("direction"), name]))

    def is_count(name: str) -> bool:
        if (
            name in keys
            or not table.is_whole(name)
            or any(hints_at(name, hint) for hint in ("not_count", "weather", "not_bike"))
        ):
            return False
        fixed = (
            keys and len(table.texts[name]) > 1 and table.count_distinct(keys[0], name) == table.count_distinct(keys[0])
        )
        if fixed or (keys and table.count_distinct(name, by_time=True) == distinct and len(table.texts[name]) > 1):
            return False  # It belongs to the station or to the time.
        values, hinted = table.numbers[name], hints_at(name, "count") or hints_at(name, "bike")
        return not find_count_fault(values, table.times, hinted) if hinted else behaves_like_counts(values, table.times)

    counts = [name for name in rest if is_count(name)]
    if not counts:
        return Proposal() if table.numbers.keys() - time.values() and distinct > 24 else None
    totals = [name for name in counts if hints_at(name, "total")]
    bikes, hinted = ([name for name in counts if hints_at(name, hint)] for hint in ("bike", "count"))
    mixed = any(hints_at(name, "not_bike") for name in rest)
    counts = (
        (bikes if mixed else [])
        or (totals if len(totals) == 1 else [])
        or ((bikes or hinted) if keys else [])
        or counts
    )
    bare = {
        re.sub(r"(?i)[\W_]+|\b(north|south|east|west)(bound)?|\b(in|out|[nsew]b)\b", "", name.replace("_", " "))
        for name in counts
    }
    directed = all(hints_at(name, "direction") for name in counts) and (len(bare) == 1 or bool(keys))
    parts = [re.sub(r"[+|]", "*", name) for name in counts] if len(counts) > 1 else counts
    columns["count"] = "+".join(parts) if directed else parts[0] if keys else "|".join(parts)
    shape = (
        "and station" if "station" in columns else "and a column for each station" if "|" in columns["count"] else ""
    )
    return Proposal(f"It seems to be a table of counts, with a row for each time {shape}".strip() + ".", columns, only)


def _guess_keys(table: _Table, names: list[str]) -> list[str]:
    """The columns that tell apart the rows of one time, the one that does most first."""
    names = [
        name
        for name in names
        if 1 < len(table.texts[name]) <= STATIONS and (table.is_whole(name) or name not in table.numbers)
    ]
    keys: list[str] = []
    while (distinct := table.count_distinct(*keys, by_time=True)) < 0.95 * len(table.times) and len(keys) < 3:
        gains = {name: table.count_distinct(*keys, name, by_time=True) / distinct for name in names}
        # Each value of a key comes at most times, unlike each value of a count.
        spread = {name: gains[name] / len(table.texts[name]) for name in names}
        useful = [
            name
            for name in names
            if gains[name] > 1.04
            and (hints_at(name, "station") or hints_at(name, "id") or name not in table.numbers or spread[name] > 0.6)
        ]
        if not useful:
            break
        keys.append(
            max(
                useful,
                key=lambda name: (
                    round(np.log(gains[name]), 1),
                    hints_at(name, "station"),
                    not hints_at(name, "count"),
                ),
            )
        )
    return keys


def _guess_weather(
    sheet: Sheet, table: _Table, time: dict[str, str], rest: list[str], kind: FileKind
) -> Proposal | None:
    plain = look_up_plain_names(sheet, Headers(sheet.header))
    known = {role: plain[role][0][0] for role in (*WEATHER, "temp_max", "temp_min") if plain[role]}
    guessed = guess_readings(sheet, [name for name in rest if name not in known.values()])
    columns = time | {role: name for role, name in guessed.items() if role not in known}
    if not (known or guessed or kind == "future"):
        return None
    sites = [name for name in _guess_keys(table, rest) if name not in columns.values()]
    return Proposal("It seems to be a table of weather.", columns | {"site": name for name in sites[:1]})
