"""ingest -> merge -> repair -> features -> screen -> target -> score -> predict -> plan -> publish -> report"""

from dataclasses import replace
from pathlib import Path

from ..forecasting.models.recipes import choose_weather
from ..forecasting.monitoring.findings import describe_doubts, list_findings
from ..forecasting.requests import find_origin
from ..reporting.wording import name_system
from ..runtime.entry import flow
from ..runtime.findings import conclude_findings, recall_findings, record_findings
from ..runtime.options import RunOptions
from ..runtime.out import write_forecast
from ..runtime.outcome import show_forecast
from ..runtime.run import Run
from ..runtime.session import open_run
from ..schemas.findings import Screening
from ..schemas.tables import Features, Target
from ..store.champion import continue_unchanged, find_refit_reason, has_seen_later_counts, require_champion
from ..store.files import Table
from ..store.models import Version, keep_recent, read_recent
from ..store.results import Forecasted, Ingested, Repaired, Requested
from ..store.runs import RunRecord
from ..store.scoring import list_plans_to_score, list_to_score
from ..tasks.contrast import contrast
from ..tasks.deliver import deliver
from ..tasks.features import make_features
from ..tasks.fetch import fetch
from ..tasks.fit import fit
from ..tasks.ingest import ingest
from ..tasks.merge import merge
from ..tasks.page import page
from ..tasks.plan import plan
from ..tasks.predict import predict as predict_rows
from ..tasks.publish import publish as publish_forecast
from ..tasks.recall import recall_history, recall_model
from ..tasks.repair import repair
from ..tasks.report import keep_report, report
from ..tasks.request import request
from ..tasks.scenario import imagine
from ..tasks.score import score
from ..tasks.stock import list_stock_findings, take_stock
from ..tasks.target import make_target
from . import parameters as p
from .history import add_conditions, cut_at_origin
from .new_data import screen_history


@flow
def predict(
    history: p.HistoryFiles = None,
    future: p.FutureFile = None,
    as_of: p.AsOf = None,
    horizon: p.Horizon = None,
    publish: p.Publish = True,
    out: p.Out = None,
    format: p.Format = None,
    config: p.Config = None,
    settings: p.Overrides = None,
    scenario: p.Scenario = None,
) -> RunRecord:
    """Forecast with the champion. Newer history refreshes its recent level, without retraining."""
    publish, what_if = publish and not scenario, (scenario.absolute(),) if scenario else ()
    options = RunOptions(publish, as_of, out, format, what_if, inherit_from_champion=True)
    with open_run(config, settings, options, deliver, history=history, future=future, horizon=horizon) as run:
        champion = require_champion(run.workspace)
        run.record.version = champion.number
        fetch(run.settings)
        files = ingest(run.settings.history, run.settings.stations, run.settings) if run.settings.history else None
        ingested = merge_with_champion(run, champion, files)
        origin = find_origin(run.as_of, ingested)
        requested = request(ingested, origin, run.settings.horizon, run.settings, future_only=bool(format))
        repaired = repair(ingested.counts, ingested.all_weather, ingested.all_unreadable, run.settings)
        weather = choose_weather(champion.model.settings.recipe, ingested.all_weather, repaired.clean_weather)
        features = make_features(weather, requested.span, run.settings, trained_from=champion.model.history.start)
        repaired, screening = screen_merged(run, champion, ingested, repaired, features)
        target = make_target(repaired.clean_counts, champion.model.settings.recipe)
        forecasted = forecast(run, champion, ingested, requested, repaired, screening, features, target, *what_if)
        system = name_system(run.settings.name, champion.inputs)
        keep_report(run, report("predict", not publish, None, forecasted, conclude_findings(run), system))
        write_forecast(run, forecasted, champion, format)
        show_forecast(run, champion, forecasted)
    return run.result


def merge_with_champion(run: Run, champion: Version, files: Ingested | None) -> Ingested:
    """merge, or recall if there are no files -> weather -> status -> expose -> cut"""
    recent = read_recent(run.workspace, champion)
    history = merge(files, champion.model, recent) if files else recall_history(recent or champion.model.history)
    history = add_conditions(run, history, to_forecast=True)
    if files and not run.record.trial:
        keep_recent(run.workspace, run.changes, champion, history.to_stored())
    return cut_at_origin(run, history)


def screen_merged(
    run: Run, champion: Version, history: Ingested, repaired: Repaired, features: Table[Features], whole: bool = True
) -> tuple[Repaired, Screening]:
    """Counts from the workspace, or from before the champion's end, keep their holds and change no finding."""
    if not (known := history.continuation) or has_seen_later_counts(champion, history, run.as_of):
        known = continue_unchanged(history, whole=False)
        return screen_history(run, champion, history, known, repaired, features, remember=False)
    known = known if whole else replace(known, loss=None, whole=False)
    return screen_history(run, champion, history, known, repaired, features)


def forecast(
    run: Run,
    champion: Version,
    history: Ingested,
    requested: Requested,
    repaired: Repaired,
    screening: Screening,
    features: Table[Features],
    target: Table[Target],
    scenario: Path | None = None,
) -> Forecasted:
    """score -> stock -> predict -> plan -> publish"""
    model = champion.model
    if has_seen_later_counts(champion, history, run.as_of):
        run.log("the champion has seen counts from after --as-of, so it is fitted again without them")
        model = replace(model, file=fit(features, target, model.settings.recipe, model.params).model)
    else:
        model = recall_model(model, find_refit_reason(run.workspace, champion))
    scored = score(list_to_score(run.workspace, champion.lineage, history), target, model.scores, screening.explained)
    late = list_findings(history, requested.origin, run.settings.expected_delay_days, scored.health.alarm)
    stock = take_stock(history, (requested.plan_start,), run.as_of)
    no_stock = list_stock_findings(history, stock, requested.plan_start)
    record_findings(run, "forecast", history.findings + requested.findings + late + no_stock)
    findings, scale = tuple(recall_findings(run).findings), scored.health.interval_scale
    flagging = describe_doubts(screening.memory.doubts) + late
    asked = target, requested.request, requested.plan_start, history.stations
    rest = *asked, flagging, scale, screening.shut, run.settings
    predicted, contrasted = predict_rows(model.file, features, *rest), None
    earlier = list_plans_to_score(run.workspace, champion.lineage, history)
    predicted = plan(predicted, target, history.stations, stock, stock and run.as_of, earlier)
    run.record.reasons = list(predicted.reasons)
    if scenario:
        imagined = imagine(scenario, history, features, requested.request, run.settings)
        contrasted = contrast(predicted, predict_rows(model.file, imagined, *rest))
    if not run.record.trial:
        system = name_system(run.settings.name, champion.inputs)
        html = page(predicted, history, requested.plan_start, findings, model.settings.recipe, system)
        publish_forecast(predicted, champion, history, requested, scored, findings, html)
    return Forecasted(history, repaired, model, predicted, scored.live_scores, contrasted)
