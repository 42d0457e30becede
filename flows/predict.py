"""ingest -> request -> repair -> features -> target -> screen -> score -> predict -> publish -> report"""

from dataclasses import replace
from datetime import datetime

from ..runtime.entry import flow
from ..runtime.run import Run
from ..runtime.session import open_run
from ..schemas.errors import InputError
from ..schemas.settings import TrainingSettings
from ..store.models import Recent, Version, locate_recent, read_champion, read_recent
from ..store.runs import RunRecord
from ..tasks.fit import fit
from ..tasks.merge import merge
from ..tasks.plan import plan
from ..tasks.predict import predict as predict_rows
from ..tasks.publish import publish as publish_forecast
from ..tasks.report import report
from ..tasks.resume import resume
from ..tasks.score import score
from ..tasks.screen import screen
from ..tasks.shared import live, outcome
from ..tasks.shared.options import find_origin, inherit, resolve_time
from ..tasks.shared.out import check_format, check_out
from ..tasks.shared.results import Ingested, Planned, Predicted, Subject
from . import parameters as p
from .steps import add_weather, cut_at, prepare, read_files, restore


def plan_forecast(run: Run, history: Ingested, as_of: datetime | None, exact: bool) -> Planned:
    future = (run.settings.future,) if run.settings.future else ()
    return plan(history, future, find_origin(as_of, history), run.settings.part(TrainingSettings), exact)


def forecast(run: Run, champion: Version, history: Ingested, planned: Planned) -> tuple[Predicted, Subject]:
    model = champion.model
    settings = run.settings.part(TrainingSettings).model_copy(update={"recipe": model.settings.recipe})
    prepared = prepare(history, settings, planned, trained_from=model.history.start)
    features, target, screened = prepared.features, prepared.target, None
    if model.history.ends_after(history):
        run.log("the champion has seen counts from after --as-of, so it is fitted again without them")
        model = replace(model, file=fit(features, target, settings.recipe, model.params).model)
    elif model.history.counts.digest != history.counts.digest:
        screened = screen(model.file, model.history.counts, features, target)
        target = screened.screened_target

    due = live.list_due(run, champion.lineage, history)
    scored = score(live.as_issued(due), target, model.scores)
    flags, attention = outcome.weigh_data(run, champion, history, planned, screened, scored)
    predicted = predict_rows(
        model.file, features, target, planned.request, history.stations, scored.health.stretch, flags
    )
    if not run.record.trial:
        live.keep_scores(run, champion.lineage, history, due, scored)
        entry = outcome.describe_forecast(run, champion, history, planned, predicted, scored.health.stretch, attention)
        publish_forecast(entry)
    subject = outcome.describe_subject(run, champion, history, prepared.repaired)
    return predicted, replace(subject, attention=attention, live=scored.live_scores)


@flow
def predict(
    history: p.History = None,
    future: p.Future = None,
    as_of: p.AsOf = None,
    horizon: p.Horizon = None,
    publish: p.Publish = True,
    out: p.Out = None,
    format: p.Format = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Forecast with the champion. Newer history refreshes its recent level, without retraining."""
    with open_run(config, settings, publish, as_of, history=history, future=future, horizon=horizon) as run:
        time, out, kaggle = resolve_time(as_of), check_out(out, run.settings), check_format(format, out)
        if not (champion := read_champion(run.workspace)):
            raise InputError(f"There is no model in {run.workspace.root} yet. Run `bikecast train` or `bikecast run`.")
        run.settings, run.record.version = inherit(run.settings, champion.model.settings), champion.number
        champion = champion.model_copy(update={"model": restore(run, champion.model)})
        kept, recent = champion.model.history, read_recent(run.workspace, champion)
        ingested = merge(kept, recent, read_files(run)) if run.settings.history else resume(recent or kept)
        ingested = add_weather(run, ingested, time, run.settings.horizon)
        if run.settings.history and publish:
            run.changes.write(locate_recent(run.workspace), Recent(version=champion.number, history=ingested.history))
        ingested = cut_at(ingested, time)
        predicted, subject = forecast(run, champion, ingested, plan_forecast(run, ingested, time, kaggle))
        outcome.keep_report(run, report("predict", subject, None, predicted))
        outcome.deliver_forecast(run, out, predicted, kaggle)
    return run.result
