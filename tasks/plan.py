from datetime import datetime
from pathlib import Path

import pandas as pd

from ..forecasting import requests
from ..forecasting.periods import close_periods, mark_reopened
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.errors import InputError
from ..schemas.settings import InputSettings, PeriodSettings, TrainingSettings
from ..schemas.tables import Ledger, Request, Weather
from ..schemas.times import align
from ..sources import limits
from ..sources.future import read_future
from ..sources.weather import check_same_units, overlay_weather
from .shared.inputs import only_file, unchanging
from .shared.keys import by_content
from .shared.reading import append_rows, in_zone
from .shared.results import Ingested, Planned


@stage("request", describe=by_content)
def plan(
    history: Ingested, future: tuple[Path, ...], as_of: datetime | None, settings: TrainingSettings, exact: bool
) -> Planned:
    """List the rows to forecast, and take their weather from the future file.

    A file that stops short of the horizon gets the missing steps too, unless `exact` asks for its rows alone.
    """
    run = current_run()
    shelf, origin = run.shelf, align(as_of or history.end, history.zone)
    request = horizon = requests.request_horizon(origin, settings.horizon, history.daily)
    weather, unreadable = history.weather, history.unreadable
    if future:
        with unchanging(run.workspace, future) as files:
            path = only_file(files, "--future")
            given = read_future(path, in_zone(settings.part(InputSettings), history), history.daily)
        run.log(*given.notes)
        known = shelf.read(weather)
        check_same_units(known, given.weather, path.name)
        weather = shelf.write("weather", overlay_weather(known, given.weather), Weather)
        unreadable = append_rows(shelf, "unreadable", unreadable, given.ledger, Ledger)
        request = given.request
        if not exact and (as_of or request["datetime"].min() == origin):
            request = requests.complete_horizon(request, horizon)
    stations = pd.Index(shelf.read(history.stations)["station"])
    periods, counts_end = settings.part(PeriodSettings), align(history.end, history.zone)
    request = mark_reopened(close_periods(requests.for_stations(request, stations), periods), periods, counts_end)
    first, last = request["datetime"].min(), request["datetime"].max()
    if max(last, counts_end).year - min(first.year, history.start.year) > limits.SPAN_YEARS:
        raise InputError(
            f"The rows to forecast, from {first:%Y-%m-%d} to {last:%Y-%m-%d}, and the history span more than "
            f"{limits.SPAN_YEARS} years. Look at the dates in --as-of or the future file."
        )
    run.log(f"{len(request):,} rows to forecast, from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}")
    times = (time.to_pydatetime() for time in (first, last, origin, requests.end_of_request(request, history.daily)))
    delay = requests.measure_delay(counts_end, origin)
    return Planned(shelf.write("request", request, Request), weather, unreadable, *times, delay_days=delay)
