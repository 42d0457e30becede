"""Reading one file of counts or trips. Its result can be cached, so that a new month costs only its own file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.typing import Series

from ...schemas.errors import InputError
from ...schemas.records import Record
from ...schemas.settings import InputSettings
from ...schemas.tables import Ledger, Open, Quarantine, Schema, Stations, Timed
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.roles import UnclearTable, assign_roles
from ..parsing.rows import Rows, choose_zone, describe_stations, read_rows
from ..parsing.zones import place_clock, split_repeated_hour
from ..weather.sites import list_readings, read_sheet_weather
from .count_table import read_count_table
from .counters import list_candidates, read_counters
from .trips import list_marks, read_trips


class FromSheet(Timed):
    sheet: Series[np.int16]  # The place in FileFacts.sheets. Rows are sorted by it.


class SheetCounts(FromSheet):
    """One row for each time and series, at the file's own step, sorted so. `station` is empty for one system.

    A count in an hour that the clocks skipped has a row of its own, beside that of the next hour.
    """

    station: Series[pa.Category]
    count: Series[int] = pa.Field(ge=0)
    flag: Series[pa.Category]
    minutes: Series[np.int16]  # That the row covers. -1: absent rows are zeros. 0: an hour or a day.
    casual: Series[float] | None = pa.Field(nullable=True)
    registered: Series[float] | None = pa.Field(nullable=True)


class Trips(FromSheet):
    """One row for each row of a trip log."""

    station: Series[pa.Category]
    fingerprint: Series[int]


class SheetReadings(FromSheet, Open):
    """As Weather, at the file's own step, and always with `site`."""

    site: Series[pa.Category]


class SheetLedger(FromSheet, Ledger):
    """The cells that held no number."""


SCHEMAS: dict[str, type[Schema]] = {
    "counts": SheetCounts,
    "trips": Trips,
    "weather": SheetReadings,
    "ledger": SheetLedger,
    "stations": Stations,
    "quarantine": Quarantine,
}


class SheetShape(StrEnum):
    """What a sheet's rows are."""

    TRIPS = "a row for each trip"
    SYSTEM = "a row for each time"
    LONG = "a row for each time and station"
    WIDE = "a column for each station"


class SheetFacts(Record):
    name: str
    shape: SheetShape
    header: tuple[str, ...]
    columns: dict[str, str]  # By role.
    counter: str | None  # The header of the only count, where that names a place and not a role.
    ignored: tuple[str, ...]
    encoding: str | None
    day_first: bool | None
    zone: str | None
    read: int
    merged: int
    quarantined: int
    notes: tuple[str, ...]


class FileFacts(Record):
    name: str
    sheets: tuple[SheetFacts, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileContents:
    tables: dict[str, pd.DataFrame]  # Some of SCHEMAS.
    facts: FileFacts


def read_file(path: InputFile, settings: InputSettings) -> FileContents:
    """A member or worksheet that is no table of counts or trips is passed over, if another one is."""
    found: list[tuple[dict[str, pd.DataFrame], SheetFacts]] = []
    unclear: list[UnclearTable] = []
    with open_sheets(path, settings.encoding) as sheets:
        for sheet in sheets:
            try:
                found.append(_read_sheet(sheet, settings))
            except UnclearTable as error:
                unclear.append(error)
    if not found:
        raise unclear[0]
    facts = tuple(facts for _, facts in found)
    check_one_zone(facts)
    tables = {}
    for name, schema in SCHEMAS.items():
        pieces = [
            own[name].assign(sheet=np.int16(place)) if issubclass(schema, FromSheet) else own[name]
            for place, (own, _) in enumerate(found)
            if name in own
        ]
        if pieces:
            tables[name] = join_tables(pieces)
    tables["stations"] = join_stations([tables["stations"]])
    notes = tuple(f"passed over {str(error).split('. ')[0]}" for error in unclear)
    return FileContents(tables, FileFacts(name=path.name, sheets=facts, notes=notes))


def check_one_zone(sheets: Sequence[SheetFacts]) -> None:
    zones = {sheet.zone: sheet.name for sheet in sheets}
    if len(zones) > 1:
        found = " and ".join(f"{name} is in {zone or 'no zone'}" for zone, name in list(zones.items())[:2])
        raise InputError(f"{found}. Name the system's zone, as in --timezone Europe/Berlin.")


def join_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate without losing categories."""
    if len(tables) == 1:
        return tables[0]
    for name in tables[0].columns.intersection(["station", "site"]):
        if isinstance(tables[0][name].dtype, pd.CategoricalDtype):
            labels = pd.Index(sorted(set().union(*(table[name].cat.categories for table in tables))), dtype="str")
            tables = [table.assign(**{name: table[name].cat.set_categories(labels)}) for table in tables]
    return pd.concat(tables, ignore_index=True)


def join_stations(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """What a later table knows of a station wins."""
    return pd.concat(tables).groupby("station", as_index=False).last().astype({"station": "str", "name": "str"})


def _read_sheet(sheet: Sheet, settings: InputSettings) -> tuple[dict[str, pd.DataFrame], SheetFacts]:
    roles = assign_roles(sheet, settings)
    rows = read_rows(sheet, roles, settings, (list_marks if roles.trips else list_candidates)(sheet, roles))
    if not rows.rejects.kept.any():
        rows.rejects.close()
    zone = choose_zone(rows.clock, settings)
    if zone is None and rows.clock.offsets is not None:
        rows.notes.append("offsets name no zone, so the local clock is used; --timezone keeps a repeated hour apart")
    stamps = place_clock(rows.clock, zone)
    tables = {"stations": describe_stations(rows)}
    if roles.trips:
        tables |= {"quarantine": rows.rejects.close(), "trips": read_trips(rows, stamps)}
        return tables, _list_facts(rows, zone, SheetShape.TRIPS, [], (rows.rejects.rows, 0), tables["quarantine"])

    timed = rows.rejects.kept.copy()  # A row without a count still tells the weather.
    counters = read_counters(sheet, roles, timed, rows.notes)
    first = counters[0].numbers.values if len(counters) == 1 else None
    stamps = split_repeated_hour(stamps, rows.series, first)
    counts = read_count_table(rows, stamps, counters)
    tables |= {"quarantine": rows.rejects.close(counts.read), "counts": counts.table}
    names = [counter.name for counter in counters]
    del counters, first
    if list_readings(rows, settings):
        weather = read_sheet_weather(rows, stamps, settings, timed)
        tables |= {"weather": weather.table, "ledger": weather.ledger}
    shape = SheetShape.WIDE if len(names) > 1 else SheetShape.LONG if "station" in roles else SheetShape.SYSTEM
    return tables, _list_facts(rows, zone, shape, names, (counts.read, counts.merged), tables["quarantine"])


def _list_facts(
    rows: Rows,
    zone: str | None,
    shape: SheetShape,
    counters: list[str],
    account: tuple[int, int],
    quarantine: pd.DataFrame,
) -> SheetFacts:
    columns = rows.roles.columns
    used = {*columns.values(), *counters}
    return SheetFacts(
        name=rows.sheet.name,
        shape=shape,
        header=tuple(rows.sheet.header),
        columns=columns,
        counter=counters[0] if len(counters) == 1 and "count" not in columns else None,
        ignored=tuple(name for name in rows.sheet.header if name not in used and f"`{name}`" not in str(rows.notes)),
        encoding=rows.sheet.encoding,
        day_first=rows.clock.day_first,
        zone=zone,
        read=account[0],
        merged=account[1],
        quarantined=len(quarantine),
        notes=tuple(rows.notes),
    )
