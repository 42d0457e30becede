"""ingest -> repair -> features -> screen -> target -> tune -> cross-validate -> fit -> gate -> report"""

from dataclasses import replace

from ..forecasting.models.recipes import choose_weather
from ..reporting.wording import name_system
from ..runtime.entry import flow
from ..runtime.findings import accept_finding, conclude_findings, record_findings
from ..runtime.options import RunOptions
from ..runtime.out import write_out
from ..runtime.outcome import record_training
from ..runtime.run import Run
from ..runtime.session import open_run
from ..schemas.findings import Screening, describe_refusal
from ..schemas.records import Case
from ..store.champion import find_damage, is_challenged, needs_comparison
from ..store.forecasts import read_live_scores
from ..store.models import Version
from ..store.results import Ingested, Trained
from ..store.runs import RunRecord
from ..tasks.challenge import challenge
from ..tasks.compare import compare
from ..tasks.cross_validate import cross_validate
from ..tasks.deliver import deliver
from ..tasks.features import make_features
from ..tasks.fetch import fetch
from ..tasks.fit import fit
from ..tasks.gate import gate
from ..tasks.ingest import ingest
from ..tasks.repair import repair
from ..tasks.report import keep_report, report
from ..tasks.target import make_target
from ..tasks.tune import tune
from . import parameters as p
from .history import add_conditions, cut_at_origin
from .new_data import meet_champion, screen_history


@flow
def train(
    history: p.HistoryFiles = None,
    recipe: p.RecipeChoice = None,
    search: p.SearchChoice = None,
    as_of: p.AsOf = None,
    force: p.Force = False,
    publish: p.Publish = True,
    out: p.Out = None,
    config: p.Config = None,
    settings: p.Overrides = None,
    accept: p.Accept = None,
) -> RunRecord:
    """Train a model on the history. It becomes the champion if it passes the gate."""
    options = RunOptions(publish, as_of, out)
    with open_run(config, settings, options, deliver, history=history, recipe=recipe, search=search) as run:
        if accept:
            accept_finding(run, accept)
        fetch(run.settings)
        ingested = ingest(run.settings.history, run.settings.stations, run.settings)
        ingested = cut_at_origin(run, add_conditions(run, ingested))
        trained, _, _ = train_model(run, ingested, force)
        system = name_system(run.settings.name, ingested.inputs)
        keep_report(run, report("train", not publish, trained, None, conclude_findings(run), system))
        write_out(run, backtest=trained.validated.backtest, scores=trained.validated.scores)
    return run.result


def train_model(run: Run, history: Ingested, force: bool) -> tuple[Trained, Screening, Version]:
    """From repair to the gate. The tasks under an `if` compare with the champion."""
    settings, workspace = run.settings, run.workspace
    champion, known = meet_champion(run, history, force)
    repaired = repair(history.counts, history.weather, history.unreadable, settings)
    weather = choose_weather(settings.recipe, history.weather, repaired.clean_weather)
    features = make_features(weather, history.span, settings)
    repaired, screening = screen_history(run, champion, history, known.continuation, repaired, features, force)
    target = make_target(repaired.clean_counts, settings.recipe)
    tuned = tune(features, target, settings)
    case = Case(known.new_start, screening.objection or (champion and find_damage(workspace, champion, history)))
    if champion and needs_comparison(champion, settings, tuned.params):
        comparison = compare(champion.model, history, screening.holds, features, target, settings, tuned.params)
        case = replace(case, comparison=comparison)
    elif champion and is_challenged(champion, settings, tuned.params):
        tuned = challenge(tuned, champion.model.params, features, target, settings)
    validated = cross_validate(features, target, settings, tuned.params)
    fitted = fit(features, target, settings.recipe, tuned.params)
    version = gate(history, screening.holds, settings, tuned.params, validated, fitted, champion, case, force)

    verdict, live = version.verdict, read_live_scores(workspace, version.lineage)
    # A refusal for the data's sake has its finding already, and one that follows a rollback was wanted.
    refused = not verdict.promoted and not screening.objection and (case.objection or case.comparison)
    record_findings(run, "training", (describe_refusal(version.number, verdict.reason),) if refused else ())
    trained = Trained(history, repaired, target, settings.recipe, tuned, validated, fitted.importance, verdict, live)
    record_training(run, trained)
    return trained, screening, version
