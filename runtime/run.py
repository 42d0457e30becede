"""The run that is under way: its workspace, record, log and pending changes. Tasks reach it by `current_run`."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ..schemas.settings import Settings
from ..store.files import Stored, write_record
from ..store.journal import Changes
from ..store.runs import RunRecord, locate_run
from ..store.shelf import Shelf
from ..store.workspace import Workspace
from .alerts import Alert
from .cluster import map_on_cluster
from .cores import map_on_cores
from .logbook import Logbook


@dataclass
class Step:
    """The task that is under way."""

    name: str
    lines: list[tuple[str, str]] = field(default_factory=list)
    unchanged: bool = False  # Set by a task that finds its work done, so that it shows as Cached.


@dataclass
class Run:
    workspace: Workspace
    settings: Settings
    configured: bool  # Whether there is a settings file.
    record: RunRecord
    logbook: Logbook
    shelf: Shelf
    changes: Changes  # They take effect only if the run completes.
    alerts: list[Alert] = field(default_factory=list)  # Likewise.
    results: dict[str, Any] = field(default_factory=dict)  # Of the stages that have run, by their keys.
    makers: dict[str, Any] = field(default_factory=dict)  # The final state of the task that gave each file.
    step: Step | None = None

    @property
    def result(self) -> RunRecord:
        return self.record.anchored(self.workspace)

    def log(self, *messages: str, level: str = "INFO") -> None:
        """Write lines for the operator. A cached stage writes them again."""
        for message in messages:
            self.logbook.write(level, self.step and self.step.name, message)
            if self.step:
                self.step.lines.append((level, message))

    def warn(self, *messages: str) -> None:
        self.log(*messages, level="WARNING")

    def mark_unchanged(self, reason: str) -> None:
        self.log(reason)
        if self.step:
            self.step.unchanged = True

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Call a function on each item, on the Dask cluster if there is one and else on this machine's cores."""
        if address := self.settings.dask_scheduler:
            task = self.step and self.step.name
            return map_on_cluster(address, lambda line: self.logbook.write("INFO", task, line), function, items)
        return map_on_cores(self.settings.workers, function, items)

    def note_output(self, name: str, file: Stored) -> None:
        """A stage that runs in both halves of `run` gives its second output the prefix `predict_`."""
        outputs = self.record.outputs
        outputs[name if outputs.get(name, file.path) == file.path else f"predict_{name}"] = file.path

    def save(self) -> None:
        write_record(locate_run(self.workspace, self.record) / "run.json", self.record)


RUN: ContextVar[Run] = ContextVar("run")


def current_run() -> Run:
    return RUN.get()
