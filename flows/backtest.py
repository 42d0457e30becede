"""ingest -> repair -> features -> target -> past-forecasts -> tune -> replay -> plan -> report"""

from dataclasses import replace

from ..forecasting.models.recipes import choose_weather
from ..reporting.wording import name_system
from ..runtime.entry import flow
from ..runtime.options import RunOptions
from ..runtime.out import write_out
from ..runtime.outcome import record_training
from ..runtime.session import open_run
from ..store.results import Trained
from ..store.runs import RunRecord
from ..tasks.features import make_features
from ..tasks.fetch import fetch
from ..tasks.ingest import ingest, refuse_renumbering
from ..tasks.past_forecasts import gather_past_forecasts
from ..tasks.plan import replay_plans
from ..tasks.repair import repair
from ..tasks.replay import replay
from ..tasks.report import keep_report, report
from ..tasks.stock import take_stock
from ..tasks.target import make_target
from ..tasks.tune import tune
from . import parameters as p
from .history import add_conditions, cut_at_origin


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
    weather_forecasts: p.WeatherForecasts = None,
    previous_runs: p.PreviousRuns = None,
) -> RunRecord:
    """Replay past forecasts, each from the counts before it, and score them. Nothing is published."""
    given = {"origins": origins, "step_days": step_days, "gap_days": gap_days, "recipe": recipe, "search": search}
    given |= {"weather_forecasts": weather_forecasts, "previous_runs": previous_runs}
    with open_run(config, settings, RunOptions(False, as_of, out), history=history, horizon=horizon, **given) as run:
        fetch(run.settings)
        ingested = ingest(run.settings.history, run.settings.stations, run.settings)
        refuse_renumbering(ingested)
        ingested = cut_at_origin(run, add_conditions(run, ingested))
        repaired = repair(ingested.counts, ingested.weather, ingested.unreadable, run.settings)
        weather = choose_weather(run.settings.recipe, ingested.weather, repaired.clean_weather)
        features = make_features(weather, ingested.span, run.settings)
        target = make_target(repaired.clean_counts, run.settings.recipe)
        past, files = None, run.settings.weather_forecasts
        if files or run.settings.previous_runs:
            past = gather_past_forecasts(ingested, files, target, run.settings)
            features, findings = past.first_features, ingested.findings + past.findings
            ingested = replace(ingested, findings=findings, credit=ingested.credit or past.credit)
        tuned = tune(features, target, run.settings, backtest=run.settings)
        validated = replay(features, target, run.settings, tuned.params, run.settings, past)
        stock = take_stock(ingested, validated.origins, None) if validated.origins else None
        validated = replay_plans(validated, target, ingested.stations, stock, run.settings.gap_days)

        trained = Trained(ingested, repaired, target, run.settings.recipe, tuned, validated)
        record_training(run, trained)
        run.record.list_findings(list(ingested.findings))
        system = name_system(run.settings.name, ingested.inputs)
        keep_report(run, report("backtest", False, trained, None, ingested.findings, system))
        write_out(run, backtest=validated.backtest, scores=validated.scores, plan=validated.plan)
    return run.result
