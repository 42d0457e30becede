from pathlib import Path

from ..forecasting.evaluation.as_forecast import WeatherAsForecast, describe_coverage
from ..forecasting.evaluation.validation import list_backtest_splits
from ..runtime.inputs import reading_files
from ..runtime.stage import current_task, stage
from ..runtime.weather_service import fetch_with_cache
from ..schemas.settings import ReplaySettings
from ..schemas.tables import Features, OriginWeather, Target
from ..sources.weather import openmeteo
from ..sources.weather.forecasts import pick_for_origins
from ..sources.weather.layers import read_forecasts
from ..store.files import Table
from ..store.results import Ingested, PastForecasts


@stage("past-forecasts", outputs=("weather_forecasts",), cached=lambda history, files, *others: bool(files))
def gather_past_forecasts(
    history: Ingested, files: tuple[Path, ...], target: Table[Target], settings: ReplaySettings
) -> PastForecasts:
    """Give each origin of a backtest the weather that was forecast by then. Without `files`, the service is asked."""
    task = current_task()
    tables, findings, credit = task.tables, (), ""
    observed, counts = tables.read(history.weather), tables.read(target)
    splits = list_backtest_splits(settings, settings, counts)
    if files:
        stations, day_first = tables.read(history.stations), history.understood.day_first
        with reading_files(tables.workspace, files) as digests:
            issued, given = read_forecasts(list(digests), observed, history.span, settings, day_first, stations)
        task.warn(*given.cautions)
        task.log(*given.notes)
    else:
        fetch = openmeteo.fetch_previous_runs
        fetched = fetch_with_cache(fetch, settings, splits[0].origin, splits[-1].end, history.daily)
        issued, findings, credit = fetched.weather, fetched.findings, openmeteo.CREDIT * (not fetched.weather.empty)
    forecasts = pick_for_origins(issued, [split.origin for split in splits])
    note, enough = describe_coverage(forecasts, counts, splits)
    task.log(note, level="INFO" if enough else "WARNING")
    unreadable = tables.read(history.unreadable)
    weather = WeatherAsForecast(observed, unreadable, forecasts, history.span, settings)
    return PastForecasts(
        weather_forecasts=tables.write("weather_forecasts", forecasts, OriginWeather),
        observed=history.weather,
        unreadable=history.unreadable,
        span=history.span,
        first_features=tables.write("features", weather.build_features(splits[0].origin), Features),
        findings=findings,
        credit=credit,
    )
