"""The stretches of the DAG that several flows share."""

from dataclasses import replace
from datetime import datetime, timedelta

from ..forecasting.recipes import RECIPES
from ..runtime.run import Run
from ..schemas.settings import CalendarSettings, InputSettings, PeriodSettings, TrainingSettings
from ..schemas.times import align
from ..store.memos import fingerprint_code
from ..store.models import Model, is_whole
from ..tasks.cut import cut
from ..tasks.features import make_features
from ..tasks.fetch_weather import fetch_weather
from ..tasks.fit import fit
from ..tasks.ingest import ingest
from ..tasks.join_weather import join_weather
from ..tasks.repair import repair
from ..tasks.resume import resume
from ..tasks.shared.options import find_origin, require_history
from ..tasks.shared.results import Ingested, Planned, Prepared, Span
from ..tasks.target import make_target


def read_files(run: Run) -> Ingested:
    return ingest(require_history(run.settings), run.settings.part(InputSettings))


def add_weather(run: Run, history: Ingested, as_of: datetime | None = None, hours_ahead: int = 0) -> Ingested:
    """From the weather files, or else from the service, or else the history's own."""
    settings = run.settings
    if settings.weather:
        return join_weather(history, settings.weather, settings.part(InputSettings))
    if settings.latitude is not None:
        start = max(align(time, history.zone) for time in (history.end, as_of or history.end))
        return fetch_weather(history, start.to_pydatetime() + timedelta(hours=hours_ahead))
    return history


def cut_at(history: Ingested, as_of: datetime | None) -> Ingested:
    origin = find_origin(as_of, history)
    return cut(history, origin) if origin and origin < history.end else history


def prepare(
    history: Ingested, settings: TrainingSettings, planned: Planned | None = None, trained_from: datetime | None = None
) -> Prepared:
    """repair -> features -> target, over the history and the rows that are to be forecast."""
    weather, unreadable = (
        (planned.all_weather, planned.all_unreadable) if planned else (history.weather, history.unreadable)
    )
    times = [history.start, history.end - timedelta(hours=1), *((planned.first, planned.last) if planned else ())]
    span = Span(min(times), max(times), trained_from or history.start, history.zone, history.daily)

    repaired = repair(history.counts, weather, unreadable, settings.part(PeriodSettings))
    readings = repaired.clean_weather if RECIPES[settings.recipe].repaired else weather
    featured = make_features(readings, span, settings.part(CalendarSettings))
    return Prepared(repaired, featured.features, make_target(repaired.clean_counts).target)


def restore(run: Run, model: Model) -> Model:
    """The model, fitted again from what its version kept if its file cannot be trusted."""
    if not is_whole(run.workspace, model.history):
        raise RuntimeError("The champion's training tables are damaged. Train again, or use `bikecast rollback`.")
    if not run.workspace.is_intact(model.file):
        run.warn("the champion's model file is damaged or missing, so it is refitted from what its version kept")
    elif model.code != fingerprint_code():
        run.log("the champion was fitted by other versions of bikecast or its libraries, so it is refitted")
    else:
        return model
    prepared = prepare(resume(model.history), model.settings)
    return replace(model, file=fit(prepared.features, prepared.target, model.settings.recipe, model.params).model)
