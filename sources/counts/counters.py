"""Which columns hold counts: one that is named, or a column for each counter."""

import re

import numpy as np
import pandas as pd

from ...schemas.columns import PARTS, WEATHER
from ...schemas.errors import InputError
from ..files.sheets import Sheet
from ..layouts.catalogue import PLAIN_NAMES, hints_at, list_stems, simplify
from ..layouts.roles import MisreadError, Roles
from ..parsing.cells import add_numbers, read_numbers
from ..parsing.rows import Rows
from ..parsing.zones import is_on_grid
from .checks import MOST_ROWS, Sample, behaves_like_counts, find_count_fault, is_quiet_at_night, sample_counts
from .totals import TOTAL, Counter, count_once, find_doubtful_total

FEW_COUNTERS = 5  # Among more, an odd one is likelier a faulty counter than another kind of column.
MOST_RIDES_AN_EVENT = 20  # Of a row that has the time of a single passing or rental.
_HOUR_HEADER = re.compile(r"(?i)(h|hr|hour)?[ _]?([01]?\d|2[0-4])(:?[0-5]\d.*|\s?[ap]m|h|-\d\d?)?")
_TIME_NAMES = {name for role in ("year", "month", "day", "hour", "end") for name in PLAIN_NAMES[role]}


def list_candidates(sheet: Sheet, roles: Roles) -> list[str]:
    """The columns that may be counters, in a sheet that names no single count."""
    if roles.trips or len(roles.columns.get("count", ())) == 1:
        return []
    taken = roles.list_headers(*roles.columns.keys() - {"count"})
    free = [name for name in roles.list_headers("count") or sheet.header if name not in taken]
    return [name for name in free if not hints_at(name, "not_count") and simplify(name) not in _TIME_NAMES]


def read_counters(rows: Rows) -> list[Counter]:
    """One counter for each series that the columns hold. No ride is in two of them."""
    sheet, roles, kept, times = rows.sheet, rows.roles, rows.rejects.kept, rows.clock.wall[rows.clock.codes[:MOST_ROWS]]
    names, named = list_candidates(sheet, roles), "count" in roles.named
    free = set(names)
    groups = [group for group in roles.columns.get("count") or zip(names) if not names or group[0] in free]
    numbers = {group[0]: [read_numbers(sheet.column(name), whole=True) for name in group] for group in groups}
    counters = [Counter(name, add_numbers(parts)) for name, parts in numbers.items()]
    samples = dict(zip(numbers, sample_counts([c.numbers.values for c in counters], times, rows.series), strict=True))
    if names:
        counters = _choose_counters(rows, counters, samples)
    if not counters:
        raise MisreadError(f"{sheet.name}: no `count` column was found")
    if not (names or named) and [list_stems(name)[-1] for name in sheet.header].count(list_stems(groups[0][0])[-1]) > 1:
        raise MisreadError(f"{sheet.name}: several columns are named like `{roles['count']}`")
    for name in [counter.name for counter in counters if len(counters) <= FEW_COUNTERS]:
        if fault := find_count_fault(
            samples[name].values, simplify(name) in PLAIN_NAMES["count"] or not (named or names)
        ):
            raise MisreadError(f"{sheet.name}: `{name}` holds no counts, as {fault}")
    uneven = not is_on_grid(pd.DatetimeIndex(times))
    if uneven and (names or np.nanmedian(counters[0].numbers.values[kept]) > MOST_RIDES_AN_EVENT):
        raise MisreadError(f"{sheet.name}: its times are uneven, as those of trips are, so its numbers are no counts")
    return counters


def _choose_counters(rows: Rows, counters: list[Counter], samples: dict[str, Sample]) -> list[Counter]:
    """Unless the user names them, they are known only if all columns of numbers behave like counts."""
    sheet, roles = rows.sheet, rows.roles
    if blank := [each.name for each in counters if np.isnan(each.numbers.values[rows.rejects.kept]).all()]:
        rows.notes.append(f"no counts in {', '.join(f'`{name}`' for name in blank)}")
    counters = [each for each in counters if each.name not in blank]
    if "count" in roles.named and "station" not in roles:
        return count_once([each for each in counters if not _has_fractions(samples[each.name].values)], rows)
    if sum(bool(_HOUR_HEADER.fullmatch(each.name)) for each in counters) in (24, 48, 96):
        mend = "Export a row for each hour.\nIf they are counters, add --column 'count=*'."
        raise InputError(f"{sheet.name}: the columns seem to be the hours of the day. {mend}")
    # Beside weather or a station's id, a column of whole numbers can be anything.
    if any(role in roles for role in (*WEATHER, "station", "latitude", *PARTS)):
        totals = [each for each in counters if TOTAL.fullmatch(list_stems(each.name)[-1])]
        counters = totals if len(totals) == 1 else []
    # Times between counters are those of another table, such as the months beside the days.
    places = [sheet.header.index(each.name) for each in counters] or [0]
    odd = [*filter(sheet.is_dated, sheet.header[places[0] : places[-1]])]
    odd += _list_odd({each.name: samples[each.name] for each in counters})
    if odd:
        raise MisreadError(f"{sheet.name}: no `count` column was found, and `{odd[0]}` may be no counter of bikes")
    counters = count_once(counters, rows)
    if doubtful := find_doubtful_total(counters):
        raise MisreadError(f"{sheet.name}: `{doubtful}` looks like a total, but is not the sum of other columns")
    # A header that names no place, only what is counted, has other quantities beside it: returns, users, revenue.
    if len(counters) > 1 and (plain := [each.name for each in counters if hints_at(each.name, "quantity")]):
        raise MisreadError(f"{sheet.name}: `{plain[0]}` may be the `count`, and the columns beside it no stations")
    return counters


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values % 1 > 0).sum() > 0.2 * len(values))


def _list_odd(samples: dict[str, Sample]) -> list[str]:
    """The columns that are named as something else, do not vary as rides do, or alone have no quiet night."""
    nights = len(samples) <= FEW_COUNTERS and any(map(is_quiet_at_night, samples.values()))
    return [
        name
        for name, sample in samples.items()
        if hints_at(name, "weather")
        or (hints_at(name, "not_bike") and not hints_at(name, "bike"))
        or (nights and sample.values.sum() > 100 and not is_quiet_at_night(sample, 0.7))
        or (len(sample.values) and not behaves_like_counts(sample))
    ]
