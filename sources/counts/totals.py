"""Columns that are the sum of their neighbours, so that no ride is counted twice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..layouts.catalogue import list_stems, simplify
from ..parsing.cells import Numbers
from ..parsing.rows import Rows

TOTAL = re.compile(r"total|totals|grandtotal|sum|all|summe|gesamt")
MOST_PARTS = 12  # The loops and directions of one site.
AGREEING_SHARE = 0.97  # Of the rows. A vendor's total is sometimes corrected while its parts are not.
FEWEST_SUMS = 3  # Rows with a count. Fewer can add up by chance.
SAMPLE_ROWS = 3000
GAP_SHARE = 0.2  # A part that is blank more often than this is blank for zero, or seldom in use.


@dataclass(frozen=True, eq=False)
class Counter:
    name: str
    numbers: Numbers
    partial: np.ndarray | None = None  # The rows in which one of its parts is missing.

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W\d_]{4,}", self.name.lower())) - {"total"}


def count_once(counters: list[Counter], rows: Rows) -> list[Counter]:
    """A site's total replaces its directions, and a total of distinct sites gives way to them."""
    some = np.flatnonzero(rows.rejects.kept)[:: max(1, rows.rejects.rows // SAMPLE_ROWS)]
    while len(counters) > 1 and (found := _find_sum(counters, some)):
        total, parts = found
        note = f"`{total.name}` is the sum of {', '.join(f'`{part.name}`' for part in parts):.200}"
        if len(parts) > 2 and not total.words.intersection(*(part.words for part in parts)):
            rows.notes.append(f"{note}, and is left out")
            counters = [each for each in counters if each is not total]
            continue
        heirs = [c for c in counters if c not in (total, *parts) and any(_takes_over(c, part) for part in parts)]
        rows.notes.append(f"{note}, which are left out")
        rows.notes.extend(f"`{heir.name}` takes over from a part that stops, and is added" for heir in heirs)
        counters = [_add_heirs(c, parts, heirs) if c is total else c for c in counters if c not in (*parts, *heirs)]
    return counters


def find_doubtful_total(counters: list[Counter]) -> str | None:
    """A column that is called a total, or that is never below a neighbour whose name extends its own."""
    for place, own in enumerate(counters if len(counters) > 1 else []):
        parts = [other.numbers for other in counters[max(place - 1, 0) : place + 2] if set() < own.words < other.words]
        if TOTAL.fullmatch(list_stems(own.name)[-1]) or not all((p.values > own.numbers.values).any() for p in parts):
            return own.name
    return None


def _find_sum(counters: list[Counter], rows: np.ndarray) -> tuple[Counter, list[Counter]] | None:
    values = np.array([counter.numbers.values[rows] for counter in counters])
    values[~(known := ~np.isnan(values))] = 0
    for place, window, enough in _list_possible_sums(
        [counter.name.lower() for counter in counters], values.sum(axis=1)
    ):
        others = values[window].sum(axis=0) - values[place]
        telling = known[place] & (values[place] + others > 0)
        if telling.sum() >= enough and (others == values[place])[telling].sum() >= AGREEING_SHARE * telling.sum():
            return counters[place], [part for part in counters[window] if part is not counters[place]]
    return None


def _list_possible_sums(names: list[str], sums: np.ndarray) -> Iterator[tuple[int, slice, int]]:
    """A total's place, its window, and the rows with a count that must bear it out. Names speak first, then values."""
    for place, name in enumerate(names):  # Eco-Counter names a site's channels after the site.
        stop = next((at for at in range(place + 1, len(names)) if not names[at].startswith(f"{name} ")), len(names))
        if stop - place > 2:
            yield place, slice(place, stop), 0
    is_total = np.array(["total" in name for name in names])
    for width in sorted({*range(2, min(len(names), MOST_PARTS + 1) + 1), len(names)}):
        windows, named = (sliding_window_view(each, width) for each in (sums, is_total))
        # Two equal columns are one, if either says that it is a total.
        places = np.arange(len(windows)) + (named if width == 2 else windows).argmax(axis=1)
        likely = (abs(windows.sum(axis=1) - 2 * sums[places]) <= 0.2 * sums[places]) & (is_total[places] | (width > 2))
        for first in np.flatnonzero(likely).tolist():
            yield int(places[first]), slice(first, first + width), 1 if is_total[places[first]] else FEWEST_SUMS


def _takes_over(heir: Counter, part: Counter) -> bool:
    together = ~np.isnan(heir.numbers.values) & ~np.isnan(part.numbers.values)
    return simplify(heir.name).startswith(simplify(part.name)) and bool(together.mean() < 1 - AGREEING_SHARE)


def _add_heirs(total: Counter, parts: list[Counter], heirs: list[Counter]) -> Counter:
    partial = np.zeros(len(total.numbers.values), bool)
    for part in parts:
        known = np.any([~np.isnan(c.numbers.values) for c in (part, *heirs) if c is part or _takes_over(c, part)], 0)
        gaps = ~known & np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
        partial |= gaps if gaps.mean() < GAP_SHARE else False
    values = total.numbers.values + sum(np.nan_to_num(heir.numbers.values) for heir in heirs)
    return Counter(total.name, Numbers(values, total.numbers.unread), partial)
