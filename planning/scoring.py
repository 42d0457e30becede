"""Score plans by the rides that their targets lose, when the day's real counts are played against them."""

import numpy as np
import pandas as pd

from ..schemas.tables import PlanScores, empty
from ..schemas.times import DAY
from .queue import play_flows

MIN_HOURS = 23  # Of a day. The one on which the clocks go forward has no more.


def score_plans(plans: pd.DataFrame, target: pd.DataFrame) -> pd.DataFrame:
    """PlanScores. Counts are netted by the hour, which hides a few of the losses."""
    rows = []
    for _, plan in (
        plans.drop_duplicates(["origin", "station"], keep="last").groupby("origin") if "arrivals" in target else ()
    ):
        origin = plan["origin"].iloc[0]
        start, end = target["datetime"].searchsorted([origin, origin + DAY])
        day = target.iloc[start:end].astype({"station": str})
        day = day.assign(net=day["arrivals"] - day["count"]).pivot(index="datetime", columns="station", values="net")
        plan = plan[plan["station"].isin(day.columns[day.count() >= MIN_HOURS])]
        if len(plan):
            net, capacity = day[plan["station"]].fillna(0).to_numpy(), plan["capacity"].to_numpy()
            lost, half = (play_flows(net, capacity, each).mean() for each in (plan["target"].to_numpy(), capacity // 2))
            rows.append((origin, len(plan), lost, plan["lost"].mean(), half))
    blank = empty(PlanScores)
    return pd.DataFrame(rows, columns=blank.columns) if rows else blank


def describe_plan_scores(scores: pd.DataFrame, of_demand: bool) -> str:
    """A plan `of_demand` also expects to lose rides that no count shows, so its own figure is left out."""
    lost, expected, half = np.average(scores[["lost", "expected", "half_full"]], axis=0, weights=scores["stations"])
    days, own = f"{len(scores)} past day{'s' * (len(scores) > 1)}", f" ({expected:.2f} expected)" * (not of_demand)
    return (
        f"on {days}, a station at its target lost {lost:.2f} counted rides a day{own}, and a half full one {half:.2f}"
    )
