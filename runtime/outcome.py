"""What a flow leaves for people: its record, Prefect's artifacts and the `--out` file."""

import pandas as pd

from ..forecasting.cleaning.ledger import PHRASES, SHOWN_VALUES
from ..schemas.columns import WEATHER
from ..store.models import Version
from ..store.results import Forecasted, Trained
from .artifacts import Columns, show_table, show_text
from .run import Run

SHOWN_STATIONS = 15  # About a van's first round. The plan's file has the rest.
SHOWN_DAYS = 31
REPAIRS = {"column": ("Reading", ""), "reason": ("Fault", ""), "cells": ("Values", ",")}
SCORES = {
    "model": ("Model", ""),
    "group": ("Days ahead", ""),
    "rows": ("Counts scored", ","),
    "mae": ("Mean error (MAE)", ",.2f"),
    "rmse": ("RMSE", ",.2f"),
    "rmsle": ("RMSLE", ".3f"),
    "bias": ("Bias", "+.1%"),
    "below_p10": ("Below the range", ".0%"),
    "above_p90": ("Above the range", ".0%"),
}
DAYS = {
    "datetime": ("Day", "%a %Y-%m-%d"),
    "count": ("Rides expected", ",.0f"),
    "p10": ("Low", ",.0f"),
    "p90": ("High", ",.0f"),
    "flag": ("Caution", ""),
}
STATIONS = {"station_name": ("Station", ""), "station": ("Station id", "")}
MOVES = STATIONS | {
    "move": ("Bring (+) or take (-)", "+.0f"),
    "bikes": ("Bikes now", ".0f"),
    "capacity": ("Docks", ""),
    "saved": ("Rides saved", ",.1f"),
}
TARGETS = STATIONS | {
    "target": ("Bikes to start with", ""),
    "low": ("At least", ""),
    "high": ("At most", ""),
    "capacity": ("Docks", ""),
    "lost": ("Rides lost even so", ",.1f"),
}
# Of the run's outputs, those that people open.
FILES = {
    "page": "The planner's page",
    "report": "The report",
    "out": "The file that was asked for",
    "latest_csv": "The latest forecast, as CSV",
    "latest_plan_csv": "The latest plan, as CSV",
    "forecast": "This forecast",
    "daily": "Its daily totals",
    "plan": "Its plan",
    "scenario": "The scenario",
}


def record_training(run: Run, trained: Trained) -> None:
    record, validated = run.record, trained.validated
    record.metrics, record.baseline, record.params = validated.metrics, validated.baseline, trained.tuned.params
    cells = count_repairs(run.tables.read(trained.repaired.ledger))
    show_table("repairs", "Repaired weather readings", cells, REPAIRS, "" if len(cells) else "None needed a repair.")
    scores = run.tables.read(validated.scores)
    shown = scores[scores["by"].isin(["all", "lead_day"])]
    shown.loc[shown["model"] == "last-week", ["model", "below_p10", "above_p90"]] = "Same hour last week", None, None
    note = "One count in ten should lie below the range, and one above." if len(shown) else "Too few counts to score."
    show_table("scores", "Scores on held-out counts", shown, SCORES, note)


def show_forecast(run: Run, champion: Version, forecasted: Forecasted) -> None:
    """Call it once the run's files are listed in its record."""
    predicted = forecasted.predicted
    days = run.tables.read(predicted.daily)
    days = days.assign(flag=days["flag"].str.replace("_", " ").str.replace(";", ", "))
    note = f"Eight days in ten should lie between low and high. {_say_rest(len(days), SHOWN_DAYS, 'days')}"
    show_table("forecast", "Rides by day", days.head(SHOWN_DAYS), DAYS, note)
    if predicted.plan:
        show_table("plan", *select_first_moves(run.tables.read(predicted.plan)))

    is_kept = not (run.record.trial and champion.run_id == run.record.run_id)
    name, metrics = f"Model version {champion.number}" if is_kept else "A trial's model", champion.model.metrics
    scope = "one station" if predicted.system else "the whole system"
    step = "a day" if forecasted.history.daily else "an hour"
    error = f"Its error for {scope} in {step}, on held-out counts with observed weather: "
    trained = f"The recipe {champion.model.settings.recipe}, trained on {champion.created:%Y-%m-%d}."
    show_text("model", name, [trained, error + (metrics.describe() if metrics else "not known, with so few counts")])

    outputs = run.result.outputs
    files = pd.DataFrame([{"what": what, "path": outputs[name]} for name, what in FILES.items() if name in outputs])
    show_table("files", "Files", files, {"what": ("What", ""), "path": ("Path", "")})


def count_repairs(ledger: pd.DataFrame) -> pd.DataFrame:
    labels = {name: quantity.label for name, quantity in WEATHER.items()}
    rows = [
        (labels.get(str(name), name), PHRASES[str(reason)].format(old=", ".join(old.unique()[:SHOWN_VALUES])), len(old))
        for (name, reason), old in ledger.groupby(["column", "reason"])["old"]
    ]
    return pd.DataFrame(rows, columns=list(REPAIRS))


def select_first_moves(plan: pd.DataFrame) -> tuple[str, pd.DataFrame, Columns, str]:
    """The title, rows, columns and note of a plan's artifact. Without a status, it has the targets."""
    if "move" in plan and plan["move"].notna().any():
        plan = plan[plan["move"].fillna(0) != 0]
        title, columns = "First moves", MOVES
        note = "Those that save the most rides come first." if len(plan) else "No move is worth making."
    else:
        plan = plan.sort_values("lost", ascending=False, kind="stable")
        title, columns = "Targets", TARGETS
        note = "Moves need a recent status of the stations. Those that lose the most rides come first."
    return title, plan.head(SHOWN_STATIONS), columns, f"{note} {_say_rest(len(plan), SHOWN_STATIONS, 'stations')}"


def _say_rest(rows: int, shown: int, noun: str) -> str:
    return f"These are {shown} of {rows:,} {noun}." if rows > shown else ""
