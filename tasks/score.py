import pandas as pd

from ..forecasting.live import assess, match_actuals
from ..forecasting.metrics import score_table
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.tables import Scores, Target
from ..store.files import Table
from .shared.live import RECENT
from .shared.results import Issued, Scored

MAX_POOLED_ROWS = 3_000_000  # Daily forecasts of a large city overlap, so every few of them tell as much.


@stage("score")
def score(forecasts: dict[str, Issued], target: Table[Target], expected: Table[Scores]) -> Scored:
    """Score published forecasts against the counts that have come in since."""
    run = current_run()
    shelf, counts = run.shelf, run.shelf.read(target) if forecasts else pd.DataFrame()
    by_forecast, recent, stride = {}, [], 1
    for name, issued in reversed(forecasts.items()):
        if not run.workspace.is_intact(issued.forecast):
            run.warn(f"the archived forecast {name} has been changed or damaged, and is not scored")
            continue
        backtest = match_actuals(shelf.read(issued.forecast), pd.Timestamp(issued.origin), counts)
        backtest = backtest[backtest["datetime"] >= backtest["origin"]]  # Rows in gaps of the past are no forecast.
        if backtest.empty:
            continue
        scores = score_table({"live": backtest})
        if backtest["datetime"].iloc[-1] > counts["datetime"].iloc[-1] - RECENT and len(by_forecast) % stride == 0:
            recent.append(backtest.assign(stretch=issued.stretch))
        if sum(map(len, recent)) > MAX_POOLED_ROWS:
            recent, stride = recent[::2], 2 * stride
        by_forecast[name] = shelf.write("forecast_scores", scores, Scores)
    if not recent:
        run.log("no recent forecast has its true counts yet")
        return Scored(by_forecast=by_forecast)

    pooled = pd.concat(recent[::-1], ignore_index=True)
    health = assess(pooled, shelf.read(expected))
    run.log(f"{len(by_forecast)} published forecasts scored; {health.describe()}")
    run.warn(*filter(None, [health.alarm]))
    return Scored(health, shelf.write("live_scores", score_table({"live": pooled}), Scores), by_forecast)
