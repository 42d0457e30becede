"""The folder that holds all state, and the lock that lets one run at a time change it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..schemas.errors import InputError
from ..schemas.records import Record
from .files import Stored, digest_file, read_record, write_record

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 1


class Marker(Record):
    format: int


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path) -> "Workspace":
        """The workspace at `root`, which need not exist yet."""
        if root.exists() and not root.is_dir():
            raise InputError(f"The workspace {root} is a file. Name a folder with --workspace.")
        marker = read_record(root / "workspace.json", Marker)
        if marker and marker.format > FORMAT:
            raise InputError(
                f"The workspace {root} has format {marker.format}, and this bikecast reads up to {FORMAT}. "
                "Upgrade bikecast, or name another folder with --workspace."
            )
        return cls(root.resolve())

    @classmethod
    def create(cls, root: Path) -> "Workspace":
        workspace = cls.open(root)
        marker = root / "workspace.json"
        # Pruning deletes from these folders, so they must be bikecast's own.
        taken = [path.name for path in workspace.owned if path.is_dir() and any(path.iterdir())]
        if marker.exists():
            return workspace
        if taken:
            raise InputError(f"{root} is no workspace, yet has a folder `{taken[0]}`. Name another with --workspace.")
        try:
            write_record(marker, Marker(format=FORMAT))
        except (PermissionError, NotADirectoryError) as error:
            raise InputError(f"Cannot write to {root}: {error.strerror}. Name another with --workspace.") from None
        return workspace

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
