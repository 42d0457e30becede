from dataclasses import replace
from datetime import datetime
from functools import partial

import pandas as pd

from ..forecasting.recent_flows import recall_flows
from ..planning.plan import Plans, make_plans
from ..planning.scoring import describe_plan_scores, score_plans
from ..planning.wording import describe_plan
from ..runtime.stage import current_task, stage
from ..schemas.columns import NO_STATION
from ..schemas.tables import Backtest, FirstDays, Plan, PlanScores, Stations, Stock, Target
from ..store.files import Table
from ..store.results import Predicted, Validated


@stage("plan", outputs=("forecast", "plan", "plan_scores"), only_if=lambda predicted, *rest: predicted.first_day)
def plan(
    predicted: Predicted,
    target: Table[Target],
    stations: Table[Stations],
    stock: Table[Stock] | None,
    as_of: datetime | None,
    earlier: list[Table[Plan]],
) -> Predicted:
    """Give each station a target and, with a recent status, its coming stock and a move. Score the `earlier` plans."""
    tables = current_task().tables
    counts = tables.read(target)
    if not (plans := _make(predicted.first_day, counts, stations, stock, 0, as_of)):
        return replace(predicted, first_day=None)
    current_task().log(*describe_plan(plans.plan))
    current_task().warn(*plans.cautions)
    forecast, intact = tables.read(predicted.forecast), list(filter(tables.workspace.is_intact, earlier))
    return replace(
        predicted,
        forecast=tables.rewrite("forecast", plans.add_stock(forecast), forecast, predicted.forecast),
        first_day=None,
        plan=tables.write("plan", plans.plan, Plan),
        plan_scores=_score(pd.concat(map(tables.read, intact)), counts) if intact else None,
    )


@stage("plan", outputs=("backtest", "plan", "plan_scores"), only_if=lambda validated, *rest: validated.first_days)
def replay_plans(
    validated: Validated, target: Table[Target], stations: Table[Stations], stock: Table[Stock] | None, gap_days: int
) -> Validated:
    """Make the plan of each origin, and play the real counts against it."""
    tables = current_task().tables
    counts = tables.read(target)
    if not (plans := _make(validated.first_days, counts, stations, stock, gap_days)):
        return validated
    return replace(
        validated,
        backtest=tables.write("backtest", plans.add_stock(tables.read(validated.backtest)), Backtest),
        plan=tables.write("plan", plans.plan, Plan),
        plan_scores=_score(plans.plan, counts),
    )


def _make(
    first_days: Table[FirstDays] | None,
    target: pd.DataFrame,
    stations: Table[Stations],
    stock: Table[Stock] | None,
    gap_days: int,
    as_of: datetime | None = None,
) -> Plans | None:
    task = current_task()
    assert first_days
    days, listed = task.tables.read(first_days), task.tables.read(stations)
    plans = make_plans(days, listed, stock and task.tables.read(stock), partial(recall_flows, target, gap_days), as_of)
    if not plans:
        task.log("there is no plan, since no station's capacity is known; --stations or --status gives them")
    elif lacking := len(set(days["station"].unique()) - {NO_STATION, *plans.plan["station"]}):
        task.log(f"stations without a capacity, and so without a plan: {lacking:,}")
    return plans


def _score(plans: pd.DataFrame, target: pd.DataFrame) -> Table[PlanScores] | None:
    if (scores := score_plans(plans, target)).empty:
        return None
    current_task().log(describe_plan_scores(scores))
    return current_task().tables.write("plan_scores", scores, PlanScores)
