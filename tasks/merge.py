from dataclasses import replace

import pandas as pd

from ..forecasting.folds import cut_before
from ..forecasting.kinship import convert_times, extend_counts, find_stranger
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.errors import InputError
from ..schemas.tables import Counts, Stations, Weather
from ..schemas.times import align
from ..sources.weather import check_same_units, overlay_weather
from ..store.models import History
from .shared.reading import measure_span
from .shared.results import Ingested

UNIT_CHECK = pd.Timedelta(weeks=8)  # The newest readings show a change of unit as well as years of them do.


@stage("merge")
def merge(champion: History, recent: History | None, new: Ingested) -> Ingested:
    """Lay newer counts over the champion's. `recent` fills in what earlier forecasts were given in between."""
    run = current_run()
    shelf, fresh = run.shelf, run.shelf.read(new.counts)
    known = shelf.read(champion.counts)
    if recent:
        known = extend_counts(known, cut_before(shelf.read(recent.counts), align(new.start, recent.zone)))
    if reason := find_stranger(known, fresh, may_continue=True):
        raise InputError(
            f"This is not the history that the champion learnt from: {reason}.\n"
            "Give another system its own folder with --workspace, or start afresh here with `bikecast train --force`."
        )
    counts, base = extend_counts(known, fresh), recent or champion
    weather, newer = shelf.read(base.weather), shelf.read(new.weather)
    check_same_units(weather, newer[newer["datetime"] > newer["datetime"].max() - UNIT_CHECK], ", ".join(new.inputs))
    weather = weather.assign(datetime=convert_times(weather["datetime"], new.zone))
    weather = weather.drop_duplicates([name for name in ("datetime", "site") if name in weather])
    stations = pd.concat([shelf.read(base.stations), shelf.read(new.stations)]).groupby("station").last().reset_index()
    span = measure_span(counts)
    run.log(
        f"the champion's counts end at {champion.end:%Y-%m-%d %H:%M}, and the newest at {span['end']:%Y-%m-%d %H:%M}"
    )
    return replace(
        new,
        counts=shelf.write("counts", counts, Counts),
        weather=shelf.write("weather", overlay_weather(weather, newer), Weather),
        stations=shelf.write("stations", stations, Stations),
        **span,
    )
