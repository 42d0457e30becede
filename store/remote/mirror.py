"""A source's copy in the workspace. Each file is replaced whole, and only when its version has changed."""

import filecmp
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...schemas.errors import DamagedWorkspaceError, InputError
from ...schemas.records import Record
from ...schemas.settings import SourceCopy
from ..files import flush_to_disk, name_draft, read_record, write_record
from ..retention import UNUSED_SECONDS
from ..workspace import Workspace

GB = 10**9
# Of one source. Ten years of New York's trips are 12 GB as zips, and a year of status snapshots 105,000 files.
MOST_BYTES = 50 * GB
MOST_OBJECTS = 250_000
MANIFEST = ".versions.json"


class Manifest(Record):
    files: dict[str, tuple[str, str]]  # For each file, its version at the source, and the copy's size and time.


class Mirror:
    def __init__(self, copy: SourceCopy, seconds: float) -> None:
        self.source, self.path, self.seconds = copy.source, copy.path, seconds
        self.fetched = self.removed = self.bytes = 0
        self._folder, self._deadline = copy.path.parent, time.monotonic() + seconds
        self.files: dict[str, tuple[str, str]] = {}
        with suppress(DamagedWorkspaceError):  # Then all is fetched again.
            manifest = read_record(self._folder / MANIFEST, Manifest)
            self.files = dict(manifest.files) if manifest else {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def recall_version(self, path: Path) -> str | None:
        version, state = self.files.get(self._name(path), (None, None))
        return version if path.is_file() and _describe_state(path) == state else None

    @contextmanager
    def receive(self, path: Path, version: str) -> Iterator[Path]:
        """Where to write the file. If the same bytes come again, the copy is not touched."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = name_draft(path)
        try:
            yield draft
            if not (path.is_file() and filecmp.cmp(draft, path, shallow=False)):
                flush_to_disk(draft)
                draft.replace(path)
                self.fetched += 1
        finally:
            draft.unlink(missing_ok=True)
        self.files[self._name(path)] = version, _describe_state(path)

    def keep_only(self, paths: Collection[Path]) -> None:
        """What has gone from the source goes, and so does what a killed run has left."""
        names = set(map(self._name, paths))
        self.removed += len(self.files.keys() - names)
        self.files = {name: known for name, known in self.files.items() if name in names}
        for path in sorted(self._folder.rglob("*"), reverse=True):
            if path.is_file() and self._name(path) not in names and path.name != MANIFEST:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()

    def check_size(self, size: int, objects: int = 1) -> None:
        if size > MOST_BYTES or objects > MOST_OBJECTS:
            limit = f"{MOST_BYTES // GB} GB in {MOST_OBJECTS:,} files"
            raise InputError(f"{self.source} is larger than the limit of {limit}. Name a part of it.")

    def count(self, size: int) -> None:
        """Bytes that have come."""
        self.bytes += size
        self.check_size(self.bytes)
        if self.is_late:
            raise InputError(f"{self.source} takes too long to fetch. Name a part of it, or raise `timeout_minutes`.")

    def save(self) -> None:
        write_record(self._folder / MANIFEST, Manifest(files=self.files))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()


def _describe_state(path: Path) -> str:
    """There may be too many files to open in every run."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def locate_mirrors(workspace: Workspace) -> Path:
    return workspace.tables / "fetched"


def prune_mirrors(workspace: Workspace) -> None:
    """Those of sources that no run has named for long. Each fetch touches its own."""
    for folder in locate_mirrors(workspace).glob("*/"):
        if time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
