"""The stages with which every flow gathers its history."""

from ..forecasting.requests import find_horizon_end, find_origin
from ..runtime.run import Run
from ..store.results import Ingested
from ..tasks.cut import cut
from ..tasks.expose import expose
from ..tasks.status import add_status
from ..tasks.weather import add_weather


def add_conditions(run: Run, history: Ingested, to_forecast: bool = False) -> Ingested:
    """weather -> status -> expose"""
    settings, origin = run.settings, find_origin(run.as_of, history)
    ahead = (settings.future, find_horizon_end(history, run.as_of, settings.horizon)) if to_forecast else (None, None)
    history = add_weather(history, settings.weather, settings, *ahead, origin)
    return expose(add_status(history, settings.stations, settings.status, settings, run.as_of))


def cut_at_origin(run: Run, history: Ingested) -> Ingested:
    return cut(history, find_origin(run.as_of, history))
