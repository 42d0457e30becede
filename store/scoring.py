"""Which archived forecasts need scoring, and keeping their live scores."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..schemas.records import Span
from ..schemas.times import DAY, LIVE_WINDOW, align
from .files import Table
from .forecasts import LiveRecord, Published, list_archive, locate_entry
from .journal import Changes
from .results import Scored
from .workspace import Workspace


@dataclass(frozen=True)
class Issued:
    """What scoring needs of a published forecast. It stays the same once the forecast has scores."""

    name: str
    forecast: Table[Any]
    origin: datetime
    interval_scale: float


def list_to_score(workspace: Workspace, lineage: int, history: Span) -> list[Issued]:
    entries = _list_unsettled(workspace, lineage, history)
    return [Issued(entry.name, entry.tables["forecast"], entry.origin, entry.interval_scale) for entry in entries]


def list_plans_to_score(workspace: Workspace, lineage: int, history: Span) -> list[Table[Any]]:
    """The recent published plans whose day has its counts."""
    end = align(history.end, history.zone)
    ages = [(end - align(entry.origin, history.zone), entry) for entry in list_archive(workspace, lineage)]
    return [entry.tables["plan"] for age, entry in ages if "plan" in entry.tables and DAY <= age <= LIVE_WINDOW]


def keep_live_scores(workspace: Workspace, changes: Changes, new: Published, history: Span, scored: Scored) -> None:
    """Keep each forecast's scores and the pooled ones."""
    for entry in _list_unsettled(workspace, new.lineage, history):
        folder, scores = locate_entry(workspace, entry.name), scored.by_forecast.get(entry.name)
        update: dict[str, object] = {"settled": align(entry.end, history.zone) <= align(history.end, history.zone)}
        if scores and not (entry.scores and entry.scores.digest == scores.digest):
            update["scores"] = changes.copy(scores, folder / "scores.parquet")
        if (updated := entry.model_copy(update=update)) != entry:
            changes.write(folder / "forecast.json", updated)
    if scored.live_scores:
        pooled = changes.copy(scored.live_scores, workspace.forecasts / "live_scores.parquet")
        live = LiveRecord(lineage=new.lineage, health=scored.health, scores=pooled)
        changes.write(workspace.forecasts / "live.json", live)


def _list_unsettled(workspace: Workspace, lineage: int, history: Span) -> list[Published]:
    """The forecasts that newer counts have come in for, and that are recent or lack their final scores."""
    zone, end = history.zone, align(history.end, history.zone)
    archive = list_archive(workspace, lineage)
    overtaken = [entry for entry in archive if max(align(entry.counts_end, zone), align(entry.origin, zone)) < end]
    return [entry for entry in overtaken if not entry.settled or align(entry.end, zone) > end - LIVE_WINDOW]
