"""Model versions, and which of them is the champion."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..schemas.errors import DamagedWorkspaceError, InputError
from ..schemas.findings import Doubt
from ..schemas.records import Metrics, Record, Span, Verdict
from ..schemas.settings import Params, TrainingSettings
from .files import Stored, Table, read_record, write_record
from .journal import Changes
from .workspace import Workspace

if TYPE_CHECKING:
    from ..schemas.tables import Counts, Scores, Stations, Weather
else:
    Counts = Scores = Stations = Weather = Any  # The look-up commands must not wait for pandas.

HISTORY_TABLES = ("counts", "weather", "stations")


@dataclass(frozen=True)
class StoredHistory(Span):
    """Counts and weather as they were read, before any repair."""

    counts: Table[Counts]
    weather: Table[Weather]
    stations: Table[Stations]

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.zone, self.daily)


@dataclass(frozen=True)
class Model:
    """A fitted estimator, and all that it takes to fit it again."""

    file: Stored
    code: str  # The fingerprint of the code and libraries that fitted it.
    params: Params
    settings: TrainingSettings
    history: StoredHistory
    scores: Table[Scores]
    metrics: Metrics | None
    holds: tuple[Doubt, ...] = ()  # The counts of its history that it has not learnt from.


class Version(Record):
    number: int
    lineage: int  # The first version that was trained on this system's history.
    created: datetime
    run_id: str
    fingerprint: str  # Equal for equal data, settings, code and libraries.
    inputs: dict[str, str]  # The digest of each file that was read.
    verdict: Verdict
    model: Model
    overrides: tuple[str, ...] = ()  # The settings that did not come from the settings file.


class ChampionPointer(Record):
    version: int | None  # None once `init` has retired another system's champion.
    earlier: tuple[int, ...] = ()  # The champions before it, newest first.


class RecentHistory(Record):
    """The newest history that a forecast was made from, for a `predict` that is given none."""

    version: int
    history: StoredHistory


def locate_version(workspace: Workspace, number: int) -> Path:
    return workspace.models / f"{number:04}"


def list_versions(workspace: Workspace) -> list[Version]:
    """Oldest first."""
    found = (read_record(path, Version) for path in workspace.models.glob("*/version.json"))
    return sorted(filter(None, found), key=lambda version: version.number)


def next_number(workspace: Workspace) -> int:
    names = (path.parent.name for path in workspace.models.glob("*/version.json"))
    return 1 + max((int(name) for name in names if name.isdigit()), default=0)


def read_pointer(workspace: Workspace) -> ChampionPointer | None:
    return read_record(workspace.pointer, ChampionPointer)


def read_champion(workspace: Workspace) -> Version | None:
    pointer = read_pointer(workspace)
    if not pointer and any(workspace.models.glob("*/version.json")):
        advice = "Restore it, or name the champion with `bikecast rollback VERSION`."
        raise DamagedWorkspaceError(f"{workspace.pointer} is gone. {advice}")
    if not (pointer and pointer.version):
        return None
    path = locate_version(workspace, pointer.version) / "version.json"
    if not (champion := read_record(path, Version)):
        raise DamagedWorkspaceError(
            f"{path}, the champion's record, is gone. Restore it, choose another version with `bikecast rollback`, "
            f"or move {workspace.models} away to start afresh."
        )
    return champion


def keep_version(workspace: Workspace, changes: Changes, version: Version) -> None:
    """Give a version copies of its own files, and make it the champion if it was promoted."""
    folder, model, history = locate_version(workspace, version.number), version.model, version.model.history
    tables = {name: changes.copy(getattr(history, name), folder / f"{name}.parquet") for name in HISTORY_TABLES}
    file, scores = changes.copy(model.file, folder / "model.zip"), changes.copy(model.scores, folder / "scores.parquet")
    kept = replace(model, file=file, scores=scores, history=replace(history, **tables))
    changes.write(folder / "version.json", version.model_copy(update={"model": kept}))
    if version.verdict.promoted:
        pointer = read_pointer(workspace)
        earlier = (pointer.version, *pointer.earlier) if pointer and pointer.version else ()
        still_kept = tuple(number for number in earlier if locate_version(workspace, number).exists())
        changes.write(workspace.pointer, ChampionPointer(version=version.number, earlier=still_kept))


def roll_back(workspace: Workspace, number: int | None) -> Version:
    """Make a version the champion: by default the champion before this one."""
    pointer, versions = read_pointer(workspace), {version.number: version for version in list_versions(workspace)}
    earlier = [known for known in pointer.earlier if known in versions] if pointer else []
    if number is None and not earlier:
        raise InputError("There is no earlier champion to go back to. `bikecast models` lists the versions.")
    number = earlier[0] if number is None else number
    if number not in versions:
        raise InputError(f"There is no version {number}. Kept versions: {', '.join(map(str, versions)) or 'none'}.")
    before = tuple(known for known in ((pointer and pointer.version) or number, *earlier) if known < number)
    write_record(workspace.pointer, ChampionPointer(version=number, earlier=before))
    workspace.recent.unlink(missing_ok=True)
    return versions[number]


def retire_champion(workspace: Workspace) -> None:
    """Leave the workspace without a champion. Its versions stay."""
    write_record(workspace.pointer, ChampionPointer(version=None))


def keep_recent(workspace: Workspace, changes: Changes, champion: Version, history: StoredHistory) -> None:
    changes.write(workspace.recent, RecentHistory(version=champion.number, history=history))


def read_recent(workspace: Workspace, champion: Version) -> StoredHistory | None:
    recent = read_record(workspace.recent, RecentHistory)
    if not recent or recent.version != champion.number:
        return None
    return recent.history if is_history_intact(workspace, recent.history) else None


def is_history_intact(workspace: Workspace, history: StoredHistory) -> bool:
    return all(workspace.is_intact(getattr(history, name)) for name in HISTORY_TABLES)
