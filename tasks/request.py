from datetime import datetime

from ..forecasting.monitoring.findings import describe_past_future, describe_unknown_stations
from ..forecasting.requests import build_request, extend_span, find_plan_start, is_over
from ..runtime.stage import current_task, stage
from ..schemas.settings import PeriodSettings
from ..schemas.tables import Request
from ..schemas.times import measure_span
from ..store.results import Ingested, Requested


@stage("request", outputs=("request",))
def request(
    history: Ingested, origin: datetime | None, horizon: int, periods: PeriodSettings, future_only: bool
) -> Requested:
    """List the rows to forecast: the future file's, or the horizon's."""
    task = current_task()
    read = task.tables.read
    future, stations = history.future and read(history.future.rows), read(history.stations)
    findings = ()
    if history.future and future is not None and not future_only and is_over(future, read(history.counts), origin):
        future, findings = None, (describe_past_future(history.future.name),)
    rows = build_request(history, stations, future, origin, horizon, periods, future_only)
    plan_start = find_plan_start(history, rows, origin)
    findings += describe_unknown_stations(periods, set(stations["station"]), plan_start)
    span, own = extend_span(history, rows, plan_start), measure_span(rows["datetime"], history.daily)
    task.log(f"{len(rows):,} rows to forecast, from {own.start:%Y-%m-%d %H:%M} up to {own.end:%Y-%m-%d %H:%M}")
    return Requested(
        task.tables.write("request", rows, Request), origin or history.end, own.end, plan_start, span, findings
    )
