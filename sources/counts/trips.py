"""A sheet with a row for each trip, as each trip's time, station and mark, and trips that several sheets repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.errors import InputError, UnclearInputError
from ..layouts.catalogue import Headers
from ..layouts.roles import MisreadError, look_up_plain_names
from ..parsing.cells import read_texts
from ..parsing.rows import Rows
from ..parsing.zones import Stamps, from_numbers, to_numbers
from .checks import FEWEST_ROWS, find_trip_fault
from .count_table import SYSTEM

MINUTE = 60_000_000  # Microseconds.
SAME_SHARE = 0.9  # Of the trips that two logs have in a shared period. If so many match, the logs are copies.
CHANCE_SHIFT = pd.Timedelta(minutes=420)  # Trips so far apart match only by chance.


@dataclass(frozen=True)
class TripLog:
    name: str
    trips: pd.DataFrame  # As SheetTrips, without `sheet`.
    mark: str | None  # The role of the column `mark`: trip or bike.


def read_trips(rows: Rows, stamps: Stamps, whole_system: bool) -> tuple[pd.DataFrame, int]:
    """SheetTrips without `sheet`, and how many rows repeated an earlier one."""
    sheet, roles, kept = rows.sheet, rows.roles, np.flatnonzero(rows.rejects.kept)
    times = from_numbers(to_numbers(stamps.times)[stamps.codes[kept]], stamps.times.tz)
    trusted = bool(roles.layout.kind == "trips" or "start" in roles.named or "trip" in roles)
    if fault := find_trip_fault(times, rows.series[kept], trusted):
        raise MisreadError(f"{sheet.name}: {fault}")
    stations = pd.Categorical.from_codes(np.zeros(len(rows.series), np.int8), pd.Index([SYSTEM], dtype="str"))
    if rows.stations is not None:
        stations = rows.stations.set_categories(rows.stations.categories.union([NO_STATION])).fillna(NO_STATION)
    elif not whole_system:
        plain = look_up_plain_names(sheet, Headers(sheet.header))
        if set(sheet.header) - {*roles.list_headers(), *(name for role in ("end", "bike") for (name,) in plain[role])}:
            raise MisreadError(f"{sheet.name}: it has a row for each trip, but no column is known to be the `station`")
    marks = roles.list_headers("trip")[:1] or roles.list_headers("bike")
    table = pd.DataFrame({"datetime": times, "station": stations[kept].remove_unused_categories()})
    table["mark"] = (
        read_texts(sheet.column(marks[0]), None if len(kept) == len(rows.series) else kept).str.strip() if marks else ""
    )

    # A spreadsheet drops the seconds, so an id need agree only in its minute.
    slots = to_numbers(times) // (MINUTE if "trip" in roles else 1) * len(stations.categories) + stations.codes[kept]
    twins = np.flatnonzero(pd.Series(slots).duplicated(keep=False))
    cells = pd.DataFrame(
        {
            "slot": slots[twins],
            "says": rows.join_cells(roles.list_headers("trip", "bike", "end", "end_station"), kept[twins]),
        }
    )
    if "trip" in roles or ("bike" in roles and (times != times.floor("15min", ambiguous=True)).any()):
        repeats = twins[cells.duplicated() & (table["mark"].to_numpy()[twins] != "")]
        return table.drop(repeats).reset_index(drop=True), len(repeats)
    if len(table) >= FEWEST_ROWS and (sizes := cells.value_counts())[sizes % 2 == 0].sum() > SAME_SHARE * len(table):
        raise UnclearInputError(
            f"{sheet.name}: it seems to hold each trip twice. Rows that are alike can count once.",
            {"columns": {"trip": "*"}},
        )
    return table, 0


def drop_repeats(logs: Sequence[TripLog]) -> list[pd.DataFrame]:
    """Each log's trips, less those that an earlier log has. Only logs that share a period are compared."""
    spans = [
        (
            log.trips["datetime"].min().floor("min", ambiguous=True),
            log.trips["datetime"].max() + pd.Timedelta(minutes=1),
        )
        for log in logs
    ]
    fresh = []
    for place, (log, (first, last)) in enumerate(zip(logs, spans, strict=True)):
        trips = log.trips
        for other, (start, end) in zip(logs[:place], spans, strict=False):
            if start <= last and first <= end:
                ours, theirs = (
                    table[table["datetime"].between(max(first, start), min(last, end))]
                    for table in (trips, other.trips)
                )
                trips = trips.drop(_find_repeats(replace(log, trips=ours), replace(other, trips=theirs)))
        fresh.append(trips)
    return fresh


def _find_repeats(log: TripLog, earlier: TripLog) -> pd.Index:
    ours, theirs = log.trips, earlier.trips
    marked = pd.Index([], dtype=int)
    if log.mark and log.mark == earlier.mark:
        keys = ["mark"] if log.mark == "trip" else ["mark", "station"]
        marked = _match(ours[ours["mark"] != ""], theirs, keys, MINUTE)
        ours, theirs = ours.drop(marked), theirs.drop(_match(theirs, ours.loc[marked], keys, MINUTE))
    if log.mark == earlier.mark == "trip" and len(ours) >= FEWEST_ROWS:
        pairs = ours[ours["mark"] != ""].merge(theirs.drop_duplicates("mark"), on="mark")
        minutes = ((pairs["datetime_x"] - pairs["datetime_y"]) / pd.Timedelta(minutes=1)).abs()
        if (((minutes + 1) % 30 <= 2) & minutes.between(29, 15 * 60)).sum() > max(SAME_SHARE * len(pairs), FEWEST_ROWS):
            raise InputError(
                f"{earlier.name} and {log.name} hold the same trips, {minutes.median() / 60:.2g} hours apart: one of "
                "them is in another time zone, and does not say so. Give only the one that is in local time."
            )
    # Without marks, the logs are copies if nearly all trips agree in time and station, and not by chance.
    unit = 1_000_000 if all(table["datetime"].dt.second.any() for table in (ours, theirs)) else MINUTE
    matched, by_chance = (
        _match(ours.assign(datetime=ours["datetime"] + shift), theirs, ["station"], unit)
        for shift in (0 * CHANCE_SHIFT, CHANCE_SHIFT)
    )
    fewer, more = sorted((len(ours), len(theirs)))
    same = len(matched) >= SAME_SHARE * (more if len(by_chance) > fewer / 2 else fewer)
    return (
        marked.union(matched) if same and not (log.mark == earlier.mark == "trip" and fewer < FEWEST_ROWS) else marked
    )


def _match(ours: pd.DataFrame, theirs: pd.DataFrame, keys: list[str], unit: int) -> pd.Index:
    """Our rows that pair up with one of theirs, in the keys and in the time, rounded down to `unit` microseconds."""
    tables = [
        table[keys].astype("str").assign(time=to_numbers(pd.DatetimeIndex(table["datetime"])) // unit)
        for table in (ours, theirs)
    ]
    left, right = (table.assign(number=table.groupby([*keys, "time"]).cumcount()) for table in tables)
    return pd.Index(left.reset_index(names="row").merge(right)["row"])
