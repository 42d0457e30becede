"""Asking the weather service from a stage, through the workspace's cache."""

from collections.abc import Callable

import pandas as pd

from ..schemas.settings import ServiceSettings
from ..schemas.tables import Weather
from ..sources.weather import openmeteo
from ..store.cache import fingerprint, fingerprint_code, read_cached, write_cached
from ..store.files import Table
from .stage import current_task


def fetch_with_cache(
    fetch: Callable[..., openmeteo.Fetched],
    settings: ServiceSettings,
    start: pd.Timestamp,
    end: pd.Timestamp,
    daily: bool,
) -> openmeteo.Fetched:
    """Hours that the service has settled are cached, and asked for only once."""
    task, service = current_task(), settings.narrow(ServiceSettings)
    key = fingerprint(fingerprint_code("sources"), fetch.__name__, service.model_dump(exclude={"weather_api_key"}))
    known = read_cached(task.tables.workspace, key, Table)
    fetched = fetch(service, start, end, daily, known and task.tables.read(known[0]))
    write_cached(task.tables.workspace, key, task.tables.write("settled_weather", fetched.settled, Weather))
    task.log(*fetched.notes, level="INFO" if fetched.complete else "WARNING")
    return fetched
