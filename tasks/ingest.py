from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..runtime.inputs import reading_files
from ..runtime.stage import TaskContext, current_task, stage
from ..schemas.errors import InputError
from ..schemas.settings import InputSettings
from ..schemas.sheets import SHEET_SCHEMAS
from ..schemas.tables import Counts, Ledger, Quarantine, Stations, Weather
from ..schemas.times import measure_span
from ..sources.counts.bundles import Slices, join_contents, number_bundles, split_tables
from ..sources.counts.contents import FileContents, FileFacts
from ..sources.counts.history import read_history
from ..sources.counts.per_file import read_file
from ..sources.files.find import pick_only_file, require_history
from ..sources.weather.forecasts import may_hold_forecasts
from ..store.cache import digest_input, fingerprint, fingerprint_code, write_cached
from ..store.files import Table
from ..store.results import Ingested

WRITERS = 4  # Threads that check and compress tables. More would only wait for the disk.
Starter = Callable[[Callable[[], None]], None]  # Starts a job in the background.


@dataclass(frozen=True)
class _CachedFiles:
    tables: list[Table[Any]]
    slices: list[list[Slices]]
    facts: list[FileFacts]


@stage("ingest", outputs=("counts", "weather", "stations", "quarantine"))
def ingest(files: tuple[Path, ...], stations: Path | None, settings: InputSettings) -> Ingested:
    """Read the history's files into checked tables of counts, weather and stations."""
    require_history(files)
    stores: list[Future[None]] = []
    with ThreadPoolExecutor(WRITERS) as pool:  # The files' tables are cached while the history is put together.
        ingested = _ingest(files, stations, settings, lambda job: stores.append(pool.submit(job)))
    for store in stores:
        store.result()
    return ingested


def _ingest(files: tuple[Path, ...], stations: Path | None, settings: InputSettings, start: Starter) -> Ingested:
    task = current_task()
    workspace = task.tables.workspace
    with reading_files(workspace, files) as digests, reading_files(workspace, [stations] if stations else []) as listed:
        table = pick_only_file(listed, "--stations") if stations else None
        paths = [path for path in digests if path != table]  # It may lie in the history's folder.
        history = read_history(paths, settings, partial(_read_each_file_once, task, digests, start), table)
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
    task: TaskContext, digests: dict[Path, str], start: Starter, paths: Sequence[Path], settings: InputSettings
) -> list[FileContents]:
    """Files are cached one by one, or many small ones in bundles, so a new month costs only its own file."""
    workspace, code = task.tables.workspace, fingerprint(fingerprint_code("sources"), settings)
    numbers = number_bundles([path.name for path in paths], [path.stat().st_size for path in paths])
    groups = [[path for _, path in group] for _, group in groupby(zip(numbers, paths, strict=True), itemgetter(0))]
    keys = [fingerprint(code, [f"{path.name} {digests[path]}" for path in group]) for group in groups]
    cached = {at: entry[0] for at, key in enumerate(keys) if (entry := task.tables.read_cached(key, _CachedFiles))}
    new = [at for at in range(len(groups)) if at not in cached]
    unread = [path for at in new for path in groups[at]]
    # Reading a small file is mostly Python, so threads would only take the interpreter from each other.
    contents = {path: read_file(path, settings) for at in new if len(groups[at]) > 1 for path in groups[at]}
    alone = [path for path in unread if path not in contents]
    contents |= zip(alone, task.map(partial(read_file, settings=settings), alone), strict=True)

    def store_bundle(at: int) -> None:
        tables, slices = join_contents(files := [contents[path] for path in groups[at]])
        stored = [task.tables.write(f"file-{name}", table, SHEET_SCHEMAS[name]) for name, table in tables]
        if all(digest_input(workspace, path) == digests[path] for path in groups[at]):  # Or one changed meanwhile.
            write_cached(workspace, keys[at], _CachedFiles(stored, slices, [file.facts for file in files]))

    for at in new:
        start(partial(store_bundle, at))
    for at, kept in cached.items():
        tables = list(map(task.tables.read, kept.tables))
        for path, sheets, facts in zip(groups[at], kept.slices, kept.facts, strict=True):
            contents[path] = FileContents([split_tables(tables, sheet) for sheet in sheets], facts)
    if cached and unread:
        task.log(f"{len(paths) - len(unread)} of {len(paths)} files were read before, and have not changed")
    return [contents[path] for path in paths]
