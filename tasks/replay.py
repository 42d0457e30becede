from dataclasses import replace

from ..forecasting.evaluation.as_forecast import WeatherAsForecast
from ..forecasting.evaluation.validation import validate
from ..runtime.stage import current_task, stage
from ..schemas.settings import BacktestSettings, Params, TrainingSettings
from ..schemas.tables import Backtest, Features, FirstDays, Scores, Target
from ..store.files import Table
from ..store.results import PastForecasts, Validated


@stage("replay", outputs=("backtest", "scores"))
def replay(
    features: Table[Features],
    target: Table[Target],
    model: TrainingSettings,
    params: Params,
    backtest: BacktestSettings,
    past: PastForecasts | None,
) -> Validated:
    """At each origin, fit on the hours before it and forecast the horizon after it."""
    task, weather = current_task(), None
    read = task.tables.read
    if past:
        observed, unreadable, forecasts = map(read, (past.observed, past.unreadable, past.weather_forecasts))
        weather = WeatherAsForecast(observed, unreadable, forecasts, past.span, model)
    result = validate(model, params, read(features), read(target), task.map, backtest, weather)
    task.log(*result.notes)
    rows, scores = (
        task.tables.write("backtest", result.backtest, Backtest),
        task.tables.write("scores", result.scores, Scores),
    )
    validated = Validated(rows, scores, result.metrics, result.baseline, result.weather)
    if (days := result.first_days) is None:
        return validated
    origins = tuple(origin.to_pydatetime() for origin in days["origin"].unique())
    return replace(validated, origins=origins, first_days=task.tables.write("first_days", days, FirstDays))
