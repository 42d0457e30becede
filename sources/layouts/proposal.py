"""Guessing the columns' roles from their values and the words in their headers. A guess is only ever proposed."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd

from ...schemas.columns import PARTS, WEATHER
from ...schemas.settings import InputSettings
from ..counts.checks import behaves_like_counts, find_count_fault, sample_counts
from ..files.limits import STATIONS
from ..files.sheets import Sheet
from ..parsing.cells import factorize, is_absent, read_numbers
from ..parsing.dates import STEPS_A_DAY, add_seconds, join_date, read_clock, read_time_of_day
from ..parsing.units import split_unit
from ..parsing.zones import MINUTE, is_on_grid
from .catalogue import hints_at, simplify
from .roles import FileKind, look_up_plain_names

MOST_ROWS, MOST_COLUMNS = 500_000, 400
GUESSED_READINGS = ("temp_max", "temp_min", "temp", "precipitation", "humidity", "windspeed")
ORIGIN_WEIGHTS = {"station": 2, "start": 1.5, "end": -1, "not_station": -2.2}  # Of each hint in a header.
COUNT_HINTS = ("count", "quantity", "bike")
DIRECTIONS = re.compile(r"(?i)\W+|\b(north|south|east|west)(bound)?|\b(in|out|[nsew]b)\b")


@dataclass(frozen=True)
class Proposal:
    summary: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # Empty if it is a table, but no reading can be proposed.
    only: dict[str, str] = field(default_factory=dict)


class _Profile:
    """A sheet's first rows that have a time: each column as codes of its distinct texts, and as numbers."""

    def __init__(self, sheet: Sheet, times: np.ndarray) -> None:
        rows = np.flatnonzero(~np.isnat(times))
        self.times, self.codes, self.texts, self.numbers = times[rows], {}, {}, {}
        for name in sheet.header[:MOST_COLUMNS]:
            codes, texts = factorize(cells := sheet.column(name)[:MOST_ROWS].take(rows))
            if (filled := ~is_absent(texts)[codes]).any():
                self.codes[name], self.texts[name] = codes, set(texts[np.unique(codes[filled])])
                if np.isnan((values := read_numbers(cells, whole=True).values)[filled]).mean() <= 0.1:
                    self.numbers[name] = values
        self.whole = {name for name, values in self.numbers.items() if (np.nan_to_num(values) % 1 == 0).mean() > 0.95}
        self.words = self.texts.keys() - self.numbers.keys()
        self.labels = {name for name in self.whole | self.words if 1 < len(self.texts[name]) <= STATIONS}

    def count_distinct(self, *names: str, by_time: bool = False) -> int:
        keys = {name: self.codes[name] for name in names} | ({"": self.times} if by_time else {})
        return len(pd.DataFrame(keys).drop_duplicates())

    def pair_with_name(self, station: str, others: list[str]) -> dict[str, str]:
        """The station's id and name, if another column goes with this one and either holds words."""
        sizes = {name: min(len(self.texts[name]), len(self.texts[station])) for name in others}
        twins = [station, *(name for name in others if self.count_distinct(station, name) < 1.2 * sizes[name] + 1)]
        first, *rest = sorted(twins, key=lambda name: name in self.words and np.mean([*map(len, self.texts[name])]))
        worded = [name for name in rest if name in self.words and not hints_at(name, "not_station")]
        return {"station": first} | _take_first("station_name", _select(worded, "name") or worded)


def propose_reading(sheet: Sheet, settings: InputSettings, kind: FileKind) -> Proposal | None:
    """None if the sheet has no times or no values, so that it is no table of this kind at all."""
    sheet.load(sheet.header)
    if not (found := _guess_time(sheet, settings)):
        return None
    time, table = found[0], _Profile(sheet, found[1])
    # Tables may stand side by side, each behind an empty column and with times of its own.
    beside = {name for gap, name in pairwise(sheet.header) if gap.startswith("column ") and gap not in table.codes}
    own = takewhile(lambda name: name in time.values() or not (name in beside and sheet.is_dated(name)), table.codes)
    rest = [name for name in own if name not in time.values() and not sheet.is_dated(name)]
    if kind != "history":
        return _guess_weather(sheet, table, time, rest, kind)
    counted = table.whole.intersection(_select(rest, "count", but="id") + _select(rest, "quantity"))
    paired = _select(rest, "station", "end") or _select(rest, "trip", "id")
    if not is_on_grid(pd.DatetimeIndex(table.times)) or (paired and not counted):
        return _guess_trips(table, time, rest) if len(table.times) > 1 else None
    return _guess_counts(table, time, rest)


def guess_readings(sheet: Sheet, names: list[str]) -> dict[str, str]:
    """Columns of numbers whose headers hint at a reading, by role."""
    numeric = [
        n for n in _select(names, but="not_reading") if any(re.fullmatch(r"-?[\d.,]+", c) for c in sheet.peek(n))
    ]
    found: dict[str, str] = {}
    for role in GUESSED_READINGS:
        fitting = _select(
            [name for name in numeric if name not in found.values()], role, but="extreme" * ("_" not in role)
        )
        found |= _take_first(role, sorted(fitting, key=lambda name: not split_unit(role, name)[1]))
    return found


