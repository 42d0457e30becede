"""Which column plays which role, from the settings first and the headers second."""

from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ...schemas.columns import CALENDAR, PARTS, WEATHER, CountFlag
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files.sheets import Sheet
from ..parsing.cells import NUMBER
from ..parsing.dates import looks_dated
from ..parsing.units import split_unit
from .names import NAMES, list_stems, simplify

READINGS = (*CALENDAR, *WEATHER)
PLACE = ("station", "station_name", "latitude", "longitude")
TIME = ("datetime", "hour", "minute", "year", "month", "day")
TRIP_SIGNS = ("trip", "bike", "duration", "start_station", "start_station_name", "end_station", "end_station_name")
SETTABLE = (*TIME, "start", "count", *PLACE, "trip", "open", "closed", "flag", *PARTS, *READINGS)
SYNONYMS = {"date": "datetime", "time": "datetime", "station_id": "station", "name": "station_name"}


class UnclearTable(InputError):
    """A sheet lacks a needed column. Beside sheets that can be read, it is a note or a list of stations."""


@dataclass(frozen=True)
class Roles:
    columns: dict[str, str]  # By role. The user's own inputs are among them, under their own names.
    counters: tuple[str, ...] = ()  # The columns that a pattern for `count` names, if they are several.
    trips: bool = False

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role]


