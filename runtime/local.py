"""Executing stages directly, with no server and no run, as `check` and `init` do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..forecasting.parallel import map_on_cores
from ..store.files import Table
from ..store.tables import TableStore
from .stage import RUNNER, TASK, TaskContext


@dataclass(frozen=True)
class LocalRunner:
    tables: TableStore
    workers: int | None
    lines: dict[str, list[str]] = field(default_factory=dict)  # Each stage's log.
    cautions: list[str] = field(default_factory=list)  # The lines that need a look.
    outputs: dict[str, Table[Any]] = field(default_factory=dict)

    def execute(self, name: str, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        lines, mapper = self.lines.setdefault(name, []), partial(map_on_cores, workers=self.workers)

        def write_line(level: str, message: str) -> None:
            (lines if level == "INFO" else self.cautions).append(message)

        context = copy_context()
        context.run(TASK.set, TaskContext(name, self.tables, mapper, write_line))
        return context.run(function, *arguments)

    def add_outputs(self, name: str, outputs: Mapping[str, Any]) -> None:
        self.outputs.update(outputs)

    @contextmanager
    def running(self) -> Iterator[None]:
        token = RUNNER.set(self)
        try:
            yield
        finally:
            RUNNER.reset(token)
