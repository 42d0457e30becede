"""A file whose rows are the hours or days to forecast, with their weather if it is known."""

from dataclasses import dataclass, replace

import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ...schemas.times import is_daily
from .. import notes as account
from ..counts.count_table import read_closed
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.roles import assign_roles
from ..parsing.rows import read_rows
from ..parsing.zones import floor_days, floor_hours, place_clock, split_repeated_hour
from .files import Readings, describe_readings
from .resample import resample
from .sites import list_readings, move_ledger, read_sheet_weather, without_needless_site
from .zone import place_weather, warn_if_off


@dataclass(frozen=True)
class Future(Readings):
    request: pd.DataFrame  # Request


def read_future(path: InputFile, settings: InputSettings, daily: bool) -> Future:
    """Every row is owed a forecast, so a row without a usable time is an error and is not set aside."""
    with open_sheets(path, settings.encoding) as sheets:
        future = _read_sheet(next(sheets), settings, daily)
        others = [sheet.name for sheet in sheets]
    return replace(future, notes=(*future.notes, *(f"passed over {name}" for name in others)))


def _read_sheet(sheet: Sheet, settings: InputSettings, daily: bool) -> Future:
    rows = read_rows(sheet, assign_roles(sheet, settings), settings, [])
    quarantine = rows.rejects.close(most=0)
    kept = rows.rejects.kept
    if rows.clock.offsets is None:
        warn_if_off(rows, "write them in local time, or with their offset")
        stamps = place_clock(rows.clock, settings.timezone)
    else:
        stamps = place_weather(rows, settings)
    stamps = split_repeated_hour(stamps, rows.series)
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

    weather = read_sheet_weather(rows, stamps, settings, kept)
    table = without_needless_site(resample(weather.table, daily))
    notes = (*describe_readings(rows, settings), *account.describe_quarantine(quarantine))
    known = table if list_readings(rows, settings) else table[:0]
    return Future(known, move_ledger(weather, daily), quarantine, notes, request)
