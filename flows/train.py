"""ingest -> repair -> features -> target -> tune -> cross-validate -> fit -> gate -> report"""

from ..forecasting.models.recipes import choose_weather
from ..forecasting.requests import find_origin
from ..runtime.entry import flow
from ..runtime.options import RunOptions
from ..runtime.outcome import keep_report, record_training, write_out
from ..runtime.run import Run
from ..runtime.session import open_run
from ..store.champion import find_refit_reason, has_new_counts, is_challenged, may_start_afresh
from ..store.forecasts import read_live_scores
from ..store.models import Version, read_champion
from ..store.results import Ingested, Trained
from ..store.runs import RunRecord
from ..tasks.challenge import challenge
from ..tasks.cross_validate import cross_validate
from ..tasks.cut import cut
from ..tasks.features import make_features
from ..tasks.fit import fit
from ..tasks.gate import gate
from ..tasks.ingest import ingest
from ..tasks.recall import recall_model
from ..tasks.recognise import recognise
from ..tasks.repair import repair
from ..tasks.report import report
from ..tasks.screen import screen
from ..tasks.target import make_target
from ..tasks.tune import tune
from ..tasks.weather import add_weather
from . import parameters as p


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
) -> RunRecord:
    """Train a model on the history. It becomes the champion if it passes the gate."""
    options = RunOptions(publish, as_of, out)
    with open_run(config, settings, options, history=history, recipe=recipe, search=search) as run:
        ingested = ingest(run.settings.history, run.settings.stations, run.settings)
        ingested = add_weather(ingested, run.settings.weather, run.settings)
        ingested = cut(ingested, find_origin(run.as_of, ingested))
        trained, _ = train_model(run, ingested, force)
        keep_report(run, report("train", trained, None))
        write_out(run, trained.validated.backtest)
    return run.result


def train_model(run: Run, history: Ingested, force: bool) -> tuple[Trained, Version]:
    """From repair to the gate. The tasks under an `if` compare with the champion."""
    settings, workspace = run.settings, run.workspace
    champion, check = read_champion(workspace), None
    if champion and has_new_counts(workspace, champion, history):
        champion = recognise(champion, history, may_start_afresh(force, run.configured))

    repaired = repair(history.counts, history.weather, history.unreadable, settings)
    weather = choose_weather(settings.recipe, history.weather, repaired.clean_weather)
    features = make_features(weather, history.span, settings)
    target = make_target(repaired.clean_counts, settings.recipe)
    tuned = tune(features, target, settings)
    if champion and is_challenged(champion, settings, tuned.params):
        tuned = challenge(tuned, champion.model.params, features, target, settings)
    validated = cross_validate(features, target, settings, tuned.params)
    fitted = fit(features, target, settings.recipe, tuned.params)
    if champion and has_new_counts(workspace, champion, history):
        model = recall_model(champion.model, find_refit_reason(workspace, champion))
        check = screen(model, features, target).check
    version = gate(history, settings, tuned.params, validated, fitted, champion, check, force)

    verdict, live = version.verdict, read_live_scores(workspace, version.lineage)
    trained = Trained(history, repaired, target, settings.recipe, tuned, validated, fitted.importance, verdict, live)
    record_training(run, trained)
    return trained, version
