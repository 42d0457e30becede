"""What a flow leaves for people: its record, Prefect's artifacts and the `--out` file."""

from typing import Any

from ..store.exports import export_table
from ..store.files import Table
from ..store.results import Trained
from .artifacts import show_table
from .run import Run

SHOWN_SCORES = ["model", "by", "group", "rows", "mae", "rmse", "rmsle", "bias", "below_p10", "above_p90"]


def record_training(run: Run, trained: Trained) -> None:
    record, validated = run.record, trained.validated
    record.metrics, record.baseline, record.params = validated.metrics, validated.baseline, trained.tuned.params
    cells = run.tables.read(trained.repaired.ledger).groupby(["column", "reason"]).size().reset_index(name="cells")
    show_table("repairs", "Repaired weather readings", cells.to_dict("records") or [{"cells": 0}])
    scores = run.tables.read(validated.scores)
    shown = scores.loc[scores["by"].isin(["all", "lead_day"]), SHOWN_SCORES]
    show_table("scores", "Scores on held-out counts", shown.to_dict("records"))


def write_out(run: Run, table: Table[Any]) -> None:
    if run.out:
        export_table(run.tables.read(table), run.changes.draft(run.out))
        run.record.outputs["out"] = str(run.out)
