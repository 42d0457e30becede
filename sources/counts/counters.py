"""Which columns hold counts, where no header says `count`: a column for each counter, and totals beside their parts."""

import re
from dataclasses import dataclass

import numpy as np

from ...schemas.columns import PARTS, WEATHER
from ...schemas.errors import InputError
from ..files.sheets import Sheet
from ..layouts.names import NAMES, NOT_COUNTS, TOTAL, list_stems, simplify
from ..layouts.roles import Roles, UnclearTable, list_numeric
from ..parsing.cells import Numbers, factorize, is_absent, read_numbers

MOST_PARTS = 12  # The loops and directions of one site.
AGREEING_SHARE = 0.97  # Of the rows. A vendor's total is sometimes corrected while its parts are not.
FEWEST_SUMS = 3  # Rows with a count. Fewer can add up by chance.
SAMPLE_ROWS = 3000
GAP_SHARE = 0.2  # A part that is blank more often than this is blank for zero, or seldom in use.
_HOUR_HEADER = re.compile(r"(?i)(h|hr|hour)?[ _]?([01]?\d|2[0-4])(:?[0-5]\d.*|\s?[ap]m|h)?")
_CALENDAR_NAMES = frozenset(NAMES["year"] + NAMES["month"] + NAMES["day"] + NAMES["hour"] + NAMES["end"])


@dataclass(frozen=True)
class Counter:
    name: str
    numbers: Numbers
    partial: np.ndarray | None = None  # The rows in which one of its parts is missing.


def list_candidates(sheet: Sheet, roles: Roles) -> list[str]:
    """The columns that may hold counts."""
    if "count" in roles:
        return [roles["count"]]
    taken = set(roles.columns.values())
    return [
        name
        for name in roles.counters or sheet.header
        if name not in taken and not NOT_COUNTS.search(simplify(name)) and simplify(name) not in _CALENDAR_NAMES
    ]


def read_counters(sheet: Sheet, roles: Roles, kept: np.ndarray, notes: list[str]) -> list[Counter]:
    """One counter for each series that the columns hold. No ride is in two of them."""
    names = list_candidates(sheet, roles)
    columns = {name: read_numbers(sheet.column(name), whole=True) for name in names}
    if "count" in roles:
        return [Counter(*pair) for pair in columns.items()]
    empty = [name for name, numbers in columns.items() if _is_empty(sheet, name, numbers, kept)]
    counters = [
        Counter(name, numbers)
        for name, numbers in columns.items()
        if name not in empty and _holds_counts(numbers, kept)
    ]
    if named := [name for name in empty if not re.fullmatch(r"column \d+", name)]:
        notes.append(f"no counts in {', '.join(f'`{name}`' for name in named)}")
    totals = [counter for counter in counters if TOTAL.match(list_stems(counter.name)[-1])]
    has_weather = any(role in roles for role in WEATHER)
    if not roles.counters and ("station" in roles or "latitude" in roles or has_weather or "casual" in roles):
        # Beside weather or a station's id, a column of whole numbers can be anything.
        if len(totals) == 1:
            return totals
        raise refuse_countless(sheet, names, several="station" not in roles and len(counters) > 1)
    if not counters or "station" in roles:
        raise refuse_countless(sheet, names, several=False)
    if len(counters) in (24, 48, 96) and not roles.counters and all(_HOUR_HEADER.fullmatch(c.name) for c in counters):
        raise InputError(
            f"{sheet.name}: the columns seem to be the hours of the day. Export a row for each hour.\n"
            "If they are counters, add --column 'count=*'."
        )
    counters = _count_once(counters, kept, notes)
    if not roles.counters and (doubtful := _find_doubtful_total(counters)):
        raise InputError(
            f"{sheet.name}: `{doubtful}` looks like a total, but is not the sum of other columns. "
            f"{sheet.list_columns()}\n"
            f"Add --column 'count={doubtful}' to use it alone, or --column 'count=*' if each column is a counter."
        )
    return counters


def refuse_countless(sheet: Sheet, names: list[str], several: bool) -> UnclearTable:
    likely = [name for name in list_numeric(sheet, names) if name not in PARTS]
    likely.sort(key=lambda name: not re.search(r"(?i)(\b|_)(all|total|sum|count)s?(\b|_)", name))
    wide = ", or --column 'count=*' if each of the other columns is a counter" if several else ""
    wide = wide or ", or --column start=NAME if each row is a trip" * (not likely)
    return UnclearTable(
        f"{sheet.name}: no `count` column was found. {sheet.list_columns()}\n"
        f"Name the column of counts, as in --column 'count={(likely or ['NAME'])[0]}'{wide}."
    )


def _is_empty(sheet: Sheet, name: str, numbers: Numbers, kept: np.ndarray) -> bool:
    if not np.isnan(numbers.values[kept]).all():
        return False
    return bool(is_absent(factorize(sheet.column(name).filter(kept))[1]).all())


def _holds_counts(numbers: Numbers, kept: np.ndarray) -> bool:
    values = numbers.values[kept]
    values = values[~np.isnan(values)]
    return len(values) > 0 and bool(((values >= 0) & (values % 1 == 0)).mean() > 0.8)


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
    """A column that is the sum of its neighbours, the fewest first, or of all the others."""
    values = np.array([counter.numbers.values[rows] for counter in counters])
    known, values = ~np.isnan(values), np.nan_to_num(values)
    sums, size = values.sum(axis=1), len(counters)
    for width in sorted({*range(2, min(size, MOST_PARTS + 1) + 1), size}):
        for first in range(size - width + 1):
            window = slice(first, first + width)
            place = first + int(sums[window].argmax())
            if width == 2:  # Two equal columns are one, if either says that it is a total.
                place = next((at for at in (first, first + 1) if "total" in counters[at].name.lower()), None)
            if place is None or abs(sums[window].sum() - 2 * sums[place]) > 0.2 * sums[place]:
                continue
            others = values[window].sum(axis=0) - values[place]
            telling = known[place] & (values[place] + others > 0)
            enough = 1 if "total" in counters[place].name.lower() else FEWEST_SUMS
            if telling.sum() >= enough and (others == values[place])[telling].mean() >= AGREEING_SHARE:
                return counters[place], [c for at, c in enumerate(counters[window], first) if at != place]
    return None


def _find_doubtful_total(counters: list[Counter]) -> str | None:
    """A column that is called a total, or that is never below a neighbour whose name extends its own."""
    for place, counter in enumerate(counters if len(counters) > 1 else []):
        if TOTAL.match(list_stems(counter.name)[-1]):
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
