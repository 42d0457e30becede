from ..forecasting.evaluation.validation import validate
from ..runtime.stage import current_task, stage
from ..schemas.settings import BacktestSettings, ModelSettings, Params
from ..schemas.tables import Backtest, Features, Scores, Target
from ..store.files import Table
from ..store.results import Validated


@stage("replay", outputs=("backtest", "scores"))
def replay(
    features: Table[Features], target: Table[Target], model: ModelSettings, params: Params, backtest: BacktestSettings
) -> Validated:
    """At each origin, fit on the hours before it and forecast the horizon after it."""
    task = current_task()
    result = validate(model, params, task.tables.read(features), task.tables.read(target), task.map, backtest)
    task.log(*result.notes)
    rows = task.tables.write("backtest", result.backtest, Backtest)
    return Validated(rows, task.tables.write("scores", result.scores, Scores), result.metrics, result.baseline)
