import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from ..forecasting.availability import measure_availability
from ..runtime.collector import collect
from ..runtime.stage import TaskContext, current_task, list_stage_code, stage
from ..schemas.errors import ServiceError
from ..schemas.findings import Finding
from ..schemas.settings import InputSettings, StatusSettings
from ..schemas.status import RECENT, StatusWeek
from ..schemas.tables import Availability, Status
from ..schemas.times import align
from ..sources.files.find import pick_only_file
from ..sources.status.feed import describe_feed_fault
from ..sources.status.files import StatusParts, check_status_files, read_status_files
from ..sources.status.find import find_listings, find_status_files, find_zone, list_neighbours
from ..sources.status.linking import UnmatchedError, join_availability, link_status, select_weeks
from ..sources.status.stock import check_as_of
from ..sources.status.weeks import MARGIN, bound_week, group_by_week, list_weeks, place_reports, reduce_week
from ..store import status as collected
from ..store.cache import fingerprint, fingerprint_code, read_cached, write_cached
from ..store.files import Table
from ..store.results import Ingested

Part = Table[Any] | Path  # Of the user's files, or a collected file.

BATCH_FILES = 200  # On average. Snapshots are cached in batches, as a year has 100,000.
BATCH_BYTES = 5 * 10**6  # A larger file is a batch by itself.
JUST_NOW = timedelta(minutes=15)  # An --as-of so fresh means now, and the run's own snapshot belongs to it.


def _has_status(history: Ingested, stations: Path | None, files: object, settings: StatusSettings, *_: object) -> bool:
    return bool(stations or files or settings.gbfs_url)


@stage("status", outputs=("stations", "availability"), only_if=_has_status, cached=False)
def add_status(
    history: Ingested, stations: Path | None, files: tuple[Path, ...], settings: StatusSettings, as_of: datetime | None
) -> Ingested:
    """Give the history its stations' capacities, their availability, and the reports that `stock` picks from.

    The stage caches its own steps, by batch of files and by week, so that new reports cost only themselves.
    """
    task, reading = current_task(), settings.narrow(InputSettings)
    tables, workspace, task.unchanged = task.tables, task.tables.workspace, True
    listing = pick_only_file(find_status_files([stations]), "--stations") if stations else None
    paths = _find_own_files(files, listing, workspace.root)
    findings, documents = (), []
    if settings.gbfs_url:
        findings, as_of = _ask_feed(task, settings.gbfs_url.get_secret_value(), history, as_of)
        documents = collected.list_documents(workspace)
    beside = list_neighbours([*paths, *filter(None, [listing])])
    zone = history.zone or settings.timezone or find_zone([*paths, *beside, *documents])

    found = [_read_batch(task, batch, reading, zone, history.zone) for batch in _list_batches(paths)]
    notes, cautions = check_status_files(found, paths)
    task.log(*notes)
    task.warn(*cautions)
    parts: list[tuple[date, Part]] = [part for each in found for part in each.parts]
    with collected.holding_collected(workspace):
        days = collected.list_collected(workspace) if settings.gbfs_url else []
        if days and not zone:
            fault = "Its times are in UTC, and neither it nor the history names a time zone."
            findings, days = findings or (describe_feed_fault(fault, "Set `timezone`."),), []
        parts += [(monday, path) for day, path in days for monday in _list_weeks_near(day)]
        reduced = [_reduce(task, own, monday, history, zone, as_of) for monday, own in group_by_week(parts).items()]
    task.warn(*(f"{path} was damaged, and is left out" for path in collected.list_damaged(workspace)))
    weeks = list(filter(None, reduced))
    if parts and as_of:
        findings = findings or check_as_of(as_of, zone, history.zone, has_reports=bool(weeks))

    known, listings = tables.read(history.stations), find_listings(listing, [*documents, *paths], reading)
    link = partial(link_status, known, history.station_map, listings)
    start, from_feed = align(as_of or history.end, history.zone), bool(days) or any(each.snapshots for each in found)
    try:
        linked = link(weeks, tables.read, start, from_feed)
    except UnmatchedError as error:
        if paths:
            raise
        linked, findings = link([], tables.read, start, from_feed), (describe_feed_fault(str(error), ""),)
    if weeks:
        task.log(f"the status runs from {weeks[0].first:%Y-%m-%d %H:%M} to {weeks[-1].last:%Y-%m-%d %H:%M}")
    task.log(*linked.notes)
    task.warn(*linked.cautions, *(finding.seen for finding in findings))
    stored = tables.rewrite("stations", linked.stations, known, history.stations)
    history = replace(history, stations=stored, status=linked.status, findings=history.findings + findings)
    return replace(history, availability=_join_availability(task, history))


