"""The work of `ingest` and `weather`: files in, stored tables and log lines out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ...forecasting.mapping import Mapper
from ...runtime.cores import map_on_cores
from ...schemas import tables
from ...schemas.settings import InputSettings
from ...schemas.times import end_of, is_daily
from ...sources.history import combine_parts
from ...sources.parts import SCHEMAS, Part, PartFacts, read_part
from ...sources.weather import check_same_units, overlay_weather, read_weather
from ...store.files import Table
from ...store.memos import fingerprint, recall, remember
from ...store.shelf import S, Shelf
from .inputs import unchanging
from .results import Ingested

Notes = tuple[str, ...]


@dataclass(frozen=True)
class _StoredPart:
    tables: dict[str, Table[Any]]
    facts: PartFacts


def read_history(
    shelf: Shelf, patterns: Sequence[Path], settings: InputSettings, mapper: Mapper
) -> tuple[Ingested, Notes]:
    """Each file is read once in its life, so a new month costs only its own file."""
    workspace = shelf.workspace
    with unchanging(workspace, patterns) as digests:
        keys = {path: fingerprint("part", path.name, digest, settings) for path, digest in digests.items()}
        known = {path: memo[0] for path, key in keys.items() if (memo := recall(workspace, key, _StoredPart))}
        unread = [path for path in keys if path not in known]
        parts = dict(zip(unread, mapper(partial(read_part, settings=settings), unread), strict=True))
    for path, stored in zip(parts, map_on_cores(None, partial(_store_part, shelf), [*parts.values()]), strict=True):
        remember(workspace, keys[path], stored)
    for path, kept in known.items():
        parts[path] = Part({name: shelf.read(table) for name, table in kept.tables.items()}, kept.facts)

    history = combine_parts([parts.pop(path) for path in keys], settings)
    ingested = Ingested(
        counts=shelf.write("counts", history.counts, tables.Counts),
        weather=shelf.write("weather", history.weather, tables.Weather),
        stations=shelf.write("stations", history.stations, tables.Stations),
        unreadable=shelf.write("unreadable", history.ledger, tables.Ledger),
        quarantine=shelf.write("quarantine", history.quarantine, tables.Quarantine),
        inputs={path.name: digest for path, digest in digests.items()},
        understood=history.understood,
        **measure_span(history.counts),
    )
    reused = (f"{len(known)} of {len(keys)} files were read before, and have not changed",) if known and unread else ()
    return ingested, (*reused, *history.notes)


def _store_part(shelf: Shelf, part: Part) -> _StoredPart:
    stored = {name: shelf.write(f"part-{name}", frame, SCHEMAS[name]) for name, frame in part.tables.items()}
    return _StoredPart(stored, part.facts)


def add_weather_files(
    shelf: Shelf, history: Ingested, patterns: Sequence[Path], settings: InputSettings
) -> tuple[Ingested, Notes]:
    with unchanging(shelf.workspace, patterns) as digests:
        readings = read_weather(list(digests), in_zone(settings, history), history.daily)
    own = shelf.read(history.weather)
    check_same_units(own, readings.weather, ", ".join(path.name for path in digests))
    joined = replace(
        history,
        weather=shelf.write("weather", overlay_weather(own, readings.weather), tables.Weather),
        unreadable=append_rows(shelf, "unreadable", history.unreadable, readings.ledger, tables.Ledger),
        quarantine=append_rows(shelf, "quarantine", history.quarantine, readings.quarantine, tables.Quarantine),
        inputs=history.inputs | {path.name: digest for path, digest in digests.items()},
    )
    return joined, readings.notes


def in_zone(settings: InputSettings, history: Ingested) -> InputSettings:
    """The settings for a file that goes with a history, which may have told its own zone and day order."""
    day_first = history.understood.day_first if settings.day_first is None else settings.day_first
    return settings.model_copy(update={"timezone": history.zone, "day_first": day_first})


def measure_span(counts: pd.DataFrame) -> dict[str, Any]:
    times = pd.Series(counts["datetime"].unique())
    zone = times.dt.tz
    start, end = times.min().to_pydatetime(), end_of(times).to_pydatetime()
    return {"start": start, "end": end, "zone": str(zone) if zone else None, "daily": is_daily(times)}


def append_rows(shelf: Shelf, name: str, table: Table[S], rows: pd.DataFrame, schema: type[S]) -> Table[S]:
    if rows.empty:
        return table
    earlier = shelf.read(table)
    return shelf.write(name, pd.concat([earlier, rows], ignore_index=True) if len(earlier) else rows, schema)
