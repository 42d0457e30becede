"""Read the files of a history, and combine them into one set of canonical tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import TypeVar

import numpy as np
import pandas as pd

from ...schemas.columns import NO_STATION, CountFlag
from ...schemas.errors import InputError, UnclearInputError
from ...schemas.records import StationMap
from ...schemas.settings import InputSettings
from ...schemas.times import DAY, MAX_SPAN_YEARS
from .. import notes as words
from ..files import limits
from ..files.frames import InputFile
from ..layouts.catalogue import Headers
from ..layouts.roles import BY_FILE, SETTABLE, list_given
from ..stations.identity import apply_station_map, identify_stations
from ..stations.uses import read_station_table
from ..weather.resample import resample
from ..weather.sites import SheetWeather, join_ledgers, make_ledger, move_ledger, stack_weather, without_needless_site
from .absent import fill_absent_rows
from .count_table import SYSTEM
from .coverage import count_trips
from .merge import Source, merge_sources
from .per_file import FileContents, SheetFacts, SheetShape, check_one_zone
from .trips import TripLog, drop_repeats

F = TypeVar("F", bound=InputFile)
MUST_BE_FOUND = ("count", "start", "station", "trip")  # A weather file may have the columns of other roles.
LASTING_SHARE = 0.2  # Of the stations before or after a file's edge. If fewer span it, the ids have changed.


@dataclass(frozen=True)
class History:
    counts: pd.DataFrame  # Counts
    weather: pd.DataFrame  # Weather
    stations: pd.DataFrame  # Stations
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    quarantine: pd.DataFrame  # Quarantine
    station_map: StationMap
    understood: InputSettings
    notes: tuple[str, ...]
    cautions: tuple[str, ...]  # Notes that need a look.


@dataclass(frozen=True)
class _Piece:
    """The tables of one sheet."""

    facts: SheetFacts
    tables: dict[str, pd.DataFrame]
    first: pd.Timestamp
    last: pd.Timestamp


def read_history(
    files: Sequence[F],
    settings: InputSettings,
    read_files: Callable[[Sequence[F], InputSettings], list[FileContents]],
    stations: InputFile | None = None,
) -> History:
    """A file whose dates leave the order of day and month open takes it from the files that have the same header."""
    contents = read_files(files, settings)
    sheets = [sheet for each in contents for sheet in each.facts.sheets if sheet.day_first is not None]
    for place, each in enumerate(contents):
        if each.facts.undated:
            orders = {sheet.day_first for sheet in sheets if sheet.header in dict(each.facts.undated)}
            if len(orders) != 1:
                raise InputError(each.facts.undated[0][1])
            [contents[place]] = read_files(
                files[place : place + 1], settings.model_copy(update={"day_first": orders.pop()})
            )
    return _combine(contents, settings, stations and read_station_table(stations, settings))


def _combine(contents: Sequence[FileContents], settings: InputSettings, listed: pd.DataFrame | None) -> History:
    """Where files disagree, the one whose data ends later wins, and then the later name."""
    check_one_zone([sheet for each in contents for sheet in each.facts.sheets])
    known, mapping = identify_stations(pd.concat([each.tables["stations"] for each in contents]), listed)
    pieces = sorted(
        (piece for each in contents for piece in _split(each, mapping)), key=lambda p: (p.last, p.facts.name)
    )
    sheets, first, last = [piece.facts for piece in pieces], min(piece.first for piece in pieces), pieces[-1].last
    if last.year - first.year > MAX_SPAN_YEARS:
        raise InputError(
            f"The times run from {first:%Y-%m-%d} to {last:%Y-%m-%d}, and the limit is {MAX_SPAN_YEARS} years. Check them."
        )
    cautions = [note for each in contents for note in each.facts.passed_over] + _check_named_columns(sheets, settings)

    tables = [piece for piece in pieces if "counts" in piece.tables]
    sources, repeats = _name_series(tables), sum(sheet.merged for sheet in sheets)
    if logs := [
        TripLog(p.facts.name, p.tables["trips"], next(iter({"trip", "bike"} & {*p.facts.columns}), None))
        for p in pieces
        if "trips" in p.tables
    ]:
        fresh = drop_repeats(logs)
        counts, gaps = count_trips([log.trips for log in logs], fresh)
        sources = sorted(
            [*sources, Source(logs[-1].name, counts)], key=lambda source: source.counts["datetime"].iloc[-1]
        )
        repeats, cautions = repeats + sum(len(log.trips) for log in logs) - sum(map(len, fresh)), cautions + gaps
    merged = merge_sources(sources)
    _check_stations(merged.counts, sources, pieces)
    without_zeros = [(piece.first, piece.last) for piece in tables if piece.tables["counts"]["count"].all()]
    counts, concluded = fill_absent_rows(
        merged.counts, merged.daily, settings.absent_rows if tables else "unknown", without_zeros
    )
    labels = counts["station"].cat.categories
    if SYSTEM in labels:
        counts, labels = counts.drop(columns="station"), labels[:0]
    stations = known.set_index("station").reindex(labels.rename("station")).reset_index()
    weather, ledger = _join_weather(pieces, merged.daily, pd.DatetimeIndex(counts["datetime"][:0]))
    quarantine = pd.concat([each.tables["quarantine"] for each in contents], ignore_index=True)

    notes = words.group_notes((sheet.name, note) for sheet in sheets for note in sheet.notes) + concluded
    if changed := [f"{old} is now {new}" for old, new in mapping.renamed.items()] + [
        f"{old} was used again far away" for old, *_ in mapping.reused
    ]:
        notes.append(f"stations: {words.shorten(changed, 6)}")
    rows = words.describe_rows(sum(sheet.read for sheet in sheets), repeats + merged.repeats, len(quarantine))
    wide = any(sheet.shape is SheetShape.WIDE for sheet in sheets)
    notes += [rows + " (a row with several stations is one row for each)" * wide, _summarize(counts, merged.daily)]
    cautions += words.group_notes((sheet.name, note) for sheet in sheets for note in sheet.cautions)
    cautions += merged.cautions + words.describe_quarantine(quarantine)
    return History(
        counts,
        weather,
        stations,
        ledger,
        quarantine,
        mapping,
        _write_down(sheets, settings),
        tuple(notes),
        tuple(cautions),
    )


def _split(contents: FileContents, mapping: StationMap) -> list[_Piece]:
    pieces = []
    for place, facts in enumerate(contents.facts.sheets):
        tables = {}
        for name, table in contents.tables.items():
            first, stop = table["sheet"].searchsorted([place, place + 1]) if "sheet" in table else (0, 0)
            if stop > first or name == "ledger":
                tables[name] = table.iloc[first:stop].drop(columns="sheet").reset_index(drop=True)
        rides = "trips" if "trips" in tables else "counts"
        tables[rides] = apply_station_map(tables[rides], mapping)
        if (
            "weather" in tables
            and (sited := apply_station_map(tables["weather"], mapping, "site")) is not tables["weather"]
        ):
            tables["weather"] = sited.groupby(["datetime", "site"], as_index=False).last()
        pieces.append(_Piece(facts, tables, tables[rides]["datetime"].min(), tables[rides]["datetime"].max()))
    return pieces


def _name_series(pieces: list[_Piece]) -> list[Source]:
    """A lone column is the system, whatever its header; but beside other counters, its header is its name."""
    lone, named = (
        [piece for piece in pieces if piece.facts.shape is SheetShape.SYSTEM],
        len({p.facts.shape for p in pieces}) > 1,
    )
    for one, other in combinations(lone, 2) if len(lone) < 200 else pairwise(lone):
        if (
            min(one.last, other.last) - max(one.first, other.first)
            > max(one.last - one.first, other.last - other.first) / 2
        ):
            named |= one.facts.counter != other.facts.counter
            if one.facts.counter == other.facts.counter and _count_different_things(one, other):
                doubt = f"{one.facts.name} and {other.facts.name} have different counts for the same hours."
                raise UnclearInputError(
                    f"{doubt} If one is out of date, take it away. They seem to be a station each, named by the file.",
                    {"columns": {"station": BY_FILE}},
                )
    sources = [Source(piece.facts.name, piece.tables["counts"]) for piece in pieces]
    for place, piece in enumerate(pieces):
        if named and piece.facts.counter and piece.facts.shape is SheetShape.SYSTEM:
            table = piece.tables["counts"]
            sources[place] = replace(
                sources[place],
                counts=table.assign(station=table["station"].cat.rename_categories([piece.facts.counter])),
            )
    return sources


def _count_different_things(one: _Piece, other: _Piece) -> bool:
    """A corrected export changes some counts, or all by one factor. Another counter differs at random."""
    both = one.tables["counts"].merge(other.tables["counts"], on="datetime").query("count_x + count_y > 0")
    ratio = np.log((both["count_x"] + 1) / (both["count_y"] + 1))
    return len(both) >= 12 and ratio.abs().median() > 0.05 and (ratio - ratio.median()).abs().median() > 0.05


def _check_stations(counts: pd.DataFrame, sources: list[Source], pieces: list[_Piece]) -> None:
    kinds = {source.counts["station"].iloc[0] == SYSTEM: source.name for source in sources}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[False]} has stations, and {kinds[True]} has none.\nGive files of one kind, or name the column with --column station=NAME."
        )
    if (size := len(counts["station"].cat.categories)) > limits.STATIONS:
        raise InputError(f"The files name {size:,} stations, and the limit is {limits.STATIONS:,}.")
    lives = (
        counts.groupby("station")["datetime"].agg(["min", "max"]).drop(NO_STATION, errors="ignore")
        if len(pieces) > 1
        else None
    )
    for before, after in pairwise(pieces):
        assert lives is not None
        ending, starting = (
            (lives["max"] <= before.last.ceil("D", ambiguous=True, nonexistent="shift_forward") + DAY),
            lives["min"] >= after.first - DAY,
        )
        ending, starting = ending & ~starting, starting & ~ending
        spanning = ~(ending | starting)
        if (
            before.first < after.first - DAY
            and min(ending.sum(), starting.sum()) >= 2
            and spanning.sum() < LASTING_SHARE * min(ending.sum(), starting.sum())
        ):
            raise InputError(
                f"The stations all change from {before.facts.name} ({words.shorten(list(lives.index[ending]), 3)}) to "
                f"{after.facts.name} ({words.shorten(list(lives.index[starting]), 3)}), and no name or place links them.\n"
                "Give --stations FILE with the columns `station` and `replaces`, or leave the older files out."
            )


def _check_named_columns(sheets: Sequence[SheetFacts], settings: InputSettings) -> list[str]:
    """A column that the settings name and no file has is a slip, unless a file of weather may have it."""
    headers, notes = Headers(list(dict.fromkeys(name for sheet in sheets for name in sheet.header))), []
    for role, name in (list_given(settings) | {name: name for name in settings.only}).items():
        if name not in ("", BY_FILE) and not headers.match(name):
            if role in MUST_BE_FOUND:
                raise InputError(
                    f"{sheets[0].name}: there is no column `{name}`, which is named for `{role}`. Its columns are: {words.shorten(sheets[0].header, 40)}."
                )
            notes.append(f"no file of the history has the column `{name}`, which the settings name")
    return notes


def _write_down(sheets: Sequence[SheetFacts], settings: InputSettings) -> InputSettings:
    """The settings, with each finding that holds for all sheets. They read the same files the same way again."""
    columns = {
        "start" if role == "datetime" and sheets[0].shape is SheetShape.TRIPS else role: name
        for role, name in sheets[0].columns.items()
        if role in SETTABLE and role != name and all(sheet.columns.get(role) == name for sheet in sheets)
    }
    orders = {sheet.day_first for sheet in sheets} - {None}
    found = {"timezone": settings.timezone or sheets[0].zone, "columns": columns | settings.columns}
    return InputSettings(
        **dict(settings.narrow(InputSettings)) | found | ({"day_first": orders.pop()} if len(orders) == 1 else {})
    )


def _join_weather(pieces: list[_Piece], daily: bool, no_times: pd.DatetimeIndex) -> tuple[pd.DataFrame, pd.DataFrame]:
    found = [SheetWeather(p.tables["weather"], p.tables["ledger"]) for p in pieces if "weather" in p.tables]
    if not found:
        return pd.DataFrame({"datetime": no_times}), make_ledger(no_times, [], "", [])
    weather = stack_weather([resample(one.table, daily) for one in found])
    return without_needless_site(weather), join_ledgers([move_ledger(one, daily) for one in found])


def _summarize(counts: pd.DataFrame, daily: bool) -> str:
    step = "day" if daily else "hour"
    first, last = (f"{time:%Y-%m-%d}" + f" {time:%H:%M}" * (not daily) for time in counts["datetime"].iloc[[0, -1]])
    size = len(counts["station"].cat.categories) if "station" in counts else 0
    stations = f" at {size:,} station{'s' * (size > 1)}" if size else ""
    flags = counts["flag"].value_counts()
    flagged = "".join(f"; {flags[flag]:,} flagged {flag}" for flag in CountFlag if flag and flags[flag])
    zone = counts["datetime"].dt.tz or "no time zone"
    return f"{counts['count'].sum():,} rides{stations}, by the {step} from {first} to {last} ({zone}){flagged}"
