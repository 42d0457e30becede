"""The folder that holds all state, and the lock that lets one run at a time change it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .files import Stored, digest_file

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def marker(self) -> Path:
        return self.root / "workspace.json"

    @property
    def owned(self) -> tuple[Path, ...]:
        return self.tables, self.stages, self.models, self.forecasts, self.runs, self.pending, self.alerts, self.prefect

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    @property
    def stages(self) -> Path:
        return self.root / "stages"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def forecasts(self) -> Path:
        return self.root / "forecasts"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def pending(self) -> Path:
        return self.root / "pending"

    @property
    def alerts(self) -> Path:
        return self.root / "alerts"

    @property
    def prefect(self) -> Path:
        return self.root / "prefect"

    def locate(self, stored: Stored) -> Path:
        return self.root / stored.path

    def relate(self, path: Path) -> str:
        """A path as the workspace keeps it: relative if it lies inside."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def is_intact(self, stored: Stored) -> bool:
        path = self.locate(stored)
        return path.is_file() and digest_file(path) == stored.digest

    def lock(self, name: str = "run") -> "BaseFileLock":
        """A lock that the system frees when its holder dies."""
        from filelock import FileLock  # Slow to import, and the look-up commands seldom need it.

        return FileLock(self.root / f"{name}.lock")

    def is_locked(self, name: str = "run") -> bool:
        try:
            with self.lock(name).acquire(timeout=0):
                return False
        except TimeoutError:
            return True
