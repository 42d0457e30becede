"""ingest -> repair -> features -> target -> tune -> replay -> report"""

from ..forecasting.models.recipes import choose_weather
from ..forecasting.requests import find_origin
from ..runtime.entry import flow
from ..runtime.options import RunOptions
from ..runtime.outcome import record_training, write_out
from ..runtime.session import open_run
from ..store.results import Trained
from ..store.runs import RunRecord
from ..tasks.cut import cut
from ..tasks.features import make_features
from ..tasks.ingest import ingest, refuse_renumbering
from ..tasks.repair import repair
from ..tasks.replay import replay
from ..tasks.report import keep_report, report
from ..tasks.target import make_target
from ..tasks.tune import tune
from ..tasks.weather import add_weather
from . import parameters as p


@flow
def backtest(
    history: p.HistoryFiles = None,
    origins: p.Origins = None,
    step_days: p.StepDays = None,
    gap_days: p.GapDays = None,
    horizon: p.Horizon = None,
    recipe: p.RecipeChoice = None,
    search: p.SearchChoice = None,
    as_of: p.AsOf = None,
    out: p.Out = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Replay past forecasts, each from the counts before it, and score them. Nothing is published."""
    given = {"origins": origins, "step_days": step_days, "gap_days": gap_days, "recipe": recipe, "search": search}
    with open_run(config, settings, RunOptions(False, as_of, out), history=history, horizon=horizon, **given) as run:
        ingested = ingest(run.settings.history, run.settings.stations, run.settings)
        refuse_renumbering(ingested)
        ingested = add_weather(ingested, run.settings.weather, run.settings)
        ingested = cut(ingested, find_origin(run.as_of, ingested))
        repaired = repair(ingested.counts, ingested.weather, ingested.unreadable, run.settings)
        weather = choose_weather(run.settings.recipe, ingested.weather, repaired.clean_weather)
        features = make_features(weather, ingested.span, run.settings)
        target = make_target(repaired.clean_counts, run.settings.recipe)
        tuned = tune(features, target, run.settings, backtest=run.settings)
        validated = replay(features, target, run.settings, tuned.params, backtest=run.settings)

        trained = Trained(ingested, repaired, target, run.settings.recipe, tuned, validated)
        record_training(run, trained)
        run.record.list_findings(list(ingested.findings))
        keep_report(run, report("backtest", False, trained, None, ingested.findings))
        write_out(run, validated.backtest)
    return run.result