def list_given(settings: InputSettings) -> dict[str, str]:
    """The user's choice of columns, by canonical role. An empty name switches a role off."""
    given = {SYNONYMS.get(role, role): name for role, name in settings.columns.items()}
    for role in given:
        if role not in SETTABLE:
            close = get_close_matches(role, SETTABLE, 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise InputError(f"--column {role}=...: no such role.{hint}\nThe roles are: {', '.join(SETTABLE)}.")
    for name in settings.inputs:
        if name in ("datetime", "site", "station", "count", *PARTS):
            raise InputError(f"--input {name}: the time, the station, the count and its parts cannot be inputs.")
    return given


def assign_roles(sheet: Sheet, settings: InputSettings) -> Roles:
    """A column that the settings name need not be in every file: where it is not, the headers tell."""
    given = list_given(settings)
    own = {name: name for name in settings.inputs if name not in READINGS}
    named = {role: _match(sheet, name) for role, name in (own | given).items() if name}
    columns = {role: found[0] for role, found in named.items() if found}
    counters = tuple(named["count"]) if len(named.get("count", ())) > 1 else ()
    taken = {*columns.values(), *counters}
    guesses = {
        role: [name for name in found if name not in taken] if given.get(role) != "" else []
        for role, found in _look_up(sheet.header).items()
    }
    if _is_trip_log(sheet, columns, guesses):
        return Roles(_assign_trips(sheet, columns, guesses, given), trips=True)

    columns = _assign_time(sheet, columns, guesses)
    for role in PLACE:
        guesses[role] += guesses[f"start_{role}"] if given.get(role) != "" else []
    guesses["flag"] = [name for name in guesses["flag"] if set(sheet.peek(name)) <= set(CountFlag)]
    guesses["weather"].sort(key=lambda name: split_unit("weather", name)[1] is None and "code" in name.lower())
    for role in ("count", *PLACE, "open", "closed", "flag", *PARTS, *READINGS):
        free = [name for name in guesses[role] if name not in columns.values()]
        if role not in columns and free:
            columns[role] = free[0]
    if "station" not in columns and "station_name" in columns and given.get("station") != "":
        columns["station"] = columns.pop("station_name")
    if counters:
        del columns["count"]
    return Roles(columns, counters)


def _match(sheet: Sheet, wanted: str) -> list[str]:
    for found in (
        [name for name in sheet.header if name == wanted],
        [name for name in sheet.header if "*" in wanted and fnmatchcase(name.lower(), wanted.lower())],
        [name for name in sheet.header if simplify(name) == simplify(wanted)][:1],
    ):
        if found:
            return found
    return []


def _look_up(header: list[str]) -> dict[str, list[str]]:
    """For each role, the columns that bear one of its names, the preferred name first."""
    by_stem: dict[str, list[str]] = {}
    for name in header:
        for stem in list_stems(name):
            by_stem.setdefault(stem, []).append(name)
    found = {role: [name for stem in stems for name in by_stem.get(stem, ())] for role, stems in NAMES.items()}
    for name in header[:200]:
        for role in WEATHER:
            stem, unit = split_unit(role, name)
            if unit and simplify(stem) in NAMES[role] and name not in found[role]:
                found[role].append(name)
    return found


def _is_dated(sheet: Sheet, name: str) -> bool:
    cells = sheet.peek(name)[:20]
    return sum(map(looks_dated, cells)) * 2 > len(cells)


def _is_trip_log(sheet: Sheet, columns: dict[str, str], guesses: dict[str, list[str]]) -> bool:
    if "start" in columns:
        return "count" not in columns
    if "count" in columns or guesses["count"] or not (guesses["start"] or guesses["datetime"] or "datetime" in columns):
        return False
    if "trip" in columns or guesses["trip"] or any(guesses[role] for role in TRIP_SIGNS if role.startswith("end")):
        return True
    # Counts have a start and an end too, but theirs are on round minutes.
    starts = sheet.peek(guesses["start"][0]) if guesses["start"] else []
    rounded = all(any(f":{minute:02}" in cell for minute in (0, 15, 30, 45)) and cell[-1] in "05MZ" for cell in starts)
    signs = sum(bool(guesses[role]) for role in (*TRIP_SIGNS, "end"))
    return bool(starts) and signs > rounded


def _assign_trips(
    sheet: Sheet, columns: dict[str, str], guesses: dict[str, list[str]], given: dict[str, str]
) -> dict[str, str]:
    """Where the time is that of a trip's end, so is the station, and arrivals are counted."""
    found = {role: name for role, name in columns.items() if role in (*TIME, *PLACE, "trip")}
    if "start" in columns:
        found["datetime"] = columns["start"]
    ends = _look_up(sheet.header)
    side = "end" if found.get("datetime") in ends["end"] else "start"
    found = _assign_time(sheet, found, guesses | {"datetime": guesses["start"] + guesses["datetime"]})
    if "station" in found:
        side = "end" if found["station"] in ends["end_station"] + ends["end_station_name"] else "start"
    # A spreadsheet rounds long ids to 1.23E+15, which tells no two trips apart.
    guesses["trip"] = [name for name in guesses["trip"] if "E+" not in "".join(sheet.peek(name)[:5])]
    by_bike = ("bike", "end") if guesses["bike"] and not (guesses["trip"] or "trip" in found) else ()
    for role in (*PLACE, "trip", *by_bike):
        free = [name for name in guesses.get(f"{side}_{role}", []) + guesses[role] if name not in found.values()]
        if role not in found and free and given.get(role) != "" and not (role in PLACE and given.get("station") == ""):
            found[role] = free[0]
    if "station" not in found and "station_name" in found:
        found["station"] = found.pop("station_name")
    return found


def _assign_time(sheet: Sheet, columns: dict[str, str], guesses: dict[str, list[str]]) -> dict[str, str]:
    """A column of dates, or three of year, month and day; then the hour and minute, if they stand apart."""
    columns = dict(columns)
    if "datetime" not in columns:
        named = guesses["datetime"] + guesses["start"]
        dated = [name for name in named if _is_dated(sheet, name)]
        timed = [name for name in dated if any(":" in cell for cell in sheet.peek(name))]
        apart = {role: columns.get(role) or next(iter(guesses[role]), None) for role in ("year", "month", "day")}
        unnamed = [] if dated else [name for name in sheet.header[:50] if _is_dated(sheet, name)]
        rest = [name for name in named if name not in guesses["day"]]
        if dated or (len(unnamed) == 1 and not all(apart.values())):
            columns["datetime"] = (timed or dated or unnamed)[0]
        elif all(apart.values()):
            columns |= {role: str(name) for role, name in apart.items()}
        elif rest and not unnamed:
            columns["datetime"] = rest[0]
        else:
            raise UnclearTable(
                f"{sheet.name}: no `datetime` column was found. {sheet.list_columns()}\n"
                f"Name the column of times, as in --column 'datetime={(unnamed or ['NAME'])[0]}'."
            )
    for role in ("hour", "minute"):
        free = [name for name in guesses[role] if name not in columns.values() and not _holds_days(sheet, name)]
        if role not in columns and free:
            columns[role] = free[0]
    return columns


def _holds_days(sheet: Sheet, name: str) -> bool:
    """A spreadsheet gives a time of day a date around 1900, which is no day."""
    return _is_dated(sheet, name) and not sheet.peek(name)[0].startswith(("1899", "1900", "1970"))


def list_numeric(sheet: Sheet, names: list[str]) -> list[str]:
    """Those columns whose first cells are mostly numbers."""
    cells = {name: sheet.peek(name)[:50] for name in names}
    return [name for name, some in cells.items() if sum(bool(NUMBER.fullmatch(cell)) for cell in some) * 2 > len(some)]
