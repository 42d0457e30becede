"""A sheet with a row for each trip, as each trip's time, station and mark, and trips that several sheets repeat."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...schemas.errors import InputError, UnclearInputError
from ...schemas.settings import InputSettings
from ..layouts.catalogue import hints_at
from ..layouts.roles import MisreadError, list_given
from ..parsing.cells import read_texts
from ..parsing.rows import Rows
from ..parsing.zones import MINUTE, Stamps, from_numbers, to_numbers
from .arrivals import read_ends
from .checks import FEWEST_ROWS, find_trip_fault
from .contents import SheetContents

SAME_SHARE = 0.9  # Of the trips that two logs have in a shared period. If so many match, the logs are copies.
CHANCE_SHIFT = pd.Timedelta(minutes=420)  # Trips so far apart match only by chance.


def read_trips(rows: Rows, stamps: Stamps, settings: InputSettings) -> tuple[pd.DataFrame, int]:
    """SheetTrips, and how many rows repeated an earlier one."""
    sheet, roles, kept = rows.sheet, rows.roles, np.flatnonzero(rows.rejects.kept)
    times, stations = from_numbers(to_numbers(stamps.times)[stamps.codes[kept]], stamps.times.tz), rows.name_rows(kept)
    trusted = roles.layout.kind == "trips" or "start" in roles.named or "trip" in roles
    if fault := find_trip_fault(times, stations.codes, trusted):
        raise MisreadError(f"{sheet.name}: {fault}")
    unused = [name for name in sheet.header if name not in roles.list_headers() and not sheet.is_dated(name)]
    places = [name for name in unused if hints_at(name, "station") or not hints_at(name, "not_station")]
    places = [name for name in places if not (hints_at(name, "start") and hints_at(roles.time, "end"))]
    if places and rows.stations is None and list_given(settings).get("station") != "":
        raise MisreadError(f"{sheet.name}: it has a row for each trip, but no column is known to be the `station`")
    mark = next((role for role in ("trip", "bike") if role in roles), None)
    marks = read_texts(rows.column(mark), None if rows.rejects.kept.all() else kept).array if mark else ""
    columns = {"datetime": times, "station": stations, "mark": marks} | read_ends(rows, kept, times, settings)
    table = pd.DataFrame(columns, copy=False)

    # A spreadsheet drops the seconds, so an id need agree only in its minute.
    slots = to_numbers(times) // (MINUTE if mark == "trip" else 1) * len(stations.categories) + stations.codes
    twins = np.flatnonzero(pd.Index(slots, copy=False).duplicated(keep=False))
    telling = ("trip",) if mark == "trip" else ("bike", "end", "end_hour", "end_station")
    says = rows.number_rows(roles.list_headers(*telling), kept[twins])
    alike = pd.Index(pd.factorize(slots[twins])[0] * len(twins) + says)
    if mark == "trip" or (mark and (times.minute % 15).any()):  # At rounded times, a bike may leave twice.
        if len(repeats := twins[alike.duplicated()]):
            repeats = repeats[(table["mark"].iloc[repeats].str.strip() != "").to_numpy()]
            table = table.drop(repeats).reset_index(drop=True)
        return table, len(repeats)
    if len(table) >= FEWEST_ROWS and (sizes := alike.value_counts())[sizes % 2 == 0].sum() > SAME_SHARE * len(table):
        doubt = f"{sheet.name}: it seems to hold each trip twice. Rows that are alike can count once."
        raise UnclearInputError(doubt, {"columns": {"trip": "*"}})
    return table, 0


def drop_repeats(logs: Sequence[SheetContents]) -> list[pd.DataFrame]:
    """Each log's trips, less those that an earlier log has. Only logs that share a period are compared."""
    fresh, minute = [log.rides for log in logs], pd.Timedelta(minutes=1)
    lasts = np.array([log.last.value for log in logs])
    for place, log in enumerate(logs):
        for other in (logs[at] for at in np.flatnonzero(lasts[:place] >= log.first.value - minute.value).tolist()):
            first, last = max(log.first, other.first).floor("min", ambiguous=True), min(log.last, other.last)
            if first <= last:
                ours, theirs = (t[t["datetime"].between(first, last + minute)] for t in (fresh[place], other.rides))
                if len(repeats := _find_repeats(ours, theirs, log, other)):
                    fresh[place] = fresh[place].drop(repeats)
    return fresh


def _find_repeats(ours: pd.DataFrame, theirs: pd.DataFrame, log: SheetContents, earlier: SheetContents) -> pd.Index:
    mark, marked = log.facts.mark if log.facts.mark == earlier.facts.mark else None, ours.index[:0]
    if mark:
        ours, theirs = (table.assign(mark=table["mark"].str.strip()) for table in (ours, theirs))
        keys = ["mark"] if mark == "trip" else ["mark", "station"]
        marked = _match(ours[ours["mark"] != ""], theirs, keys, MINUTE)
        ours, theirs = ours.drop(marked), theirs.drop(_match(theirs, ours.loc[marked], keys, MINUTE))
    fewer, more = sorted((len(ours), len(theirs)))
    if mark == "trip":
        pairs = ours[ours["mark"] != ""].merge(theirs.drop_duplicates("mark"), on="mark")
        minutes = (pairs["datetime_x"] - pairs["datetime_y"]).astype(np.int64).abs() / MINUTE
        if (((minutes + 1) % 30 <= 2) & minutes.between(29, 15 * 60)).sum() > max(SAME_SHARE * len(pairs), FEWEST_ROWS):
            raise InputError(
                f"{earlier.facts.name} and {log.facts.name} hold the same trips, {minutes.median() / 60:.2g} hours "
                "apart: one is in another time zone, and does not say so. Give only the one that is in local time."
            )
    # Without marks, the logs are copies if nearly all trips agree in time and station, and not by chance.
    unit = 1_000_000 if all(table["datetime"].dt.second.any() for table in (ours, theirs)) else MINUTE
    matched = _match(ours, theirs, ["station"], unit)
    by_chance = _match(ours.assign(datetime=ours["datetime"] + CHANCE_SHIFT), theirs, ["station"], unit)
    same = len(matched) >= SAME_SHARE * (more if len(by_chance) > fewer / 2 else fewer)
    return marked.union(matched) if same and not (mark == "trip" and fewer < FEWEST_ROWS) else marked


def _match(ours: pd.DataFrame, theirs: pd.DataFrame, keys: list[str], unit: int) -> pd.Index:
    """Our rows that pair up with one of theirs, in the keys and in the time, rounded down to `unit` microseconds."""
    tables = [t[keys].astype("str").assign(time=t["datetime"].astype(np.int64) // unit) for t in (ours, theirs)]
    left, right = (table.assign(number=table.groupby([*keys, "time"]).cumcount()) for table in tables)
    return pd.Index(left.reset_index(names="row").merge(right)["row"])
