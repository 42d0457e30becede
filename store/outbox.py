"""The published forecasts that each destination has yet to get. One enters in the commit that publishes it."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ..schemas.records import Record
from ..schemas.remote import Remote
from .files import digest_text, read_record, write_record
from .journal import Changes
from .workspace import Workspace


class Outbox(Record):
    waiting: dict[str, tuple[str, ...]]  # The forecasts' names, oldest first, by destination.


def identify(destination: Path | Remote) -> str:
    """It stays the same when a password changes."""
    details = (destination.prefix, destination.endpoint_url) if isinstance(destination, Remote) else ()
    return digest_text(f"{destination} {details}")[:8]


def read_outbox(workspace: Workspace) -> dict[str, tuple[str, ...]]:
    outbox = read_record(_locate(workspace), Outbox)
    return dict(outbox.waiting) if outbox else {}


def add_to_outbox(workspace: Workspace, changes: Changes, destinations: Sequence[Path | Remote], name: str) -> None:
    if destinations:
        waiting = read_outbox(workspace)
        waiting |= {key: tuple(dict.fromkeys([*waiting.get(key, ()), name])) for key in map(identify, destinations)}
        changes.write(_locate(workspace), Outbox(waiting=waiting))


def clear_outbox(workspace: Workspace, served: Collection[str]) -> None:
    if waiting := {key: names for key, names in read_outbox(workspace).items() if key not in served}:
        write_record(_locate(workspace), Outbox(waiting=waiting))
    else:
        _locate(workspace).unlink(missing_ok=True)


def _locate(workspace: Workspace) -> Path:
    return workspace.forecasts / "outbox.json"
