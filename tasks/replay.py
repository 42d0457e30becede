from ..forecasting.folds import backtest_splits
from ..forecasting.metrics import measure
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import BacktestSettings, ModelSettings, Params
from ..schemas.tables import Features, Target
from ..store.files import Table
from .shared.results import Validated
from .shared.validating import validate


@stage("replay")
def replay(
    features: Table[Features], target: Table[Target], model: ModelSettings, params: Params, plan: BacktestSettings
) -> Validated:
    """At each origin, fit on the hours before it and forecast the horizon after it."""
    shelf = current_run().shelf
    counts = shelf.read(target)
    splits = backtest_splits(counts, plan.origins, plan.step_days, model.horizon, plan.gap_days)
    return validate(model.recipe, params, shelf.read(features), counts, splits, measure)
