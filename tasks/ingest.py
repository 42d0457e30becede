from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..runtime.inputs import reading_files
from ..runtime.stage import TaskContext, current_task, stage
from ..schemas.errors import InputError
from ..schemas.settings import InputSettings
from ..schemas.sheets import SHEET_SCHEMAS
from ..schemas.tables import Counts, Ledger, Quarantine, Stations, Weather
from ..schemas.times import measure_span
from ..sources.counts.contents import FileContents, FileFacts
from ..sources.counts.history import read_history
from ..sources.counts.per_file import read_file
from ..sources.files.find import pick_only_file, require_history
from ..sources.weather.forecasts import may_hold_forecasts
from ..store.cache import digest_input, fingerprint, fingerprint_code, read_cached, write_cached
from ..store.files import Table
from ..store.results import Ingested

WRITERS = 4  # Threads that check and compress tables. More would only wait for the disk.


@dataclass(frozen=True)
class _CachedFile:
    tables: list[dict[str, Table[Any]]]
    facts: FileFacts


@stage("ingest", outputs=("counts", "weather", "stations", "quarantine"))
def ingest(files: tuple[Path, ...], stations: Path | None, settings: InputSettings) -> Ingested:
    """Read the history's files into checked tables of counts, weather and stations."""
    task = current_task()
    require_history(files)
    workspace = task.tables.workspace
    with reading_files(workspace, files) as digests, reading_files(workspace, [stations] if stations else []) as listed:
        table = pick_only_file(listed, "--stations") if stations else None
        paths = [path for path in digests if path != table]  # It may lie in the history's folder.
        history = read_history(paths, settings, partial(_read_each_file_once, task, digests), table)
    task.warn(*history.cautions)
    task.log(*history.notes)
    span = measure_span(history.counts["datetime"])
    return Ingested(
        **vars(span),
        counts=task.tables.write("counts", history.counts, Counts),
        weather=task.tables.write("weather", history.weather, Weather),
        stations=task.tables.write("stations", history.stations, Stations),
        unreadable=task.tables.write("unreadable", history.ledger, Ledger),
        quarantine=task.tables.write("quarantine", history.quarantine, Quarantine),
        inputs={path.name: digest for path, digest in digests.items()},
        understood=history.understood,
        exports=history.exports,
        renumbering=history.renumbering,
        station_map=history.station_map,
        may_hold_forecasts=may_hold_forecasts(history.weather, span.end),
    )


def refuse_renumbering(history: Ingested) -> None:
    """For a history that has no champion to be checked against."""
    if history.renumbering:
        raise InputError(history.renumbering)


def _read_each_file_once(
    task: TaskContext, digests: dict[Path, str], paths: Sequence[Path], settings: InputSettings
) -> list[FileContents]:
    """Files are cached one by one, so a new month costs only its own file."""
    workspace, code = task.tables.workspace, fingerprint_code("sources")
    keys = {path: fingerprint(code, path.name, digests[path], settings) for path in paths}
    cached = {path: entry[0] for path, key in keys.items() if (entry := read_cached(workspace, key, _CachedFile))}
    unread = [path for path in paths if path not in cached]
    contents = dict(zip(unread, task.map(partial(read_file, settings=settings), unread), strict=True))

    def cache_file(path: Path) -> None:
        sheets, write = contents[path].tables, task.tables.write
        stored = [{name: write(f"file-{name}", own[name], SHEET_SCHEMAS[name]) for name in own} for own in sheets]
        if digest_input(workspace, path) == digests[path]:  # Or else it changed while it was read.
            write_cached(workspace, keys[path], _CachedFile(stored, contents[path].facts))

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(cache_file, unread))
    for path, kept in cached.items():
        sheets = [{name: task.tables.read(own[name]) for name in own} for own in kept.tables]
        contents[path] = FileContents(sheets, kept.facts)
    if cached and unread:
        task.log(f"{len(cached)} of {len(keys)} files were read before, and have not changed")
    return [contents[path] for path in paths]
