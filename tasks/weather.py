from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ..runtime.inputs import reading_files
from ..runtime.stage import current_task, stage
from ..runtime.weather_service import fetch_with_cache
from ..schemas.settings import WeatherSettings
from ..schemas.tables import Request, Weather
from ..schemas.times import align, find_today
from ..sources.files.find import pick_only_file
from ..sources.weather import openmeteo
from ..sources.weather.files import Readings
from ..sources.weather.layers import gather_weather
from ..store.results import FutureTables, Ingested


def add_weather(
    history: Ingested,
    files: tuple[Path, ...],
    settings: WeatherSettings,
    future: Path | None = None,
    until: datetime | None = None,
    origin: datetime | None = None,
) -> Ingested:
    """Give the history its weather from all sources. Without `files`, the service is asked for the hours `until`.

    The present day is an argument of the stage, so that its cache holds for that day and no longer.
    """
    return _add_weather(history, files, settings, future, until, origin, find_today(history.zone))


def _has_more_weather(
    history: Ingested, files: tuple[Path, ...], settings: WeatherSettings, future: Path | None, *times: object
) -> bool:
    own = history.kept_weather or history.may_hold_forecasts
    return bool(own or files or future or settings.inputs) or settings.latitude is not None


def _needs_no_service(history: Ingested, files: tuple[Path, ...], settings: WeatherSettings, *ahead: object) -> bool:
    return bool(files) or settings.latitude is None


@stage("weather", outputs=("weather", "quarantine"), only_if=_has_more_weather, cached=_needs_no_service)
def _add_weather(
    history: Ingested,
    files: tuple[Path, ...],
    settings: WeatherSettings,
    future: Path | None,
    until: datetime | None,
    origin: datetime | None,
    today: datetime,
) -> Ingested:
    task, fetched = current_task(), None
    tables, workspace = task.tables, task.tables.workspace
    own = Readings(tables.read(history.weather), tables.read(history.unreadable), tables.read(history.quarantine))
    if not _needs_no_service(history, files, settings):
        start, end = align(history.start, history.zone), align(until or history.end, history.zone)
        fetched = fetch_with_cache(openmeteo.fetch_weather, settings, start, end, history.daily)
    with reading_files(workspace, files) as digests, reading_files(workspace, [future] if future else []) as futures:
        gathered = gather_weather(
            own,
            history.span,
            settings,
            history.understood.day_first,
            tables.read(history.stations),
            kept=history.kept_weather and tables.read(history.kept_weather),
            files=list(digests),
            fetched=fetched,
            future=pick_only_file(futures, "--future") if future else None,
            origin=origin,
            today=today,
        )
    past, ahead = gathered.history, gathered.with_future
    task.warn(*ahead.cautions)
    task.log(*ahead.notes)
    history = replace(
        history,
        weather=tables.rewrite("weather", past.weather, own.weather, history.weather),
        unreadable=tables.rewrite("unreadable", past.ledger, own.ledger, history.unreadable),
        quarantine=tables.rewrite("quarantine", past.quarantine, own.quarantine, history.quarantine),
        inputs=history.inputs | {path.name: digest for path, digest in digests.items()},
        kept_weather=None,
        findings=fetched.findings if fetched else (),
        credit=openmeteo.CREDIT if fetched and not fetched.weather.empty else "",
    )
    if gathered.future_rows is None:
        return history
    rows, weather = (
        tables.write("future", gathered.future_rows, Request),
        tables.write("weather", ahead.weather, Weather),
    )
    unreadable = tables.rewrite("unreadable", ahead.ledger, past.ledger, history.unreadable)
    return replace(history, future=FutureTables(next(iter(futures)).name, rows, weather, unreadable))
