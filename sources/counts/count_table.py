"""A sheet of counts, with a row for each time and maybe station, as one row for each time and series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION, PARTS, CountFlag
from ...schemas.errors import InputError
from ..layouts.catalogue import simplify
from ..parsing import words, zones
from ..parsing.cells import factorize, is_absent, read_numbers, read_texts
from ..parsing.quarantine import Reason
from ..parsing.rows import Rows
from ..parsing.zones import MINUTES_A_DAY, MINUTES_AN_HOUR, Stamps, floor_days, to_numbers
from .counters import AGREEING_SHARE, TOTAL, Counter

FLAGS = pd.Index([flag.value for flag in CountFlag], dtype="str")
NONE, PARTIAL, CLOSED = (list(CountFlag).index(flag) for flag in (CountFlag.NONE, CountFlag.PARTIAL, CountFlag.CLOSED))
SYSTEM = ""  # The series of a table that names no station.
LARGEST_COUNT = 10**9

_MEND = "Mend those cells, or name the right column with --column count=NAME."
NO_COUNT = Reason("no count")
NOT_A_NUMBER = Reason("not a number", _MEND)
NEGATIVE = Reason("a negative count", _MEND)
NOT_A_COUNT = Reason("not a whole number of rides", _MEND)
CONTRADICTED = Reason("a later row has another count for the same time", _MEND, misread=True)


@dataclass(frozen=True)
class CountTable:
    table: pd.DataFrame  # As SheetCounts, without `sheet`.
    read: int  # Rows; or cells, where a row holds several series.
    merged: int


def read_count_table(rows: Rows, stamps: Stamps, counters: list[Counter], absent_rows: str | None) -> CountTable:
    """Rows that repeat one another count once. Where they disagree, the last wins and the others are set aside."""
    rejects, wide = rows.rejects, len(counters) > 1
    read = rejects.rows - int(rejects.kept.sum())
    chosen = []
    if wide:
        blank = np.all([np.isnan(c.numbers.values) & ~c.numbers.unread for c in counters], axis=0) & rejects.kept
        rejects.add(blank, NO_COUNT)
        read += int(blank.sum())
    for counter in counters:
        good, faults = _check_counts(rows, counter, wide)
        chosen.append(np.flatnonzero(good).astype(np.int32))
        read += len(chosen[-1]) + faults
    source = np.concatenate(chosen)
    count = np.concatenate([counter.numbers.values[own] for counter, own in zip(counters, chosen, strict=True)])
    labels, series = _name_series(rows, counters, chosen)
    if not len(source):
        rejects.kept[:] = False
        rejects.close(read)

    # A time that a spreadsheet has kept as a fraction of a day comes back a millisecond early.
    exact = to_numbers(stamps.times)
    exact = np.where(stamps.times.isna(), exact.max(), exact)
    ranks, times = zones.rank_times(zones.from_numbers((exact + 1_000_000) // 60_000_000 * 60_000_000, stamps.times.tz))
    slots = (ranks.astype(np.int64) * len(labels) * 2 + stamps.moved)[stamps.codes[source]]
    slots += series.astype(np.int64) * 2
    merged, events = 0, not zones.is_on_grid(times)  # Rows at uneven times are single passings, and all of them count.
    if not (slots[1:] > slots[:-1]).all():
        directions = pd.factorize(rows.join_cells(rows.roles.list_headers("direction"), source))[0]
        order = np.lexsort((directions, slots)) if directions.any() else np.argsort(slots, kind="stable")
        slots, source, count, directions = slots[order], source[order], count[order], directions[order]
        if not (last := np.append((np.diff(slots) != 0) | (np.diff(directions) != 0), True) | events).all():
            differing = count != count[last][np.cumsum(last) - last]
            for place, counter in enumerate(counters):
                own = differing & (slots // 2 % len(labels) == labels.get_loc(counter.name) if wide else place == 0)
                rejects.add(np.sort(source[own]), CONTRADICTED, counter.name, cells_only=wide)
            merged = int((~last & ~differing).sum())
            slots, source, count = slots[last], source[last], count[last]

    when, series = (slots // (2 * len(labels))).astype(np.int32), (slots // 2 % len(labels)).astype(np.int16)
    del slots
    if not wide and (parts := _drop_total(rows, labels, when, series, count)) is not None:
        merged += int((~parts).sum())
        when, series, source, count = when[parts], series[parts], source[parts], count[parts]
    minutes = (
        np.full(len(when), -1, np.int16) if events else _measure_steps(rows, times, when, series, count, absent_rows)
    )
    if minutes[0] == MINUTES_A_DAY:
        times = floor_days(times)
    table = {
        "datetime": times[when],
        "station": pd.Categorical.from_codes(series, labels, validate=False),
        "count": count.astype(np.int64),
        "flag": pd.Categorical.from_codes(_read_flags(rows, counters, labels, source, series), FLAGS, validate=False),
        "minutes": minutes,
    }
    for role in PARTS:
        if role in rows.roles and not wide:
            table[role] = read_numbers(rows.sheet.column(rows.roles[role]), whole=True).values[source]
    return CountTable(pd.DataFrame(table, copy=False), read, merged)


def _drop_total(
    rows: Rows, labels: pd.Index, when: np.ndarray, series: np.ndarray, count: np.ndarray
) -> np.ndarray | None:
    """The rows that remain without a station which is called a total, and is the sum of the others."""
    for place, label in enumerate(labels):
        if TOTAL.fullmatch(simplify(label)) and (own := series == place).any():
            others = np.bincount(when[~own], count[~own], int(when.max()) + 1)[when[own]]
            if len(labels) > 1 and (others == count[own]).mean() >= AGREEING_SHARE:
                rows.notes.append(f"the station `{label}` is the sum of the others, and is left out")
                return ~own
    return None


def _check_counts(rows: Rows, counter: Counter, wide: bool) -> tuple[np.ndarray, int]:
    """The rows in which a counter has a count, and how many others were set aside."""
    values, kept = counter.numbers.values, rows.rejects.kept
    unread = np.flatnonzero(counter.numbers.unread & kept)
    if len(unread):
        unread = unread[~is_absent(read_texts(rows.sheet.column(counter.name), unread))]
    good = (values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values)) & kept
    odd = np.flatnonzero(~good & kept)
    known = odd[~np.isnan(values[odd])]
    faults = {NOT_A_NUMBER: unread, NEGATIVE: known[values[known] < 0], NOT_A_COUNT: known[values[known] > 0]}
    for reason, found in faults.items():
        rows.rejects.add(found, reason, counter.name, cells_only=wide)
    if not wide:
        rows.rejects.add(odd, NO_COUNT, counter.name)
    return good, len(unread) + len(known) if wide else len(odd)


def _name_series(rows: Rows, counters: list[Counter], chosen: list[np.ndarray]) -> tuple[pd.Index, np.ndarray]:
    if len(counters) > 1:
        places, labels = pd.factorize(pd.Index([counter.name for counter in counters], dtype="str"), sort=True)
        return pd.Index(labels), np.repeat(places, [len(own) for own in chosen])
    if rows.stations is None:
        return pd.Index([SYSTEM], dtype="str"), np.zeros(len(chosen[0]), np.int8)
    stations = rows.stations[chosen[0]]
    if stations.isna().any():
        stations = stations.set_categories(stations.categories.union([NO_STATION])).fillna(NO_STATION)
    return stations.categories, stations.codes


def _read_flags(
    rows: Rows, counters: list[Counter], labels: pd.Index, source: np.ndarray, series: np.ndarray
) -> np.ndarray:
    flags = np.full(len(source), NONE, np.int8)
    if "flag" in rows.roles:
        codes, texts = factorize(rows.sheet.column(rows.roles["flag"]))
        flags = np.maximum(FLAGS.get_indexer(pd.Index(texts)), 0).astype(np.int8)[codes[source]]
    for counter in counters:
        if counter.partial is not None:
            own = series == labels.get_loc(counter.name) if len(counters) > 1 else True
            flags[counter.partial[source] & own] = PARTIAL
    flags[read_closed(rows)[source]] = CLOSED
    return flags


def read_closed(rows: Rows) -> np.ndarray:
    """The rows in which a column says that the system or the station was shut."""
    closed = np.zeros(len(rows.clock.codes), bool)
    for role, shut in (("open", 0), ("closed", 1)):
        if role in rows.roles:
            codes, texts = factorize(rows.sheet.column(rows.roles[role]))
            numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)
            closed |= ((words.read_yes_no(texts) == shut) | (numbers == shut))[codes]
    return closed


def _measure_steps(
    rows: Rows,
    times: pd.DatetimeIndex,
    when: np.ndarray,
    series: np.ndarray,
    count: np.ndarray,
    absent_rows: str | None,
) -> np.ndarray:
    """The minutes that each row covers. It is 0 where one time at midnight leaves open whether it is a day."""
    used = times[np.bincount(when, minlength=len(times)) > 0]
    step = zones.measure_step(used)
    if step > MINUTES_A_DAY and len(used) > 3:
        raise InputError(
            f"{rows.sheet.name}: the rows are {step / MINUTES_A_DAY:.0f} days apart, and a step may be a day at most.\n"
            "Export hours or days. If days and months are swapped, add --day-first or --month-first."
        )
    midnights = bool((used == floor_days(used)).all())
    if step >= MINUTES_A_DAY and (midnights or len(used) > 3):
        return np.full(len(when), MINUTES_A_DAY, np.int16)
    if step == 0 and midnights:
        return np.zeros(len(when), np.int16)
    gaps = np.diff(to_numbers(used)) // 60_000_000
    if (
        step > MINUTES_AN_HOUR
        and len(used) > 3
        and MINUTES_A_DAY % step == 0
        and gaps.min() >= step - 60 * (step > 120)
    ):
        return np.full(len(when), step, np.int16)
    if not (gaps % MINUTES_AN_HOUR).any():
        return np.full(len(when), MINUTES_AN_HOUR, np.int16)

    # Counters differ in their step, and one may change it, so each series and day has its own.
    clock = to_numbers(times.tz_localize(None))[when] // 60_000_000
    groups = pd.factorize(clock // MINUTES_A_DAY * (int(series.max()) + 1) + series)[0]
    first = np.zeros(groups.max() + 1, np.int64)
    first[groups[::-1]] = clock[::-1]
    steps = np.full(len(first), MINUTES_AN_HOUR)
    np.gcd.at(steps, groups, clock - first[groups])
    usual = pd.Series(steps[groups]).groupby(series).transform(lambda own: np.bincount(own).argmax()).to_numpy()
    whole_day = (np.bincount(groups) * steps >= MINUTES_A_DAY / 2)[groups]
    minutes = np.where(whole_day, steps[groups], usual).astype(np.int16)
    hours = len(pd.unique(groups.astype(np.int64) * 24 + clock // MINUTES_AN_HOUR % 24))
    sparse = count.min() > 0 and len(count) > 100 and minutes.sum() < 0.98 * hours * MINUTES_AN_HOUR
    if absent_rows == "zero" or (sparse and not absent_rows and (count == 1).any()):
        rows.notes.append("within an hour, an absent row counts as zero")
        return np.full(len(when), -1, np.int16)
    return minutes