def _find_own_files(patterns: Sequence[Path], listing: Path | None, workspace: Path) -> list[Path]:
    """A folder of status may also hold the list of stations, or the workspace."""
    inside = any(pattern.resolve().is_relative_to(workspace) for pattern in patterns)
    paths = (path for path in find_status_files(patterns) if path != listing or path in patterns)
    return [path for path in paths if inside or not path.is_relative_to(workspace)]


def _ask_feed(
    task: TaskContext, address: str, history: Ingested, as_of: datetime | None
) -> tuple[tuple[Finding, ...], datetime | None]:
    """Collect a snapshot if the forecast starts about now, or the stations are not known yet. It may move `as_of`."""
    workspace, now = task.tables.workspace, datetime.now(UTC)
    documents = collected.list_documents(workspace)
    zone = history.zone or find_zone(documents)
    behind = align(now if zone else now.astimezone(), zone) - align(as_of or history.end, zone)
    if documents and abs(behind) > RECENT:
        return (), as_of
    task.unchanged = False
    try:
        answer = collect(workspace, address)
    except ServiceError as error:
        return (describe_feed_fault(str(error)),), as_of
    time = answer.snapshot["datetime"].iloc[0]
    task.log(f"the feed reports {len(answer.snapshot):,} stations at {time:%Y-%m-%d %H:%M} UTC", *answer.cautions)
    if time < now - RECENT:
        return (describe_feed_fault(f"It is stale: its newest status is of {time:%Y-%m-%d %H:%M} UTC."),), as_of
    if as_of and as_of.tzinfo and timedelta(0) <= now - as_of <= JUST_NOW:
        return (), max(as_of, time.to_pydatetime().astimezone(as_of.tzinfo))
    return (), as_of


def _list_batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """A batch ends at a name whose hash says so. Then a file that comes or goes changes only its own."""
    batch = []
    for path in paths:
        batch.append(path)
        if path is paths[-1] or zlib.crc32(bytes(path)) % BATCH_FILES == 0 or path.stat().st_size > BATCH_BYTES:
            yield batch
            batch = []


def _read_batch(
    task: TaskContext, paths: Sequence[Path], settings: InputSettings, *zones: str | None
) -> StatusParts[Table[Any]]:
    def read() -> StatusParts[Table[Any]]:
        return read_status_files(
            paths, settings, zones[0], zones[1], partial(task.tables.write, "status", schema=Status)
        )

    return _remember(task, StatusParts[Table[Any]], read, "batch", list(map(_describe_part, paths)), settings, zones)


def _list_weeks_near(day: date) -> list[date]:
    """Those that a day in UTC may touch, in any zone."""
    start = datetime.combine(day, datetime.min.time())
    return list_weeks(start - timedelta(hours=12), start + timedelta(hours=24 + 14))


def _reduce(
    task: TaskContext, parts: Sequence[Part], monday: date, history: Ingested, zone: str | None, as_of: datetime | None
) -> StatusWeek[Table[Any]] | None:
    tables, (start, end) = task.tables, bound_week(monday, history.zone)
    until = min(align(as_of, history.zone), end + MARGIN) if as_of else end + MARGIN

    def reduce() -> StatusWeek[Table[Any]] | None:
        reports = [tables.read(part) for part in parts if not isinstance(part, Path)]
        if (own := collected.read_collected([part for part in parts if isinstance(part, Path)])) is not None:
            reports.append(place_reports(own, zone, history.zone))
        week = (
            reduce_week(reports, monday, history.zone, history.daily, until, measure_availability) if reports else None
        )
        return week and StatusWeek(
            week.first,
            week.last,
            week.ids,
            tables.write("status", week.reports, Status),
            tables.write("availability", week.availability, Availability),
        )

    if until < start:
        return None
    key = list(map(_describe_part, parts)), str(start), str(until), zone, history.daily
    return _remember(task, StatusWeek[Table[Any]] | None, reduce, "week", key)


def _join_availability(task: TaskContext, history: Ingested) -> Table[Availability] | None:
    if not (status := history.status):
        return None

    def join() -> Table[Availability] | None:
        table = join_availability(status, task.tables.read, history.span)
        return None if table is None else task.tables.write("availability", table, Availability)

    weeks = select_weeks(status, align(history.start, history.zone), align(history.end, history.zone))
    key = [week.availability for week in weeks], replace(status, weeks=()), history.span
    return _remember(task, Table[Any] | None, join, "availability", key)


def _describe_part(part: Part) -> object:
    """A file is known by what the file system says of it, since there may be too many to open in every run."""
    if not isinstance(part, Path):
        return part
    status = part.stat()
    return str(part), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _remember[R](task: TaskContext, kind: Any, make: Callable[[], R], *inputs: object) -> R:
    workspace, key = task.tables.workspace, fingerprint(fingerprint_code(*list_stage_code(add_status)), *inputs)
    if entry := read_cached(workspace, key, kind):
        return entry[0]
    task.unchanged = False
    write_cached(workspace, key, result := make())
    return result
