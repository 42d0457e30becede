"""A sheet of counts, with a row for each time and maybe station, as one row for each time and series."""

import numpy as np
import pandas as pd

from ...schemas.columns import PARTS, CountFlag
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..layouts.catalogue import simplify
from ..parsing import words, zones
from ..parsing.cells import add_numbers, factorize, is_absent, read_numbers, read_texts
from ..parsing.quarantine import Reason
from ..parsing.rows import Rows
from ..parsing.zones import MINUTE, MINUTES_A_DAY, MINUTES_AN_HOUR, Stamps, floor_days, to_numbers
from .totals import AGREEING_SHARE, TOTAL, Counter

FLAGS = pd.Index([flag.value for flag in CountFlag], dtype="str")
FLAG_TYPE = pd.CategoricalDtype(FLAGS)
NONE, PARTIAL, CLOSED = (list(CountFlag).index(flag) for flag in (CountFlag.NONE, CountFlag.PARTIAL, CountFlag.CLOSED))
LARGEST_COUNT = 10**9

_MEND = "Mend those cells, or name the right column with --column count=NAME."
NO_COUNT = Reason("no count")
NOT_A_NUMBER = Reason("not a number", _MEND)
NEGATIVE = Reason("a negative count", _MEND)
NOT_A_COUNT = Reason("not a whole number of rides", _MEND)
CONTRADICTED = Reason("a later row has another count for the same time", _MEND, misread=True)


def read_count_table(
    rows: Rows, stamps: Stamps, counters: list[Counter], settings: InputSettings
) -> tuple[pd.DataFrame, int]:
    """SheetCounts, and how many rows repeated another. Of rows that disagree, all but the last are set aside."""
    rejects, wide = rows.rejects, len(counters) > 1
    if wide:
        rejects.add(np.all([np.isnan(c.numbers.values) & ~c.numbers.unread for c in counters], axis=0), NO_COUNT)
        rejects.rows -= int(rejects.kept.sum())  # From here on, each cell is a row.
    names, order, places = np.unique([counter.name for counter in counters], return_index=True, return_inverse=True)
    # Rows by counters, so that the cells of a sheet that runs forward need no sorting.
    good = np.array([_check_counts(rows, counter, wide) for counter in counters])[order].T
    if not len(source := np.arange(len(good), dtype=np.int32).repeat(good.sum(axis=1))):
        rejects.kept[:] = False
        rejects.close()
    count = np.array([counters[at].numbers.values for at in order]).T[good]
    owners = np.broadcast_to(np.arange(len(names), dtype=np.int16), good.shape)[good]
    stations = pd.Categorical.from_codes(owners, pd.Index(names)) if wide else rows.name_rows(source)
    labels = stations.categories

    # A time that a spreadsheet has kept as a fraction of a day comes back a millisecond early.
    exact = np.where(stamps.times.isna(), (exact := to_numbers(stamps.times)).max(), exact)
    ranks, times = zones.rank_times(zones.from_numbers((exact + 1_000_000) // MINUTE * MINUTE, stamps.times.tz))
    slots = ((ranks.astype(np.int64) * 2 + ~stamps.moved) * len(labels))[stamps.codes][source]
    slots += (series := stations.codes)
    merged, events = 0, not zones.is_on_grid(times)  # Rows at uneven times are single passings, and all of them count.
    if not (slots[1:] > slots[:-1]).all():
        directions = rows.number_rows(rows.roles.list_headers("direction"), source)
        order = np.lexsort((directions, slots)) if directions.any() else np.argsort(slots, kind="stable")
        slots, source, count, directions = slots[order], source[order], count[order], directions[order]
        if not (last := np.append((np.diff(slots) != 0) | (np.diff(directions) != 0), True) | events).all():
            differing = count != count[last][np.cumsum(last) - last]
            for place, counter in zip(places, counters, strict=True):
                own = differing & (slots % len(labels) == place) if wide else differing
                rejects.add(np.sort(source[own]), CONTRADICTED, counter.name, cells_only=wide)
            merged, slots, source, count = int((~last & ~differing).sum()), slots[last], source[last], count[last]
        series = (slots % len(labels)).astype(np.int16)

    when = ranks[stamps.codes][source]
    for place in [
        place for place, label in enumerate(labels.tolist()) if TOTAL.fullmatch(simplify(label)) and len(labels) > 1
    ]:
        rest = series != place
        sums = np.bincount(when[rest], count[rest], len(times))[when[~rest]]
        if len(sums) and (sums == count[~rest]).mean() >= AGREEING_SHARE:
            rows.notes.append(f"the station `{labels[place]}` is the sum of the others, and is left out")
            merged, when, series, source, count = (
                merged + len(sums),
                when[rest],
                series[rest],
                source[rest],
                count[rest],
            )
    minutes = np.broadcast_to(
        -1 if events else _measure_steps(rows, times, when, series, count, settings.absent_rows), len(when)
    )
    flags = _read_flags(rows)[source]
    for place, partial in ((place, c.partial) for place, c in zip(places, counters, strict=True)):
        if partial is not None:
            flags[partial[source] & ((series == place) | (not wide)) & (flags != CLOSED)] = PARTIAL
    table = {
        "datetime": (floor_days(times) if minutes[0] == MINUTES_A_DAY else times)[when],
        "station": pd.Categorical.from_codes(series, dtype=stations.dtype, validate=False),
        "count": count.astype(np.int64),
        "flag": pd.Categorical.from_codes(flags, dtype=FLAG_TYPE, validate=False),
        "minutes": minutes.astype(np.int16),
    }
    if "arrivals" in rows.roles and "arrivals" not in settings.inputs and not wide:
        table["arrivals"] = _read_arrivals(rows, source)
    for role in (role for role in PARTS if role in rows.roles and not wide):
        table[role] = read_numbers(rows.column(role), whole=True).values[source]
    return pd.DataFrame(table, copy=False), merged


def read_closed(rows: Rows) -> np.ndarray:
    """The rows in which a column says that the system or the station was shut."""
    closed = np.zeros(len(rows.clock.codes), bool)
    for role in {"open", "closed"}.intersection(rows.roles.columns):
        (codes, texts), shut = factorize(rows.column(role)), role == "closed"
        numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)
        closed |= ((words.read_yes_no(texts) == shut) | (numbers == shut))[codes]
    return closed


def _check_counts(rows: Rows, counter: Counter, wide: bool) -> np.ndarray:
    """Whether a counter has a count, for each row. The others are set aside."""
    values, rejects = counter.numbers.values, rows.rejects
    if len(unread := np.flatnonzero(counter.numbers.unread & rejects.kept)):
        unread = unread[~is_absent(read_texts(rows.sheet.column(counter.name), unread))]
    good = _is_count(values) & rejects.kept
    odd = np.flatnonzero(~good & rejects.kept)
    faults = {NOT_A_NUMBER: unread, NEGATIVE: odd[values[odd] < 0], NOT_A_COUNT: odd[values[odd] > 0]}
    for reason, found in (faults if wide else faults | {NO_COUNT: odd}).items():
        rejects.add(found, reason, counter.name, cells_only=wide)
    rejects.rows += wide * (int(good.sum()) + sum(map(len, faults.values())))
    return good


def _is_count(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values))


