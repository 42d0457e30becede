"""Changes that take effect together or not at all. The caller holds the workspace's lock.

A run drafts each file, and at its end writes the list of renames to a journal. From then on the changes count: if the
process dies among the renames, the next holder of the lock finishes them.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from ..schemas.errors import InputError
from ..schemas.records import Record
from .files import Stored, flush_to_disk, name_draft, read_record, write_record
from .workspace import Workspace


class Journal(Record):
    renames: dict[str, str]  # Each target's draft.
    committed: bool
    removals: tuple[str, ...] = ()


class Changes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._renames: dict[str, str] = {}
        self._removals: list[str] = []

    def draft(self, target: Path) -> Path:
        """Where to write what `target` is to hold."""
        workspace = self._workspace
        inside = target.is_relative_to(workspace.root)
        draft = name_draft(workspace.pending / target.name if inside else target)
        draft.parent.mkdir(parents=True, exist_ok=True)
        self._renames[workspace.relate(target)] = workspace.relate(draft)
        if not inside:
            self._write_journal(committed=False)  # So that a killed run leaves no draft among the user's files.
        return draft

    def write(self, target: Path, record: BaseModel) -> None:
        self.draft(target).write_text(record.model_dump_json(indent=2), "utf-8")

    def copy[F: Stored](self, stored: F, target: Path) -> F:
        """Copy a stored file, and say where it will be."""
        shutil.copyfile(self._workspace.locate(stored), self.draft(target))
        return replace(stored, path=self._workspace.relate(target))

    def remove(self, stored: Stored) -> None:
        self._removals.append(stored.path)

    def commit(self) -> None:
        for target, draft in self._renames.items():
            flush_to_disk(self._workspace.root / draft)
            (self._workspace.root / target).parent.mkdir(parents=True, exist_ok=True)
        self._write_journal(committed=True)
        settle(self._workspace)

    def _write_journal(self, committed: bool) -> None:
        journal = Journal(renames=self._renames, committed=committed, removals=tuple(self._removals))
        write_record(self._workspace.pending / "journal.json", journal)


@contextmanager
def hold_workspace(workspace: Workspace) -> Iterator[None]:
    """Wait for the lock of a workspace that exists, and settle what its last holder left."""
    if not workspace.marker.exists():
        raise InputError(f"There is no workspace in {workspace.root}. Name one with --workspace.")
    with workspace.lock():
        settle(workspace)
        yield


def settle(workspace: Workspace) -> None:
    """Finish the changes that were committed, and drop all others."""
    if journal := read_record(workspace.pending / "journal.json", Journal):
        for target, name in journal.renames.items():
            draft = workspace.root / name
            if journal.committed and draft.exists():
                draft.replace(workspace.root / target)
            draft.unlink(missing_ok=True)
        for name in journal.removals if journal.committed else ():
            (workspace.root / name).unlink(missing_ok=True)
    shutil.rmtree(workspace.pending, ignore_errors=True)
