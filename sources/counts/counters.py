"""Which columns hold counts: one that is named, or a column for each counter, with totals beside their parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from ...schemas.columns import WEATHER
from ...schemas.errors import InputError
from ..files.sheets import Sheet
from ..layouts.catalogue import PLAIN_NAMES, hints_at, list_stems, simplify
from ..layouts.roles import MisreadError, Roles
from ..parsing.cells import Numbers, add_numbers, read_numbers
from ..parsing.rows import Rows
from ..parsing.zones import is_on_grid
from .checks import behaves_like_counts, find_count_fault, is_quiet_at_night

MOST_PARTS = 12  # The loops and directions of one site.
AGREEING_SHARE = 0.97  # Of the rows. A vendor's total is sometimes corrected while its parts are not.
FEWEST_SUMS = 3  # Rows with a count. Fewer can add up by chance.
SAMPLE_ROWS = 3000
GAP_SHARE = 0.2  # A part that is blank more often than this is blank for zero, or seldom in use.
FEW_COUNTERS = 5  # Among more, one without a quiet night is likelier a faulty counter than another kind of column.
MOST_RIDES_AN_EVENT = 20  # Of a row that has the time of a single passing or rental.
TOTAL = re.compile(r"total|totals|grandtotal|sum|all|summe|gesamt")
_HOUR_HEADER = re.compile(r"(?i)(h|hr|hour)?[ _]?([01]?\d|2[0-4])(:?[0-5]\d.*|\s?[ap]m|h|-\d\d?)?")
_TIME_NAMES = {name for role in ("year", "month", "day", "hour", "end") for name in PLAIN_NAMES[role]}


@dataclass(frozen=True)
class Counter:
    name: str
    numbers: Numbers
    partial: np.ndarray | None = None  # The rows in which one of its parts is missing.


def list_candidates(sheet: Sheet, roles: Roles) -> list[str]:
    """The columns that may be counters, in a sheet that names no single count."""
    if len(roles.columns.get("count", ())) == 1:
        return []
    taken = set(roles.list_headers()) - set(roles.list_headers("count"))
    names = roles.list_headers("count") or sheet.header
    return [
        name
        for name in names
        if name not in taken and not hints_at(name, "not_count") and simplify(name) not in _TIME_NAMES
    ]


def read_counters(rows: Rows) -> list[Counter]:
    """One counter for each series that the columns hold. No ride is in two of them."""
    sheet, roles, kept = rows.sheet, rows.roles, rows.rejects.kept
    names, named = list_candidates(sheet, roles), "count" in roles.named
    groups = [group for group in roles.columns.get("count") or zip(names) if not names or group[0] in names]
    counters = [
        Counter(group[0], add_numbers([read_numbers(sheet.column(name), whole=True) for name in group]))
        for group in groups
    ]
    times = rows.clock.wall[rows.clock.codes[:1_000_000]]
    if names:
        blank = [counter.name for counter in counters if np.isnan(counter.numbers.values[kept]).all()]
        counters = [counter for counter in counters if counter.name not in blank]
        rows.notes.extend([f"no counts in {', '.join(f'`{name}`' for name in blank)}"] * bool(blank))
        counters = _choose_counters(rows, counters, times, [name for name in blank if sheet.is_dated(name)])
    elif not counters:
        raise MisreadError(f"{sheet.name}: no `count` column was found")
    elif not named and sum(list_stems(name)[-1] == list_stems(roles["count"])[-1] for name in sheet.header) > 1:
        raise MisreadError(f"{sheet.name}: several columns are named like `{roles['count']}`")
    for counter in counters if len(counters) <= FEW_COUNTERS else ():
        trusted = simplify(counter.name) in PLAIN_NAMES["count"] or (not named and not names)
        if fault := find_count_fault(counter.numbers.values, times, trusted, rows.series):
            raise MisreadError(f"{sheet.name}: `{counter.name}` holds no counts, as {fault}")
    if not is_on_grid(pd.DatetimeIndex(times)) and (
        names or np.nanmedian(counters[0].numbers.values[kept]) > MOST_RIDES_AN_EVENT
    ):
        raise MisreadError(f"{sheet.name}: its times are uneven, as those of trips are, so its numbers are no counts")
    return counters


def _choose_counters(rows: Rows, counters: list[Counter], times: np.ndarray, dated: list[str]) -> list[Counter]:
    """Unless the user names them, they are known only if all columns of numbers behave like counts."""
    sheet, roles, named = rows.sheet, rows.roles, "count" in rows.roles.named
    totals = [counter for counter in counters if TOTAL.fullmatch(list_stems(counter.name)[-1])]
    if sum(bool(_HOUR_HEADER.fullmatch(counter.name)) for counter in counters) in (24, 48, 96) and not named:
        raise InputError(
            f"{sheet.name}: the columns seem to be the hours of the day. Export a row for each hour.\n"
            "If they are counters, add --column 'count=*'."
        )
    # Beside weather or a station's id, a column of whole numbers can be anything.
    if "station" in roles or (not named and any(role in roles for role in (*WEATHER, "latitude", "casual"))):
        counters = totals if len(totals) == 1 and not named else []
    if named:
        counters = [
            counter
            for counter in counters
            if np.nanmean(counter.numbers.values % 1 == 0, where=~np.isnan(counter.numbers.values)) > 0.8
        ]
    if not counters:
        raise MisreadError(f"{sheet.name}: no `count` column was found")
    if not named:
        others = [
            each.name
            for each in counters
            if hints_at(each.name, "weather") or (hints_at(each.name, "not_bike") and not hints_at(each.name, "bike"))
        ]
        if len(counters) <= FEW_COUNTERS and any(is_quiet_at_night(each.numbers.values, times) for each in counters):
            others += [
                each.name
                for each in counters
                if np.nansum(each.numbers.values) > 100 and not is_quiet_at_night(each.numbers.values, times, 0.7)
            ]
        others += [each.name for each in counters if not behaves_like_counts(each.numbers.values, times)]
        if others := dated + others:
            raise MisreadError(
                f"{sheet.name}: no `count` column was found, and `{others[0]}` does not look like a counter of bikes"
            )
    counters = _count_once(counters, rows.rejects.kept, rows.notes)
    if not named and (doubtful := _find_doubtful_total(counters)):
        raise MisreadError(f"{sheet.name}: `{doubtful}` looks like a total, but is not the sum of other columns")
    return counters


def _count_once(counters: list[Counter], kept: np.ndarray, notes: list[str]) -> list[Counter]:
    """A site's total replaces its directions, and a total of distinct sites gives way to them."""
    rows = np.flatnonzero(kept)
    rows = rows[:: max(1, len(rows) // SAMPLE_ROWS)]
    while len(counters) > 1 and (found := _find_sum(counters, rows)):
        total, parts = found
        names = ", ".join(f"`{part.name}`" for part in parts[:4]) + (", ..." if len(parts) > 4 else "")
        rest = [counter for counter in counters if all(counter is not other for other in (total, *parts))]
        if not _is_one_site(total, parts):
            notes.append(f"`{total.name}` is the sum of {names}, and is left out")
            counters = [counter for counter in counters if counter is not total]
            continue
        notes.append(f"`{total.name}` is the sum of {names}, which are left out")
        heirs = [counter for counter in rest if any(_takes_over(counter, part) for part in parts)]
        notes.extend(f"`{heir.name}` takes over from a part that stops, and is added" for heir in heirs)
        merged = _add_heirs(total, parts, heirs)
        gone = {id(counter) for counter in (*parts, *heirs)}
        counters = [merged if counter is total else counter for counter in counters if id(counter) not in gone]
    return counters


def _find_sum(counters: list[Counter], rows: np.ndarray) -> tuple[Counter, list[Counter]] | None:
    """A column that is the sum of its neighbours, and those."""
    values = np.array([counter.numbers.values[rows] for counter in counters])
    known, values = ~np.isnan(values), np.nan_to_num(values)
    for place, window, enough in _list_possible_sums(counters, values.sum(axis=1)):
        others = values[window].sum(axis=0) - values[place]
        telling = known[place] & (values[place] + others > 0)
        if telling.sum() >= enough and (others == values[place])[telling].sum() >= AGREEING_SHARE * telling.sum():
            return counters[place], [part for part in counters[window] if part is not counters[place]]
    return None


def _list_possible_sums(counters: list[Counter], sums: np.ndarray) -> Iterator[tuple[int, slice, int]]:
    """A total's place, its window, and the rows with a count that must bear it out. Names speak first, then values."""
    size = len(counters)
    for place, counter in enumerate(counters):  # Eco-Counter names a site's channels after the site.
        parts = len(list(takewhile(lambda part: part.name.startswith(f"{counter.name} "), counters[place + 1 :])))  # noqa: B023
        yield from [(place, slice(place, place + parts + 1), 0)] * (parts > 1)
    for width in sorted({*range(2, min(size, MOST_PARTS + 1) + 1), size}):
        for first in range(size - width + 1):
            window = slice(first, first + width)
            place = first + int(sums[window].argmax())
            if width == 2:  # Two equal columns are one, if either says that it is a total.
                place = next((at for at in (first, first + 1) if "total" in counters[at].name.lower()), None)
            if place is not None and abs(sums[window].sum() - 2 * sums[place]) <= 0.2 * sums[place]:
                yield place, window, 1 if "total" in counters[place].name.lower() else FEWEST_SUMS


def _find_doubtful_total(counters: list[Counter]) -> str | None:
    """A column that is called a total, or that is never below a neighbour whose name extends its own."""
    for place, counter in enumerate(counters if len(counters) > 1 else []):
        if TOTAL.fullmatch(list_stems(counter.name)[-1]):
            return counter.name
        for other in counters[max(place - 1, 0) : place + 2]:
            extends = set() < _list_words(counter) < _list_words(other)
            if extends and not (other.numbers.values > counter.numbers.values).any():
                return counter.name
    return None


def _list_words(counter: Counter) -> set[str]:
    return set(re.findall(r"[^\W\d_]{4,}", counter.name.lower())) - {"total"}


def _is_one_site(total: Counter, parts: list[Counter]) -> bool:
    return len(parts) <= 2 or bool(_list_words(total).intersection(*map(_list_words, parts)))


def _takes_over(heir: Counter, part: Counter) -> bool:
    together = ~np.isnan(heir.numbers.values) & ~np.isnan(part.numbers.values)
    return simplify(heir.name).startswith(simplify(part.name)) and together.mean() < 1 - AGREEING_SHARE


def _add_heirs(total: Counter, parts: list[Counter], heirs: list[Counter]) -> Counter:
    partial = np.zeros(len(total.numbers.values), bool)
    for part in parts:
        line = [part, *(heir for heir in heirs if _takes_over(heir, part))]
        known = np.any([~np.isnan(counter.numbers.values) for counter in line], axis=0)
        gaps = ~known & np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
        partial |= gaps if gaps.mean() < GAP_SHARE else False
    values = total.numbers.values + sum(np.nan_to_num(heir.numbers.values) for heir in heirs)
    return Counter(total.name, Numbers(values, total.numbers.unread), partial)
