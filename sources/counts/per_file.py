"""Reading one file of counts or trips. Its result can be cached, so that a new month costs only its own file."""

import numpy as np

from ...schemas.settings import InputSettings
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..layouts.asking import read_or_ask, read_sheets
from ..layouts.roles import assign_roles
from ..notes import describe_sheet, show_rows
from ..parsing.dates import DayOrderError
from ..parsing.rows import Rows, choose_zone, read_rows
from ..parsing.zones import Stamps, place_clock, split_repeated_hour
from ..stations.uses import list_station_uses
from ..weather.readings import list_readings
from ..weather.sites import read_sheet_weather
from .contents import FileContents, FileFacts, SheetContents, SheetFacts, SheetShape
from .count_table import read_count_table
from .counters import list_candidates, read_counters
from .totals import Counter
from .trips import read_trips


def read_file(path: InputFile, settings: InputSettings) -> FileContents:
    undated = []

    def read(sheet: Sheet) -> SheetContents | None:
        try:
            return read_or_ask(sheet, settings, "history", _read_sheet, _preview)
        except DayOrderError as error:  # Another sheet with this header may tell.
            return undated.append((tuple(sheet.header), str(error)))

    found, others = read_sheets(path, settings, read)
    facts = FileFacts(sheets=tuple(each.facts for each in found if each), passed_over=others, undated=tuple(undated))
    return FileContents([each.tables for each in found if each], facts)


def _read_sheet(sheet: Sheet, settings: InputSettings) -> SheetContents:
    roles = assign_roles(sheet, settings, "history")
    rows = read_rows(sheet, roles, settings, "history", list_candidates(sheet, roles))
    zone, tables, names = choose_zone(rows.clock, settings), {}, []
    if rows.clock.offsets is not None and not (settings.timezone or rows.clock.zone):
        how = "in UTC" if zone else "without their offsets"
        rows.cautions.append(f"its times are read {how}; --timezone names the system's zone")
    stamps, timed = place_clock(rows.clock, zone), rows.rejects.kept.copy()
    if roles.trips:
        tables["trips"], merged = read_trips(rows, stamps, settings)
        shape, used = SheetShape.TRIPS, timed
    else:
        counters = read_counters(rows)
        names, stamps = [counter.name for counter in counters], _split_repeated_hour(rows, stamps, counters)
        tables["counts"], merged = read_count_table(rows, stamps, counters, settings)
        shape = SheetShape.WIDE if len(names) > 1 else SheetShape.SYSTEM if rows.stations is None else SheetShape.LONG
        used = timed & (counters[0].numbers.values > 0)
    tables |= {"quarantine": rows.rejects.close(), "stations": list_station_uses(rows, stamps, used)}
    if list_readings(rows, settings) and not roles.trips:  # A row without a count still tells the weather.
        tables["weather"], tables["ledger"] = read_sheet_weather(rows, stamps, settings, timed)
    facts = SheetFacts(
        name=sheet.name,
        shape=shape,
        header=tuple(sheet.header),
        columns={role: roles[role] for role in roles.columns if len(roles.list_headers(role)) == 1},
        counter=names[0] if len(names) == 1 and "count" not in roles else None,
        mark=next((role for role in ("trip", "bike") if role in roles), None),
        day_first=rows.clock.day_first,
        zone=zone,
        cut_off=sheet.is_cut_off,
        in_order=sheet.is_cut_off and _runs_forward(rows),
        read=rows.rejects.rows,
        merged=merged,
        notes=describe_sheet(rows, shape, names),
        cautions=tuple(rows.cautions),
    )
    return SheetContents({name: table for name, table in tables.items() if len(table)}, facts)


def _split_repeated_hour(rows: Rows, stamps: Stamps, counters: list[Counter]) -> Stamps:
    series, keys = rows.series, rows.roles.list_headers("station", "direction")
    if "direction" in rows.roles:
        series = rows.number_rows(keys, np.arange(len(series)))
    return split_repeated_hour(stamps, series, lambda some: np.nansum([c.numbers.values[some] for c in counters], 0))


def _runs_forward(rows: Rows) -> bool:
    """By the day, since a log that is sorted by the ends of its trips is as good."""
    days = rows.clock.wall[rows.clock.codes[rows.rejects.kept]].astype("datetime64[D]")
    return bool((days >= np.maximum.accumulate(days) - np.timedelta64(1, "D")).mean() > 0.99)


def _preview(contents: SheetContents) -> str:
    table = contents.rides if "count" in contents.rides else contents.rides.assign(count=1)
    stations = table["station"].nunique()
    total = f"It would give {table['count'].sum():,} rides" + f" at {stations:,} stations" * (stations > 1)
    return show_rows(
        table[["datetime", "station", "count"] if table["station"].iloc[0] else ["datetime", "count"]], total
    )
