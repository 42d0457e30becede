"""ingest -> repair -> features -> target -> tune -> replay -> report"""

from ..runtime.entry import flow
from ..runtime.session import open_run
from ..schemas.settings import BacktestSettings, ModelSettings, TrainingSettings
from ..store.runs import RunRecord
from ..tasks.replay import replay
from ..tasks.report import report
from ..tasks.shared import outcome
from ..tasks.shared.options import resolve_time
from ..tasks.shared.out import check_out
from ..tasks.shared.results import Subject, Training
from ..tasks.tune import tune
from . import parameters as p
from .steps import add_weather, cut_at, prepare, read_files


@flow
def backtest(
    history: p.History = None,
    origins: p.Origins = None,
    step_days: p.StepDays = None,
    gap_days: p.GapDays = None,
    horizon: p.Horizon = None,
    recipe: p.Recipe = None,
    search: p.Search = None,
    as_of: p.AsOf = None,
    out: p.Out = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Replay past forecasts, each from the counts before it, and score them. Nothing is published."""
    given = {"origins": origins, "step_days": step_days, "gap_days": gap_days, "recipe": recipe, "search": search}
    with open_run(config, settings, False, as_of, history=history, horizon=horizon, **given) as run:
        time, out = resolve_time(as_of), check_out(out, run.settings)
        model, plan = run.settings.part(ModelSettings), run.settings.part(BacktestSettings)
        ingested = cut_at(add_weather(run, read_files(run)), time)
        prepared = prepare(ingested, run.settings.part(TrainingSettings))
        tuned = tune(prepared.features, prepared.target, model, plan)
        validated = replay(prepared.features, prepared.target, model, tuned.params, plan)

        outcome.record_repairs(run, prepared.repaired)
        outcome.record_validation(run, validated, tuned.params)
        counts, stations = prepared.repaired.clean_counts, ingested.stations
        subject = Subject(
            model.recipe, tuned.params, validated.metrics, counts, stations, ingested.warnings, ingested.credit
        )
        training = Training(prepared.repaired, ingested.quarantine, validated, tuned.trials)
        outcome.keep_report(run, report("backtest", subject, training, None))
        if out:
            outcome.deliver(run, out, run.shelf.read(validated.backtest))
    return run.result
