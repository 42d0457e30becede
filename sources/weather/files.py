"""Files of weather, and the future file, whose rows are the hours or days to forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from ...schemas.columns import AREA
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ...schemas.times import MAX_SPAN_YEARS, is_daily, wall_clock
from .. import notes as words
from ..counts.count_table import read_closed
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.asking import read_or_ask, read_sheets
from ..layouts.proposal import guess_readings
from ..layouts.roles import FileKind, MisreadError, assign_roles, list_given
from ..parsing import zones
from ..parsing.cells import join_tables
from ..parsing.quarantine import Reason
from ..parsing.rows import Rows, read_rows
from . import sites
from .readings import list_readings
from .unit_check import check_same_units
from .zone import place_issues, place_weather

MOST_READINGS_A_TIME = 1.4  # On average. Some services repeat an hour for each kind of weather that it had.
NO_ISSUE = Reason("not a date and time", "Mend those cells. Observed weather needs a file without this column.")


@dataclass(frozen=True)
class Readings:
    weather: pd.DataFrame  # Weather
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    quarantine: pd.DataFrame  # Quarantine
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # Notes that need a look.
    request: pd.DataFrame | None = None  # Request: the rows of a future file.
    forecasts: pd.DataFrame | None = None  # Of files with `issued`: as Weather, with a row for each issue too.


def read_weather(
    paths: Sequence[InputFile], settings: InputSettings, daily: bool, counts_end: datetime = datetime.max
) -> Readings:
    """By the hour or by the day, in `settings.timezone`.

    Where files disagree, the one that ends later wins. But of those that reach past the history, which hold forecasts,
    the one that starts later wins: it was issued later, however short it is.
    """

    def rank(pair: tuple[str, Readings]) -> tuple[datetime, ...]:
        first, last = wall_clock(pair[1].weather["datetime"]).agg(["min", "max"])
        return min(last, counts_end.replace(tzinfo=None)), first, last

    read = partial(_read_or_ask, settings=settings, kind="weather", daily=daily)
    files = [read_sheets(path, settings, read) for path in sorted(paths, key=lambda path: path.name)]
    found = sorted((pair for own, _ in files for pair in own), key=rank)
    for (_, earlier), (name, later) in pairwise(found):
        check_same_units(earlier.weather, later.weather, name)
    return _join(found, [note for _, others in files for note in others])


def read_future(path: InputFile, settings: InputSettings, daily: bool) -> Readings:
    """Every row is owed a forecast, so a row without a usable time is an error and is not set aside."""
    with open_sheets(path, settings.encoding) as sheets:
        found = _read_or_ask(next(sheets), settings, "future", daily)
        return _join([found], [f"passed over {other.name}" for other in sheets])


def _join(found: list[tuple[str, Readings]], passed_over: list[str]) -> Readings:
    tables = [one.weather for _, one in found]
    plain = [table for table in tables if "issued" not in table] or [tables[0][["datetime"]][:0]]
    issued = [table for table in tables if "issued" in table]
    weather = sites.without_needless_site(sites.stack_weather(plain))
    forecasts = sites.without_needless_site(join_tables(issued, "site")) if issued else None
    ledger = sites.join_ledgers([one.ledger for _, one in found])
    quarantine = pd.concat([one.quarantine for _, one in found], ignore_index=True)
    notes = words.group_notes((name, one.notes) for name, one in found)
    cautions = words.group_notes((name, one.cautions) for name, one in found) + words.describe_quarantine(quarantine)
    return Readings(weather, ledger, quarantine, notes, cautions + passed_over, found[0][1].request, forecasts)


def _read_or_ask(sheet: Sheet, settings: InputSettings, kind: FileKind, daily: bool) -> tuple[str, Readings]:
    def preview(found: Readings) -> str:
        table = sites.without_needless_site(found.weather) if "site" in found.weather else found.weather
        table = table.round(dict.fromkeys(sites.order_columns(table), 1))
        return words.show_rows(table, "It would give °C, mm and km/h")

    return sheet.name, read_or_ask(sheet, settings, kind, partial(_read_sheet, kind=kind, daily=daily), preview)


def _read_sheet(sheet: Sheet, settings: InputSettings, kind: FileKind, daily: bool) -> Readings:
    roles = assign_roles(sheet, settings, kind)
    rows = read_rows(sheet, roles, settings, kind, [])
    names = [name for role in list_readings(rows, settings) for name in roles.list_headers(role)]
    if not names and kind == "weather":
        raise MisreadError(f"{sheet.name}: no column of weather is known")
    unused = [name for name in sheet.header if name not in roles.list_headers() and not roles.layout.name]
    settled = {*roles.columns, *list_given(settings), "temp" * ("temp_max" in roles)}
    for role, name in guess_readings(sheet, unused).items():
        if role in ("temp", "precipitation") and role not in settled:
            raise MisreadError(f"{sheet.name}: `{name}` may be the {role}, but that is not known")
    stamps = place_weather(rows, settings)
    issues = place_issues(rows, stamps, settings) if "issued" in roles else None
    if issues is not None:
        rows.rejects.add(np.flatnonzero(issues.isna()), NO_ISSUE, roles["issued"])
    quarantine, kept = rows.rejects.close(most=0) if kind == "future" else rows.rejects.close(), rows.rejects.kept
    if kind == "weather" and len(pd.unique(rows.series[kept])) == 1:  # That is the weather station.
        rows = replace(rows, stations=None)
    apart, series = (rows, None) if issues is None else _separate_issues(rows, issues)
    stamps = zones.split_repeated_hour(stamps, apart.series, partial(rows.number_rows, names))
    keys = pd.DataFrame({"time": stamps.times[stamps.codes[kept]], "site": apart.series[kept]})
    most = MOST_READINGS_A_TIME * (distinct := len(keys.drop_duplicates())) + 2
    if (
        len(keys) > most
        and len(keys.assign(says=rows.number_rows(names, np.flatnonzero(kept))).drop_duplicates()) > most
    ):
        fault = "most times have several rows that differ, and no column tells them apart"
        raise MisreadError(f"{sheet.name}: {fault}" + ". Forecasts need a column `issued`" * (issues is None))
    recent = (stamps.times.year >= stamps.times.max().year - MAX_SPAN_YEARS)[stamps.codes]
    own = sites.read_sheet_weather(apart, stamps, settings, kept & recent, share=series is None)
    table, ledger = sites.join_sheet_weather([own], daily, stamps.times[:0], roles.layout)
    if series is not None and "site" in table:
        own_series = series.loc[table["site"]]
        table = table.assign(site=own_series["site"].array, issued=own_series["issued"].array)
        rows.notes.append(f"{table['issued'].nunique():,} forecasts, by `{roles['issued']}`")
        rows.cautions.extend([f"{len(ledger):,} cells hold no number, and are left out"] * bool(len(ledger)))
        ledger = ledger[:0]
    if not sites.order_columns(table) and kind == "weather":
        causes = "; ".join(rows.notes + rows.cautions)
        raise MisreadError(f"{sheet.name}: no column of weather can be used: {causes:.300}")
    if not daily and (hours := zones.measure_step(stamps.times) / zones.MINUTES_AN_HOUR) > 1:
        rows.notes.append(f"the readings are {hours:g} hours apart, and are spread over the hours")
    rows.notes.append(
        words.describe_rows(rows.rejects.rows, (len(keys) - distinct) * (kind == "weather"), len(quarantine))
    )
    notes, request = (
        [*words.describe_sheet(rows, kind)],
        _list_request(rows, stamps, daily) if kind == "future" else None,
    )
    return Readings(table if names else table[:0], ledger, quarantine, notes, rows.cautions, request)


def _separate_issues(rows: Rows, issues: pd.DatetimeIndex) -> tuple[Rows, pd.DataFrame]:
    """Rows in which each forecast for a site is a station of its own, and the `issued` and `site` of each of those."""
    site = pd.Categorical([AREA] * len(issues)) if rows.stations is None else rows.stations.add_categories([AREA])
    pairs = pd.DataFrame({"issued": issues, "site": site.fillna(AREA)})
    codes = pairs.groupby(["issued", "site"], sort=False, dropna=False).ngroup().to_numpy()
    series = pairs.drop_duplicates(ignore_index=True).rename(index=str)
    return replace(rows, stations=pd.Categorical.from_codes(codes, series.index)), series


def _list_request(rows: Rows, stamps: zones.Stamps, daily: bool) -> pd.DataFrame:
    name, kept = rows.sheet.name, np.flatnonzero(rows.rejects.kept)
    times = stamps.times[stamps.codes[kept]] + pd.Timedelta(seconds=1)  # A spreadsheet's 00:59:59.999 is 01:00.
    request = pd.DataFrame({"datetime": (zones.floor_days if daily else zones.floor_hours)(times).as_unit("us")})
    if daily and len(times.unique()) > 2 * request["datetime"].nunique():
        raise InputError(f"{name}: its rows are hours, and the history has days. Give one row for each day.")
    if not daily and len(times.unique()) > 2 and is_daily(request["datetime"]):
        mend = "Give one row for each hour, or pass this file with --weather."
        raise InputError(f"{name}: its rows are days, and the history has hours.\n{mend}")
    if rows.stations is not None:
        request["station"] = rows.name_rows(kept).remove_unused_categories()
    repeated = request.duplicated() & ("issued" in rows.roles)  # Several forecasts of the weather ask for one of rides.
    return request.assign(closed=read_closed(rows)[kept])[~repeated].reset_index(drop=True)
