from dataclasses import replace
from datetime import datetime

from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.columns import WEATHER
from ..schemas.settings import ServiceSettings
from ..schemas.tables import Ledger, Weather, empty
from ..schemas.times import align
from ..sources import openmeteo
from ..sources.weather import overlay_weather
from ..store.files import Table
from ..store.memos import fingerprint, recall, remember
from .shared.results import Ingested


@stage("weather", cached=False)
def fetch_weather(history: Ingested, until: datetime) -> Ingested:
    """Replace the history's weather by the service's. Hours that the service has settled are asked for only once."""
    run = current_run()
    shelf, service = run.shelf, run.settings.part(ServiceSettings)  # No argument, since it holds a secret.
    key = fingerprint("service", service.model_dump(exclude={"weather_api_key"}))
    known = recall(run.workspace, key, Table)
    start, end = align(history.start, history.zone), align(until, history.zone)
    fetched = openmeteo.fetch_weather(service, start, end, history.daily, shelf.read(known[0]) if known else None)
    remember(run.workspace, key, shelf.write("settled_weather", fetched.settled, Weather))
    run.log(*fetched.notes, level="INFO" if fetched.complete else "WARNING")
    warnings = () if fetched.complete else ("The weather service did not give all the weather that was asked for.",)
    if fetched.weather.empty:
        return replace(history, warnings=warnings)
    own = shelf.read(history.weather).drop(columns=list(WEATHER), errors="ignore")
    return replace(
        history,
        weather=shelf.write("weather", overlay_weather(own, fetched.weather), Weather),
        unreadable=shelf.write("unreadable", empty(Ledger), Ledger),
        warnings=warnings,
        credit=openmeteo.CREDIT,
    )
