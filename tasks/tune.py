from ..forecasting.evaluation import tuning
from ..runtime.stage import current_task, stage
from ..schemas.settings import BacktestSettings, ModelSettings
from ..schemas.tables import Features, Target, Trials
from ..store.files import Table
from ..store.results import Tuned


@stage("tune", outputs=("trials",))
def tune(
    features: Table[Features], target: Table[Target], model: ModelSettings, backtest: BacktestSettings | None = None
) -> Tuned:
    """Search the recipe's settings. For a backtest, only the hours before its first origin are seen."""
    task = current_task()
    result = tuning.tune(model, task.tables.read(features), task.tables.read(target), task.map, backtest)
    task.log(*result.notes)
    return Tuned(result.params, task.tables.write("trials", result.trials, Trials))
