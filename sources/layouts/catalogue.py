"""The publishers' layouts and the plain header names, which the TOML files here hold, and how headers match them."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ...schemas.records import Record

UTC = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z+-])", re.IGNORECASE)


class Layout(Record):
    """A publisher's file. `A|B` is the first of two columns that is there, and `A+B` their sum."""

    name: str = ""
    kind: Literal["trips", "counts", "weather", ""] = ""  # The file that it stands in.
    source: str = ""  # The publisher's own description.
    headers: tuple[str, ...] = ()  # A file has this layout if it has all of them. Of several, the longest list wins.
    exact_headers: bool = False  # Whether their case counts, since they are plain names otherwise.
    columns: dict[str, str] = Field(default={})  # By role. Plain names fill the other roles, except those given as "".
    only: dict[str, str] = Field(default={})  # Rows with another value in such a column are not used.
    day_first: bool | None = None  # Unless the dates or the settings say otherwise.
    no_station: str = ""  # A pattern for the names that stand for no station.
    units: dict[str, str] = Field(default={})  # By role. All temperatures are in the unit of `temp`.
    # Where the same headers come in several sets of units. `decimals` bounds the digits that a column has in one.
    unit_systems: tuple[dict[str, Any], ...] = ()
    zone: Literal["local", "standard", "UTC", "usually UTC"] = "local"  # Of weather. `standard` has no summer time.
    totals_stamped: Literal["start", "end"] = "start"  # Of the period in which the rain or snow fell.
    running_totals: bool = False  # Whether each report within an hour repeats the rain so far.
    blank_is_zero: tuple[str, ...] = ()  # In these roles. Elsewhere a blank is unknown.
    missing: tuple[str, ...] = ()  # Cells that mean unknown.
    trace: tuple[str, ...] = ()  # Cells that mean too little rain or snow to measure.
    cell: str = ""  # A pattern whose group is the number, where a cell holds more.


@cache
def simplify(header: str) -> str:
    """A header without case, accents, spaces or punctuation.

    >>> simplify(" Start_Station ID"), simplify("Zählstelle")
    ('startstationid', 'zahlstelle')
    """
    return "".join(char for char in unicodedata.normalize("NFKD", header).casefold() if char.isalnum())


def list_stems(header: str) -> list[str]:
    """The forms in which a header is looked up: whole, then without what stands in brackets or after a comma.

    >>> list_stems("Precipitation (1 h), mm")
    ['precipitation1hmm', 'precipitation']
    """
    return list(dict.fromkeys([simplify(header), simplify(UTC.sub("", re.split(r"[(\[,]", header)[0]))]))


@cache
def hints_at(header: str, hint: str) -> bool:
    """Whether the words of a header, or of a cell, match one of the hints in plain.toml."""
    spaced = unicodedata.normalize("NFD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)).lower()
    words = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", spaced))
    return bool(_HINTS[hint].search(re.sub(r"[\W_]+", " ", words).strip()))


class Headers:
    """A sheet's headers, to look names up in."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._by_stem = names, dict[str, list[str]]()
        for name in names:
            for stem in list_stems(name):
                self._by_stem.setdefault(stem, []).append(name)

    def find(self, name: str) -> list[str]:
        """Those that are this name, or else fit it as a pattern with `*`, or else share its simplified form."""
        if name in self._by_stem.get(simplify(name), ()):
            return [name]
        if "*" in name:
            return [each for each in self.names if fnmatchcase(each.lower(), name.lower().replace("[", "[[]"))]
        return self._by_stem.get(simplify(name), [])

    def match(self, wanted: str) -> list[tuple[str, ...]]:
        """For each alternative of `A|B+C` that is there, the columns to add up."""
        if wanted in self.names:
            return [(wanted,)]
        groups: list[tuple[str, ...]] = []
        for alternative in filter(None, wanted.split("|")):
            parts = [self.find(part)[: None if "*" in part else 1] for part in alternative.split("+")]
            if all(parts):
                groups += [(name,) for name in parts[0]] if len(parts) == 1 else [sum(map(tuple, parts), ())]
        return list(dict.fromkeys(groups))


@lru_cache(16)
def find_layout(names: tuple[str, ...], trips_too: bool) -> Layout:
    """The layout that these headers have, or else the empty one."""
    headers = Headers(names)

    def fits(layout: Layout) -> bool:
        if layout.exact_headers:
            return all(set(wanted.split("|")) & set(names) for wanted in layout.headers)
        return (trips_too or layout.kind != "trips") and all(map(headers.match, layout.headers))

    return max(filter(fits, LAYOUTS), key=lambda layout: len(layout.headers), default=Layout())


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


LAYOUTS = [Layout(kind=kind, **entry) for kind in ("trips", "counts", "weather") for entry in _load(kind)["layout"]]
_PLAIN = _load("plain")
PLAIN_NAMES = {role: [simplify(name) for name in names.split(",")] for role, names in _PLAIN["names"].items()}
PLAIN_UNIT_SYSTEMS = tuple(_PLAIN["unit_systems"])
_HINTS = {hint: re.compile(re.sub(r"\n\s*", "", pattern)) for hint, pattern in _PLAIN["hints"].items()}
_TIMES = "|".join(layout.columns.get(role, "") for layout in LAYOUTS for role in ("datetime", "start")).split("|")
TIME_HEADERS = {*PLAIN_NAMES["datetime"], *PLAIN_NAMES["start"], *PLAIN_NAMES["year"], *map(simplify, _TIMES)} - {""}
