from ..forecasting.evaluation.validation import validate
from ..runtime.stage import current_task, stage
from ..schemas.settings import ModelSettings, Params
from ..schemas.tables import Backtest, Features, Scores, Target
from ..store.files import Table
from ..store.results import Validated


@stage("cross-validate", outputs=("backtest", "scores"))
def cross_validate(features: Table[Features], target: Table[Target], model: ModelSettings, params: Params) -> Validated:
    """Forecast the recipe's folds with models that never saw them, and score those forecasts."""
    task = current_task()
    result = validate(model, params, task.tables.read(features), task.tables.read(target), task.map)
    task.log(*result.notes)
    rows = task.tables.write("backtest", result.backtest, Backtest)
    return Validated(rows, task.tables.write("scores", result.scores, Scores), result.metrics, result.baseline)
