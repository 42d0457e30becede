"""Checks of a history's sheets against each other, and against the settings."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.errors import InputError, UnclearInputError
from ...schemas.settings import InputSettings
from ...schemas.times import DAY
from ..files import limits
from ..layouts.catalogue import Headers
from ..layouts.roles import BY_FILE, list_given
from ..notes import shorten
from .contents import SheetContents, SheetFacts, SheetShape

MUST_BE_FOUND = ("count", "start", "station", "trip")  # A weather file may have the columns of other roles.
LASTING_SHARE = 0.2  # Of the stations before or after a file's edge. If fewer span it, the ids have changed.


def check_facts(sheets: Sequence[SheetFacts], settings: InputSettings) -> list[str]:
    """The sheets must share a zone. A column that the settings name and no sheet has is a slip, or gets a note."""
    if len(zones := {sheet.zone: sheet.name for sheet in sheets}) > 1:
        found = " and ".join(f"{name} is in {zone or 'no zone'}" for zone, name in list(zones.items())[:2])
        raise InputError(f"{found}. Name the system's zone, as in --timezone Europe/Berlin.")
    headers = Headers(list(dict.fromkeys(name for sheet in sheets for name in sheet.header)))
    named = list_given(settings) | {name: name for name in settings.only}
    lacking = {role: name for role, name in named.items() if name not in ("", BY_FILE) and not headers.match(name)}
    for role in lacking.keys() & MUST_BE_FOUND:
        known = f"Its columns are: {shorten(sheets[0].header, 40)}."
        raise InputError(
            f"{sheets[0].name}: there is no column `{lacking[role]}`, which is named for `{role}`. {known}"
        )
    absent = ", ".join(f"`{name}`" for name in lacking.values())
    return [f"columns that the settings name, and that only a weather file can have: {absent}"] if absent else []


def are_counters_named(sheets: Sequence[SheetContents]) -> bool:
    """A lone column is the system, whatever its header; but beside other counters, its header is its name."""
    lone = [sheet for sheet in sheets if sheet.facts.shape is SheetShape.SYSTEM]
    for one, other in combinations(lone, 2) if len(lone) < 200 else pairwise(lone):
        shared = min(one.last, other.last) - max(one.first, other.first)
        if 2 * shared <= max(one.last - one.first, other.last - other.first):
            continue
        if one.facts.counter != other.facts.counter:
            return True
        # A corrected export changes some counts, or all by one factor. Another counter differs at random.
        both = one.rides.merge(other.rides, on="datetime").query("count_x + count_y > 0")
        ratio = pd.Series(np.log((both["count_x"] + 1) / (both["count_y"] + 1)))
        if len(both) >= 12 and min(ratio.abs().median(), (ratio - ratio.median()).abs().median()) > 0.05:
            doubt = f"{one.facts.name} and {other.facts.name} have different counts for the same hours. If one is out"
            doubt += " of date, take it away. They seem to be a station each, named by the file."
            raise UnclearInputError(doubt, {"columns": {"station": BY_FILE}})
    return len(lone) < len(sheets)


def limit_stations(counts: pd.DataFrame) -> None:
    if (size := len(counts["station"].cat.categories)) > limits.STATIONS:
        raise InputError(f"The files name {size:,} stations, and the limit is {limits.STATIONS:,}.")


def find_renumbering(counts: pd.DataFrame, sheets: Sequence[SheetContents]) -> str | None:
    """The error to raise if nearly all stations change at the edge of a file. A running system holds that file."""
    if not (edges := [(before, after) for before, after in pairwise(sheets) if before.first < after.first - DAY]):
        return None
    used = counts.loc[(counts["count"] > 0) & (counts["station"] != NO_STATION), ["station", "datetime"]]
    lives = used.groupby("station")["datetime"].agg(["min", "max"])
    firsts, lasts, ids = lives["min"].array + DAY, lives["max"].array - DAY, lives.index.to_numpy()
    for before, after in edges:
        ending, starting = lasts <= before.last, firsts >= after.first
        old, new = ids[ending & ~starting].tolist(), ids[starting & ~ending].tolist()
        if (changed := min(len(old), len(new))) >= 2 and (~ending & ~starting).sum() < LASTING_SHARE * changed:
            return (
                f"The stations all change from {before.facts.name} ({shorten(old, 3)}) to {after.facts.name} "
                f"({shorten(new, 3)}), and no name or place links them.\n"
                "Give --stations FILE with the columns `station` and `replaces`, or leave the older files out."
            )
    return None
