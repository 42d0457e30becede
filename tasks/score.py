import pandas as pd

from ..forecasting.evaluation.metrics import describe_flows, score_table
from ..forecasting.monitoring.live import assess, score_published
from ..runtime.stage import current_task, stage
from ..schemas.settings import Period
from ..schemas.tables import Scores, Target
from ..store.files import Table
from ..store.results import Scored
from ..store.scoring import Issued


@stage("score", outputs=("live_scores",))
def score(
    forecasts: list[Issued], target: Table[Target], expected: Table[Scores], explained: tuple[Period, ...]
) -> Scored:
    """Score published forecasts against the counts that have come in since."""
    task = current_task()
    tables = task.tables
    intact = [each for each in reversed(forecasts) if tables.workspace.is_intact(each.forecast)]
    for name in (each.name for each in forecasts if each not in intact):
        task.warn(f"the archived forecast {name} has been changed or damaged, and is not scored")
    published = (
        (each.name, tables.read(each.forecast), pd.Timestamp(each.origin), each.interval_scale) for each in intact
    )
    scores, recent = score_published(published, tables.read(target)) if intact else ({}, None)
    by_forecast = {name: tables.write("forecast_scores", table, Scores) for name, table in scores.items()}
    if recent is None:
        task.log("no recent forecast has its true counts yet")
        return Scored(by_forecast=by_forecast)
    health = assess(recent, tables.read(expected), explained)
    live = score_table({"live": recent})
    lines = f"{len(by_forecast)} published forecasts scored", health.describe(), *describe_flows(live, "live")
    task.log("; ".join(lines))
    return Scored(health, tables.write("live_scores", live, Scores), by_forecast)
