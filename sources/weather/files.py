"""Files of weather, and the future file, whose rows are the hours or days to forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ...schemas.times import MAX_SPAN_YEARS, is_daily
from .. import notes as words
from ..counts.count_table import read_closed
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.asking import read_or_ask, read_sheets
from ..layouts.proposal import guess_readings
from ..layouts.roles import FileKind, MisreadError, assign_roles, list_given
from ..parsing.rows import Rows, read_rows
from ..parsing.zones import (
    MINUTES_A_DAY,
    MINUTES_AN_HOUR,
    Stamps,
    floor_days,
    floor_hours,
    measure_step,
    split_repeated_hour,
)
from .readings import list_readings
from .resample import resample
from .sites import (
    join_ledgers,
    move_ledger,
    order_columns,
    read_sheet_weather,
    stack_weather,
    with_site,
    without_needless_site,
)
from .unit_check import check_same_units
from .zone import place_weather

MOST_READINGS_A_TIME = 1.4  # On average. Some services repeat an hour for each kind of weather that it had.


@dataclass(frozen=True)
class Readings:
    weather: pd.DataFrame  # Weather
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    quarantine: pd.DataFrame  # Quarantine
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()  # Notes that need a look.
    request: pd.DataFrame | None = None  # Request: the rows of a future file.


def read_weather(paths: Sequence[InputFile], settings: InputSettings, daily: bool) -> Readings:
    """By the hour or by the day, in `settings.timezone`. Where files disagree, the one that ends later wins."""
    found: list[tuple[str, Readings]] = []
    passed_over: list[str] = []
    for path in sorted(paths, key=lambda path: path.name):
        with open_sheets(path, settings.encoding) as sheets:
            own, others = read_sheets(
                sheets, lambda sheet: (sheet.name, _read_or_ask(sheet, settings, "weather", daily))
            )
        found, passed_over = found + own, passed_over + others
    found.sort(key=lambda pair: pair[1].weather["datetime"].max())
    for (_, earlier), (name, later) in pairwise(found):
        check_same_units(earlier.weather, later.weather, name)
    quarantine = pd.concat([one.quarantine for _, one in found], ignore_index=True)
    notes, cautions = (
        words.group_notes((name, note) for name, one in found for note in getattr(one, kind))
        for kind in ("notes", "cautions")
    )
    weather = without_needless_site(stack_weather([with_site(one.weather) for _, one in found]))
    cautions += passed_over + words.describe_quarantine(quarantine)
    return Readings(weather, join_ledgers([one.ledger for _, one in found]), quarantine, tuple(notes), tuple(cautions))


def read_future(path: InputFile, settings: InputSettings, daily: bool) -> Readings:
    """Every row is owed a forecast, so a row without a usable time is an error and is not set aside."""
    with open_sheets(path, settings.encoding) as sheets:
        found = _read_or_ask(sheet := next(sheets), settings, "future", daily)
        others = [f"passed over {other.name}" for other in sheets]
    notes, cautions = ([f"{sheet.name}: {note}" for note in own] for own in (found.notes, found.cautions))
    return replace(
        found, notes=tuple(notes), cautions=(*cautions, *others, *words.describe_quarantine(found.quarantine))
    )


def _read_or_ask(sheet: Sheet, settings: InputSettings, kind: FileKind, daily: bool) -> Readings:
    read = partial(_read_sheet, kind=kind, daily=daily)
    return read_or_ask(
        sheet,
        settings,
        kind,
        read,
        lambda found: words.show_rows(
            found.weather.round(dict.fromkeys(order_columns(found.weather), 1)), "It would give °C, mm and km/h"
        ),
    )


def _read_sheet(sheet: Sheet, settings: InputSettings, kind: FileKind, daily: bool) -> Readings:
    roles = assign_roles(sheet, settings, kind)
    rows = read_rows(sheet, roles, settings, kind, [])
    names = roles.list_headers(*list_readings(rows, settings)) if list_readings(rows, settings) else []
    if not names and kind == "weather":
        raise MisreadError(f"{sheet.name}: no column of weather is known")
    unknown = (
        guess_readings(sheet, [name for name in sheet.header if name not in roles.list_headers()])
        if not roles.layout.name
        else {}
    )
    for role in {"temp", "precipitation"} & unknown.keys() - {*roles.columns, *list_given(settings)} - {
        "temp" * ("temp_max" in roles)
    }:
        raise MisreadError(f"{sheet.name}: `{unknown[role]}` may be the {role}, but that is not known")
    quarantine, kept = rows.rejects.close(most=0) if kind == "future" else rows.rejects.close(), rows.rejects.kept
    if kind == "weather" and len(pd.unique(rows.series[kept])) == 1:  # That is the weather station.
        rows = replace(rows, stations=None)
    stamps = split_repeated_hour(place_weather(rows, settings), rows.series, partial(rows.join_cells, names))
    keys = pd.DataFrame({"time": stamps.times[stamps.codes[kept]], "site": rows.series[kept]})
    distinct = len(keys.drop_duplicates())
    if (
        len(keys) > MOST_READINGS_A_TIME * distinct
        and len(keys.assign(says=rows.join_cells(names, np.flatnonzero(kept))).drop_duplicates())
        > MOST_READINGS_A_TIME * distinct + 2
    ):
        raise MisreadError(
            f"{sheet.name}: most times have several rows that differ, and no column is known to tell them apart"
        )
    weather = read_sheet_weather(
        rows, stamps, settings, kept & (stamps.times.year >= stamps.times.max().year - MAX_SPAN_YEARS)[stamps.codes]
    )
    if not order_columns(weather.table) and kind == "weather":
        raise MisreadError(
            f"{sheet.name}: no column of weather can be used: {'; '.join(rows.notes + rows.cautions):.300}"
        )
    if not daily and (step := measure_step(stamps.times)) > MINUTES_AN_HOUR:
        every = "a day" if step >= MINUTES_A_DAY else f"{step / MINUTES_AN_HOUR:g} hours"
        rows.notes.append(f"the readings are {every} apart, and are spread over the hours")
    rows.notes.append(
        words.describe_rows(rows.rejects.rows, len(keys) - distinct if kind == "weather" else 0, len(quarantine))
    )
    table = without_needless_site(resample(weather.table, daily, roles.layout))
    notes, request = (
        tuple(words.describe_sheet(rows, "")),
        _list_request(rows, stamps, daily) if kind == "future" else None,
    )
    return Readings(
        table if names else table[:0], move_ledger(weather, daily), quarantine, notes, tuple(rows.cautions), request
    )


def _list_request(rows: Rows, stamps: Stamps, daily: bool) -> pd.DataFrame:
    sheet, kept = rows.sheet, rows.rejects.kept
    times = stamps.times[stamps.codes[kept]] + pd.Timedelta(seconds=1)  # A spreadsheet's 00:59:59.999 is 01:00.
    request = pd.DataFrame({"datetime": (floor_days(times) if daily else floor_hours(times)).as_unit("us")})
    if daily and len(times.unique()) > 2 * request["datetime"].nunique():
        raise InputError(f"{sheet.name}: its rows are hours, and the history has days. Give one row for each day.")
    if not daily and len(times.unique()) > 2 and is_daily(request["datetime"]):
        raise InputError(
            f"{sheet.name}: its rows are days, and the history has hours.\n"
            "Give one row for each hour, or pass this file with --weather."
        )
    if rows.stations is not None:
        request["station"] = pd.Series(rows.stations[kept]).astype("str").fillna(NO_STATION).astype("category")
    request["closed"] = read_closed(rows)[kept]
    return request
