"""Where and when trips end. An end that cannot be used never costs a trip its departure."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.errors import InputError
from ...schemas.records import StationMap
from ...schemas.settings import InputSettings
from ..layouts.catalogue import simplify
from ..notes import shorten
from ..parsing.cells import find_labels, read_numbers
from ..parsing.dates import read_time_of_day
from ..parsing.rows import YEARS, Rows, read_stations, read_time
from ..parsing.zones import MINUTE, MINUTES_A_DAY, MINUTES_AN_HOUR, place_clock, to_numbers

UNKNOWN = -1  # In SheetTrips.minutes.
USUAL_RIDE_SECONDS = 720  # It tells the unit of a duration whose header states none.
DURATION_UNITS = {r"milli|(\b|_)ms\b": 0.001, "min": 60.0, "sec": 1.0}  # In seconds.
STATION_SHARE = 0.25  # Of the median station's arrivals. A place that gets so many is no stray bike's end.


def read_ends(rows: Rows, kept: np.ndarray, starts: pd.DatetimeIndex, settings: InputSettings) -> dict[str, object]:
    """The columns `minutes` and `end_station` of SheetTrips for the `kept` rows, if the sheet tells them."""
    columns = rows.roles.columns
    place = columns.get("end_station") or columns.get("end_station_name")
    if not ("end" in columns or "duration" in columns) or (rows.stations is not None and not place):
        return {}
    first = to_numbers(starts)
    try:
        last = _read_end_times(rows, kept, starts, settings) if "end" in columns else _add_durations(rows, kept, first)
        if place and rows.stations is not None:
            names = {"station_name": columns["end_station_name"]} if "end_station_name" in columns else {}
            roles = replace(rows.roles, columns={"station": place} | names)
            rows = replace(rows, stations=read_stations(rows.sheet, roles, rows.rejects.kept))
    except InputError as error:
        rows.cautions.append(f"its arrivals are unknown: {str(error).removeprefix(rows.sheet.name).strip(',: ')}")
        return {}
    minutes = (last // MINUTE - first // MINUTE).clip(UNKNOWN).astype(np.int32)  # NaT is the lowest number of all.
    return {"minutes": minutes, "end_station": rows.name_rows(kept)}


def _read_end_times(rows: Rows, kept: np.ndarray, starts: pd.DatetimeIndex, settings: InputSettings) -> np.ndarray:
    """Microseconds since 1970."""
    given, start = rows.roles.columns, rows.clock
    columns = {role: given[own] for role, own in (("datetime", "end"), ("hour", "end_hour")) if own in given}
    settings = settings if start.day_first is None else settings.model_copy(update={"day_first": start.day_first})
    clock = read_time(rows.sheet, replace(rows.roles, columns=columns), settings, [])
    possible = (clock.wall >= YEARS[0]) & (clock.wall < YEARS[1])
    possible &= (clock.wall[possible].view(np.int64) % (MINUTES_A_DAY * MINUTE)).any()  # A date alone tells no hour.
    clock = replace(clock, wall=np.where(possible, clock.wall, np.datetime64("NaT", "us")))
    if clock.offsets is None and start.offsets is not None and not start.offsets.any():  # One header says UTC for both.
        clock = replace(clock, offsets=np.zeros(len(possible)))
    ends, codes = place_clock(clock, starts.tz and str(starts.tz)), clock.codes[kept]
    times = to_numbers(ends.times)[codes]
    # A ride across the autumn change ends in the second of the two hours.
    times[ends.repeated[codes] & (times < to_numbers(starts))] += MINUTES_AN_HOUR * MINUTE
    return times


def _add_durations(rows: Rows, kept: np.ndarray, starts: np.ndarray) -> np.ndarray:
    name, cells = rows.roles["duration"], rows.column("duration")
    if any(":" in cell for cell in rows.sheet.peek(name)):
        values, units = read_time_of_day(cells)[kept], [1, 1 / 60]  # 12:30 may be minutes and seconds.
    else:
        values = read_numbers(cells, rows.sheet.decimal_mark).values[kept]
        stated = [unit for word, unit in DURATION_UNITS.items() if re.search(word, name.lower())]
        units = stated[:1] or DURATION_UNITS.values()
    usual = np.median(values[values > 0]) if (values > 0).any() else 1
    seconds = values * min(units, key=lambda unit: abs(np.log(usual * unit / USUAL_RIDE_SECONDS)))
    possible = (seconds >= 0) & (seconds < (YEARS[1] - YEARS[0]) / np.timedelta64(1, "s"))
    return starts + (np.where(possible, seconds, UNKNOWN * 60) * 1e6).astype(np.int64)


def map_end_stations(labels: set[str], uses: pd.DataFrame, mapping: StationMap) -> StationMap:
    """The map of the starts, and for a label that no start has, the one station with that name or number.

    An export may write `5379.10` where trips start, and `5379.1` where they end.
    """
    uses = uses[["station", "name"]].drop_duplicates()
    if not (strange := pd.Series(sorted(labels - {*uses["station"]}), dtype="str")).size:
        return mapping
    ids, found = uses["station"].replace(mapping.renamed), {}
    names = [texts.map(simplify, na_action="ignore") for texts in (uses["name"], strange)]
    for known, wanted in (names, [pd.to_numeric(texts, errors="coerce") for texts in (uses["station"], strange)]):
        pairs = pd.DataFrame({"key": known, "id": ids}).dropna().drop_duplicates().drop_duplicates("key", keep=False)
        by_key = dict(zip(pairs["key"], pairs["id"], strict=True))
        found |= {label: by_key[key] for label, key in zip(strange, wanted, strict=True) if key in by_key}
    return mapping.model_copy(update={"renamed": found | mapping.renamed})


class Arrivals:
    """The arrivals of some logs, by hour and station. Only a place where trips start is a station."""

    def __init__(self, labels: pd.Index, day: np.ndarray) -> None:
        self.labels, self.day = labels, day
        self.counts = np.zeros((len(day), len(labels)), np.float32)
        self.untold = np.zeros(day[-1] + 1, bool)  # The days on which most trips of a log have no known end.
        self.elsewhere: Counter[str] = Counter()
        self.endless = self.late = 0

    def add(self, trips: pd.DataFrame, minute: np.ndarray, covered: np.ndarray) -> None:
        """SheetTrips that start in these minutes of the calendar, from a log that has `covered` these days."""
        if "minutes" not in trips:
            self.untold |= covered & (len(trips) > 0)
            return
        minutes, ends = trips["minutes"].to_numpy(), trips["end_station"].array
        station, ended = find_labels(ends, self.labels), minutes != UNKNOWN
        hour, ours = (minute + minutes) // MINUTES_AN_HOUR, ended & (station >= 0)
        inside = ours & (hour < len(self.day))
        np.add.at(self.counts.reshape(-1), (hour * len(self.labels) + station)[inside], np.float32(1))
        strays = np.bincount(ends.codes[ended & ~ours])
        self.elsewhere.update({ends.categories[at]: int(strays[at]) for at in np.flatnonzero(strays)})
        self.endless, self.late = self.endless + int((~ended).sum()), self.late + int((ours & ~inside).sum())
        # A bike that was picked up in the street may well be left there.
        docked, loose = ends != NO_STATION, trips["station"].array == NO_STATION
        told = (ours & docked) | (ended & loose)
        lead = np.bincount(self.day[minute // MINUTES_AN_HOUR], np.where(told, 1, -1), len(covered))
        self.untold |= covered & (np.where(lead == 0, lead.sum(), lead) < 0)

    def take(self, given: np.ndarray, notes: list[str], cautions: list[str]) -> np.ndarray:
        """Those of the `given` cells. All the others are accounted for in the notes."""
        told = ~self.untold[self.day]
        if not (given[told].any() and self.counts[told].any()):
            if self.endless or self.elsewhere or self.counts.any():
                cautions.append("arrivals are unknown: most trips have no usable end time, or end at no known station")
            return np.full(given.sum(), np.nan, np.float32)
        places, away = [place for place, _ in self.elsewhere.most_common()], self.elsewhere.total()
        rowless = self.late + int(self.counts[~given].sum(dtype=float))
        outside = {
            f"{away:,} where no trip starts ({shorten(places, 3)})": away,
            f"{rowless:,} outside the hours of their station's history": rowless,
            f"{self.endless:,} without a usable end time": self.endless,
        }
        if any(outside.values()):
            notes.append(f"arrivals that are left out: {'; '.join(text for text in outside if outside[text])}")
        many = STATION_SHARE * np.median(self.counts.sum(axis=0))
        if busy := [place for place in places if place != NO_STATION and self.elsewhere[place] >= many]:
            cautions.append(f"many trips end at {shorten(busy, 3)}, but none starts there, so there is no forecast")
        self.counts[~told] = np.nan
        return self.counts[given]
