"""Reading one file of counts or trips. Its result can be cached, so that a new month costs only its own file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.records import Record
from ...schemas.settings import InputSettings
from ...schemas.sheets import SHEET_SCHEMAS, FromSheet
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.asking import read_or_ask, read_sheets
from ..layouts.roles import assign_roles, list_given
from ..notes import describe_sheet, show_rows
from ..parsing.dates import DayOrderError
from ..parsing.rows import Rows, choose_zone, read_rows
from ..parsing.zones import place_clock, split_repeated_hour
from ..stations.uses import list_station_uses
from ..weather.readings import list_readings
from ..weather.sites import read_sheet_weather
from .count_table import read_count_table
from .counters import list_candidates, read_counters
from .trips import read_trips


class SheetShape(StrEnum):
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
    day_first: bool | None
    zone: str | None
    read: int
    merged: int
    notes: tuple[str, ...]
    cautions: tuple[str, ...]


class FileFacts(Record):
    sheets: tuple[SheetFacts, ...]
    passed_over: tuple[str, ...] = ()
    undated: tuple[tuple[tuple[str, ...], str], ...] = ()  # Header and error of each sheet whose day order is open.


@dataclass(frozen=True)
class FileContents:
    tables: dict[str, pd.DataFrame]  # Some of SHEET_SCHEMAS.
    facts: FileFacts


SheetContents = tuple[dict[str, pd.DataFrame], SheetFacts]


def read_file(path: InputFile, settings: InputSettings) -> FileContents:
    undated = []

    def read(sheet: Sheet) -> SheetContents | None:
        try:
            return read_or_ask(sheet, settings, "history", _read_sheet, _preview)
        except DayOrderError as error:  # Another sheet with this header may tell.
            undated.append((tuple(sheet.header), str(error)))
            return None

    with open_sheets(path, settings.encoding) as sheets:
        found, passed_over = read_sheets(sheets, read)
    found, tables = [contents for contents in found if contents], {}
    check_one_zone([facts for _, facts in found])
    for name, schema in SHEET_SCHEMAS.items():
        numbered = issubclass(schema, FromSheet)
        if pieces := [
            own[name].assign(sheet=np.int16(place)) if numbered else own[name]
            for place, (own, _) in enumerate(found)
            if name in own
        ]:
            tables[name] = join_tables(pieces)
    return FileContents(
        tables,
        FileFacts(sheets=tuple(facts for _, facts in found), passed_over=tuple(passed_over), undated=tuple(undated)),
    )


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


def _read_sheet(sheet: Sheet, settings: InputSettings) -> SheetContents:
    roles = assign_roles(sheet, settings, "history")
    rows = read_rows(sheet, roles, settings, "history", [] if roles.trips else list_candidates(sheet, roles))
    zone = choose_zone(rows.clock, settings)
    if rows.clock.offsets is not None and not (settings.timezone or rows.clock.zone):
        rows.cautions.append(
            f"its times are read {'in UTC' if zone else 'without their offsets'}; --timezone names the system's zone"
        )
    stamps = place_clock(rows.clock, zone)
    if roles.trips:
        tables = {"quarantine": rows.rejects.close(), "stations": list_station_uses(rows, stamps, rows.rejects.kept)}
        tables["trips"], merged = read_trips(rows, stamps, list_given(settings).get("station") == "")
        return tables, _list_facts(rows, zone, SheetShape.TRIPS, [], rows.rejects.rows, merged)

    timed, counters = rows.rejects.kept.copy(), read_counters(rows)  # A row without a count still tells the weather.
    names, first = [counter.name for counter in counters], counters[0].numbers.values
    by_direction = (
        rows.series
        if "direction" not in roles
        else pd.factorize(rows.join_cells(roles.list_headers("station", "direction"), np.arange(len(timed))))[0]
    )
    stamps = split_repeated_hour(
        stamps, by_direction, lambda chosen: np.nansum([each.numbers.values[chosen] for each in counters], axis=0)
    )
    counts = read_count_table(rows, stamps, counters, settings.absent_rows)
    tables = {"quarantine": rows.rejects.close(counts.read), "counts": counts.table}
    tables["stations"] = list_station_uses(rows, stamps, timed & (first > 0))
    if list_readings(rows, settings):
        weather = read_sheet_weather(rows, stamps, settings, timed)
        tables |= {"weather": weather.table, "ledger": weather.ledger}
    shape = SheetShape.WIDE if len(names) > 1 else SheetShape.SYSTEM if rows.stations is None else SheetShape.LONG
    return tables, _list_facts(rows, zone, shape, names, counts.read, counts.merged)


def _list_facts(
    rows: Rows, zone: str | None, shape: SheetShape, counters: list[str], read: int, merged: int
) -> SheetFacts:
    roles = rows.roles
    return SheetFacts(
        name=rows.sheet.name,
        shape=shape,
        header=tuple(rows.sheet.header),
        columns={role: roles[role] for role in roles.columns if len(roles.list_headers(role)) == 1},
        counter=counters[0] if len(counters) == 1 and "count" not in roles else None,
        day_first=rows.clock.day_first,
        zone=zone,
        read=read,
        merged=merged,
        notes=tuple(describe_sheet(rows, shape, counters)),
        cautions=tuple(rows.cautions),
    )


def _preview(contents: SheetContents) -> str:
    tables, facts = contents
    table = tables["trips"].assign(count=1) if facts.shape is SheetShape.TRIPS else tables["counts"]
    stations = table["station"].nunique()
    total = f"{table['count'].sum():,} rides" + f" at {stations:,} stations" * (stations > 1)
    return show_rows(
        table.filter(["datetime", "station", "count"] if table["station"].iloc[0] else ["datetime", "count"]),
        f"It would give {total}",
    )
