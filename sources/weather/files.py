"""Files of weather, joined to the counts by instant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ...schemas.settings import InputSettings
from .. import notes as account
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.roles import UnclearTable, assign_roles
from ..parsing.rows import Rows, read_rows
from ..parsing.zones import MINUTES_A_DAY, MINUTES_AN_HOUR, measure_step, split_repeated_hour
from .resample import resample
from .sites import (
    join_ledgers,
    list_readings,
    move_ledger,
    order_columns,
    read_sheet_weather,
    stack_weather,
    without_needless_site,
)
from .zone import place_weather


@dataclass(frozen=True)
class Readings:
    weather: pd.DataFrame  # Weather
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    quarantine: pd.DataFrame  # Quarantine
    notes: tuple[str, ...]


def read_weather(paths: Sequence[InputFile], settings: InputSettings, daily: bool) -> Readings:
    """By the hour or by the day, in `settings.timezone`. Where files disagree, the one that ends later wins."""
    found: list[Readings] = []
    for path in sorted(paths, key=lambda path: path.name):
        before, unclear = len(found), []
        with open_sheets(path, settings.encoding) as sheets:
            for sheet in sheets:
                try:
                    found.append(_read_sheet(sheet, settings, daily))
                except UnclearTable as error:
                    unclear.append(error)
        if len(found) == before:
            raise unclear[0]
    found.sort(key=lambda one: one.weather["datetime"].max())
    quarantine = pd.concat([one.quarantine for one in found], ignore_index=True)
    return Readings(
        without_needless_site(stack_weather([one.weather for one in found])),
        join_ledgers([one.ledger for one in found]),
        quarantine,
        (*(note for one in found for note in one.notes), *account.describe_quarantine(quarantine)),
    )


def describe_readings(rows: Rows, settings: InputSettings) -> list[str]:
    """Log lines for a sheet of weather or of hours to forecast."""
    sheet, columns = rows.sheet, rows.roles.columns
    ignored = [name for name in sheet.header if name not in columns.values()]
    lines = [account.describe_columns(columns), *rows.notes, *[f"ignored {account.shorten(ignored)}"] * bool(ignored)]
    if sheet.encoding not in (None, "utf-8", settings.encoding):
        lines[0] = f"{sheet.encoding}; {lines[0]}"
    return [f"{sheet.name}: {line}" for line in lines]


def _read_sheet(sheet: Sheet, settings: InputSettings, daily: bool) -> Readings:
    roles = assign_roles(sheet, settings)
    rows = read_rows(sheet, roles, settings, [])
    if not list_readings(rows, settings):
        raise UnclearTable(
            f"{sheet.name}: no column of weather was found. {sheet.list_columns()}\n"
            "Name each, as in --column temp=NAME --column precipitation=NAME."
        )
    quarantine = rows.rejects.close()
    kept = rows.rejects.kept
    if rows.stations is not None and len(pd.unique(rows.series[kept])) == 1:  # That is the weather station.
        rows = replace(rows, stations=None)
    stamps = split_repeated_hour(place_weather(rows, settings), rows.series)
    weather = read_sheet_weather(rows, stamps, settings, kept)
    if not order_columns(weather.table):
        raise UnclearTable(f"{sheet.name}: no column of weather can be used: {'; '.join(rows.notes[-3:])}.")
    step = measure_step(stamps.times)
    if not daily and step > MINUTES_AN_HOUR:
        every = "a day" if step >= MINUTES_A_DAY else f"{step / MINUTES_AN_HOUR:g} hours"
        rows.notes.append(f"the readings are {every} apart, and are spread over the hours")
    distinct = len(
        pd.DataFrame({"time": stamps.times[stamps.codes[kept]], "site": rows.series[kept]}).drop_duplicates()
    )
    rows.notes.append(account.describe_rows(rows.rejects.rows, int(kept.sum()) - distinct, len(quarantine)))
    notes = tuple(describe_readings(rows, settings))
    return Readings(resample(weather.table, daily), move_ledger(weather, daily), quarantine, notes)
