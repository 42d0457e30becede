"""Read the files of a history, and combine them into one set of canonical tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.errors import InputError
from ...schemas.findings import Export
from ...schemas.records import StationMap
from ...schemas.settings import InputSettings
from ...schemas.times import DAY, HOUR, MAX_SPAN_YEARS
from .. import notes as words
from ..files.frames import InputFile
from ..layouts.roles import SETTABLE
from ..parsing.cells import list_labels, repeat_label
from ..parsing.quarantine import NO_QUARANTINE
from ..parsing.rows import SYSTEM
from ..stations.identity import apply_station_map, identify_stations
from ..stations.uses import NO_USES, read_station_table
from ..weather.sites import join_sheet_weather
from ..weather.unit_check import check_steady_unit
from .absent import fill_absent_rows
from .across_sheets import are_counters_named, check_facts, find_renumbering, limit_stations
from .arrivals import map_end_stations
from .contents import FileContents, SheetContents, SheetFacts, SheetShape
from .coverage import count_trips
from .merge import merge_sources
from .trips import drop_repeats

type Reader[F: InputFile] = Callable[[Sequence[F], InputSettings], list[FileContents]]


@dataclass(frozen=True)
class History:
    counts: pd.DataFrame  # Counts
    weather: pd.DataFrame  # Weather
    ledger: pd.DataFrame  # Ledger: the cells that held no number.
    stations: pd.DataFrame  # Stations
    quarantine: pd.DataFrame  # Quarantine
    station_map: StationMap
    understood: InputSettings
    exports: tuple[Export, ...]
    renumbering: str | None  # Why it cannot be used, unless a champion tells which stations are the old ones.
    notes: list[str]
    cautions: list[str]  # Notes that need a look.


def read_history[F: InputFile](
    files: Sequence[F], settings: InputSettings, read_files: Reader[F], stations: InputFile | None = None
) -> History:
    """Where files disagree, the one whose data ends later wins, and then the later name."""
    contents = _read_with_shared_order(files, settings, read_files)
    facts, tables = [s for each in contents for s in each.facts.sheets], [t for each in contents for t in each.tables]
    cautions = [note for each in contents for note in each.facts.passed_over]
    lacking = check_facts(facts, settings)
    uses, quarantine = (
        pd.concat([empty, *(own[name] for own in tables if name in own)], ignore_index=True)
        for name, empty in (("stations", NO_USES), ("quarantine", NO_QUARANTINE))
    )
    known, mapping = identify_stations(uses, stations and read_station_table(stations, settings))
    places = list_labels(own["trips"]["end_station"].array for own in tables if "end_station" in own.get("trips", ()))
    ends = map_end_stations(set(places), uses, mapping)
    sheets = [SheetContents(_rename(own, mapping, ends), fact) for own, fact in zip(tables, facts, strict=True)]
    sheets.sort(key=lambda sheet: (sheet.last, sheet.facts.name))
    if (last := sheets[-1].last).year - (first := min(sheet.first for sheet in sheets)).year > MAX_SPAN_YEARS:
        span = f"The times run from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
        raise InputError(f"{span}, and the limit is {MAX_SPAN_YEARS} years. Check them.")

    counted, left_out = [sheet for sheet in sheets if "counts" in sheet.tables], list[str]()
    sources, repeats = _list_sources(counted), sum(sheet.merged for sheet in facts)
    if logs := [sheet for sheet in sheets if "trips" in sheet.tables]:
        fresh = drop_repeats(logs)
        sources.append((logs[-1].facts.name, count_trips(logs, fresh, left_out, cautions)))
        sources.sort(key=lambda source: source[1]["datetime"].iloc[-1])
        repeats += sum(len(log.rides) for log in logs) - sum(map(len, fresh))
    merged = merge_sources(sources, cautions)
    counts, daily = merged.counts, merged.daily
    if "arrivals" in counts and counts["arrivals"].isna().all():
        counts = counts.drop(columns="arrivals")
    limit_stations(counts)
    renumbering = find_renumbering(counts, sheets)
    without_zeros = [(sheet.first, sheet.last) for sheet in counted if _lacks_zeros(sheet.rides)]
    counts, concluded = fill_absent_rows(counts, daily, settings.absent_rows if counted else "unknown", without_zeros)
    if SYSTEM in (labels := counts["station"].cat.categories):
        counts, labels = counts.drop(columns="station"), labels[:0]
    listed = known.set_index("station").reindex(labels.rename("station")).reset_index()
    readings = [(sheet.tables["weather"], sheet.tables.get("ledger")) for sheet in sheets if "weather" in sheet.tables]
    weather, ledger = join_sheet_weather(readings, daily, pd.DatetimeIndex(counts["datetime"][:0]))
    check_steady_unit(weather, sheets[-1].facts.name)

    rows = words.describe_rows(sum(sheet.read for sheet in facts), repeats + merged.replaced, len(quarantine))
    rows += " (a row with several stations is one row for each)" * any(s.shape is SheetShape.WIDE for s in facts)
    notes = words.group_notes((sheet.name, sheet.notes) for sheet in facts) + concluded + words.describe_map(mapping)
    notes += [*lacking, *left_out, rows, _summarize(counts, len(labels), daily)]
    cautions += words.group_notes((s.name, s.cautions) for s in facts) + words.describe_quarantine(quarantine)
    exports = tuple(_describe_export(sheet, daily, merged.overruled.get(sheet.facts.name)) for sheet in sheets)
    understood = _write_down(facts, settings)
    return History(
        counts, weather, ledger, listed, quarantine, mapping, understood, exports, renumbering, notes, cautions
    )


def _read_with_shared_order[F: InputFile](
    files: Sequence[F], settings: InputSettings, read_files: Reader[F]
) -> list[FileContents]:
    """A file whose dates leave the order of day and month open takes it from the files that have the same header."""
    contents = read_files(files, settings)
    sheets = [sheet for each in contents for sheet in each.facts.sheets if sheet.day_first is not None]
    for place, each in enumerate(contents):
        if undated := dict(each.facts.undated):
            if len(orders := {sheet.day_first for sheet in sheets if sheet.header in undated}) != 1:
                raise InputError(each.facts.undated[0][1])
            [contents[place]] = read_files([files[place]], settings.model_copy(update={"day_first": orders.pop()}))
    return contents


def _rename(tables: dict[str, pd.DataFrame], mapping: StationMap, ends: StationMap) -> dict[str, pd.DataFrame]:
    if not (ends.renamed or ends.reused):  # It holds the map of the starts too.
        return tables
    if "trips" in tables:
        tables = tables | {"trips": apply_station_map(tables["trips"], ends, "end_station")}
    columns = {"trips": "station", "counts": "station", "weather": "site"}
    return tables | {name: apply_station_map(tables[name], mapping, columns[name]) for name in tables.keys() & columns}


def _list_sources(sheets: list[SheetContents]) -> list[tuple[str, pd.DataFrame]]:
    named, sources = are_counters_named(sheets), []
    for sheet in sheets:
        rides, counter = sheet.rides, named and sheet.facts.counter
        if counter and rides["station"].array[0] == SYSTEM:
            rides = rides.assign(station=repeat_label(counter, len(rides)))
        sources.append((sheet.facts.name, rides))
    return sources


def _lacks_zeros(counts: pd.DataFrame) -> bool:
    """An export that leaves out its empty rows keeps those with arrivals alone."""
    ridden = counts["count"].to_numpy() > 0
    return bool((ridden | (counts["arrivals"].to_numpy() > 0) if "arrivals" in counts else ridden).all())


def _describe_export(sheet: SheetContents, daily: bool, overrules: str | None) -> Export:
    first, step = sheet.first, (DAY if daily else HOUR).to_pytimedelta()
    if "trips" in sheet.tables:  # A log often has a few trips of the month before.
        times = sheet.times[:: 1 + len(sheet.rides) // 10_000]
        first = times[times.argsort()[int(0.002 * (len(times) - 1))]].normalize()
    start, last = (time.to_pydatetime().replace(tzinfo=None, fold=0) for time in (first, sheet.last))
    start, last = (time - (time - datetime.min) % step for time in (start, last))
    return Export(sheet.facts.name, start, last + step, sheet.facts.cut_off, sheet.facts.in_order, overrules)


def _write_down(sheets: Sequence[SheetFacts], settings: InputSettings) -> InputSettings:
    """The settings, with each finding that holds for all sheets. They read the same files the same way again."""
    columns = {
        "start" if role == "datetime" and sheets[0].shape is SheetShape.TRIPS else role: name
        for role, name in sheets[0].columns.items()
        if role in SETTABLE and role != name and all(sheet.columns.get(role) == name for sheet in sheets)
    }
    found = {"timezone": settings.timezone or sheets[0].zone, "columns": columns | settings.columns}
    if len(orders := {sheet.day_first for sheet in sheets} - {None}) == 1:
        found["day_first"] = orders.pop()
    return settings.narrow(InputSettings).model_copy(update=found)


def _summarize(counts: pd.DataFrame, stations: int, daily: bool) -> str:
    first, last = (f"{time:%Y-%m-%d}" + f" {time:%H:%M}" * (not daily) for time in counts["datetime"].iloc[[0, -1]])
    rides = f"{counts['count'].sum():,} rides" + f" at {stations:,} station{'s' * (stations > 1)}" * (stations > 0)
    flags, zone = counts["flag"].value_counts(), counts["datetime"].dt.tz or "no time zone"
    flagged = "".join(f"; {flags[flag]:,} flagged {flag}" for flag in CountFlag if flag and flags[flag])
    if "arrivals" in counts:
        unknown, total = counts["arrivals"].isna().sum(), np.nansum(counts["arrivals"].to_numpy(), dtype=float)
        flagged += f"; {total:,.0f} arrivals" + f", which are unknown in {unknown:,} rows" * bool(unknown)
    return f"{rides}, by the {'day' if daily else 'hour'} from {first} to {last} ({zone}){flagged}"
