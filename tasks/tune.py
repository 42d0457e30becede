from ..forecasting import recipes
from ..forecasting.folds import backtest_splits, cut_before
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import BacktestSettings, ModelSettings
from ..schemas.tables import Features, Target, Trials
from ..store.files import Table
from .shared.results import Tuned


@stage("tune")
def tune(
    features: Table[Features], target: Table[Target], model: ModelSettings, replay: BacktestSettings | None
) -> Tuned:
    """Search the recipe's settings. For a backtest, only the hours before its first origin are seen."""
    run = current_run()
    counts = run.shelf.read(target)
    if replay:
        splits = backtest_splits(counts, replay.origins, replay.step_days, model.horizon, replay.gap_days)
        counts = cut_before(counts, splits[0].cutoff)
    tuned = recipes.tune(model, run.shelf.read(features), counts, run.map)
    run.log(*tuned.notes)
    return Tuned(tuned.params, run.shelf.write("trials", tuned.trials, Trials))
