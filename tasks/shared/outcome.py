"""What a flow leaves for people: its record, Prefect's artifacts, the report and the `--out` file."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from ...runtime.alerts import Alert
from ...runtime.artifacts import show_table, show_text
from ...runtime.run import Run
from ...schemas.columns import ForecastFlag
from ...schemas.settings import Params
from ...store.exports import export_table
from ...store.files import digest_text
from ...store.forecasts import Published, read_live
from ...store.models import Version
from ...store.runs import locate_run
from .results import Ingested, Planned, Predicted, Repaired, Reported, Scored, Screened, Subject, Validated

SHOWN_SCORES = ["model", "by", "group", "rows", "mae", "rmse", "rmsle", "bias", "below_p10", "above_p90"]


def record_repairs(run: Run, repaired: Repaired) -> None:
    cells = run.shelf.read(repaired.ledger).groupby(["column", "reason"]).size().reset_index(name="cells")
    show_table("repairs", "Repaired weather readings", cells.to_dict("records") or [{"cells": 0}])


def record_validation(run: Run, validated: Validated, params: Params) -> None:
    run.record.metrics, run.record.baseline, run.record.params = validated.metrics, validated.baseline, params
    scores = run.shelf.read(validated.scores)
    shown = scores.loc[scores["by"].isin(["all", "lead_day"]), SHOWN_SCORES]
    show_table("scores", "Scores on held-out counts", shown.to_dict("records"))


def record_verdict(run: Run, version: Version) -> None:
    verdict, record = version.verdict, run.record
    record.promoted, record.verdict = verdict.promoted and not record.trial, verdict.reason
    record.version = None if record.trial else version.number
    record.attention += [
        *verdict.warnings,
        *([] if verdict.promoted else [f"The model was refused: {verdict.reason}."]),
    ]
    title = f"Model version {version.number}: {'promoted' if verdict.promoted else 'not promoted'}"
    show_text("gate", "A trial of the gate" if record.trial else title, [verdict.reason, *verdict.warnings])


def weigh_data(
    run: Run, champion: Version, history: Ingested, planned: Planned, screened: Screened | None, scored: Scored
) -> tuple[tuple[ForecastFlag, ...], tuple[str, ...]]:
    """The flags that the state of the data gives to every row, and a sentence on each thing that needs a person."""
    flags, attention = [], [*history.warnings, *filter(None, [scored.health.alarm])]
    if screened and not screened.sound:
        flags.append(ForecastFlag.SUSPECT_DATA)
        attention.append(f"The forecast does not follow the newest counts: {screened.reason}.")
    if planned.delay_days > run.settings.expected_delay_days:
        flags.append(ForecastFlag.STALE)
        text = (
            f"The data is stale: the counts end at {history.end:%Y-%m-%d %H:%M}, {planned.delay_days:,.0f} days before "
            f"the forecast starts, and `expected_delay_days` is {run.settings.expected_delay_days:g}."
        )
        attention.append(text)
        run.warn(text)
        if not run.record.trial:
            event = f"{champion.lineage} {history.end}"
            run.alerts.append(Alert(kind="stale", event=event, subject="bikecast: the data is stale", body=text))
    run.record.attention += attention
    return tuple(flags), tuple(attention)


def describe_subject(run: Run, version: Version, history: Ingested, repaired: Repaired) -> Subject:
    model, live = version.model, read_live(run.workspace, version.lineage)
    scores = live.scores if live and run.workspace.is_intact(live.scores) else None
    recipe = model.settings.recipe
    return Subject(
        recipe,
        model.params,
        model.metrics,
        repaired.clean_counts,
        history.stations,
        history.warnings,
        history.credit,
        scores,
    )


def describe_forecast(
    run: Run,
    champion: Version,
    history: Ingested,
    planned: Planned,
    predicted: Predicted,
    stretch: float,
    attention: tuple[str, ...],
) -> Published:
    tables = {name: table for name, table in vars(predicted).items() if table and name != "prediction"}
    content = digest_text(f"{champion.lineage} {[table.digest for table in tables.values()]}")
    return Published(
        name=f"{planned.origin:%Y%m%dT%H%M}-{content[:8]}",
        run_id=run.record.run_id,
        created=datetime.now(UTC),
        version=champion.number,
        lineage=champion.lineage,
        as_of=run.record.as_of,
        origin=planned.origin,
        end=planned.end,
        counts_end=history.end,
        stretch=stretch,
        attention=attention,
        tables=tables,
    )


def keep_report(run: Run, reported: Reported) -> None:
    kept = run.changes.copy(reported.report, locate_run(run.workspace, run.record) / "report.html")
    run.record.outputs["report"] = kept.path


def deliver(run: Run, out: Path, table: pd.DataFrame) -> None:
    export_table(table, run.changes.draft(out))
    run.record.outputs["out"] = str(out)


def deliver_forecast(run: Run, out: Path | None, predicted: Predicted, kaggle: bool) -> None:
    if out and kaggle:
        rows = run.shelf.read(predicted.prediction)
        deliver(run, out, rows.filter(["datetime", "station"]).assign(count=rows["geometric"]))
    elif out:
        deliver(run, out, run.shelf.read(predicted.forecast))
