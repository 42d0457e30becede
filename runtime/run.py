"""The run that is under way: its settings, record, log and pending changes. It runs each stage as a Prefect task."""

import errno
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any, cast

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.exceptions import TerminationSignal
from prefect.states import Completed

from ..forecasting.parallel import map_on_cores
from ..schemas.settings import LocalSettings
from ..store.cache import list_files
from ..store.files import Stored, write_record
from ..store.findings import OpenFindings
from ..store.journal import Changes
from ..store.runs import RunRecord, TaskRecord, locate_run
from ..store.tables import TableStore
from ..store.workspace import Workspace
from .alerts import Alert
from .cluster import map_on_cluster
from .logbook import Logbook
from .server import progress
from .stage import RUNNER, TASK, TaskContext, current_task

RETRY_DELAYS_SECONDS = [2.0, 10.0, 30.0]
# What a network drive or a busy machine reports for a moment. A full disk or a missing file does not mend itself.
TRANSIENT_ERRORS = {errno.EAGAIN, errno.EBUSY, errno.EINTR, errno.EIO, errno.ESTALE, errno.ETIMEDOUT}


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    settings: LocalSettings
    configured: bool  # Whether there is a settings file.
    overrides: tuple[str, ...]  # The settings that do not come from that file.
    as_of: datetime | None
    out: Path | None
    record: RunRecord
    logbook: Logbook
    tables: TableStore
    changes: Changes  # They take effect only if the run completes.
    alerts: list[Alert] = field(default_factory=list)  # Likewise.
    open_findings: list[OpenFindings] = field(default_factory=list)  # Likewise the last of these.
    producers: dict[str, State] = field(default_factory=dict)  # The task that gave each file, by its digest.

    @property
    def result(self) -> RunRecord:
        return self.record.with_absolute_paths(self.workspace)

    def log(self, *messages: str, level: str = "INFO") -> None:
        for message in messages:
            self.logbook.write(None, level, message)

    def save(self) -> None:
        write_record(locate_run(self.workspace, self.record) / "run.json", self.record)

    def add_outputs(self, name: str, outputs: Mapping[str, Stored]) -> None:
        """A stage that runs in both halves of `run` gives its second table, if that differs, the prefix `predict_`."""
        listed, again = self.record.outputs, [task.name for task in self.record.tasks].count(name) > 1
        for output, file in outputs.items():
            listed[f"predict_{output}" if again and listed.get(output, file.path) != file.path else output] = file.path

    def execute(self, name: str, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """Run a stage as a Prefect task, with retries and a time-out, and record how it ended."""
        task = Task(
            _report_cached(function),
            name=name,
            task_run_name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS_SECONDS),
            retry_delay_seconds=RETRY_DELAYS_SECONDS,
            retry_condition_fn=lambda task, task_run, state: is_transient(state.data),
            timeout_seconds=60 * self.settings.timeout_minutes,
        )
        # Prefect links tasks by the identity of their results, and misses a table that travels inside another value.
        upstream = {id(made): made for file in list_files(arguments) if (made := self.producers.get(file.digest))}
        context = TaskContext(name, self.tables, partial(self._map, name), partial(self.logbook.write, name))
        self.record.tasks.append(TaskRecord(name=name, state="Running", seconds=0))
        self.save()
        progress.debug(name)
        started, state, token = time.perf_counter(), "Crashed", TASK.set(context)
        try:
            ended = cast(State, task(*arguments, return_state=True, wait_for=[*upstream.values()]))
            state = "Failed" if not ended.is_completed() else "Cached" if context.unchanged else "Completed"
            result = ended.result()
            for file in list_files(result):
                self.producers.setdefault(file.digest, ended)
            return result
        except ValueError as error:
            # A signal that comes while Prefect sets the task up is masked by its "Task run is not set".
            if isinstance(error.__context__, TerminationSignal):
                raise error.__context__ from None
            raise
        finally:
            TASK.reset(token)
            self.record.tasks[-1] = TaskRecord(name=name, state=state, seconds=round(time.perf_counter() - started, 3))
            progress.info(f"{name:<16}{state:<11}{self.record.tasks[-1].seconds:5.1f} s")

    def _map(self, name: str, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if address := self.settings.dask_scheduler:
            return map_on_cluster(address, partial(self.logbook.write, name, "INFO"), function, items)
        return map_on_cores(function, items, self.settings.workers)


def current_run() -> Run:
    """For the stages that change the workspace, which are never cached."""
    return cast(Run, RUNNER.get())


def is_transient(error: object) -> bool:
    return isinstance(error, ConnectionError) or (isinstance(error, OSError) and error.errno in TRANSIENT_ERRORS)


def _report_cached(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def attempt(*arguments: Any) -> Any:
        context = current_task()  # Not from a closure: Prefect pickles a task to send it to Dask.
        context.lines.clear()
        result = function(*arguments)
        return Completed(name="Cached", data=result) if context.unchanged else result

    return attempt
