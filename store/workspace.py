"""The folder that holds all state, and the lock that lets one run at a time change it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from .files import Stored, digest_file, digest_text

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root, self.marker = root, root / "workspace.json"
        self.findings = root / "findings.json"
        self.tables, self.stages = root / "tables", root / "stages"  # The cache.
        self.models, self.forecasts, self.runs = root / "models", root / "forecasts", root / "runs"
        self.pointer, self.recent = self.models / "champion.json", self.models / "recent.json"
        self.pending, self.alerts, self.prefect = root / "pending", root / "alerts", root / "prefect"
        self.collected = root / "collected"  # The feed's status, which cannot be fetched again.
        self.wake_up = self.prefect / "wake-up"  # An empty file that tells `serve`'s worker to ask for runs at once.

    @property
    def owned(self) -> tuple[Path, ...]:
        kept = self.models, self.forecasts, self.runs, self.collected
        return self.tables, self.stages, *kept, self.pending, self.alerts, self.prefect

    @property
    def label(self) -> str:
        """What tells it from others on a shared server, such as `oslo-3fa9c1`. Prefect's keys allow no other signs."""
        name = self.root.parent.name if self.root.name == "bikecast-workspace" else self.root.name
        return "-".join([*re.findall(r"[a-z0-9]+", name.lower()[:30]), digest_text(bytes(self.root))[:6]])

    def locate(self, stored: Stored) -> Path:
        return self.root / stored.path

    def relate(self, path: Path) -> str:
        """A path as the workspace keeps it: relative if it lies inside."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def is_intact(self, stored: Stored) -> bool:
        path = self.locate(stored)
        return path.is_file() and digest_file(path) == stored.digest

    def lock(self, name: str = "run") -> BaseFileLock:
        """A lock that the system frees when its holder dies."""
        from filelock import FileLock  # Slow to import, and the look-up commands seldom need it.

        return FileLock(self.root / f"{name}.lock")

    def is_locked(self, name: str = "run") -> bool:
        try:
            with self.lock(name).acquire(timeout=0):
                return False
        except TimeoutError:
            return True