def _read_arrivals(rows: Rows, source: np.ndarray) -> np.ndarray:
    """Those of these rows. A cell that holds no count is unknown, and its row stays in use."""
    names = rows.roles.list_headers("arrivals")
    numbers = add_numbers([read_numbers(rows.sheet.column(name), whole=True) for name in names])
    values = numbers.values[source]
    good = _is_count(values)
    odd = source[~good & (numbers.unread[source] | ~np.isnan(values))]
    if len(odd := odd[~is_absent(read_texts(rows.column("arrivals"), odd))]):
        rows.cautions.append(f"`{names[0]}` holds no count in {len(odd):,} of its cells, whose arrivals are unknown")
    return np.where(good, values, np.nan).astype(np.float32)


def _read_flags(rows: Rows) -> np.ndarray:
    flags = NONE
    if "flag" in rows.roles:
        codes, texts = factorize(rows.column("flag"))
        flags = np.maximum(FLAGS.get_indexer(pd.Index(texts)), NONE).astype(np.int8)[codes]
    return np.where(read_closed(rows), np.int8(CLOSED), flags)


def _measure_steps(
    rows: Rows, times: pd.DatetimeIndex, when: np.ndarray, series: np.ndarray, count: np.ndarray, absent: str | None
) -> np.ndarray | int:
    """SheetCounts.minutes, for each row or for all."""
    used = times[np.bincount(when, minlength=len(times)) > 0]
    step, gaps, several = zones.measure_step(used), np.diff(to_numbers(used)) // MINUTE, len(used) > 3
    if step > MINUTES_A_DAY and several:
        raise InputError(
            f"{rows.sheet.name}: the rows are {step / MINUTES_A_DAY:.0f} days apart, and a step may be a day at most.\n"
            "Export hours or days. If days and months are swapped, add --day-first or --month-first."
        )
    if (step >= MINUTES_A_DAY and several) or (step % MINUTES_A_DAY == 0 and (used == floor_days(used)).all()):
        return min(step, MINUTES_A_DAY)
    if step > MINUTES_AN_HOUR and several and MINUTES_A_DAY % step == 0 and gaps.min() >= step - 60 * (step > 120):
        return step
    if not (gaps % MINUTES_AN_HOUR).any():
        return MINUTES_AN_HOUR

    # Counters differ in their step, and one may change it, so each series and day has its own.
    clock = to_numbers(times.tz_localize(None))[when] // MINUTE
    groups = pd.factorize(clock // MINUTES_A_DAY * (int(series.max()) + 1) + series)[0]
    steps = np.full(groups.max() + 1, MINUTES_AN_HOUR)
    np.gcd.at(steps, groups, clock - pd.Series(clock).groupby(groups).transform("first").to_numpy())
    usual = pd.Series(steps[groups]).groupby(series).transform(lambda own: np.bincount(own).argmax())
    minutes = np.where((np.bincount(groups) * steps >= MINUTES_A_DAY / 2)[groups], steps[groups], usual)
    hours = len(pd.unique(groups.astype(np.int64) * 24 + clock // MINUTES_AN_HOUR % 24))
    sparse = count.min() == 1 and len(count) > 100 and minutes.sum() < 0.98 * hours * MINUTES_AN_HOUR
    if absent == "zero" or (sparse and not absent):
        rows.notes.append("within an hour, an absent row counts as zero")
        return -1
    return minutes
