"""A plan in words, for the log and the terminal."""

import pandas as pd

from ..schemas.columns import OUT_OF_SERVICE, ForecastFlag

SHOWN_STATIONS = 5


def describe_plan(plan: pd.DataFrame) -> list[str]:
    """Its sum, and then its first moves or, without any, its first targets."""
    names = plan.get("station_name", plan["station"]).fillna(plan["station"])
    rows = plan.assign(station=names.where(names == plan["station"], names + " (" + plan["station"] + ")"))
    if "move" not in plan:
        total = f"targets for {len(plan):,} stations, at which {plan['lost'].sum():,.0f} rides are lost in 24 hours"
        targets = rows.head(SHOWN_STATIONS).to_dict("records")
        lines = ["start {station} with {target} of {capacity} bikes".format_map(row) for row in targets]
        return [f"{total}; moves need a recent status", *lines]
    moves, as_is = rows[rows["move"].fillna(0) != 0], plan["lost_as_is"].sum()
    if moves.empty:
        return [f"no move is worth making; {as_is:,.0f} rides are lost in 24 hours at the stations with a status"]
    bikes = moves["move"].clip(lower=0).sum()
    total = f"moving {bikes:,} bikes saves {moves['saved'].sum():,.0f} of the {as_is:,.0f} rides lost in 24 hours"
    return [total, *map(_describe_move, moves.head(SHOWN_STATIONS).to_dict("records"))]


def list_left_out(plan: pd.DataFrame) -> list[str]:
    """The stations that get no move though they should be open."""
    if "move" not in plan:
        return []
    reasons = {
        "no recent status": plan["bikes"].isna(),
        "reported that they are out of service": plan["flag"] == OUT_OF_SERVICE,
        "had no rides lately, so their need is not known": plan["flag"] == ForecastFlag.DEAD_FEED,
    }
    return [
        f"no move for {rows.sum():,} of {len(plan):,} stations, which have {reason}: "
        + ", ".join(plan.loc[rows, "station"].head(SHOWN_STATIONS))
        + ", ..." * bool(rows.sum() > SHOWN_STATIONS)
        for reason, rows in reasons.items()
        if rows.any()
    ]


def _describe_move(row: dict) -> str:
    move, trouble = row["move"], "empty" if row["move"] > 0 else "full"
    action = f"bring {move} to" if move > 0 else f"take {-move} from"
    when = f", {trouble} from {row[f'{trouble}_at']:%H:%M}" if pd.notna(row[f"{trouble}_at"]) else ""
    return f"{action} {row['station']}: has {row['bikes']} of {row['capacity']}{when}; saves {row['saved']:.1f} rides"
