"""Files of weather, joined to the counts by instant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ..schemas.errors import InputError
from ..schemas.settings import InputSettings
from . import account
from .containers import open_sheets
from .instants import MINUTES_A_DAY, MINUTES_AN_HOUR, measure_step, split_repeated_hour
from .likeness import check_same_units
from .resample import resample
from .roles import UnclearTable, assign_roles
from .rows import Rows, read_rows
from .sheets import Sheet
from .sites import (
    join_ledgers,
    list_readings,
    move_ledger,
    order_columns,
    read_sheet_weather,
    stack_weather,
    with_site,
    without_needless_site,
)
from .sun import place_weather

__all__ = ["Readings", "check_same_units", "overlay_weather", "read_weather"]


@dataclass(frozen=True)
class Readings:
    weather: pd.DataFrame  # Weather
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    quarantine: pd.DataFrame  # Quarantine
    notes: tuple[str, ...]


def read_weather(paths: Sequence[Path], settings: InputSettings, daily: bool) -> Readings:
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


def overlay_weather(base: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    """A Weather table with the times, sites and columns of both, in which the known cells of `newer` win."""
    if base.empty or newer.empty:
        full, other = (newer, base) if base.empty and not newer.empty else (base, newer)
        return full.assign(**dict.fromkeys(other.columns.difference([*full.columns, "site"]), float("nan")))
    zone = base["datetime"].dt.tz
    if (zone is None) != (newer["datetime"].dt.tz is None):
        raise InputError(
            "One table of weather has a time zone and the other has none. "
            "Name the system's zone, as in --timezone Europe/Berlin."
        )
    if zone is not None:
        newer = newer.assign(datetime=newer["datetime"].dt.tz_convert(zone))
    return without_needless_site(stack_weather([with_site(base), with_site(newer)]))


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
