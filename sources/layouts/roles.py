"""Which column plays which role: by the settings first, a publisher's layout second, and plain names third."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from ...schemas.columns import CALENDAR, PARTS, WEATHER, WEATHER_LEAD, CountFlag
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files.sheets import Sheet
from ..parsing.units import UNITS, is_unit, split_unit
from .catalogue import PLAIN_NAMES, Headers, Layout, find_layout, simplify

FileKind = Literal["history", "weather", "future"]
Groups = list[tuple[str, ...]]  # Each holds the columns to add up.

READINGS = (*CALENDAR, *WEATHER, "temp_max", "temp_min")
PLACE = ("station", "station_name", "latitude", "longitude")
TIME = ("datetime", "hour", "minute", "year", "month", "day")
MARKERS = ("open", "closed", "flag", *PARTS)
ENDS = ("end", "end_hour", "duration", "end_station", "end_station_name")
RIDES = ("start", "count", "arrivals", *ENDS, "direction")  # Only a history has these.
SETTABLE = (*TIME, *RIDES, *PLACE, "trip", *MARKERS, *READINGS, "site", "issued", "ignore")
LISTS = ("count", "direction", "ignore", "trip")  # These roles may have several columns.
SYNONYMS = {"date": "datetime", "time": "datetime", "station_id": "station", "name": "station_name"}
BY_FILE = "FILE"  # As the column of `station`: each file is a station.


class MisreadError(InputError):
    """The columns' roles are not known, or the table that they give makes no sense. A proposal may settle it."""


@dataclass(frozen=True)
class Roles:
    columns: dict[str, Groups]  # The user's own inputs are among them, under their own names.
    layout: Layout
    named: frozenset[str]  # The roles that the settings give.
    trips: bool

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0][0]

    @property
    def time(self) -> str:
        return self["datetime" if "datetime" in self else "year"]

    def list_headers(self, *roles: str) -> list[str]:
        """Those of these roles, or of all."""
        return [name for role in roles or self.columns for group in self.columns.get(role, ()) for name in group]


def list_given(settings: InputSettings) -> dict[str, str]:
    """The user's choice of columns, by canonical role. An empty name switches a role off."""
    given = {SYNONYMS.get(role, role): name for role, name in settings.columns.items()}
    for role in (role for role in given if role not in SETTABLE):
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(role, SETTABLE, 1))
        raise InputError(f"--column {role}=...: no such role.{hint}\nThe roles are: {', '.join(SETTABLE)}.")
    for name in {"datetime", "site", "station", "count", *PARTS, "issued", WEATHER_LEAD}.intersection(settings.inputs):
        raise InputError(f"--input {name}: times, the station, the count and its parts cannot be inputs.")
    return {name: name for name in settings.inputs if name not in READINGS} | given


