"""Describe how files were read: as notes for the log, and as settings for `init`."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ..schemas.errors import InputError
from ..schemas.settings import InputSettings
from .counts.per_file import SheetFacts, SheetShape
from .layouts.names import simplify
from .layouts.roles import READINGS, SETTABLE, list_given
from .parsing.units import split_unit

SHOWN_NAMES = 12
MUST_BE_FOUND = ("count", "start", "station", "trip", "hour")  # A weather file may have the others.


def shorten(names: Sequence[str], most: int = SHOWN_NAMES) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def group_notes(notes: Iterable[tuple[str, str]]) -> list[str]:
    """Pairs of a file and a note as lines. Twelve months that read alike get one line."""
    files: dict[str, list[str]] = {}
    for name, note in notes:
        files.setdefault(note, []).append(name)
    return [f"{shorten(names, 1)}: {note}" for note, names in files.items()]


def describe_columns(columns: dict[str, str]) -> str:
    return ", ".join(role if role == name else f"{role} = `{name}`" for role, name in columns.items())


def describe_sheets(sheets: Sequence[SheetFacts]) -> list[str]:
    notes = []
    for sheet in sheets:
        traits = [sheet.shape, *([sheet.encoding] if sheet.encoding not in (None, "utf-8") else [])]
        traits += [] if sheet.day_first is None else ["day first" if sheet.day_first else "month first"]
        columns = sheet.columns | ({"count": sheet.counter} if sheet.counter else {})
        ignored = [f"ignored {shorten(sheet.ignored)}"] if sheet.ignored else []
        lines = [f"{', '.join(map(str, traits))}; {describe_columns(columns)}", *sheet.notes, *ignored]
        notes += [(sheet.name, line) for line in lines]
    return group_notes(notes)


def describe_quarantine(quarantine: pd.DataFrame) -> list[str]:
    firsts = quarantine.groupby("reason", sort=False).agg(
        rows=("line", "size"), file=("file", "first"), line=("line", "first")
    )
    return [
        f"set aside {rows:,} row{'s' * (rows > 1)} ({reason}), first {file}, line {line}"
        for reason, (rows, file, line) in zip(firsts.index, firsts.to_numpy().tolist(), strict=True)
    ][:SHOWN_NAMES]


def describe_rows(read: int, merged: int, quarantined: int) -> str:
    return f"{read:,} rows read: {read - merged - quarantined:,} used, {merged:,} merged, {quarantined:,} quarantined"


def check_named_columns(sheets: Sequence[SheetFacts], settings: InputSettings) -> list[str]:
    """A column that the settings name and no file has is a slip, unless a file of weather may have it."""
    headers = {simplify(name) for sheet in sheets for name in sheet.header}
    trips = any(sheet.shape is SheetShape.TRIPS for sheet in sheets)
    notes = []
    for role, name in (list_given(settings) | {name: name for name in settings.inputs}).items():
        if not name or "*" in name or simplify(name) in headers:
            continue
        if role in MUST_BE_FOUND or (role == "datetime" and trips):
            raise InputError(
                f"{sheets[0].name}: there is no column `{name}`, which is named for `{role}`. "
                f"Its columns are: {shorten(sheets[0].header, 40)}."
            )
        notes.append(f"no file of the history has the column `{name}`, which the settings name")
    return notes


def write_down(sheets: Sequence[SheetFacts], settings: InputSettings) -> InputSettings:
    """The settings, with each finding that holds for all sheets. They read the same files the same way again.

    A unit is kept under the header that states it, so that it cannot be applied to another file's bare `temp`.
    """
    columns = {
        "start" if role == "datetime" and sheets[0].shape is SheetShape.TRIPS else role: name
        for role, name in sheets[0].columns.items()
        if role in SETTABLE and role != name and all(sheet.columns.get(role) == name for sheet in sheets)
    }
    units = {
        name: unit.name
        for role, name in sheets[0].columns.items()
        if role in READINGS and (unit := split_unit(role, name)[1])
    }
    orders = {sheet.day_first for sheet in sheets} - {None}
    # An encoding would be forced on every later file, and a weather file seldom shares that of the counts.
    return InputSettings(
        timezone=settings.timezone or sheets[0].zone,
        weather_timezone=settings.weather_timezone,
        columns=columns | list_given(settings),
        units=units | settings.units,
        inputs=settings.inputs,
        day_first=orders.pop() if len(orders) == 1 else settings.day_first,
        encoding=settings.encoding,
    )
