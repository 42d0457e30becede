"""Opening a workspace: an older format is migrated, and a newer one is refused untouched.

To change what the workspace stores, append a migration to `MIGRATIONS`. `tests/upgrades/` has a workspace of each
release, which must still open whole.
"""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from ..schemas.errors import DamagedWorkspaceError, InputError
from ..schemas.findings import Finding, describe_refusal
from .files import read_record, write_record
from .findings import OpenFindings
from .forecasts import read_latest
from .journal import Changes, hold_workspace
from .models import ChampionPointer, list_versions
from .workspace import Workspace


def _record_retired_champion(workspace: Workspace, changes: Changes) -> None:
    """In format 1, versions without `champion.json` meant that there was no champion. Since format 2 that is damage."""
    if any(workspace.models.glob("*/version.json")) and not workspace.pointer.exists():
        changes.write(workspace.pointer, ChampionPointer(version=None))


def _gather_findings(workspace: Workspace, changes: Changes) -> None:
    """Format 2 kept what needs a person with the latest forecast, the live scores and the newest version."""
    if live := read_record(path := workspace.forecasts / "live.json", _AnyRecord):
        changes.write(path, _AnyRecord(**live.model_dump(exclude={"alarm_since"})))
    latest, mend = read_latest(workspace), "The next `bikecast predict` looks again."
    texts = enumerate(latest.forecast.attention if latest else ())
    forecast = tuple(Finding(id=f"earlier-{at}", kind="earlier", seen=text, done="", mend=mend) for at, text in texts)
    refused = [version for version in list_versions(workspace)[-1:] if not version.verdict.promoted]
    training = tuple(describe_refusal(version.number, version.verdict.reason) for version in refused)
    changes.write(workspace.findings, OpenFindings(by_topic={"forecast": forecast, "training": training}))


class _AnyRecord(BaseModel, extra="allow"):
    pass


# The first turns format 1 into format 2, and so on. Each drafts the files that change, and they take effect together.
MIGRATIONS: list[Callable[[Workspace, Changes], None]] = [_record_retired_champion, _gather_findings]


class FormatMarker(BaseModel):
    """`workspace.json`. It ignores other keys, which a newer release may have added."""

    format: int


def open_workspace(root: Path) -> Workspace:
    """The workspace at `root`, in the current format. It need not exist yet."""
    if root.exists() and not root.is_dir():
        raise InputError(f"The workspace {root} is a file. Name a folder with --workspace.")
    workspace = Workspace(root.resolve())
    while _read_format(workspace) <= len(MIGRATIONS):
        _migrate_once(workspace)
    return workspace


def create_workspace(root: Path) -> Workspace:
    """Open the workspace at `root`, or start one there."""
    workspace = open_workspace(root)
    if workspace.marker.exists():
        return workspace
    # Pruning deletes from these folders, so they must be bikecast's own.
    if taken := [path.name for path in workspace.owned if path.is_dir() and any(path.iterdir())]:
        raise InputError(f"{root} is no workspace, yet has a folder `{taken[0]}`. Name another with --workspace.")
    try:
        write_record(workspace.marker, FormatMarker(format=len(MIGRATIONS) + 1))
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"Cannot write to {root}: {error.strerror}. Name another with --workspace.") from None
    return workspace


def _read_format(workspace: Workspace) -> int:
    marker, current = read_record(workspace.marker, FormatMarker), len(MIGRATIONS) + 1
    if not marker and workspace.pointer.exists():
        raise DamagedWorkspaceError(f'{workspace.marker} is gone. Restore it, or write it anew as {{"format": 1}}.')
    if marker and not 1 <= marker.format <= current:
        raise InputError(
            f"The workspace {workspace.root} has format {marker.format}, and this bikecast reads up to {current}. "
            "Upgrade bikecast, or name another folder with --workspace."
        )
    return marker.format if marker else current


def _migrate_once(workspace: Workspace) -> None:
    with hold_workspace(workspace):
        if (found := _read_format(workspace)) <= len(MIGRATIONS):  # Another process may have done it meanwhile.
            changes = Changes(workspace)
            MIGRATIONS[found - 1](workspace, changes)
            changes.write(workspace.marker, FormatMarker(format=found + 1))
            changes.commit()
