"""The archive of published forecasts, the latest of them, and their live scores."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from ..schemas.records import LiveHealth, Record
from .files import Stored, Table, read_record
from .workspace import Workspace


class Published(Record):
    name: str  # Of its folder in the archive.
    run_id: str
    created: datetime
    version: int
    lineage: int
    as_of: str | None  # As it was asked for: a time, `now`, or None for the end of the history.
    origin: datetime
    end: datetime
    counts_end: datetime
    # The factor by which live errors widened its intervals.
    interval_scale: float = Field(validation_alias="stretch", serialization_alias="stretch")
    attention: tuple[str, ...]
    tables: dict[str, Table[Any]]  # The forecast, its totals, its drivers, its plan, its weather and its stations.
    scores: Table[Any] | None = None
    settled: bool = False  # Whether its scores are final.


class LatestRecord(Record):
    forecast: Published
    files: dict[str, Stored]


class LiveRecord(Record):
    lineage: int
    health: LiveHealth
    scores: Table[Any]


def locate_entry(workspace: Workspace, name: str) -> Path:
    return workspace.forecasts / "archive" / name


def list_archive(workspace: Workspace, lineage: int) -> list[Published]:
    """Oldest origin first."""
    found = (read_record(path, Published) for path in sorted(workspace.forecasts.glob("archive/*/forecast.json")))
    return [entry for entry in found if entry and entry.lineage == lineage]


def read_live_scores(workspace: Workspace, lineage: int) -> Table[Any] | None:
    live = read_live(workspace, lineage)
    return live.scores if live and workspace.is_intact(live.scores) else None


def read_latest(workspace: Workspace) -> LatestRecord | None:
    return read_record(workspace.forecasts / "latest.json", LatestRecord)


def read_live(workspace: Workspace, lineage: int) -> LiveRecord | None:
    live = read_record(workspace.forecasts / "live.json", LiveRecord)
    return live if live and live.lineage == lineage else None


def is_superseded(new: Published, latest: Published) -> bool:
    """Whether `new` must leave the latest forecast in place, because that one starts later.

    Two forecasts that each start where their own model's history ends are not older or newer: the user has changed the
    history or gone back to another model, and wants the result.
    """
    if new.lineage != latest.lineage or new.origin.replace(tzinfo=None) >= latest.origin.replace(tzinfo=None):
        return False
    if new.as_of == "now" and new.end.replace(tzinfo=None) <= latest.origin.replace(tzinfo=None):
        return False  # A mistyped year must not keep the coming week from being published.
    return bool(new.as_of or latest.as_of) or new.version == latest.version