def assign_roles(sheet: Sheet, settings: InputSettings, kind: FileKind) -> Roles:
    """A column that the settings name need not be in every file: where it is not, the headers tell."""
    given, headers = list_given(settings), Headers(sheet.header)
    if kind != "history":
        given = {role: name for role, name in given.items() if role not in RIDES or role in settings.inputs}
        given |= {"station": given["site"]} if "site" in given else {}
    layout = find_layout((*sheet.header, *(cell for row in sheet.preamble[:3] for cell in row)), kind == "history")
    named = {role: groups for role, name in given.items() if role != "site" and (groups := headers.match(name))}
    columns = {role: groups if role in LISTS else groups[:1] for role, groups in named.items()}
    stated = {role: groups for role, name in layout.columns.items() if (groups := headers.match(name)) or not name}
    readings = [group for role in READINGS for group in stated.get(role, ())]  # KNMI's `RH` is rain, and no humidity.
    known = {role: [g for g in groups if g not in readings] for role, groups in look_up_plain_names(sheet).items()}
    known |= stated
    known |= {role: [] for role, name in given.items() if name == ""}

    def pick(role: str, *sources: str) -> None:
        single = [groups for role, groups in columns.items() if len(groups) == 1 or role in ("direction", "ignore")]
        taken = {name for groups in single for group in groups for name in group}
        free = [group for source in sources or (role,) for group in known.get(source, ()) if taken.isdisjoint(group)]
        if free and role not in columns and given.get(role) != "":
            columns[role] = free[:1]

    has_trips = known["trip"] or any(known[f"{side}_{role}"] for side in ("start", "end") for role in PLACE[:2])
    by_headers = layout.kind == "trips" or bool(has_trips and not known["count"])
    trips = kind == "history" and "count" not in columns and ("start" in columns or by_headers)
    side = "end" if columns.get("start", columns.get("datetime", [()]))[0] in known["end"] else "start"
    if trips and side == "end":  # Arrivals. What `init` wrote down for the start of a trip gives way.
        for role in (*PLACE, "hour"):
            if role in columns and columns[role][0] in known.get(f"start_{role}", ()):
                del columns[role]
        columns = {role: groups for role, groups in columns.items() if role not in ENDS}
    if start := columns.pop("start", None):
        columns["datetime"] = start
    if kind != "history" and "model_version" not in sheet.header:  # In bikecast's own exports it dates the rides.
        pick("issued")
    known["dated"] = _rank_dated(sheet, known, trips)
    if "datetime" not in columns and not known["dated"] and all(known[role] or role in columns for role in TIME[3:]):
        for role in TIME[3:]:
            pick(role)
    elif "year" not in columns:
        pick("datetime", "dated", *(() if trips else ("only_dated", "datetime")), "start")
    if "datetime" not in columns and not {*TIME[3:]} <= {*columns}:
        raise MisreadError(f"{sheet.name}: no column is known to be the `datetime`")
    known["hour"] = [group for group in known["hour"] if not sheet.is_dated(group[0])]
    pick("hour", f"{side}_hour", *(("hour",) if side == "start" else ()))
    pick("minute")
    if kind == "history" and not trips:
        pick("count")
        if len(columns.get("count", ())) == 1:
            pick("arrivals")
    for role in PLACE if given.get("station") not in ("", BY_FILE) else ():
        pick(role, *((f"{side}_{role}", role) if trips else (role, f"start_{role}")))
    if trips:
        # A spreadsheet rounds long ids to 1.23E+15, which tells no two trips apart.
        known["trip"] = [group for group in known["trip"] if "E+" not in "".join(sheet.peek(group[0])[:20])]
        pick("trip")
        ends = list(known["end"])
        known["end"] = sorted(ends, key=lambda group: not sheet.is_dated(group[0]))
        known["end_time"] = [group for group in ends if not sheet.is_dated(group[0])]
        if columns.get("station", columns.get("station_name", [()]))[0] in known["start_station_name"]:
            known["end_station"] = known["end_station_name"] + known["end_station"]  # Names go with names.
        for role in ("bike", "end", "end_station") if "trip" not in columns else ():  # They tell trips apart.
            pick(role)
        if side == "start":
            pick("end")
            pick(*(("end_hour", "end_hour", "end_time") if "end" in columns else ("duration",)))
            for role in ENDS[3:] if columns.keys() & PLACE[:2] else ():
                pick(role)
        else:
            columns.pop("end", None)
    else:
        for role in (*MARKERS, *READINGS):
            pick(role)
    if "station" not in columns and "station_name" in columns:
        columns["station"] = columns.pop("station_name")
    return Roles(columns, layout, frozenset(named), trips)


def look_up_plain_names(sheet: Sheet) -> dict[str, Groups]:
    """For each role, the columns that bear one of its plain names, the preferred name first."""
    found = {role: list(names) for role, names in _match_plain_names(tuple(sheet.header)).items()}
    found["flag"] = [name for name in found["flag"] if set(sheet.peek(name)) <= set(CountFlag)]
    found["weather"].sort(key=lambda name: split_unit("weather", name)[1] is None and "code" in name.lower())
    dated = [name for name in sheet.header[:50] if sheet.is_dated(name)]
    found["only_dated"] = dated if len(dated) == 1 and dated[0] not in found["end"] else []
    return {role: [(name,) for name in names] for role, names in found.items()}


@lru_cache(16)
def _match_plain_names(header: tuple[str, ...]) -> dict[str, list[str]]:
    headers = Headers(header)
    found = {role: [name for stem in stems for name in headers.find(stem)] for role, stems in PLAIN_NAMES.items()}
    for role in UNITS:
        with_unit = [name for name in header[:200] if split_unit(role, name)[1]]
        # `Precipitation (%)` is a chance of rain, and `Wind (°)` a direction.
        other = [name for name in found[role] if name.endswith(("°)", "Bft)")) or is_unit(name.partition("(")[2][:-1])]
        found[role] = [name for name in found[role] if name in with_unit or name not in other]
        found[role] += [name for name in with_unit if simplify(split_unit(role, name)[0]) in PLAIN_NAMES[role]]
    return found


def _rank_dated(sheet: Sheet, known: dict[str, Groups], trips: bool) -> Groups:
    """The columns that are named as a time and hold dates, those with a time of day first."""
    named = known["start"] + known["datetime"] if trips else known["datetime"] + known["start"]
    dated = [group for group in named if sheet.is_dated(group[0])]
    return sorted(dated, key=lambda group: not any(":" in cell for cell in sheet.peek(group[0])))
