"""Combine the files of a history into one set of canonical tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from .. import notes as account
from ..files import limits
from ..parsing.rows import check_span
from ..weather.resample import resample
from ..weather.sites import SheetWeather, join_ledgers, make_ledger, move_ledger, stack_weather, without_needless_site
from .count_table import SYSTEM
from .coverage import count_trips
from .merge import Source, merge_sources
from .per_file import FileContents, SheetFacts, SheetShape, check_one_zone, join_stations


@dataclass(frozen=True)
class History:
    counts: pd.DataFrame  # Counts
    weather: pd.DataFrame  # Weather
    stations: pd.DataFrame  # Stations
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    quarantine: pd.DataFrame  # Quarantine
    understood: InputSettings
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Piece:
    """One sheet of a part."""

    facts: SheetFacts
    tables: dict[str, pd.DataFrame]
    stations: pd.DataFrame
    first: pd.Timestamp
    last: pd.Timestamp


def combine_files(parts: Sequence[FileContents], settings: InputSettings) -> History:
    """Where files disagree, the one whose data ends later wins, and then the later name."""
    check_one_zone([sheet for part in parts for sheet in part.facts.sheets])
    pieces = sorted((piece for part in parts for piece in _split(part)), key=lambda p: (p.last, p.facts.name))
    sheets = [piece.facts for piece in pieces]
    notes = account.describe_sheets(sheets) + [note for part in parts for note in part.facts.notes]
    notes += account.check_named_columns(sheets, settings)
    ends = pd.DatetimeIndex([min(piece.first for piece in pieces), pieces[-1].last])
    check_span(ends.tz_localize(None).to_numpy(), account.shorten([part.facts.name for part in parts], 2))

    sources, repeats = _name_series([piece for piece in pieces if "counts" in piece.tables]), 0
    if logs := [piece for piece in pieces if "trips" in piece.tables]:
        counts, repeats, gaps = count_trips([piece.tables["trips"] for piece in logs])
        sources.append(Source(logs[-1].facts.name, counts))
        sources.sort(key=lambda source: source.counts["datetime"].iloc[-1])
        notes += gaps
    _check_one_kind(sources)
    merged = merge_sources(sources)
    counts, stations = _list_stations(merged.counts, pieces)
    weather, ledger = _join_weather(pieces, merged.daily, pd.DatetimeIndex(counts["datetime"][:0]))
    quarantine = pd.concat([part.tables["quarantine"] for part in parts], ignore_index=True)

    repeats += merged.repeats + sum(sheet.merged for sheet in sheets)
    rows = account.describe_rows(sum(sheet.read for sheet in sheets), repeats, len(quarantine))
    wide = any(sheet.shape is SheetShape.WIDE for sheet in sheets)
    notes += [*merged.notes, *account.describe_quarantine(quarantine)]
    notes += [rows + " (a row with several stations is one row for each)" * wide, _summarize(counts, merged.daily)]
    understood = account.write_down(sheets, settings)
    return History(counts, weather, stations, ledger, quarantine, understood, tuple(notes))


def _split(part: FileContents) -> list[_Piece]:
    pieces = []
    for place, facts in enumerate(part.facts.sheets):
        tables = {}
        for name, table in part.tables.items():
            if "sheet" in table:
                first, stop = table["sheet"].searchsorted([place, place + 1])
                if stop > first or name == "ledger":
                    tables[name] = table.iloc[first:stop].drop(columns="sheet").reset_index(drop=True)
        times = tables["trips" if "trips" in tables else "counts"]["datetime"]
        pieces.append(_Piece(facts, tables, part.tables["stations"], times.min(), times.max()))
    return pieces


def _name_series(pieces: list[_Piece]) -> list[Source]:
    """A lone column is the system, whatever its header; but beside other counters, its header is its name."""
    sources = [Source(piece.facts.name, piece.tables["counts"]) for piece in pieces]
    lone = [piece for piece in pieces if piece.facts.counter and "station" not in piece.facts.columns]
    side_by_side = any(
        one.facts.counter != other.facts.counter
        and min(one.last, other.last) - max(one.first, other.first) > (one.last - one.first) / 2
        for one in lone
        for other in lone
    )
    if side_by_side or not all(map(_is_system, sources)):
        for place, piece in enumerate(pieces):
            if any(piece is other for other in lone):
                table = sources[place].counts
                named = pd.Categorical.from_codes(
                    np.zeros(len(table), int), pd.Index([piece.facts.counter], dtype="str")
                )
                sources[place] = replace(sources[place], counts=table.assign(station=named))
    return sources


def _is_system(source: Source) -> bool:
    return source.counts["station"].iloc[0] == SYSTEM


def _check_one_kind(sources: list[Source]) -> None:
    kinds = {_is_system(source): source.name for source in sources}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[False]} has stations, and {kinds[True]} has none.\n"
            "Give files of one kind, or name the column with --column station=NAME."
        )


def _list_stations(counts: pd.DataFrame, pieces: list[_Piece]) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels = counts["station"].cat.categories
    if len(labels) > limits.STATIONS:
        raise InputError(f"The files name {len(labels):,} stations, and the limit is {limits.STATIONS:,}.")
    if SYSTEM in labels:
        counts, labels = counts.drop(columns="station"), labels[:0]
    known = join_stations([piece.stations for piece in pieces]).set_index("station")
    return counts, known.reindex(labels.rename("station")).reset_index()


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
