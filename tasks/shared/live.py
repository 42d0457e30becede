"""Which published forecasts need scoring, and what is kept of their scores."""

from datetime import timedelta

from ...runtime.alerts import Alert
from ...runtime.run import Run
from ...schemas.times import align
from ...store.forecasts import Live, Published, list_archive, locate_entry, read_live
from ...store.models import History
from .results import Issued, Scored

RECENT = timedelta(weeks=8)  # Two months of live errors: enough spells of weather, and still this season's.


def list_due(run: Run, lineage: int, history: History) -> list[Published]:
    """Those that newer counts have come in for, and that are recent or lack their final scores."""
    end = align(history.end, history.zone)
    return [
        entry
        for entry in list_archive(run.workspace, lineage)
        if align(entry.counts_end, history.zone) < end
        and align(entry.origin, history.zone) < end
        and (not entry.settled or align(entry.end, history.zone) > end - RECENT)
    ]


def as_issued(entries: list[Published]) -> dict[str, Issued]:
    return {entry.name: Issued(entry.tables["forecast"], entry.origin, entry.stretch) for entry in entries}


def keep_scores(run: Run, lineage: int, history: History, entries: list[Published], scored: Scored) -> None:
    workspace = run.workspace
    for entry in entries:
        folder, scores = locate_entry(workspace, entry.name), scored.by_forecast.get(entry.name)
        settled = align(entry.end, history.zone) <= align(history.end, history.zone)
        if scores and not (entry.scores and entry.scores.digest == scores.digest):
            kept = run.changes.copy(scores, folder / "scores.parquet")
            run.changes.write(folder / "forecast.json", entry.model_copy(update={"scores": kept, "settled": settled}))
        elif settled != entry.settled:
            run.changes.write(folder / "forecast.json", entry.model_copy(update={"settled": settled}))
    if not scored.live_scores:
        return
    before, since = read_live(workspace, lineage), None
    if alarm := scored.health.alarm:
        since = (before and before.alarm_since) or run.record.run_id
        subject = "bikecast: the live error is far above the expected one"
        run.alerts.append(Alert(kind="live_error", event=since, subject=subject, body=alarm))
    pooled = run.changes.copy(scored.live_scores, workspace.forecasts / "live_scores.parquet")
    live = Live(lineage=lineage, health=scored.health, scores=pooled, alarm_since=since)
    run.changes.write(workspace.forecasts / "live.json", live)