def _select(names: list[str], *hints: str, but: str = "") -> list[str]:
    return [name for name in names if all(hints_at(name, hint) for hint in hints) and not (but and hints_at(name, but))]


def _is_end(name: str) -> bool:
    return hints_at(name, "end") and not hints_at(name, "start")


def _take_first(role: str, names: list[str]) -> dict[str, str]:
    return {role: names[0]} if names else {}


def _guess_time(sheet: Sheet, settings: InputSettings) -> tuple[dict[str, str], np.ndarray] | None:
    """The columns of the earliest time that tells the most rows apart, and each row's time."""
    names, readings = sheet.header[:MOST_COLUMNS], []
    undated = [name for name in names if not sheet.is_dated(name)]
    unix = [name for name in undated if re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", "".join(sheet.peek(name)[:1]))]
    sources = [
        ({"datetime": n}, sheet.column(n)) for n in names if n in unix or n not in undated or hints_at(n, "time")
    ]
    apart = {role: name for role in ("year", "month", "day") for name in _select(undated, role)[:1]}
    sources += [(apart, join_date(*map(sheet.column, apart.values())))] if len({*apart.values()}) == 3 else []
    # Beside a column with both the date and the time, a lone time of day is a duration.
    whole = [n for n in _select(names, but="other_date") if n not in undated and not _is_end(n)]
    timed = any(re.search(r"[1-9]\d?:\d\d(?!:00.)|:[1-5]", cell) for n in whole for cell in sheet.peek(n))
    for columns, cells in sources:
        name = next(iter(columns.values()))
        clock = read_clock(cells[:MOST_ROWS], settings.day_first is not False, "", settings.date_format)
        following = [*names[names.index(name) + 1 :], *names]
        hours = [each for each in following if each in undated and _holds_times_of_day(sheet, each)]
        hour = next((each for each in hours if _is_end(each) == _is_end(name)), None)
        if hour and not timed and not (clock.wall > clock.wall.astype("datetime64[D]")).any():
            columns, clock = (
                columns | {"hour": hour},
                add_seconds(clock, read_time_of_day(sheet.column(hour)[:MOST_ROWS])),
            )
        times = clock.wall[clock.codes]
        if (known := times[~np.isnat(times)]).size * 2 > len(times):
            distinct = len(np.unique(known)) / (100 if hints_at(name, "other_date") else 1)
            readings.append((distinct, (_is_end(name), known.view(np.int64).mean() // MINUTE), columns, times))
    telling = [reading[1:] for reading in readings if reading[0] >= 0.8 * max(each[0] for each in readings)]
    return min(telling, key=lambda reading: reading[0])[1:] if telling else None


def _holds_times_of_day(sheet: Sheet, name: str) -> bool:
    cells = sheet.peek(name)[:50]
    clock = sum(bool(re.match(r"(\S+[ T])?\d{1,2}:\d\d", cell)) for cell in cells) * 2 > len(cells)
    numbered = hints_at(name, "hour") and np.isnan(read_time_of_day(sheet.column(name)[:50])).mean() < 0.1
    numbers = [[str(first + step) for step in range(steps)] for steps in STEPS_A_DAY for first in (0, 1)]
    counts_hours = list(dict.fromkeys(sheet.peek(name))) in numbers
    return not re.search(r"(?i)dur|dauer", name) and bool(clock or counts_hours or numbered)


def _guess_trips(table: _Profile, time: dict[str, str], rest: list[str]) -> Proposal:
    """Origins and destinations share their values, and their headers tell them apart."""
    texts = {name: table.texts[name] for name in rest if name in table.labels and ":" not in min(table.texts[name])}
    texts, scores = {name: own for name, own in texts.items() if len(own) <= len(table.times) / 1.5}, {}
    for name, own in texts.items():
        twins = sum(len(own & other) > 0.6 * max(len(own), len(other)) for other in texts.values()) > 1
        hinted = sum(weight for hint, weight in ORIGIN_WEIGHTS.items() if hints_at(name, hint))
        scores[name] = round(2 * twins + hinted + min(np.log10(len(own)), 2) / 2, 1)
    ranked = sorted((name for name in scores if scores[name] > 2), key=lambda name: -scores[name])
    arrivals = _is_end(next(iter(time.values())))
    origins = [name for name in ranked if _is_end(name) == arrivals]
    columns = {"start" if role == "datetime" else role: name for role, name in time.items()}
    columns |= table.pair_with_name(origins[0], origins[1:]) if origins else {"station": ""}
    for role in ("latitude", "longitude") if origins else ():
        columns |= _take_first(role, [name for name in _select(rest, role) if _is_end(name) == arrivals])
    ids = [name for name in _select(rest, "id", but="bike") if len(table.texts[name]) > 0.95 * len(table.times)]
    ends = ", with only the time of its end, so arrivals are counted" * arrivals
    return Proposal(f"It seems to have a row for each trip{ends}.", columns | _take_first("trip", ids))


def _guess_counts(table: _Profile, time: dict[str, str], rest: list[str]) -> Proposal | None:
    keys, columns, only, directions = _guess_keys(table, rest), dict(time), {}, []
    for name in keys:
        labels = sorted(table.texts[name])
        ways = hints_at(name, "direction") or all(hints_at(text, "direction") and not text.isdigit() for text in labels)
        ways = ways or (hints_at(name, "not_station") and not hints_at(name, "station"))  # Such as kinds of rider.
        if len(labels) < 12 and _select(labels, "not_bike") and (bikes := _select(labels, "bike", but="not_bike")):
            only[name], directions = "|".join(bikes), directions + [name] * (len(bikes) > 1)
        elif "station" not in columns and not (ways and len(labels) <= 4):
            columns |= table.pair_with_name(name, [other for other in rest if other != name and other in table.words])
        elif totals := _select(labels, "total"):
            only[name] = totals[0]
        else:
            directions.append(name)
    columns |= {"direction": "|".join(directions)} if directions else {}
    if not (counts := [name for name in rest if name not in keys and _may_be_counts(table, name, keys)]):
        return Proposal() if table.numbers.keys() - time.values() and len(set(table.times)) > 24 else None
    totals, bikes, hinted = (_select(counts, hint) for hint in ("total", "bike", "count"))
    # Where pedestrians are counted too, the bikes' columns say so, unless most columns are named by their place alone.
    beside_others = _select(rest, "not_bike") and (keys or 3 * len(bikes) >= len(counts)) and bikes
    plain = _select(counts, "quantity")[:1]
    choices = (beside_others, plain, len(totals) == 1 and totals, keys and (bikes or hinted), counts)
    counts = next(choice for choice in choices if choice)
    one_place = keys or len({DIRECTIONS.sub("", name.replace("_", " ")) for name in counts}) == 1
    parts = [re.sub(r"[+|]", "*", name) for name in counts] if len(counts) > 1 else counts
    summed = (one_place and _select(counts, "direction") == counts) or {*map(simplify, counts)} == {*PARTS}
    columns["count"] = "+".join(parts) if summed else parts[0] if keys else "|".join(parts)
    shape = " and station" if "station" in columns else " and a column for each station" * ("|" in columns["count"])
    return Proposal(f"It seems to be a table of counts, with a row for each time{shape}.", columns, only)


def _may_be_counts(table: _Profile, name: str, keys: list[str]) -> bool:
    if name not in table.whole or any(hints_at(name, hint) for hint in ("not_count", "weather", "not_bike")):
        return False
    of_station = keys and table.count_distinct(keys[0], name) == table.count_distinct(keys[0])
    of_time = keys and table.count_distinct(name, by_time=True) == table.count_distinct(by_time=True)
    if (of_station or of_time) and len(table.texts[name]) > 1:
        return False
    [sample], hinted = sample_counts([table.numbers[name]], table.times), any(hints_at(name, h) for h in COUNT_HINTS)
    return not find_count_fault(sample.values, trusted=True) if hinted else behaves_like_counts(sample)


def _guess_keys(table: _Profile, names: list[str]) -> list[str]:
    """The columns that tell apart the rows of one time, the one that does most first."""
    names = _select(names, but="quantity")
    keys, named = [], {*_select(names, "station"), *_select(names, "id"), *table.words}
    while (distinct := table.count_distinct(*keys, by_time=True)) < 0.95 * len(table.times) and len(keys) < 3:
        gains = {n: table.count_distinct(*keys, n, by_time=True) / distinct for n in names if n in table.labels}
        # Each value of a key comes at most times, unlike each value of a count.
        useful = [n for n, gain in gains.items() if gain > 1.04 and (n in named or gain > 0.6 * len(table.texts[n]))]
        ranks = {n: (round(np.log(gains[n]), 1), hints_at(n, "station"), not hints_at(n, "count")) for n in useful}
        if not ranks:
            break
        keys.append(max(ranks, key=ranks.__getitem__))
    return keys


def _guess_weather(sheet: Sheet, table: _Profile, time: dict[str, str], rest: list[str], kind: str) -> Proposal | None:
    plain = look_up_plain_names(sheet)
    known = {role: plain[role][0][0] for role in (*WEATHER, "temp_max", "temp_min") if plain[role]}
    guessed = guess_readings(sheet, [name for name in rest if name not in known.values()])
    if not split_unit("windspeed", guessed.get("windspeed", ""))[1]:  # No values tell m/s from knots or km/h.
        guessed.pop("windspeed", None)
    columns = time | {role: name for role, name in guessed.items() if role not in known}
    columns |= _take_first("site", _guess_keys(table, [name for name in rest if name not in columns.values()]))
    return Proposal("It seems to be a table of weather.", columns) if known or guessed or kind == "future" else None
